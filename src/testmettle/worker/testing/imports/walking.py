"""Makes the graph of all that the project's and the tests' modules reach."""

import gc
import io
import marshal
import re
import sys
import threading
import weakref
import zlib
from collections import OrderedDict, deque
from collections.abc import Callable, Collection, Iterable
from contextvars import ContextVar
from datetime import tzinfo
from itertools import chain
from logging import Logger
from struct import Struct
from types import (
    BuiltinFunctionType,
    CellType,
    CodeType,
    FunctionType,
    GeneratorType,
    GetSetDescriptorType,
    MemberDescriptorType,
    MethodDescriptorType,
    ModuleType,
    WrapperDescriptorType,
)
from typing import Any

from ...codes import interface
from ...compat import cpython
from ...graphs import CLASS, LIST, MODULE, OBJECT, TABLE, VAGUE, VALUE, Node, Part
from ...probes import tag_of
from ..state.describing import ADDRESS
from ..state.kinds import (
    BUFFER,
    GLOBAL_RANDOM,
    HEAP_TYPE,
    IMMUTABLE_TYPE,
    PLAIN,
    SHOWN_BY_REPR,
    is_fixed,
    is_small_buffer,
    kinds_in_python,
    namespace_of,
    written_in_c,
)

# A graph of this size takes a second to make, and so saves little over running the tests.
MOST_NODES = 200_000
# The interpreter keeps these for itself, or works them out from the text of the source.
BOOKKEEPING = frozenset(
    {"__builtins__", "__loader__", "__spec__", "__warningregistry__", "__slotnames__", "_abc_impl", "__dict__"}
    | {"__weakref__", "__firstlineno__", "__static_attributes__", "__cached__", "__file__"}
)
DESCRIPTORS = (GetSetDescriptorType, MemberDescriptorType, MethodDescriptorType, WrapperDescriptorType)
# What the garbage collector does not see of an object that is written in C.
SCALARS: dict[type, Callable[[Any], object]] = {
    object: lambda thing: None,
    re.Pattern: lambda pattern: (pattern.pattern, pattern.flags),
    Struct: lambda layout: layout.format,
    ContextVar: lambda variable: variable.name,
    BuiltinFunctionType: lambda function: function.__qualname__,
    cpython.LRU_CACHE: lambda wrapper: tuple(wrapper.cache_info()),
    io.StringIO: lambda stream: stream.closed or (stream.tell(), stream.getvalue()),
    io.BytesIO: lambda stream: stream.closed or (stream.tell(), stream.getvalue()),
    deque: lambda queue: queue.maxlen,
    **dict.fromkeys(DESCRIPTORS, lambda descriptor: descriptor.__name__),
}
HOLDERS = (dict, list, tuple, set, frozenset, weakref.ref, staticmethod, classmethod, property)
HOLDER_NAMES = ("SimpleNamespace", "_local", "TypeVar", "ParamSpec", "TypeVarTuple", "TypeAliasType", "Generic")


class TooLarge(Exception):
    pass


class Walk:
    def __init__(self, folder: str, is_internal: Callable[[Any], bool], names: Collection[str]) -> None:
        """`names` are the attributes of libraries that the project may have changed."""
        self._folder, self._is_internal, self._names = folder, is_internal, frozenset(names)
        self.things: list[Any] = [None]
        self.nodes: list[Node] = [(OBJECT, "", ())]
        self._parts: dict[int, Part] = {id(one): (repr(one),) for one in (None, True, False)}
        self._parts |= {id(sys.modules): ("modules",), id(GLOBAL_RANDOM): ("random",)}
        modules = [one for one in list(sys.modules.values()) if issubclass(type(one), ModuleType)]
        self._modules = {id(namespace_of(module)): module for module in modules}
        self._libraries: list[Any] = []  # Their modules and classes, as they are met.
        self._named: list[Any] = []  # Kept alive, so that no identity is used twice.
        self._is_outside = False
        self._unwatched: set[int] = set()

    def own_modules(self) -> list[Any]:
        """Give the name and the module of each that is the project's, or that stands for a failed import."""
        names = sorted(name for name, module in sys.modules.items() if self._is_own(module) or module is None)
        return [part for name in names for part in (name, sys.modules[name])]

    def walk(self, modules: Iterable[Any], outside: Iterable[Any], plugins: Iterable[Any]) -> None:
        """`outside` is what libraries hold. The test framework holds what is in the modules among `plugins`."""
        self._unwatched = set(map(id, plugins))
        roots = list(map(self._part, modules))
        self._describe_the_rest()
        self._is_outside = True
        roots += map(self._part, outside)
        roots += [self._part(sys.modules[name]) for name in sorted(self._names & sys.modules.keys())]
        self._describe_the_rest()
        for library in self._libraries:  # The list grows meanwhile.
            namespace = namespace_of(library)
            for name in sorted(self._names.intersection(namespace) - BOOKKEEPING):
                roots += name, self._part(namespace[name])
            self._describe_the_rest()
        self.nodes[0] = OBJECT, "", tuple(roots)

    def _is_own(self, module: Any) -> bool:
        file = namespace_of(module).get("__file__") if issubclass(type(module), ModuleType) else None
        return isinstance(file, str) and file.startswith(self._folder) and "site-packages" not in file

    def _part(self, thing: Any) -> Part:
        kind = type(thing)
        if kind is str:
            return thing  # type: ignore[no-any-return]
        if (part := self._parts.get(id(thing))) is not None:
            return part
        if kind is int:
            return (hex(thing),)  # A long number has no decimal form.
        if type(kind) is type and kind in PLAIN:
            return (repr(thing),)
        if kind is dict and id(thing) in self._modules:
            return self._part(self._modules[id(thing)])
        if kind is tuple and not thing:
            return ("()",)
        if name := kind is not tuple and kind is not dict and self._name_of(thing):
            self._parts[id(thing)] = part = (name,)
            self._named.append(thing)
        else:
            self._parts[id(thing)] = part = len(self.things)
            self.things.append(thing)
        return part

    def _name_of(self, thing: Any) -> str:
        """Give the name that says all there is to say about something, such as a library's function."""
        kind = type(thing)
        if kind is CodeType:
            return _code(thing)
        if kind is FunctionType or kind is BuiltinFunctionType or issubclass(kind, type):
            is_class = issubclass(kind, type)
            module = (type.__dict__["__module__"].__get__(thing) if is_class else thing.__module__) or "builtins"
            name = type.__dict__["__name__"].__get__(thing) if is_class else thing.__name__
            home = sys.modules.get(module) if type(module) is str else None
            is_sealed = is_class and (not thing.__flags__ & HEAP_TYPE or thing.__flags__ & IMMUTABLE_TYPE)
            if not is_sealed and (home is None or namespace_of(home).get(name) is not thing or self._is_own(home)):
                return ""
            self._libraries += [thing] if is_class and not is_sealed else []
            return f"{module}.{name}"
        if issubclass(kind, ModuleType) and id(namespace_of(thing)) in self._modules and not self._is_own(thing):
            self._libraries.append(thing)
            return f"module {namespace_of(thing).get('__name__')}"
        if kind is cpython.LRU_CACHE and vars(thing).get("__module__") == "typing":
            return "a cache of types"
        if issubclass(kind, Logger):  # A switch has its settings.
            return f"logger {thing.name}"
        return f"a {kind.__name__}" if self._is_internal(thing) else ""

    def _describe_the_rest(self) -> None:
        nodes, things, part = self.nodes, self.things, self._part
        while len(nodes) < len(things):
            if len(nodes) > MOST_NODES:
                raise TooLarge
            kind, head, held = self._describe(things[len(nodes)])
            # What is first met outside the project is used where no read can be seen, and is not the project's doing.
            nodes.append((OBJECT if self._is_outside and kind != VALUE else kind, head, tuple(map(part, held))))

    def _describe(self, thing: Any) -> tuple[int, object, Iterable[Any]]:
        kind = type(thing)
        if kind is FunctionType:
            # Its module is described anyway, unless it was made in a namespace of its own.
            builtins, names = thing.__builtins__, thing.__globals__ if id(thing.__globals__) in self._modules else 0
            held = [one for one in gc.get_referents(thing) if one is not builtins and one is not names]
            return OBJECT, thing.__qualname__, held
        if kind is tuple:
            return VALUE, len(thing), thing
        if kind is dict:
            return TABLE, "dict", chain.from_iterable(list(thing.items()))
        if kind is list or kind is CellType:
            return LIST, kind.__name__, list(thing) if kind is list else gc.get_referents(thing)
        if kind is frozenset:
            return VALUE, "frozenset", sorted(thing, key=_rank)
        if issubclass(kind, ModuleType):
            entries = _entries(thing, {"__class__": kind})
            return OBJECT if id(thing) in self._unwatched else MODULE, str(namespace_of(thing).get("__name__")), entries
        if issubclass(kind, type):
            names = [type.__dict__["__qualname__"].__get__(one) for one in (thing, *type.__subclasses__(thing))]
            extras = {"__class__ ": kind, "__bases__ ": thing.__bases__, "__subclasses__ ": " ".join(names[1:])}
            return CLASS, f"{names[0]} {thing.__name__}", _entries(thing, extras)
        return _describe_instance(thing)


def _entries(owner: Any, extras: dict[str, Any]) -> Iterable[Any]:
    entries = [entry for entry in namespace_of(owner).items() if entry[0] not in BOOKKEEPING]
    return chain(*entries, *extras.items())


def _describe_instance(thing: Any) -> tuple[int, object, Iterable[Any]]:
    kind: Any = type(thing)
    base = written_in_c(kind)
    held: list[Any] = [kind]
    attributes = namespace_of(thing) if kind.__dictoffset__ else None
    held += [] if attributes is None else [attributes]
    for slots in kinds_in_python(kind)[attributes is not None :]:
        held += slots.read(thing)
    if base is object:
        return OBJECT, kind.__name__, held
    if issubclass(base, dict):
        held += chain(*(OrderedDict if issubclass(base, OrderedDict) else dict).items(thing))
        held.append(getattr(thing, "default_factory", None) if base is not dict else None)
    elif issubclass(base, set | frozenset):
        held += sorted(base.__iter__(thing), key=_rank)
    elif issubclass(base, weakref.ref):
        held.append(weakref.ref.__call__(thing))
    elif base is cpython.LRU_CACHE and cpython.can_refill(thing):
        held += cpython.lru_entries(thing)
    elif base is threading.local and threading.active_count() == 1:  # The collector sees only its bookkeeping.
        held.append(base.__getattribute__(thing, "__dict__"))
    elif base is not re.Pattern:
        held += [one for one in gc.get_referents(thing) if one is not kind and one is not attributes]
    is_clear, scalar = _scalar(thing, base)
    return OBJECT if is_clear else VAGUE, f"{kind.__name__} {scalar!a}", held


def _scalar(thing: Any, base: Any) -> tuple[bool, object]:
    """Give what an object holds in C, and say whether that is all."""
    if base in SCALARS:
        return True, SCALARS[base](thing)
    if issubclass(base, HOLDERS) or base.__name__ in HOLDER_NAMES:
        return True, getattr(thing, "__name__", None) if base.__module__ == "typing" else None
    if issubclass(base, int):
        return True, hex(int.__index__(thing))
    if base is GeneratorType:  # No probe shows that a generator expression runs.
        frame, code = thing.gi_frame, thing.gi_code
        return code.co_name != "<genexpr>" or not tag_of(code), frame and frame.f_lineno - code.co_firstlineno
    if hasattr(base, "__length_hint__") and base.__module__ == "builtins":
        return True, base.__length_hint__(thing)
    if is_small_buffer(thing):
        return True, BUFFER.read(thing)
    if (
        base in SHOWN_BY_REPR
        or (is_fixed(base) and not gc.get_referents(thing))
        or issubclass(base, str | float | tzinfo)
    ):
        return True, ADDRESS.sub("", base.__repr__(thing))
    if is_fixed(base):
        return True, None
    # As a random generator has it.
    return (True, base.getstate(thing)) if "getstate" in vars(base) else (False, None)


def _rank(member: Any) -> str:
    """Order a set's members alike in every process, as far as can be told without running their code."""
    kind = type(member)
    if kind is tuple:
        return " ".join(map(_rank, member))
    if type(kind) is type and kind in PLAIN:
        return hex(member) if kind is int else repr(member)
    names = namespace_of(member) if kind.__dictoffset__ else {}
    is_named = issubclass(kind, type | FunctionType | BuiltinFunctionType)
    return str(member.__qualname__ if is_named else names.get("_name_") or kind.__name__)


def _code(code: CodeType) -> str:
    """Probes show what a function of the source does, so only its name and its arguments count."""
    if tag := tag_of(code):
        return f"{tag} {interface(code)}"
    return f"{code.co_name} {zlib.crc32(marshal.dumps(code, 2))}"  # This version of the format has no references.
