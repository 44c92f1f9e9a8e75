import functools
import inspect
import types


def called(size=11):
    return size


def by_keyword(first=None, *, __size=21):
    return __size


def always_given(size=31):
    return size


def documented(size=41):
    return size


def copied(size=51):
    return size


def at_import(size=61):
    return size


def counting(start=71):
    yield start


def replaced(size=81):
    return size


def in_a_child(size=91):
    return size


@functools.cache
def remembered(size=-101):
    return size


class Box:
    def __init__(self, width=111, /, *, depth=121):
        self.area = width * depth


def with_its_signature(size=131):
    return size


COPY = types.FunctionType(copied.__code__, globals(), "copy", copied.__defaults__)
FIRST = at_import()
NUMBERS = counting()
replaced.__defaults__ = (83,)
USUAL = inspect.signature(with_its_signature).parameters["size"].default
