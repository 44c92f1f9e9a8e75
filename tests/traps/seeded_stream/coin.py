def is_low(n):
    return n < 5


def is_high(n):
    return n > 9
