"""Finds, in C, the few objects among thousands that may have changed."""

import gc
import operator
from abc import ABC, abstractmethod
from array import array
from collections import OrderedDict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import accumulate, chain, pairwise
from types import CellType, FunctionType
from typing import Any

from ...compat import cpython, memory
from .kinds import ATTRIBUTES, LIBRARY_NAMESPACE, OWN_NAMESPACE, Contents, Kind, namespace_of

# Checking a page has a fixed cost, and one that has changed is gone through in Python. These sizes balance the two.
WORDS_PER_PAGE, OBJECTS_PER_PAGE = 200, 300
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
    entries: Contents | None = None  # All of its dictionary's, if it was touched and left as it was.


class Page(ABC):
    def __init__(self) -> None:
        self.cells: list[Cell] = []
        self.is_full = False

    @abstractmethod
    def add(self, cell: Cell) -> None: ...

    @abstractmethod
    def moved(self) -> Sequence[Cell]:
        """Give the cells that may have changed since the last call."""


class WordPage(Page):
    """Objects whose layout is known, by the words of memory that change with them."""

    def __init__(self) -> None:
        super().__init__()
        self._watched: list[tuple[memory.Words, Any]] = []  # Kept alive, since their memory is read.
        self._addresses: list[array[int]] = []  # Of each cell's words.
        self._size = 0
        self._now = self._before = memoryview(b"")

    def add(self, cell: Cell) -> None:
        words, thing = _words_of(cell), _storage_of(cell)
        assert words
        self.cells.append(cell)
        self._watched.append((words, thing))
        self._addresses.append(array("Q", words(thing)))
        self._size += len(self._addresses[-1])
        self.is_full = self._size >= WORDS_PER_PAGE

    def moved(self) -> Sequence[Cell]:
        # The comparison stops at the first difference, so it never gets to a word that has been freed.
        if self._now == self._before and len(self._now) == self._size:
            return ()
        now, before, moved = self._now, self._before, []
        for place, (start, end) in enumerate(pairwise(accumulate(map(len, self._addresses), initial=0))):
            if now[start:end] != before[start:end]:
                words, thing = self._watched[place]
                moved.append((place, array("Q", words(thing))))
        for place, addresses in moved:
            self._addresses[place] = addresses
        self._gathered = memory.Gathered(array("Q", b"".join(self._addresses)))
        self._now, self._size = self._gathered.view, len(self._gathered.view)
        self._before = memoryview(self._now.tobytes()).cast("Q")
        return [self.cells[place] for place, _ in moved]


class ReferentPage(Page):
    """Any objects, by all that the garbage collector sees them hold."""

    def __init__(self) -> None:
        super().__init__()
        self._watched: list[Any] = []
        self._keys: list[Any] = []
        self._held: list[Any] = []
        self._size = 0

    def add(self, cell: Cell) -> None:
        self.cells.append(cell)
        watched = [_storage_of(cell)]
        if cell.kind is ATTRIBUTES and type(cell.thing) is not FunctionType:
            watched.append(cell.thing)  # Python 3.13 may keep its attributes in the instance.
        elif type(cell.thing) is cpython.LRU_CACHE:  # One without a limit keeps its entries in a dictionary.
            stores = [held for held in gc.get_referents(cell.thing) if type(held) is dict]
            watched += stores
            self._keys += map(dict.keys, stores)
        elif cell.kind not in NAMESPACES and issubclass(type(cell.thing), dict):
            self._keys.append(dict.keys(cell.thing))  # The collector passes over keys that are strings.
        self._watched += *watched, DIVIDER
        self._size += 2 + len(gc.get_referents(*watched))
        self.is_full = self._size >= OBJECTS_PER_PAGE

    def moved(self) -> Sequence[Cell]:
        held = gc.get_referents(*self._watched)
        with suppress(RuntimeError):  # Another thread has changed a dictionary meanwhile, which will show.
            held.extend(chain.from_iterable(self._keys))
        if len(held) == len(self._held) and all(map(operator.is_, held, self._held)):
            return ()
        self._held = held
        return self.cells


def is_back_as_it_was(cell: Cell) -> bool:
    """Tell, in C, that a dictionary which is touched again and again has the very entries that it had last time."""
    if type(storage := _storage_of(cell)) is not dict:
        return False
    before, cell.entries = cell.entries, (*storage, *storage.values())
    return before is not None and len(before) == len(cell.entries) and all(map(operator.is_, before, cell.entries))


def page_kind(cell: Cell) -> type[Page]:
    return WordPage if memory.is_as_known() and _words_of(cell) else ReferentPage


def _words_of(cell: Cell) -> memory.Words | None:
    kind = type(cell.thing)
    if cell.kind in NAMESPACES:
        is_of_instance = cell.kind is ATTRIBUTES and kind is not FunctionType
        return memory.of_dictionary if memory.has_versions(is_of_instance) else None
    if cell.kind.has_slots or kind is CellType:
        return memory.of_fields if not kind.__itemsize__ else None
    if issubclass(kind, dict):  # An ordered one has no new version when it only changes its order.
        return memory.of_dictionary if memory.has_versions(False) and not issubclass(kind, OrderedDict) else None
    return memory.of_list if issubclass(kind, list) else memory.of_set if issubclass(kind, set) else None


def _storage_of(cell: Cell) -> Any:
    """Give the dictionary of a namespace, or else the object itself."""
    return namespace_of(cell.thing) if cell.kind in NAMESPACES else cell.thing
