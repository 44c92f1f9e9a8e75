def connect(n):
    return n + 1
