"""A value that a page needs many times is sent once, and cited by its number."""

from collections.abc import Hashable
from typing import TypeVar

Value = TypeVar("Value", bound=Hashable)


class Numbering(dict[Value, int]):
    """Looking a value up gives it the next number. `list(numbering)` is the table."""

    def __missing__(self, value: Value) -> int:
        self[value] = len(self)
        return self[value]
