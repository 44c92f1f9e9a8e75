"""Reads the words of memory that change whenever an object does. Thousands are compared in one call, in C."""

import struct
import sys
from array import array
from collections.abc import Callable, Iterable
from functools import cache
from types import CellType
from typing import Any

from . import fall_back

WORD = 8
HEADER = object.__basicsize__
# The interpreter specialises code that has run some times, and its shortcuts must keep the version too.
WARMING_CALLS = 100
# After a set's header: its counts of entries ever and now, its table's size less one, and the table's address.
SET_FIELDS, SET_ENTRY = 4, 2 * WORD

Words = Callable[[Any], Iterable[int]]
"""Gives the addresses of an object's words. One that can be freed comes after the word that points to it."""


class Gathered:
    """A live view of words that lie anywhere. The buffer protocol calls these suboffsets."""

    def __init__(self, addresses: "array[int]") -> None:
        self._addresses = addresses  # The view does not keep them alive.
        self.view = _view_maker()(addresses)


@cache
def _view_maker() -> Callable[["array[int]"], memoryview]:
    import ctypes

    make = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_char_p)(("PyMemoryView_FromBuffer", ctypes.pythonapi))
    layout = struct.Struct("PPnniiPPPPP")  # `Py_buffer`
    item_format, numbers = array("B", b"Q\0"), array("q", [0, WORD, 0])  # Its shape, stride and suboffset.

    def view_of(addresses: "array[int]") -> memoryview:
        (start, count), shape = addresses.buffer_info(), numbers.buffer_info()[0]
        numbers[0] = count
        pointers = item_format.buffer_info()[0], shape, shape + WORD, shape + 2 * WORD, 0
        view: memoryview = make(layout.pack(start or shape, 0, count * WORD, WORD, True, 1, *pointers))
        return view

    return view_of


@cache
def _memory() -> memoryview:
    import ctypes

    return memoryview((ctypes.c_char * (sys.maxsize - 2 * WORD + 1)).from_address(WORD)).cast("B").cast("Q")


def _word_at(address: int) -> int:
    return _memory()[address // WORD - 1]


def of_dictionary(dictionary: dict[Any, Any]) -> Iterable[int]:
    """Its version, where `has_versions` says so."""
    return (id(dictionary) + HEADER + WORD,)


def of_list(items: list[Any]) -> Iterable[int]:
    size, first = id(items) + HEADER, _word_at(id(items) + HEADER + WORD)
    return size, size + WORD, *range(first, first + WORD * list.__len__(items), WORD)


def of_set(members: set[Any]) -> Iterable[int]:
    fields = range(id(members) + HEADER, id(members) + HEADER + SET_FIELDS * WORD, WORD)
    size, table = _word_at(fields[2]) + 1, _word_at(fields[3])
    return *fields, *range(table, table + SET_ENTRY * size, SET_ENTRY)


def of_fields(thing: Any) -> Iterable[int]:
    """Those of a closure's cell, or of an instance with slots."""
    return range(id(thing) + HEADER, id(thing) + type(thing).__basicsize__, WORD)


@cache
def is_as_known() -> bool:
    """Check each layout by its size and its plain numbers, before any address in it is followed."""
    items, members, cell = [object(), object()], {1, 2, 3}, CellType(object())
    try:
        is_known = (
            struct.calcsize("P") == WORD
            and list.__basicsize__ == HEADER + 3 * WORD
            and _word_at(id(items) + HEADER) == len(items)
            and [_word_at(id(members) + HEADER + WORD * field) for field in range(3)] == [3, 3, 7]
            and _read(of_list(items))[2:] == list(map(id, items))
            and set(_read(of_set(members))[SET_FIELDS:]) == {0, *map(id, members)}
            and _read(of_fields(cell)) == [id(cell.cell_contents)]
        )
    except (ImportError, AttributeError, ValueError, OverflowError, MemoryError):  # Python can lack ctypes.
        is_known = False
    if not is_known:
        fall_back("Python's memory", "state is compared more slowly")
    return is_known


def _read(addresses: Iterable[int]) -> list[int]:
    gathered = Gathered(array("Q", addresses))
    return gathered.view.tolist()


@cache
def has_versions(of_instances: bool) -> bool:
    """Say whether dictionaries have version numbers. Python 3.13 has none for instances, and 3.14 none at all."""
    names: dict[str, Any] = {"holder": type("Holder", (), {})(), "value": 0}
    exec("def change(new):\n global value\n value = holder.value = new", names)
    [version] = of_dictionary(vars(names["holder"]) if of_instances else names)
    seen = set()
    for _ in range(WARMING_CALLS):
        names["change"](object())
        seen.add(_word_at(version))
    return len(seen) == WARMING_CALLS
