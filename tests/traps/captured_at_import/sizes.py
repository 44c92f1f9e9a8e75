import functools
import re
from dataclasses import dataclass
from enum import Enum

DEFAULT = 11
FOR_A_DECORATOR = 21
FOR_A_PARAMETER = 31
FOR_A_FIXTURE = 41
CASES = 51
SKIPS_FROM = 61
FOR_A_HOOK = 71
WORD = re.compile("a" * 81)
LAZY = (n + 91 for n in (0,))


def scaled(factor):
    def decorate(function):
        return functools.wraps(function)(lambda: function() * factor)

    return decorate


def padded(size=DEFAULT):
    return size


@scaled(FOR_A_DECORATOR)
def one():
    return 1


def price(count):
    return 101 if count else 111


@dataclass
class Box:
    width: int = 121


class Colour(Enum):
    RED = 131


FREE = price(0)
