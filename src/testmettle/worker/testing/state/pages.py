"""Finds, in C, the few objects among thousands that may have changed."""

import gc
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from types import FunctionType
from typing import Any

from ...compat import cpython
from .kinds import ATTRIBUTES, LIBRARY_NAMESPACE, OWN_NAMESPACE, Contents, Kind, namespace_of

# Checking a page has a fixed cost, and one that has changed is gone through in Python. These sizes balance the two.
VERSIONS_PER_PAGE, ADDRESSES_PER_PAGE = 256, 600
# Keeps the last item of one list from passing for the first of the next.
DIVIDER = (None,)
NAMESPACES = (OWN_NAMESPACE, LIBRARY_NAMESPACE, ATTRIBUTES)


@dataclass(eq=False, slots=True)
class Cell:
    """An object that can change, with what it held when it was last looked at."""

    thing: Any
    kind: Kind
    contents: Contents
    name: str  # The first path by which it was found, such as `shop.cart:Cart.items`.
    page: "Page | None" = None


class Page(ABC):
    def __init__(self) -> None:
        self.cells: list[Cell] = []
        self.is_full = False

    @abstractmethod
    def add(self, cell: Cell) -> None: ...

    @abstractmethod
    def moved(self) -> Sequence[Cell]:
        """Give the cells that may have changed since the last call."""


class VersionPage(Page):
    """Dictionaries, by their version numbers."""

    def __init__(self) -> None:
        super().__init__()
        self._dictionaries: list[dict[Any, Any]] = []  # Kept alive, since their memory is read.
        self._views: list[memoryview] = []
        self._versions = b""

    def add(self, cell: Cell) -> None:
        self.cells.append(cell)
        self._dictionaries.append(_dictionary_of(cell))
        self._views.append(cpython.version_of(self._dictionaries[-1]))
        self.is_full = len(self.cells) >= VERSIONS_PER_PAGE

    def moved(self) -> Sequence[Cell]:
        before, self._versions = self._versions, b"".join(self._views)
        if before == self._versions:
            return ()
        numbers = zip(self.cells, memoryview(before).cast("Q"), memoryview(self._versions).cast("Q"), strict=False)
        return [cell for cell, old, new in numbers if old != new]


class AddressPage(Page):
    """Any objects, by the addresses of all that they hold."""

    def __init__(self) -> None:
        super().__init__()
        self._watched: list[Any] = []
        self._keys: list[Any] = []
        self._held: list[Any] = []  # Kept alive, so that no address is used twice.
        self._addresses = b""
        self._size = 0
        self._read_addresses = cpython.address_reader()

    def add(self, cell: Cell) -> None:
        self.cells.append(cell)
        watched = [_dictionary_of(cell) if cell.kind in NAMESPACES else cell.thing]
        if cell.kind is ATTRIBUTES and type(cell.thing) is not FunctionType:
            watched.append(cell.thing)  # Python 3.13 may keep its attributes in the instance.
        elif cell.kind not in NAMESPACES and issubclass(type(cell.thing), dict):
            self._keys.append(dict.keys(cell.thing))  # The collector passes over keys that are strings.
        self._watched += *watched, DIVIDER
        self._size += 2 + len(gc.get_referents(*watched))
        self.is_full = self._size >= ADDRESSES_PER_PAGE

    def moved(self) -> Sequence[Cell]:
        held = gc.get_referents(*self._watched)
        with suppress(RuntimeError):  # Another thread has changed a dictionary meanwhile, which will show.
            held.extend(chain.from_iterable(self._keys))
        addresses = self._read_addresses(held)
        if addresses == self._addresses:
            return ()
        self._held, self._addresses = held, addresses
        return self.cells


def page_kind(cell: Cell) -> type[Page]:
    is_dictionary = cell.kind in NAMESPACES or (type(cell.thing) is dict and cell.kind.is_mapping)
    is_of_instance = cell.kind is ATTRIBUTES and type(cell.thing) is not FunctionType
    return VersionPage if is_dictionary and cpython.has_versions(is_of_instance) else AddressPage


def _dictionary_of(cell: Cell) -> dict[Any, Any]:
    dictionary: dict[Any, Any] = namespace_of(cell.thing) if cell.kind in NAMESPACES else cell.thing
    return dictionary
