"""Sees which entries of the imports' modules, classes and tables are read.

A key that notes being compared sees every lookup of a name, also by C code. Each dictionary becomes an instance of a
subclass, which sees the rest. A test that notices any of this acts otherwise than in the baseline, which shows.
"""

import gc
import os
import sys
from collections.abc import Callable, Sequence
from itertools import compress
from operator import gt
from pathlib import Path
from typing import Any

from ...compat import dictionaries
from ...graphs import ABSENT, ALL, CLASS, KEPT, TABLE, Graph, Slot, slots_in, text_of, watchable
from ...sandbox import linux
from ..state.kinds import namespace_of

GOING_THROUGH = ["__iter__", "__reversed__", "keys", "values", "items", "copy", "popitem", "__repr__", "__eq__"]
GOING_THROUGH += ["__ne__", "__or__", "__ror__", "__ior__"]
LOOKING_UP = ("__getitem__", "__contains__", "__delitem__", "get", "pop", "setdefault")

_reads: set[Slot] = set()
_write = os.write  # Tests replace it.
_numbers: dict[int, int] = {}  # Of each watched dictionary's node, by its identity.
_places: dict[int, dict[Any, int]] = {}  # Of each key of a table, by the number of its node.


class ReadsOfFork(set[Slot]):
    """Tells the parent at once, since a fork may end in any way."""

    def __init__(self, file: int) -> None:
        self._file = file

    def add(self, slot: Slot) -> None:
        if slot not in self:
            super().add(slot)
            _write(self._file, f"{text_of([slot])} ".encode())


class Key(str):
    slot: Slot
    __hash__ = str.__hash__

    def __eq__(self, other: object) -> bool:
        _reads.add(self.slot)
        return str.__eq__(self, other)

    def __reduce__(self) -> tuple[type, tuple[str]]:
        return str, (str.__str__(self),)


def _noting(name: str, place: int | None) -> Callable[..., Any]:
    """Give a method of `dict` that notes a read of this place, or else of the key that it is given."""
    usual = getattr(dict, name)

    def method(self: Any, *arguments: Any) -> Any:
        if (number := _numbers.get(id(self))) is not None:
            _reads.add((number, _places[number].get(arguments[0], ABSENT) if place is None else place))
        return usual(self, *arguments)

    return method


def _subclass(methods: dict[str, int | None]) -> type:
    plain = {"__slots__": (), "__class__": dict, "__reduce_ex__": lambda self, protocol: (dict, (self.copy(),))}
    return type("dict", (dict,), plain | {name: _noting(name, place) for name, place in methods.items()})


Namespace = _subclass({**dict.fromkeys(GOING_THROUGH, ALL), "__len__": ABSENT})
Table = _subclass({**dict.fromkeys(GOING_THROUGH, ALL), "__len__": ABSENT, **dict.fromkeys(LOOKING_UP)})


class Watcher:
    def __init__(self, graph: Graph, things: Sequence[Any], file: Path) -> None:
        """`things` are the objects that the graph's nodes stand for. Forks write their reads to `file`."""
        self._graph, self._things = graph, things
        self._from_forks = open(file, "a+b", buffering=0)  # noqa: SIM115
        self._from_forks.truncate(0)
        self._keys: dict[int, dict[str, Key]] = {}
        self._dictionaries: dict[int, dict[Any, Any]] = {}
        for number in watchable(graph):
            self._watch(number)
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._tell_parent)
        gc.freeze()
        self._counts = self._count_holders()
        _reads.clear()

    def _tell_parent(self) -> None:
        global _reads
        _reads = ReadsOfFork(self._from_forks.fileno())

    def _watch(self, number: int) -> None:
        kind, _, parts = self._graph[number]
        thing = self._things[number]
        self._dictionaries[number] = dictionary = thing if kind == TABLE else namespace_of(thing)
        if kind == TABLE:
            _places[number] = {key: place for place, key in enumerate(dictionary)}
        else:
            self._keys[number] = keys = {}
            for place, name in enumerate(parts[::2]):
                if type(name) is str and name in dictionary:
                    keys[name] = Key(name)
                    keys[name].slot = number, place
            self._renew(number)
        if type(dictionary) is dict:
            _numbers[id(dictionary)] = number
            dictionaries.set_class(dictionary, Table if kind == TABLE else Namespace)

    def _renew(self, number: int) -> None:
        """Make the next lookup in a namespace show. A name that was deleted and set again has lost its key."""
        namespace, keys = self._dictionaries[number], self._keys[number]
        if list(map(type, dict.keys(namespace))).count(Key) != len(keys):
            entries = [(keys.get(name, name), value) for name, value in dict.items(namespace)]
            dict.clear(namespace)
            dict.update(namespace, entries)
        if self._graph[number][0] == CLASS:
            dictionaries.forget_lookups(self._things[number])

    def take(self) -> set[Slot]:
        """Give what was read since the last call, and which objects have gained a holder."""
        if self._count_holders() != self._counts:
            gc.collect()
            gc.freeze()
        before, self._counts = self._counts, self._count_holders()
        kept = compress(range(1, len(self._things)), map(gt, self._counts, before)) if before != self._counts else ()
        self._from_forks.seek(0)
        reads = {*_reads, *slots_in(self._from_forks.read().decode()), *((number, KEPT) for number in kept)}
        if reads.difference(_reads) and not linux.children(os.getpid()):  # Else a fork may go on using what it read.
            self._from_forks.truncate(0)
        for number in self._keys.keys() & {number for number, _ in _reads}:
            self._renew(number)
        _reads.clear()
        return reads

    def _count_holders(self) -> list[int]:
        return list(map(sys.getrefcount, self._things[1:]))
