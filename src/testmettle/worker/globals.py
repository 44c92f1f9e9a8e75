"""Notices which of the project's global variables a test leaves changed. Later tests may depend on that."""

import gc
import os
import sys
from collections import deque
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import chain, count, islice
from types import CellType, FunctionType
from typing import Any

from .modules import namespaces

DEPTH = 3
WIDTH = 200
CONTAINERS = (dict, list, set, deque)
identity = object.__hash__  # `id` raises an audit event, which makes it ten times as slow here.

Cell = tuple[Any, tuple[str, ...], bool]
"""A container, the names that lead to it, and whether its keys are names too."""


class Globals:
    def __init__(self, files: Collection[str]) -> None:
        self._files = files
        self._module_count = 0
        self._cells: list[Cell] = []
        self._contents: list[tuple[int, ...]] = []
        self._keys: list[tuple[Any, ...]] = []
        self._views: list[Any] = []  # Of the small, plain containers, which can be checked all at once.
        self._sizes: list[int] = []
        self._identities: list[int] = []
        self._others: list[int] = []

    def changed(self) -> set[str]:
        """The names under which something has changed since the last call."""
        names: set[str] = set()
        try:
            for place in self._others if self._plain_ones_hold() else range(len(self._cells)):
                container, path, is_namespace = self._cells[place]
                before, keys = self._contents[place], self._keys[place]
                if (now := _content(container)) != before:
                    if is_namespace:
                        pairs = set(zip(keys, before[1:], strict=False)) ^ set(zip(container, now[1:], strict=False))
                        names.update(name for name, _ in pairs if _is_variable(name, container.get(name)))
                    else:
                        names.update(path)
                    self._module_count = 0
            if self._module_count != len(sys.modules):
                self._index()
        except RuntimeError:  # Another thread changed a container meanwhile.
            self._module_count = 0
        return names

    def _plain_ones_hold(self) -> bool:
        views = self._views
        return (
            list(map(len, views)) == self._sizes and list(map(identity, chain.from_iterable(views))) == self._identities
        )

    def _index(self) -> None:
        self._module_count = len(sys.modules)
        ours = [space for space in namespaces().values() if str(space.get("__file__")) in self._files]
        modules, seen = {space.get("__name__") for space in ours}, set[int]()
        cells = [cell for space in ours for cell in _cells(space, (), True, modules, seen)]
        environment = {name: value for name, value in vars(os.environ).items() if name == "_data"}
        cells += [(data, ("environ", "getenv"), False) for data in environment.values()]
        contents = [_content(container) for container, _, _ in cells]
        keys = [tuple(container) if is_namespace else () for container, _, is_namespace in cells]
        plain = {
            place: one for place, (one, _, _) in enumerate(cells) if type(one) in CONTAINERS and len(one) < 10 * WIDTH
        }
        views = [one.values() if type(one) is dict else one for one in plain.values()]
        sizes, identities = list(map(len, views)), list(map(identity, chain.from_iterable(views)))
        self._cells, self._contents, self._keys = cells, contents, keys
        self._views, self._sizes, self._identities = views, sizes, identities
        self._others = [place for place in range(len(cells)) if place not in plain]


def _is_variable(name: object, value: object) -> bool:
    return isinstance(name, str) and not name.startswith("__") and not issubclass(type(value), type(sys))


def _content(container: Any) -> tuple[int, ...]:
    """Identities, not the objects, which must be free to die."""
    if type(container) is count:
        return (hash(repr(container)),)
    if type(container) is CellType:
        return tuple(map(id, gc.get_referents(container)))
    for kind in CONTAINERS:
        if issubclass(type(container), kind):  # The base's methods, so that none of the project's code runs.
            items = dict.values(container) if kind is dict else kind.__iter__(container)
            return kind.__len__(container), *map(identity, islice(items, 10 * WIDTH))
    return len(container), *map(identity, container.values())


def _held_by(function: FunctionType) -> Iterator[Any]:
    """A function can keep state in its closure, its default values and its attributes."""
    values = [*(function.__defaults__ or ()), *vars(function).values()]
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # The cell is empty.
            if not callable(cell.cell_contents):
                values.append(cell.cell_contents)
                yield cell
    yield from (value for value in values if type(value) in (*CONTAINERS, count))
    if vars(function).keys() - {"__wrapped__"}:
        yield vars(function)


def _cells(space: Any, path: tuple[str, ...], is_namespace: bool, modules: set[Any], seen: set[int]) -> Iterator[Cell]:
    yield space, path, is_namespace
    if len(path) >= DEPTH or not (is_namespace or type(space) is dict):
        return
    for name, value in list(space.items())[: None if is_namespace else WIDTH]:
        kind = type(value)
        if id(value) in seen or (is_namespace and not _is_variable(name, value)):
            continue
        below = (*path, name if is_namespace else path[-1])
        if kind is FunctionType:
            seen.add(id(value))
            yield from ((held, below, False) for held in _held_by(value) if value.__module__ in modules)
        elif kind is count:
            yield value, below, False
        elif issubclass(kind, CONTAINERS):
            seen.add(id(value))
            yield from _cells(value, below, False, modules, seen)
        elif type.__getattribute__(value if issubclass(kind, type) else kind, "__dict__").get("__module__") in modules:
            seen.add(id(value))
            try:
                attributes = (type if issubclass(kind, type) else object).__getattribute__(value, "__dict__")
            except (AttributeError, TypeError):
                continue
            yield from _cells(attributes, below, True, modules, seen)
