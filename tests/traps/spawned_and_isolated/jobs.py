def spawned(n):
    return n + 1


def isolated(n):
    return n + 2


def forked(n):
    return n + 3
