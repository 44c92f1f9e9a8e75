def number(n):
    return n + 1
