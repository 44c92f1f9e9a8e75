import csv


def parse(line):
    csv.register_dialect("piped", delimiter="|")
    [row] = csv.reader([line], "piped")
    csv.unregister_dialect("piped")
    return row
