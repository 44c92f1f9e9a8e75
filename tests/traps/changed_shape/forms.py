def nothing(verbose):
    if verbose:
        yield "hello"


def scaler(factor, offset):
    def scale(n):
        return n * factor + offset

    return scale


triple = scaler(3, 0)


def countdown():
    n = 10
    while n:
        n = n - 1
        yield n


TICKETS = countdown()
LIMIT = 5


def limit(custom):
    if custom:
        LIMIT = 9
    return LIMIT


class Child(list):
    def __len__(self):
        return super().__len__() + 7


class Shape:
    def __init__(self):
        self.sides = 0

    def reset(self):
        self.sides = 0


class Square(Shape):
    def __init__(self):
        super().__init__()
        self.side = 1

    def reset(self):
        super().reset()
        self.side = 1
