"""Takes a value apart, into expressions that a test could check and what they come to."""

import re
from collections.abc import Iterator, Mapping, Sized
from contextlib import suppress
from functools import cache, cached_property
from itertools import islice
from types import FunctionType, GeneratorType, MemberDescriptorType, MethodType, ModuleType
from typing import Any

from .messages import ROOT, Facts
from .names import MOST_PARTS, Names

SHOWN_ONLY = "~"
"""Begins a fact that is no source, and so can be evidence but no assertion."""
DEEPEST, MOST_FACTS, MOST_ITEMS, LONGEST_ITERATION = 4, 80, 12, 50
FEW_PARTS = 24  # A container with more is a table.
ADDRESS = re.compile(r"\b0x[0-9a-fA-F]{6,}")
# All that a test is meant to read of these helpers.
HELPERS = {
    "ExceptionInfo": ("value",),
    "WarningsChecker": ("list",),
    "WarningsRecorder": ("list",),
    "WarningMessage": ("message", "category"),
    "_AssertRaisesContext": ("exception",),
    "_AssertWarnsContext": ("warning",),
    "NonCallableMock": ("call_count", "call_args"),
    "_Call": ("args", "kwargs"),
}
MACHINERY = frozenset({"_pytest", "pluggy", "unittest", "logging", "threading", "_thread", "freezegun", "asyncio"})
Part = tuple[str, object]


class Describer:
    def __init__(self, names: Names, packages: frozenset[str], is_private: bool = False, is_active: bool = False):
        """An active one also runs the code of the project's `packages`: properties, `len`, `repr` and iteration."""
        self._names, self._packages, self._is_private, self._is_active = names, packages, is_private, is_active

    def __call__(self, value: object, spells_tables: bool = True) -> Facts:
        """Go breadth first, so that the limit cuts off the most remote facts."""
        facts: Facts = {}
        level, seen = [(ROOT, value)], {}
        for _ in range(DEEPEST):
            deeper: list[Part] = []
            for path, thing in level[: max(MOST_FACTS - len(facts), 0)]:
                if (
                    text := self._names.spell(thing, most_parts=MOST_PARTS if spells_tables else FEW_PARTS)
                ) is not None:
                    facts[path] = text
                    continue
                kind = type(thing)
                facts[f"type({path})"] = self._names.spell(kind) or SHOWN_ONLY + kind.__name__
                if id(thing) not in seen:
                    seen[id(thing)] = thing
                    with suppress(Exception):
                        deeper.extend(self._parts(path, thing, facts))
            level = deeper
        return facts

    def _parts(self, path: str, thing: Any, facts: Facts) -> Iterator[Part]:
        kind: Any = type(thing)
        is_ours = str(kind.__module__).partition(".")[0] in self._packages
        if helper := _helper(kind):
            yield from _attributes(path, thing, helper)
            return
        if kind in (ModuleType, MethodType) or str(kind.__module__).partition(".")[0] in MACHINERY:
            return
        if issubclass(kind, BaseException):
            yield f"str({path})", str(thing)
            yield f"{path}.__cause__", thing.__cause__
        yield from _items(path, thing)
        is_interpreters = kind.__module__ == "builtins" and not issubclass(kind, BaseException)  # Such as a generator.
        stored = [] if is_interpreters else [*getattr(thing, "__dict__", ()), *_members(kind, MemberDescriptorType)]
        if kind is FunctionType:
            stored = [*vars(thing), "__name__", "__doc__"]
        yield from _attributes(path, thing, [name for name in stored if self._may_read(name, kind)])
        if self._is_active and is_ours:
            yield from _computed(path, thing)
        elif not (
            stored
            or kind is GeneratorType
            or kind.__repr__ is object.__repr__
            or issubclass(kind, list | tuple | dict | set)
        ):
            facts[f"repr({path})"] = SHOWN_ONLY + ADDRESS.sub("0x...", repr(thing))

    def _may_read(self, name: object, kind: type) -> bool:
        return isinstance(name, str) and (self._is_private or kind is FunctionType or not name.startswith("_"))


@cache
def _helper(kind: type) -> tuple[str, ...]:
    theirs = (base for base in kind.__mro__ if str(base.__module__).startswith(("_pytest", "unittest", "warnings")))
    return next((HELPERS[base.__name__] for base in theirs if base.__name__ in HELPERS), ())


@cache
def _members(kind: type, sort: type) -> list[str]:
    members = {name: member for base in reversed(kind.__mro__) for name, member in vars(base).items()}
    return [name for name, member in members.items() if isinstance(member, sort) and not name.startswith("__")]


def _attributes(path: str, thing: object, names: Any) -> Iterator[Part]:
    for name in names:
        try:
            yield f"{path}.{name}", getattr(thing, name)
        except Exception:
            continue


def _items(path: str, thing: Any) -> Iterator[Part]:
    """Read a built-in container by its own methods, whatever a subclass has made of them."""
    kind = type(thing)
    for base in (str, bytes, int, float):
        if issubclass(kind, base):
            yield f"{base.__name__}({path})", base(thing)
    if issubclass(kind, dict):
        yield f"len({path})", dict.__len__(thing)
        if kind.__name__ == "OrderedDict":
            yield f"list({path})", list(thing)
        for key, item in islice(dict.items(thing), MOST_ITEMS):
            if type(key) in (str, int, bytes):
                yield f"{path}[{key!r}]", item
    for sequence in (list, tuple):
        if issubclass(kind, sequence):
            yield f"len({path})", sequence.__len__(thing)
            items = islice(sequence.__iter__(thing), MOST_ITEMS)
            yield from ((f"{path}[{place}]", item) for place, item in enumerate(items))
    if kind in (set, frozenset):
        yield f"len({path})", len(thing)


def _computed(path: str, thing: Any) -> Iterator[Part]:
    kind: Any = type(thing)
    properties = [*_members(kind, property), *_members(kind, cached_property)]
    yield from _attributes(path, thing, [name for name in properties if not name.startswith("_")])
    readers: list[Any] = [str] if kind.__str__ is not object.__str__ else []
    readers += [repr] if kind.__repr__ is not object.__repr__ else []
    if isinstance(thing, Sized):
        readers += [len, list] if len(thing) <= LONGEST_ITERATION else [len]
        readers += [dict] if isinstance(thing, Mapping) and list in readers else []
    for reader in readers:
        try:
            yield f"{reader.__name__}({path})", reader(thing)
        except Exception:
            continue
