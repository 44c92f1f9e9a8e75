FEE = 3 + 4
SPARE = 50


def doubled(n):
    return n * 2


class Limits:
    MOST = doubled(5)
