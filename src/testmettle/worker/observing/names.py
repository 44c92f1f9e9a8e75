"""Spells values as source, in the names of one test file."""

import ast
import builtins
import enum
import math
import sys
from collections.abc import Callable, Mapping
from types import BuiltinFunctionType, FunctionType, ModuleType
from typing import Any

from .scripts import literal_text

MOST_PARTS = 300  # Of one literal.
LONGEST_INTEGER = 400  # Bits.
# Their `repr` is a call that makes an equal one.
VALUE_TYPES = {
    *(("datetime", name) for name in ("datetime", "date", "time", "timedelta")),
    *(("builtins", name) for name in ("range", "slice", "bytearray")),
    *(("collections", name) for name in ("OrderedDict", "deque")),
    *(("decimal", "Decimal"), ("fractions", "Fraction"), ("uuid", "UUID")),
}
UTC = "datetime.timezone.utc"
BRACKETS: dict[type, str] = {list: "[{}]", tuple: "({})", set: "{{{}}}", frozenset: "frozenset({{{}}})", dict: "{{{}}}"}

Other = Callable[[Any], str | None]


class Unspellable(Exception):
    pass


class Names:
    def __init__(self, namespace: Mapping[str, Any]) -> None:
        """Take the file's globals as they are now, before any test patches them."""
        self.namespace = dict(namespace)
        self.imports: dict[str, str] = {}
        visible = [(name, thing) for name, thing in self.namespace.items() if name.isidentifier() and name[:2] != "__"]
        self._known = {id(thing): name for name, thing in reversed(visible)}
        self._modules = [(name, thing) for name, thing in visible if type(thing) is ModuleType]
        self._room = 0
        self.parts_spelt = 0

    def adopt(self, imports: Mapping[str, str]) -> None:
        """Run the imports that another process found to be needed."""
        for name, statement in imports.items():
            if name not in self.namespace:
                try:
                    exec(statement, self.namespace)
                except Exception:
                    continue
                thing = self.namespace[name]
                self.imports[name] = statement
                self._known.setdefault(id(thing), name)
                self._modules += [(name, thing)] if type(thing) is ModuleType else []

    def global_name(self, thing: object) -> str | None:
        return self._known.get(id(thing))

    def of(self, thing: Any) -> str | None:
        """Name a class or a function."""
        if found := self.global_name(thing):
            return found
        module, name = getattr(thing, "__module__", None), getattr(thing, "__qualname__", None)
        return self.at(module, name, thing) if isinstance(module, str) and isinstance(name, str) else None

    def at(self, module: str, dotted: str, thing: object) -> str | None:
        """Name what a module holds, by the most public way there."""
        name, *inner = dotted.split(".")
        outer = found = _held(module, name)
        for part in inner:
            found = getattr(found, part, None)
        if found is not thing or outer is None:
            return None
        start = self.global_name(outer) or self._reach(module, name, outer)
        return start and ".".join([start, *inner])

    def constant(self, module: str, name: str) -> str | None:
        """Name a module's variable. Its identity says nothing, since equal numbers and strings are shared."""
        if name.startswith("_") or name not in vars(sys.modules[module]):
            return None
        for alias, imported in self._modules:
            if imported.__name__ == module:
                return f"{alias}.{name}"
        if name not in self.namespace:
            self.adopt({name: f"from {module} import {name}"})
        return name if self.namespace.get(name) is _held(module, name) else None

    def _reach(self, module: str, name: str, thing: object) -> str | None:
        if vars(builtins).get(name) is thing and name not in self.namespace:
            return name
        parts = module.split(".")
        homes = [parts[0].lstrip("_"), *(".".join(parts[:length]) for length in range(1, len(parts) + 1))]
        homes = [home for home in homes if _held(home, name) is thing]
        for alias, imported in self._modules:
            if imported.__name__ in homes:
                return f"{alias}.{name}"
        if homes[0].rpartition(".")[2] in ("conftest", "__main__"):
            return None
        says_little = homes[0] in sys.stdlib_module_names and name.islower()  # Such as `error` or `add`.
        if says_little or name in self.namespace or name in vars(builtins):
            package = homes[0].partition(".")[0]
            self.adopt({package: f"import {homes[0]}"})
            return f"{homes[0]}.{name}" if self.namespace.get(package) is sys.modules[package] else None
        self.namespace[name], self._known[id(thing)] = thing, name
        self.imports[name] = f"from {homes[0]} import {name}"
        return name

    def spell(self, value: object, other: Other = lambda value: None, most_parts: int = MOST_PARTS) -> str | None:
        """Write an expression for a value. `other` is asked about any part of it that is no literal and has no name."""
        self._room = most_parts
        try:
            return self.part(value, other)
        except Exception:  # Also from a `repr`, or a container that another thread changes.
            return None

    def part(self, value: Any, other: Other) -> str:
        """Spell a part of the value that is being spelt."""
        kind = type(value)
        self._room -= 1
        self.parts_spelt += 1
        if self._room < 0:
            raise Unspellable
        if value is None or kind in (bool, str, bytes) or (kind is int and value.bit_length() < LONGEST_INTEGER):
            return literal_text(value)
        if kind is float:
            return repr(value) if math.isfinite(value) else f"float('{value}')"
        if kind in BRACKETS:
            return self._container(value, other)
        if text := self._named(value) or other(value) or self._standard(value):
            return text
        raise Unspellable

    def _container(self, value: Any, other: Other) -> str:
        kind = type(value)
        if not value:
            return repr(value)
        if len(value) > self._room:
            raise Unspellable
        if kind is dict:
            parts = [f"{self.part(key, other)}: {self.part(item, other)}" for key, item in value.items()]
        else:
            parts = [self.part(item, other) for item in value]
        inside = ", ".join(sorted(parts) if kind in (set, frozenset) else parts)
        return BRACKETS[kind].format(inside + ("," if kind is tuple and len(parts) == 1 else ""))

    def _named(self, value: Any) -> str | None:
        kind = type(value)
        if issubclass(kind, enum.Enum):
            owner = self.of(kind)
            return f"{owner}.{value.name}" if owner and str(value.name).isidentifier() else None
        if value is NotImplemented or value is ...:
            return repr(value)
        if kind is ModuleType:
            return self.global_name(value)
        return self.of(value) if issubclass(kind, type | FunctionType | BuiltinFunctionType) else None

    def _standard(self, value: object) -> str | None:
        own = type(value)
        kind = own.__base__ if own.__module__ == "freezegun.api" else own
        if not kind or (kind.__module__, kind.__name__) not in VALUE_TYPES:
            return None
        return self.constructed(kind, repr(value))

    def constructed(self, kind: type, shown: str) -> str | None:
        """Make source of a `repr` that has the form of a call with literals."""
        arguments = shown[shown.index("(") :]
        call = ast.parse(f"_{arguments.replace(UTC, 'None')}", mode="eval").body
        if not isinstance(call, ast.Call):
            return None
        for argument in (*call.args, *(keyword.value for keyword in call.keywords)):
            ast.literal_eval(argument)
        if UTC in arguments:
            if not (zone := self.of(_held("datetime", "timezone"))):
                return None
            arguments = arguments.replace(UTC, f"{zone}.utc")
        name = self.of(kind)
        return name and name + arguments


def _held(module: str, name: str) -> Any:
    return getattr(sys.modules.get(module), "__dict__", {}).get(name)
