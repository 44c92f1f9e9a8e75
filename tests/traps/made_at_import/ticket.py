def is_late(n):
    return n >= 10


def is_lost(n):
    return n >= 20
