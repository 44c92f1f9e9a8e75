import itertools

_numbers = itertools.count()


def _counter():
    n = -1

    def following():
        nonlocal n
        n += 1
        return n

    return following


_next_seat = _counter()


def ticket():
    return next(_numbers) * 10


def seat():
    return _next_seat() * 4


def row(taken=[]):
    taken.append(None)
    return (len(taken) - 1) * 6
