"""Describes a value in words that are the same in every process: its types, contents, order and sharing."""

import hashlib
import re
from collections.abc import Callable, Mapping
from logging import Logger
from pathlib import PurePath
from types import BuiltinFunctionType, CodeType, FunctionType, ModuleType
from typing import Any

from ...codes import interface
from ...probes import tag_of
from ...sandbox.layout import Layout
from .kinds import (
    ATTRIBUTES,
    GLOBAL_RANDOM,
    OWN_NAMESPACE,
    PLAIN,
    SEALED,
    UNINSPECTABLE,
    Contents,
    Kind,
    as_pairs,
    fixed_parts,
    kinds_of,
    namespace_of,
    written_in_c,
)

# Describing this many objects takes a tenth of a second, which is more than running the tests that would tell.
MOST_OBJECTS = 20_000
# Far under the interpreter's limit, of which the test framework has used some.
DEEPEST = 100
OBJECTS_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]{6,}>")
# Pytest numbers a test's temporary folder by how many of that name it has made.
RUN_NUMBER = re.compile(r"(<tmp>[/\\]\w*?)\d+\b")
ADDRESS = re.compile(r"0x[0-9a-fA-F]{6,}")


class Describer:
    """Describes values one after another. An object that comes again is cited by its number."""

    def __init__(
        self,
        layout: Layout,
        is_internal: Callable[[Any], bool],
        names: Mapping[int, str],
        is_opened: Callable[[Any], bool] = lambda thing: False,
    ) -> None:
        """`names` are for the objects that need no describing, by their identities.

        Other modules and classes are only named too, but for those that `is_opened` chooses.
        """
        self._project, self._sandbox = str(layout.project), str(layout.folder)
        self._pytests = str(layout.pytest_temporary)
        self._is_internal, self._is_opened = is_internal, is_opened
        self._names = names
        self._numbers: dict[int, int] = {}
        self._kept: list[Any] = []  # So that no identity is used twice.
        self.is_vague = False  # Two values that differ may have got the same words.

    def contents(self, kind: Kind, contents: Contents, depth: int = 0) -> str:
        if kind.is_unordered:
            return ",".join(sorted(self._apart(part, depth) for part in contents))
        if kind is ATTRIBUTES:
            contents = tuple(
                part for pair in sorted(as_pairs(contents), key=lambda pair: str(pair[0])) for part in pair
            )
        return ",".join([self.value(part, depth) for part in contents])

    def value(self, thing: Any, depth: int = 0) -> str:
        kind = type(thing)
        if kind is str:
            return repr(self._without_places(thing) if self._sandbox in thing or " at 0x" in thing else thing)
        if kind is bytes:  # As the environment holds its paths.
            return f"b{self.value(thing.decode('latin-1'))}"
        if kind is int:
            return hex(thing)  # A long number has no decimal form.
        if kind in PLAIN:
            return repr(thing)
        if (name := self._names.get(id(thing))) is not None:
            return f"@{name}"
        if kind is tuple and depth < DEEPEST:
            return f"({','.join([self.value(part, depth + 1) for part in thing])})"
        if id(thing) in self._numbers:
            return f"#{self._numbers[id(thing)]}"
        if depth >= DEEPEST or len(self._numbers) >= MOST_OBJECTS:
            self.is_vague = True
            return "..."
        is_opened = issubclass(kind, type | ModuleType) and self._is_opened(thing)
        if (words := self._by_name(thing)) and not is_opened:
            return words
        self._numbers[id(thing)] = len(self._numbers)
        self._kept.append(thing)
        if is_opened:
            attributes = self.contents(OWN_NAMESPACE, OWN_NAMESPACE.read(thing), depth + 1)
            return f"{self.fixed(thing, depth + 1)}{{{attributes}}}"
        return self.insides(thing, depth + 1)

    def _without_places(self, text: str) -> str:
        text = text.replace(self._project, "<project>").replace(self._pytests, "<tmp>")
        return RUN_NUMBER.sub(r"\1", OBJECTS_ADDRESS.sub(">", text)).replace(self._sandbox, "<sandbox>")

    def insides(self, thing: Any, depth: int = 0) -> str:
        kinds = kinds_of(thing)
        self.is_vague |= UNINSPECTABLE in kinds or type(thing) is object
        parts = [self.contents(kind, kind.read(thing), depth) for kind in kinds]
        return f"{self.fixed(thing, depth)}{{{';'.join(parts)}}}"

    def fixed(self, thing: Any, depth: int = 0) -> str:
        """Describe what cannot change in an object."""
        kind = type(thing)
        if issubclass(kind, type):
            return (
                f"class {_full_name(thing)}({','.join(self.value(base, depth) for base in (kind, *thing.__bases__))})"
            )
        if issubclass(kind, ModuleType):
            return "module"
        head = _code(thing.__code__) if kind is FunctionType else _scalar(thing)
        parts = Kind(fixed_parts, is_unordered=issubclass(kind, frozenset))
        its_class = self.value(kind, depth)
        return f"{its_class}<{head.replace(self._project, '')}>{self.contents(parts, fixed_parts(thing), depth)}"

    def _by_name(self, thing: Any) -> str:
        kind = type(thing)
        if issubclass(kind, type):
            return f"class {_full_name(thing)}"
        if issubclass(kind, ModuleType):
            return f"module {namespace_of(thing).get('__name__')}"
        if kind is CodeType:
            return _code(thing)
        if issubclass(kind, PurePath):
            return f"path {self.value(PurePath.__str__(thing))}"
        if issubclass(kind, Logger):
            return f"logger {thing.name}"
        if kind is BuiltinFunctionType and isinstance(thing.__self__, ModuleType | None):
            return f"function {thing.__module__}.{thing.__qualname__}"
        if issubclass(kind, SEALED) or thing is GLOBAL_RANDOM or self._is_internal(thing):
            return f"a {kind.__name__}"
        return ""

    def _apart(self, thing: Any, depth: int) -> str:
        """Describe an item of a set, whose place there must not show in the numbers."""
        if type(thing) in PLAIN:
            return self.value(thing)
        numbers, self._numbers = self._numbers, dict(self._numbers) if depth > DEEPEST // 10 else {}
        try:
            return self.value(thing, depth + DEEPEST // 10)
        finally:
            self._numbers = numbers


def digest_of(words: str) -> str:
    return hashlib.blake2b(words.encode(errors="backslashreplace"), digest_size=8).hexdigest()


def _full_name(kind: Any) -> str:
    return f"{namespace_of(kind).get('__module__', '')}.{type.__dict__['__qualname__'].__get__(kind)}"


def _scalar(thing: Any) -> str:
    """Give the value of a number, a date or the like, as its base class in C shows it."""
    base: Any = written_in_c(type(thing))
    if base is re.Pattern:
        return ascii((thing.pattern, thing.flags))
    if issubclass(base, int):
        return hex(int.__index__(thing))
    if base.__hash__ in (None, object.__hash__) or issubclass(base, tuple | frozenset):
        return ""
    if callable(thing) or fixed_parts(thing):  # Its `repr` would call that of what it holds.
        return str(getattr(thing, "__name__", "")) if base is BuiltinFunctionType else ""
    return ADDRESS.sub("", base.__repr__(thing))


def _code(code: CodeType) -> str:
    """Probes show what a function of the source does, so only its name and its arguments count."""
    if tag := tag_of(code):
        return f"{tag} {interface(code)}"
    constants = [_code(one) if type(one) is CodeType else _constant(one) for one in code.co_consts]
    parts = [code.co_code, constants, code.co_names, code.co_varnames, interface(code)]
    return f"{code.co_name} {digest_of(ascii(parts))}"


def _constant(value: object) -> str:
    if type(value) is frozenset:
        return ascii(sorted(map(_constant, value)))
    return hex(value) if type(value) is int else ascii(value) if type(value) in (*PLAIN, tuple) else ""
