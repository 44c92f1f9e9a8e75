import tempfile

PATH = f"{tempfile.mkdtemp()}/audit.log"  # pragma: no mutate
LOG = open(PATH, "a", buffering=1)  # pragma: no mutate


def check(n):
    if n > 1:
        LOG.write("high\n")
    if n < 1:
        LOG.write("low\n")
    if n + 1 > 2:
        LOG.write("odd\n")
