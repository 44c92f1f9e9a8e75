def gears(n):
    return n + 1


def bolts(n):
    return n + 2


def leftovers(n):
    return n + 3
