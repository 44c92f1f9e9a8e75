SIZES = [1 + 1]


def drained(level):
    return level - 5


def leaks(n):
    return n + 1
