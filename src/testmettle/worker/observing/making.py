"""Writes the objects that a test uses as the steps that make them."""

import ast
import builtins
import copy
import functools
import inspect
import io
import keyword
import linecache
import re
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from types import FrameType, FunctionType, MethodType
from typing import Any, NamedTuple

from ..codes import nested
from .names import Names
from .scripts import Step
from .tracing import real_path

VARIABLE = re.compile(r"_v\d+_(\w+?)_v_")
"""An object's name until a script is made of its steps."""
RESERVED = frozenset({*vars(builtins), *keyword.kwlist, "result", "error", "warning", "caught", "warned", "self"})
ITERATORS: tuple[type, ...] = (type(iter([])), type(iter(())), type(iter(range(0))), type(iter("")))
ECHO = "lambda *args, **kwargs: (args, kwargs)"
"""Stands in for a function of the test's that cannot be written down."""
LONGEST_CLASS = 600  # Characters.


@dataclass
class Live:
    """What a process had once it had collected."""

    functions: dict[int, FunctionType] = field(default_factory=dict)  # The project's, by the identity of their code.
    sources: frozenset[str] = frozenset()  # Real paths.
    packages: frozenset[str] = frozenset()  # Those of the source and the tests.

    def owns(self, kind: type) -> bool:
        return str(kind.__module__).partition(".")[0] in self.packages


class Done(NamedTuple):
    step: Step
    makes: str  # A variable, if it makes one.
    uses: set[str]


def variables_in(text: str) -> set[str]:
    return {found[0] for found in VARIABLE.finditer(text)}


class Objects:
    """Those of one test."""

    def __init__(self, live: Live, names: Names) -> None:
        self._live, self._names = live, names
        self.steps: list[Done] = []
        self._made: dict[int, tuple[str, object]] = {}  # Each is held, or another could take its identity.
        self.unfinished: list[object] = []  # Their `__init__` has not ended.
        self.own_names: Mapping[int, str] = {}  # The test's own variables, while they may be used.

    def variable_of(self, thing: object) -> str | None:
        return self._made[id(thing)][0] if id(thing) in self._made else None

    def bind(self, step: Step, thing: object, kind: str) -> str:
        words = re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", kind.strip("_")).lower()
        name = self._name(thing, words)
        self.steps.append(Done(replace(step, binds=name), name, variables_in(step.text)))
        return name

    def _name(self, thing: object, words: str) -> str:
        self._made[id(thing)] = (name := f"_v{len(self.steps)}_{words}_v_"), thing
        return name

    def spell(self, value: object) -> str:
        """Raises `LookupError` if it cannot."""
        if (text := self.own_names.get(id(value)) or self._names.spell(value, self._other)) is None:
            raise LookupError
        return text

    def _other(self, value: Any) -> str | None:
        """Spell an object that is no literal."""
        kind: Any = type(value)
        names = self._names
        if name := self.own_names.get(id(value)) or self.variable_of(value) or names.global_name(value):
            return name
        if kind is FunctionType:
            return None if self._is_source(value) else self._local_function(value) or ECHO
        if kind is MethodType and type(value.__func__) is FunctionType:
            return None if self._is_source(value.__func__) else ECHO
        if issubclass(kind, type):
            return self._local_class(value)
        if kind in ITERATORS:
            return f"iter({names.part(list(copy.copy(value)), self._other)})"
        if kind is object:
            return self.bind(Step("object"), value, "marker")
        if kind in (io.StringIO, io.BytesIO) and not value.tell():
            return names.constructed(kind, f"({value.getvalue()!r})" if value.getvalue() else "()")
        if issubclass(kind, str) and not self._live.owns(kind):  # Such as markup.
            return names.constructed(kind, f"({str.__repr__(value)})")
        return self._made_earlier(value) if self._live.owns(kind) else None

    def _is_source(self, function: FunctionType) -> bool:
        return real_path(function.__code__.co_filename) in self._live.sources

    def _made_earlier(self, value: Any) -> str | None:
        """Spell an instance of the project's that no recorded call has made."""
        kind: Any = type(value)
        if any(one is value for one in self.unfinished):
            return None
        if kind.__init__ is object.__init__ and kind.__new__ is object.__new__:
            return self.bind(Step(self._names.part(kind, self._other)), value, kind.__name__)
        return self._names.constructed(kind, shown) if (shown := repr(value)).startswith(f"{kind.__name__}(") else None

    def _local_function(self, function: FunctionType) -> str | None:
        code = function.__code__
        for node in () if function.__closure__ else _functions_in(code.co_filename).get(code.co_firstlineno, ()):
            text = ast.unparse(node)
            twin = nested(compile(text, "", "exec"))[-1]
            if (twin.co_name, twin.co_names, twin.co_varnames) == (code.co_name, code.co_names, code.co_varnames):
                return text if isinstance(node, ast.Lambda) else self._define(function, code.co_name, text)
        return None

    def _local_class(self, kind: type) -> str | None:
        """Copy the statement that makes it. What that takes from the test's variables is spelt in turn."""
        function, _, name = kind.__qualname__.rpartition(".<locals>.")
        file = getattr(sys.modules.get(kind.__module__), "__file__", None)
        if not (function and file) or real_path(file) in self._live.sources:
            return None
        if not (found := _classes_in(file).get((function.rpartition(".")[2], name))):
            return None
        node, variables = copy.deepcopy(found), _variables_of(function.rpartition(".")[2])
        used = [one for one in ast.walk(node) if isinstance(one, ast.Name)]
        own = {one.id for one in used if not isinstance(one.ctx, ast.Load)}
        own.update(one.arg for one in ast.walk(node) if isinstance(one, ast.arg))
        for one in used:
            if one.id in variables.keys() - own - {name}:
                one.id = self._names.part(variables[one.id], self._other)
        text = ast.unparse(node)
        return self._define(kind, name, text) if len(text) < LONGEST_CLASS else None

    def _define(self, thing: object, name: str, text: str) -> str:
        variable, uses = self._name(thing, name), variables_in(text)
        self.steps.append(Done(Step(re.sub(rf"\b{name}\b", variable, text), form="{}"), variable, uses))
        return variable

    def renamed(self, steps: Sequence[Step]) -> tuple[Step, ...]:
        """Give the variables of a script their final names."""
        chosen: dict[str, str] = {}

        def name(found: re.Match[str]) -> str:
            if found[0] not in chosen:
                taken = {*RESERVED, *self._names.namespace, *chosen.values()}
                names = (found[1], f"other_{found[1]}" if found[1] in chosen.values() else f"a_{found[1]}")
                numbered = (f"{found[1]}{number}" for number in range(2, len(taken) + 3))
                chosen[found[0]] = next(one for one in (*names, *numbered) if one not in taken)
            return chosen[found[0]]

        def renamed(step: Step) -> Step:
            binds, callee = VARIABLE.sub(name, step.binds), VARIABLE.sub(name, step.callee)
            arguments = tuple(replace(one, text=VARIABLE.sub(name, one.text)) for one in step.arguments)
            return replace(step, callee=callee, arguments=arguments, binds=binds)

        return tuple(map(renamed, steps))


def _variables_of(function: str) -> Mapping[str, object]:
    """Give those of the nearest running function of this name."""
    frame: FrameType | None = inspect.currentframe()
    while frame and frame.f_code.co_name != function:
        frame = frame.f_back
    return dict(frame.f_locals) if frame else {}


def _tree_of(path: str) -> ast.Module:
    return ast.parse("".join(linecache.getlines(path)))


@functools.cache
def _functions_in(path: str) -> dict[int, list[ast.AST]]:
    """Find a file's functions by their first lines. They lose their decorators, which have been applied by now."""
    found: dict[int, list[ast.AST]] = {}
    for node in ast.walk(_tree_of(path)):
        if isinstance(node, ast.Lambda | ast.FunctionDef):
            decorators = getattr(node, "decorator_list", [])
            found.setdefault(min(one.lineno for one in (node, *decorators)), []).append(node)
            decorators.clear()
    return found


@functools.cache
def _classes_in(path: str) -> dict[tuple[str, str], ast.ClassDef]:
    """Find the classes that a file's functions make, by the names of both."""
    functions = (node for node in ast.walk(_tree_of(path)) if isinstance(node, ast.FunctionDef))
    return {(one.name, node.name): node for one in functions for node in one.body if isinstance(node, ast.ClassDef)}
