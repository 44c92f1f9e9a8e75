"""Takes the steps of an expression, but only those that certainly run no unknown code, change nothing and are quick."""

import sys
from collections.abc import Callable
from types import (
    BuiltinFunctionType,
    CodeType,
    FunctionType,
    MemberDescriptorType,
    MethodDescriptorType,
    MethodType,
    ModuleType,
    NoneType,
)
from typing import Any, NoReturn

from .guarding import GUARD

NUMBERS = frozenset({int, float, bool})
# With Python's `-b` flag, comparing bytes with text gives a warning.
TEXTS = frozenset({str} if sys.flags.bytes_warning else {str, bytes})
SEQUENCES = TEXTS | {tuple, list}
TABLES = frozenset({dict, set, frozenset})
SIZED = SEQUENCES | TABLES
SCALARS = NUMBERS | {NoneType}
USUAL_LOOKUPS = frozenset(kind.__getattribute__ for kind in (object, BaseException, *SIZED, *NUMBERS))
# Binding one of these to an instance runs nothing.
PASSIVE = frozenset({FunctionType, MethodDescriptorType, MemberDescriptorType, staticmethod})
OF_PLAIN_VALUES = frozenset(map(id, (abs, chr, float, int, max, min, ord, str)))
OF_ANY_TEXT = frozenset({"startswith", "endswith"})
OF_SHORT_TEXT = frozenset(
    {"count", "find", "index", "rfind", "rindex", "lower", "upper", "casefold", "strip", "lstrip", "rstrip"}
    | {"removeprefix", "removesuffix", "partition", "rpartition", "split", "rsplit", "splitlines", "replace"}
    | {name for name in vars(str) if name.startswith("is")}
)
# A mutant that only does more work can fail a test of speed, so work that grows with its input must be little.
LONGEST_TEXT, MOST_ITEMS, MOST_CALLS = 1000, 32, 16
MISSING: Any = object()


class Uncertain(Exception):
    pass


class Guard:
    """Each check gives back its argument."""

    def __init__(self) -> None:
        self.has_given_up = False  # The code under guard may catch the exception.
        self.calls = 0
        self.entered: set[int] = set()  # A site of each function that it has called.

    def give_up(self) -> NoReturn:
        self.has_given_up = True
        raise Uncertain

    def enter(self, site: int) -> None:
        self.entered.add(site)
        self.calls += 1
        if self.calls > MOST_CALLS:
            self.give_up()

    def number(self, value: Any) -> Any:
        return value if type(value) in NUMBERS else self.give_up()

    def plain(self, value: Any) -> Any:
        """It cannot change, and all its operators are built in."""
        kind = type(value)
        if kind in SCALARS or (kind in TEXTS and len(value) <= LONGEST_TEXT):
            return value
        return self._each(value, self.plain) if kind is tuple else self.give_up()

    def comparable(self, value: Any) -> Any:
        """Its equality and its hash are built in."""
        kind: Any = type(value)
        if kind in SCALARS or (kind in TEXTS and len(value) <= LONGEST_TEXT):
            return value
        if kind is tuple or kind is list:
            return self._each(value, self.comparable)
        methods = "__eq__", "__ne__", "__hash__"
        return value if all(_in_class(kind, name) is vars(object)[name] for name in methods) else self.give_up()

    def searchable(self, value: Any) -> Any:
        kind = type(value)
        return value if kind in TABLES else self.comparable(value) if kind in SEQUENCES else self.give_up()

    def testable(self, value: Any) -> Any:
        kind = type(value)
        if kind in SCALARS or kind in SIZED or _in_class(kind, "__bool__") is _in_class(kind, "__len__") is MISSING:
            return value
        return self.give_up()

    def _each(self, items: Any, check: Callable[[Any], Any]) -> Any:
        if len(items) > MOST_ITEMS:
            self.give_up()
        for item in items:
            check(item)
        return items

    def span(self, *bounds: Any) -> slice:
        return slice(*map(self.plain, bounds))

    def item(self, owner: Any, key: Any) -> Any:
        if type(owner) is dict:
            return owner[self.comparable(key)]
        if type(owner) not in SEQUENCES:
            self.give_up()
        is_quick = type(key) is int or (type(key) is slice and len(range(len(owner))[key]) <= LONGEST_TEXT)
        return owner[key] if is_quick else self.give_up()

    def stored_item(self, owner: Any, key: Any) -> Any:
        is_settable = type(owner) is dict or (type(owner) is list and type(key) is int)
        return self.item(owner, key) if is_settable else self.give_up()

    def attribute(self, owner: Any, name: str) -> Any:
        kind = type(owner)
        found = _in_class(kind, name)
        lookup = _in_class(kind, "__getattribute__")
        if lookup in USUAL_LOOKUPS:
            if type(found) is property:
                return self._found(kind, self.call, found.fget, owner)
            if _is_passive(found):
                return self._found(kind, lookup, owner, name)
        elif found is MISSING and kind is ModuleType and name in vars(owner):
            return vars(owner)[name]
        elif found is MISSING and lookup is type.__getattribute__ and _is_passive(_in_class(owner, name)):
            return self._found(kind, lookup, owner, name)
        return self.give_up()

    def _found(self, kind: type, look_up: Callable[..., Any], *arguments: Any) -> Any:
        """Give what a lookup finds. Where it fails, Python would go on to `__getattr__`."""
        try:
            return look_up(*arguments)
        except AttributeError:
            if _in_class(kind, "__getattr__") is not MISSING:
                self.give_up()
            raise

    def stored(self, owner: Any, name: str) -> Any:
        """Give an attribute that the instance itself holds, and that is set with no code of its class."""
        kind = type(owner)
        found = _in_class(kind, name)
        if _in_class(kind, "__setattr__") is object.__setattr__:
            if type(found) is MemberDescriptorType and "__slots__" in vars(found.__objclass__):
                return found.__get__(owner)
            if not _is_descriptor(found):
                return object.__getattribute__(owner, "__dict__")[name]
        return self.give_up()

    def call(self, function: Any, /, *arguments: Any, **named: Any) -> Any:
        kind = type(function)
        if kind is MethodType:
            return self.call(function.__func__, function.__self__, *arguments, **named)
        if kind is FunctionType and (code := guarded_code_of(function.__code__)):
            guarded = FunctionType(code, function.__globals__, None, function.__defaults__)
            guarded.__kwdefaults__ = function.__kwdefaults__
            return guarded(self, *arguments, **named)
        if named or not (kind is BuiltinFunctionType or kind is type):
            self.give_up()
        if kind is BuiltinFunctionType and type(function.__self__) is not ModuleType:
            return self._call_method(function, arguments)
        return self._call_builtin(function, arguments)

    def _call_method(self, method: Any, arguments: tuple[Any, ...]) -> Any:
        owner, name = method.__self__, method.__name__
        if type(owner) is dict and name == "get":
            return method(*map(self.comparable, arguments[:1]), *arguments[1:])
        if type(owner) is str and (name in OF_ANY_TEXT or (name in OF_SHORT_TEXT and len(owner) <= LONGEST_TEXT)):
            return method(*map(self.plain, arguments))
        return self.give_up()

    def _call_builtin(self, function: Any, arguments: tuple[Any, ...]) -> Any:
        if id(function) in OF_PLAIN_VALUES:
            return function(*map(self.plain, arguments))
        match arguments:
            case [value] if function is type or function is callable or (function is len and type(value) in SIZED):
                return function(value)
            case [value] if function is bool:
                return bool(self.testable(value))
            case [value, kinds] if function is isinstance:
                return self._is_instance(value, kinds)
            case [value, str(name), *default] if type(name) is str and function is getattr and len(default) == 1:
                return self._attribute_or(value, name, default[0])
            case [value, str(name)] if type(name) is str and function is hasattr:
                return self._attribute_or(value, name, MISSING) is not MISSING
        return self.give_up()

    def _attribute_or(self, owner: Any, name: str, default: Any) -> Any:
        try:
            return self.attribute(owner, name)
        except AttributeError:
            return default

    def _is_instance(self, value: Any, kinds: Any) -> bool:
        for kind in kinds if type(kinds) is tuple else (kinds,):
            if _in_class(type(kind), "__instancecheck__") is not type.__instancecheck__:
                self.give_up()
        # For any other class, Python asks the value for its `__class__`.
        is_usual = _in_class(type(value), "__getattribute__") in (*USUAL_LOOKUPS, type.__getattribute__)
        if not is_usual or _in_class(type(value), "__class__") is not vars(object)["__class__"]:
            self.give_up()
        return isinstance(value, kinds)


def guarded_code_of(code: CodeType) -> CodeType | None:
    """Give the guarded version that a function of the source carries among its constants, just before its tag."""
    carried = code.co_consts[-2] if len(code.co_consts) > 1 else None
    return carried if type(carried) is CodeType and carried.co_name == GUARD else None


def _in_class(kind: type, name: str) -> Any:
    """Find an attribute as Python does, without binding it."""
    for base in kind.__mro__:
        if name in base.__dict__:
            return base.__dict__[name]
    return MISSING


def _is_passive(found: Any) -> bool:
    kind = type(found)
    if found is MISSING or kind in PASSIVE:
        return True
    return type(found.__func__) is FunctionType if kind is classmethod else not _is_descriptor(found)


def _is_descriptor(found: Any) -> bool:
    return any(_in_class(type(found), name) is not MISSING for name in ("__get__", "__set__"))
