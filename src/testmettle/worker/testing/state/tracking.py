"""Keeps track of all that the project's and the tests' modules reach, and can put it back as it was."""

import operator
import os
import sys
import zlib
from collections import deque
from collections.abc import Callable, Container, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, compress, count
from types import FunctionType, ModuleType
from typing import Any

from ....model.baseline import Effect
from ...sandbox.layout import Layout
from .describing import Describer, digest_of
from .kinds import (
    ATTRIBUTES,
    GLOBAL_RANDOM,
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
from .pages import Cell, Page, is_back_as_it_was, page_kind
from .switches import switches

# The test framework sets these up for each test, and takes them down again.
UNWATCHED_MODULES = ("warnings", "_py_warnings", "pytest", "_pytest", "pluggy", "_mettle", "doctest", "linecache")
PLAIN_OR_TUPLE = PLAIN | {tuple}


@dataclass(frozen=True, slots=True)
class Change:
    cell: Cell
    old: Contents
    new: Contents


class State:
    def __init__(self, layout: Layout, is_internal: Callable[[Any], bool]) -> None:
        """`is_internal` tells the test framework's own objects."""
        self._layout, self._folder, self._is_internal = layout, str(layout.code), is_internal
        self.cells: list[Cell] = []
        self.uninspectable: set[str] = set()  # The names under which such objects are kept.
        self.has_written = False  # Hashing a key may have run the project's code.
        self._pages: list[Page] = []
        self._open_pages: dict[type[Page], Page] = {}
        self._polled: list[Cell] = []
        self._unfollowed: list[Change] = []
        self._seen: dict[int, Any] = {id(GLOBAL_RANDOM): GLOBAL_RANDOM}
        self._own_modules: set[object] = set()
        self._names: dict[int, str] = {}
        modules = Kind(self._read_modules, is_mapping=True)
        # The framework touches the environment and `sys` around each test, so they share a page with little else.
        for name, thing, kind in switches():
            self._add(thing, kind, f"<{name}>")
        self._follow([("<sys>", sys)])
        held = [child for cell in self.cells for child in _children(cell, known=())]
        self.mark()
        self._follow(self._add(sys.modules, modules, ""))
        self._follow([*held, ("<builtins>", sys.modules["builtins"])])
        self._follow((f"<{name}>", getattr(sys, name)) for name in ("path", "meta_path", "argv"))
        self.changes()
        self.catch_up()

    def track(self, roots: Iterable[tuple[str, Any]]) -> None:
        self._follow(roots)

    def settle(self) -> None:
        """Take all that is tracked now as known, so that descriptions cite it by name."""
        self._names = {id(cell.thing): cell.name for cell in reversed(self.cells) if cell.thing is not None}

    def describer(self) -> Describer:
        # The project's modules and classes that have no name yet were made by a test, perhaps with a mutation.
        return Describer(self._layout, self._is_internal, self._names, lambda one: OWN_NAMESPACE in self._kinds_of(one))

    def changes(self) -> list[Change]:
        """Find what has changed since the last call. Call `catch_up` or `forget` before more of the project runs."""
        found = []
        # A switch holds plain values, so it can be compared in C.
        polled = [cell for cell in self._polled if not cell.kind.is_shallow or _read(cell) != cell.contents]
        for cell in chain(polled, *[page.moved() for page in self._pages]):
            if cell.page and cell.kind.is_mapping and is_back_as_it_was(cell):
                continue
            if not _is_same(contents := _read(cell), cell.contents):
                cell.entries = None
                found.append(Change(cell, cell.contents, contents))
                self._unfollowed.append(found[-1])
            cell.contents = contents  # Even if they are equal, so that no address that is watched can be used again.
        return found

    def catch_up(self) -> None:
        """Track what the latest changes have brought into reach."""
        changes, self._unfollowed = self._unfollowed, []
        for change in changes:
            self._follow(_children(change.cell, self._seen, start=_first_difference(change.old, change.cell.contents)))

    def write(self, wanted: Iterable[tuple[Cell, Contents]]) -> bool:
        """Give cells these contents. Says whether all of them took them."""
        is_done, pages = True, set()
        for cell, contents in wanted:
            if _is_same(contents, cell.contents):
                continue
            self.has_written = True
            try:
                if cell.kind.write:
                    cell.kind.write(cell.thing, contents)
            except Exception:  # A key's `__hash__` may fail, or a folder be gone. Reading it again will show.
                pass
            cell.contents, cell.entries = _read(cell), None
            is_done &= _is_equivalent(cell, contents)
            pages.add(cell.page)
        for page in filter(None, pages):
            page.moved()
        return is_done

    def mark(self) -> tuple[int, int, int, int]:
        """Note how much is tracked, for `forget`."""
        self._open_pages = {}
        return len(self.cells), len(self._pages), len(self._polled), len(self._seen)

    def forget(self, mark: tuple[int, int, int, int]) -> None:
        """Stop tracking what has come into reach since a mark."""
        cells, pages, polled, seen = mark
        self._unfollowed = []
        if len(self._seen) > seen:
            del self.cells[cells:], self._polled[polled:], self._pages[pages:]
            self._open_pages = {}
            while len(self._seen) > seen:
                self._seen.popitem()

    def effect_of(self, changes: Iterable[Change], has_digest: bool = True) -> Effect | None:
        """Sum up changes in a form that can be compared with another process's."""
        net: dict[Cell, tuple[Contents, Contents]] = {}
        for change in changes:
            net[change.cell] = net.get(change.cell, (change.old,))[0], change.new
        changed = sorted((cell for cell, ends in net.items() if not _is_same(*ends)), key=lambda cell: cell.name)
        if not changed:
            return None
        describer = self.describer()
        words = [f"{cell.name}={_describe_change(describer, cell, *net[cell])}" for cell in changed if has_digest]
        return Effect(
            cells=frozenset(zlib.crc32(cell.name.encode(errors="replace")) for cell in changed),
            digest="" if describer.is_vague or not has_digest else digest_of("\n".join(words)),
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
        known_cells = len(self.cells)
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
        for page in {cell.page for cell in self.cells[known_cells:]}:
            if page:
                page.moved()

    def library_tables(self) -> Iterator[str]:
        """Give the names that lead to each public container of a library, such as `copyreg.dispatch_table`.

        They are not followed, since it fills them as it imports more.
        """
        spaces = (cell for cell in self.cells if cell.kind in (OWN_NAMESPACE, ATTRIBUTES))
        held = {pair for cell in spaces for pair in as_pairs(cell.contents) if type(pair[1]) is ModuleType}
        held |= {(str(vars(library).get("__name__")).rpartition(".")[2], library) for _, library in (*held, ("", sys))}
        for alias, library in held:
            for name, value in list(vars(library).items()) if not self._is_own_module(library) else ():
                is_followed = value is sys.modules or id(value) in self._seen
                if type(value) in (dict, list, set) and not (is_followed or name.startswith("_")):
                    yield f"{alias}.{name}"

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
            page = self._open_pages.get(its_kind := page_kind(cell))
            if not page or page.is_full:
                page = self._open_pages[its_kind] = its_kind()
                self._pages.append(page)
            page.add(cell)
            cell.page = page
        return _children(cell, known=self._seen)


def _read(cell: Cell) -> Contents:
    while True:
        try:
            return cell.kind.read(cell.thing)
        except RuntimeError as error:
            if "during iteration" not in str(error):  # Else another thread changed it meanwhile.
                raise


def _first_difference(old: Contents, new: Contents) -> int:
    """Give an even place before which the two are the same. Most changes only add entries, and those are found in C."""
    return 2 * (next(compress(count(), map(operator.is_not, old, new)), min(len(old), len(new))) // 2)


def _children(cell: Cell, known: Container[int], start: int = 0) -> Iterator[tuple[str, Any]]:
    """Give what a cell holds from `start` on, each with a name. What is plain or known already may be left out."""
    if cell.kind.is_shallow:
        return
    if not cell.kind.is_mapping:
        for place, part in enumerate(cell.contents[start:], start):
            yield f"{cell.name}[{'' if cell.kind.is_unordered else place}]", part
        return
    has_attributes = not issubclass(type(cell.thing), dict) or cell.kind is ATTRIBUTES
    for place, (key, value) in enumerate(as_pairs(cell.contents[start:]), start // 2):
        if type(key) in PLAIN and (id(value) in known or type(value) in PLAIN):
            continue
        if not cell.name:
            yield f"{key}:", value
        elif has_attributes and type(key) is str:
            yield f"{cell.name}{'' if cell.name.endswith(':') else '.'}{key}", value
        else:
            label = _label(key, place)
            yield f"{cell.name}[{label}]", value
            yield f"{cell.name}[key {label}]", key


def _label(key: Any, place: int) -> object:
    if type(key) is str:  # Names are stored, and a key may be a secret.
        return zlib.crc32(key.encode(errors="replace"))
    return getattr(key, "__name__", place) if type(key) in (type, FunctionType, type(len)) else place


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
    start = _first_difference(old, new)
    before = dict(zip(map(_key, old[start::2]), old[start + 1 :: 2], strict=True))
    after = set(map(_key, new[start::2]))
    gone = [key for key in old[start::2] if _key(key) not in after]
    pairs = as_pairs(new[start:])
    differing = [pair for pair in pairs if not _is_same_part(before.get(_key(pair[0]), UNSET), pair[1])]
    if not (gone or differing):
        return describer.value(new[::2])  # Only the order has changed.
    return describer.value((tuple(gone), tuple(differing)))


def _key(key: Any) -> object:
    return key if type(key) is str else id(key)
