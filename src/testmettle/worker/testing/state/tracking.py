"""Keeps track of all that the project's and the tests' modules reach, and can put it back as it was."""

import gc
import operator
import os
import sys
import zlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from types import FunctionType, ModuleType
from typing import Any

from ....model.baseline import Effect
from ...compat import cpython
from ...sandbox.layout import Layout
from .describing import Describer, digest_of
from .kinds import (
    ATTRIBUTES,
    HEAP_TYPE,
    IMMUTABLE_TYPE,
    LIBRARY_NAMESPACE,
    OWN_NAMESPACE,
    PLAIN,
    SEALED,
    UNINSPECTABLE,
    UNSET,
    Contents,
    Kind,
    as_pairs,
    fixed_parts,
    kinds_of,
    namespace_of,
)
from .switches import switches

# Cells are checked a page at a time, in C. A page that has changed is then read in Python, in about 0.1 ms.
PAGE_SIZE = 600
# Keeps the last item of one list from passing for the first of the next.
DIVIDER = (None,)
# The test framework sets these up for each test, and takes them down again.
UNWATCHED_MODULES = ("warnings", "_py_warnings", "pytest", "_pytest", "pluggy", "_mettle", "doctest", "linecache")
PLAIN_OR_TUPLE = PLAIN | {tuple}


@dataclass(eq=False, slots=True)
class Cell:
    """An object that can change, with what it held when it was last looked at."""

    thing: Any
    kind: Kind
    contents: Contents
    name: str  # The first path by which it was found, such as `shop.cart:Cart.items`.
    page: "Page | None" = None


@dataclass(frozen=True, slots=True)
class Change:
    cell: Cell
    old: Contents
    new: Contents


class Page:
    """Some cells, and the addresses of all that they hold."""

    def __init__(self) -> None:
        self.cells: list[Cell] = []
        self.size = 0
        self._watched: list[Any] = []
        self._keyed: list[Any] = []
        self._held: list[Any] = []  # Kept alive, so that no address is used twice.
        self._addresses = b""
        self._read_addresses = cpython.address_reader()

    def add(self, cell: Cell) -> None:
        cell.page = self
        self.cells.append(cell)
        if cell.kind in (OWN_NAMESPACE, LIBRARY_NAMESPACE) or type(cell.thing) is FunctionType:
            self._watched += namespace_of(cell.thing), DIVIDER
        elif cell.kind is ATTRIBUTES:  # Python 3.13 may keep them in either.
            self._watched += cell.thing, namespace_of(cell.thing), DIVIDER
        else:
            self._watched += cell.thing, DIVIDER
            if issubclass(type(cell.thing), dict):  # The collector passes over keys that are strings.
                self._keyed.append(dict.keys(cell.thing))

    def has_moved(self) -> bool:
        """Say whether any address differs from the last call's."""
        held = gc.get_referents(*self._watched)
        held.extend(chain.from_iterable(self._keyed))
        addresses = self._read_addresses(held)
        if addresses == self._addresses:
            return False
        self._held, self._addresses = held, addresses
        return True


class State:
    def __init__(self, layout: Layout, is_internal: Callable[[Any], bool]) -> None:
        """`is_internal` tells the test framework's own objects."""
        self._layout, self._folder, self._is_internal = layout, str(layout.code), is_internal
        self.cells: list[Cell] = []
        self.uninspectable: set[str] = set()  # The names under which such objects are kept.
        self._pages = [Page()]
        self._polled: list[Cell] = []
        self._seen: dict[int, Any] = {}
        self._own_modules: set[object] = set()
        self._names: dict[int, str] = {}
        modules = Kind(self._read_modules, is_mapping=True)
        self._follow(self._add(sys.modules, modules, ""))
        for name, thing, kind in switches():
            self._follow(self._add(thing, kind, f"<{name}>"))
        self._follow((f"<{name}>", getattr(sys, name)) for name in ("path", "meta_path", "argv"))
        self._follow((f"<{name}>", sys.modules[name]) for name in ("sys", "builtins"))

    def track(self, name: str, thing: Any) -> None:
        self._follow([(name, thing)])

    def settle(self) -> None:
        """Take all that is tracked now as known, so that descriptions cite it by name."""
        self._names = {id(cell.thing): cell.name for cell in reversed(self.cells) if cell.thing is not None}

    def describer(self) -> Describer:
        return Describer(self._layout, self._is_internal, self._names)

    def changes(self) -> list[Change]:
        """Find what has changed since the last call, and track what has come into reach."""
        found = []
        for cell in chain(self._polled, *(page.cells for page in self._pages if _has_moved(page))):
            if not _is_same(contents := _read(cell), cell.contents):
                found.append(Change(cell, cell.contents, contents))
                cell.contents = contents
        for change in found:
            self._follow(_children(change.cell))
        return found

    def write(self, wanted: Iterable[tuple[Cell, Contents]]) -> bool:
        """Give cells these contents. Says whether all of them took them."""
        is_done, pages = True, set()
        for cell, contents in wanted:
            if _is_same(contents, cell.contents):
                continue
            try:
                if cell.kind.write:
                    cell.kind.write(cell.thing, contents)
            except Exception:  # A key's `__hash__` may fail, or a folder be gone. Reading it again will show.
                pass
            cell.contents = _read(cell)
            is_done &= _is_equivalent(cell, contents)
            pages.add(cell.page)
        for page in filter(None, pages):
            page.has_moved()
        return is_done

    def mark(self) -> tuple[int, int, int, int]:
        """Note how much is tracked, for `forget`."""
        if self._pages[-1].cells:
            self._pages.append(Page())
        return len(self.cells), len(self._pages) - 1, len(self._polled), len(self._seen)

    def forget(self, mark: tuple[int, int, int, int]) -> None:
        """Stop tracking what has come into reach since a mark."""
        cells, pages, polled, seen = mark
        if len(self._seen) > seen:
            del self.cells[cells:], self._polled[polled:]
            self._pages[pages:] = [Page()]
            while len(self._seen) > seen:
                self._seen.popitem()

    def effect_of(self, changes: Iterable[Change]) -> Effect | None:
        """Sum up changes in a form that can be compared with another process's."""
        net: dict[Cell, tuple[Contents, Contents]] = {}
        for change in changes:
            net[change.cell] = net.get(change.cell, (change.old,))[0], change.new
        changed = sorted((cell for cell, ends in net.items() if not _is_same(*ends)), key=lambda cell: cell.name)
        if not changed:
            return None
        describer = self.describer()
        words = [f"{cell.name}={_describe_change(describer, cell, *net[cell])}" for cell in changed]
        return Effect(
            cells=frozenset(zlib.crc32(cell.name.encode(errors="replace")) for cell in changed),
            digest="" if describer.is_vague else digest_of("\n".join(words)),
            is_lasting=any(cell.kind.write is None for cell in changed),
        )

    def _read_modules(self, modules: dict[str, Any]) -> Contents:
        """Give the project's modules, and stand-ins. That a library has been loaded meanwhile is no change."""
        own = []
        for name, module in list(modules.items()):
            if module is None or type(module).__module__.endswith("mock") or self._is_own_module(module):
                own.append((name, module))
                self._own_modules.add(name)
        return tuple(part for pair in sorted(own, key=lambda pair: pair[0]) for part in pair)

    def _is_own_module(self, module: Any) -> bool:
        file = namespace_of(module).get("__file__") if issubclass(type(module), ModuleType) else None
        return isinstance(file, str) and file.startswith(self._folder) and "site-packages" not in file

    def _follow(self, roots: Iterable[tuple[str, Any]]) -> None:
        """Track these objects and all that they reach. Nearest first, so that names are short and steady."""
        pending = deque(roots)
        first_page = len(self._pages) - 1
        count = len(self.cells)
        while pending:
            name, thing = pending.popleft()
            if type(thing) in PLAIN or id(thing) in self._seen:
                continue
            self._seen[id(thing)] = thing
            if issubclass(type(thing), SEALED) or thing is UNSET or self._is_internal(thing):
                continue
            if self._is_own_module(thing):  # Its name may depend on how the framework imports it.
                file = namespace_of(thing)["__file__"].removeprefix(f"{self._layout.project}{os.sep}")
                name = f"{file.replace(os.sep, '/')}:"
            for kind in self._kinds_of(thing):
                pending.extend(self._add(thing, kind, name))
                if kind is UNINSPECTABLE:
                    self.uninspectable.add(name.rpartition(":")[2].rpartition(".")[2].partition("[")[0])
            if not issubclass(type(thing), type | ModuleType):
                pending.extend((f"{name}[{place}]", part) for place, part in enumerate(fixed_parts(thing)))
                pending.append((f"{name}[class]", type(thing)))
        if len(self.cells) > count:
            for page in self._pages[first_page:]:
                page.has_moved()

    def _kinds_of(self, thing: Any) -> list[Kind]:
        if issubclass(type(thing), ModuleType):
            if self._is_own_module(thing):
                return [OWN_NAMESPACE]
            package = str(namespace_of(thing).get("__name__")).partition(".")[0]
            return [] if package in UNWATCHED_MODULES else [LIBRARY_NAMESPACE]
        if not issubclass(type(thing), type):
            return kinds_of(thing)
        if not thing.__flags__ & HEAP_TYPE or thing.__flags__ & IMMUTABLE_TYPE:
            return []
        module = namespace_of(thing).get("__module__")
        return [OWN_NAMESPACE if type(module) is str and module in self._own_modules else LIBRARY_NAMESPACE]

    def _add(self, thing: Any, kind: Kind, name: str) -> Iterator[tuple[str, Any]]:
        cell = Cell(thing, kind, kind.read(thing), name)
        self.cells.append(cell)
        if kind.is_polled:
            self._polled.append(cell)
        else:
            size = 4 + (len(thing) if thing is sys.modules else len(cell.contents))
            if self._pages[-1].size + size > PAGE_SIZE:
                self._pages.append(Page())
            self._pages[-1].add(cell)
            self._pages[-1].size += size
        return _children(cell)


def _has_moved(page: Page) -> bool:
    try:
        return page.has_moved()
    except RuntimeError:  # Another thread changed a dictionary meanwhile.
        return True


def _read(cell: Cell) -> Contents:
    while True:
        try:
            return cell.kind.read(cell.thing)
        except RuntimeError as error:
            if "during iteration" not in str(error):  # Else another thread changed it meanwhile.
                raise


def _children(cell: Cell) -> Iterator[tuple[str, Any]]:
    """Give what a cell holds, each with a name."""
    if cell.kind.is_shallow:
        return
    if not cell.kind.is_mapping:
        for place, part in enumerate(cell.contents):
            yield f"{cell.name}[{'' if cell.kind.is_unordered else place}]", part
        return
    has_attributes = not issubclass(type(cell.thing), dict) or cell.kind is ATTRIBUTES
    for place, (key, value) in enumerate(as_pairs(cell.contents)):
        if type(value) in PLAIN and type(key) in PLAIN:
            continue
        if not cell.name:
            yield f"{key}:", value
        elif has_attributes and type(key) is str:
            yield f"{cell.name}{'' if cell.name.endswith(':') else '.'}{key}", value
        else:
            label = repr(key)[:40] if type(key) is str else getattr(key, "__name__", place) if _is_named(key) else place
            yield f"{cell.name}[{label}]", value
            yield f"{cell.name}[key {label}]", key


def _is_named(key: Any) -> bool:
    return type(key) in (type, FunctionType, type(len))


def _is_same(one: Contents, other: Contents) -> bool:
    """Compare plain values by type and value, and all else by identity."""
    if len(one) != len(other):
        return False
    return all(map(operator.is_, one, other)) or all(map(_is_same_part, one, other))


def _is_same_part(one: Any, other: Any) -> bool:
    if one is other:
        return True
    if type(one) is not type(other) or type(one) not in PLAIN_OR_TUPLE:
        return False
    if type(one) is not tuple:
        return bool(one == other) and (type(one) is not float or repr(one) == repr(other))
    # A random generator's state is a long tuple of numbers, which is best compared in C.
    return one == other if {*map(type, one), *map(type, other)} == {int} else _is_same(one, other)


def _is_equivalent(cell: Cell, wanted: Contents) -> bool:
    """Say whether a write has worked. A set, and a name that was deleted, may come back in another order."""
    if _is_same(cell.contents, wanted):
        return True
    return cell.kind.write is not None and sorted(map(id, cell.contents)) == sorted(map(id, wanted))


def _describe_change(describer: Describer, cell: Cell, old: Contents, new: Contents) -> str:
    """Describe only the entries that differ, since a module or a cache may hold thousands."""
    if not cell.kind.is_mapping:
        return describer.contents(cell.kind, new)
    before = {_key(key): value for key, value in as_pairs(old)}
    after = {_key(key) for key in new[::2]}
    gone = [key for key in old[::2] if _key(key) not in after]
    differing = [pair for pair in as_pairs(new) if not _is_same_part(before.get(_key(pair[0]), UNSET), pair[1])]
    if not (gone or differing):
        return describer.value(new[::2])  # Only the order has changed.
    return describer.value((tuple(gone), tuple(differing)))


def _key(key: Any) -> object:
    return key if type(key) is str else id(key)
