"""How to read each kind of object, and how to write back what was read. None of the project's code runs."""

import gc
import io
import itertools
import operator
import random
import threading
import weakref
import zlib
from collections import OrderedDict, deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from contextvars import ContextVar, Token
from dataclasses import dataclass
from functools import cache
from logging import Logger
from pathlib import PurePath
from struct import Struct
from types import (
    AsyncGeneratorType,
    CellType,
    CodeType,
    CoroutineType,
    FrameType,
    FunctionType,
    GeneratorType,
    GetSetDescriptorType,
    MemberDescriptorType,
    ModuleType,
    TracebackType,
)
from typing import Any, TypeVar

from ...compat import cpython, memory

Contents = tuple[Any, ...]
Found = TypeVar("Found")

HEAP_TYPE, IMMUTABLE_TYPE = 1 << 9, 1 << 8
# Summing a buffer of this size takes as long as running a quick test.
LARGEST_BUFFER = 1 << 20
# Each mock has a class of its own, and these should not pile up.
MOST_REMEMBERED = 2000
# The interpreter keeps these for itself, and changes them as it likes.
BOOKKEEPING = frozenset(
    {"__builtins__", "__loader__", "__spec__", "__warningregistry__", "__slotnames__", "_abc_impl", "__annotations__"}
    | {"__dict__", "__weakref__", "__annotations_cache__"}
    | {"tearDown_exceptions"}  # And unittest keeps this on each class that has run.
)
# Pytest sets these in `sys` around each test, and after a failure.
TRANSIENT = frozenset({"stdin", "stdout", "stderr", "last_type", "last_value", "last_traceback", "last_exc"})
PLAIN = frozenset({type(None), bool, int, float, complex, str, bytes, range, type(...), type(NotImplemented)})
# What these hold cannot change, or is watched in another way.
SEALED: tuple[Any, ...] = (
    *(CodeType, FrameType, TracebackType, GetSetDescriptorType, MemberDescriptorType, Struct, random.SystemRandom),
    *(weakref.ref, *weakref.ProxyTypes, ContextVar, Token, Logger, PurePath),
)
GLOBAL_RANDOM = getattr(random.random, "__self__", None)
"""The generator behind `random`'s functions. It is seeded for each test, and a switch stands for it."""
SHOWN_BY_REPR = (itertools.count, itertools.repeat, type(threading.Lock()), type(threading.RLock()))
FRAMES = {GeneratorType: "gi_frame", CoroutineType: "cr_frame", AsyncGeneratorType: "ag_frame"}
UNSET = type("Unset", (), {"__slots__": ()})()
"""Stands for a slot or a closure's variable that has no value."""


@dataclass(frozen=True, eq=False)
class Kind:
    """A way in which objects hold state."""

    read: Callable[[Any], Contents]
    write: Callable[[Any, Contents], None] | None = None
    is_mapping: bool = False  # Its contents are keys and values, alternately.
    has_slots: bool = False
    is_unordered: bool = False
    is_polled: bool = False  # The garbage collector cannot see it change, so it is read after each test.
    is_shallow: bool = False  # It belongs to a library, so what it holds is not followed.


def _flat(pairs: Iterable[tuple[Any, Any]]) -> Contents:
    return tuple(itertools.chain.from_iterable(pairs))


def as_pairs(contents: Contents) -> Iterable[tuple[Any, Any]]:
    return zip(contents[::2], contents[1::2], strict=True)


def _mapping(base: Any, write: Callable[[Any, Contents], None]) -> Kind:
    return Kind(lambda mapping: _flat(base.items(mapping)), write, is_mapping=True)


def _write_dictionary(mapping: dict[Any, Any], contents: Contents) -> None:
    """Leave alone the entries that are right, since hashing a key may run the project's code."""
    keys, values = contents[::2], contents[1::2]
    differing = itertools.compress(itertools.count(), map(operator.is_not, list(dict.keys(mapping)), keys))
    kept = next(differing, len(keys))
    while dict.__len__(mapping) > kept:
        dict.popitem(mapping)
    is_wrong = itertools.chain(map(operator.is_not, list(dict.values(mapping)), values), itertools.repeat(True))
    dict.update(mapping, itertools.compress(zip(keys, values, strict=True), is_wrong))


def _write_ordered(mapping: OrderedDict[Any, Any], contents: Contents) -> None:
    OrderedDict.clear(mapping)
    for key, value in as_pairs(contents):  # Its `update` would call a subclass's code.
        OrderedDict.__setitem__(mapping, key, value)


def _collection(base: Any, fill: Callable[[Any, Contents], object], is_unordered: bool = False) -> Kind:
    def write(collection: Any, contents: Contents) -> None:
        base.clear(collection)
        fill(collection, contents)

    return Kind(lambda collection: tuple(base.__iter__(collection)), write, is_unordered=is_unordered)


def namespace_of(owner: Any) -> dict[str, Any]:
    """Give the very dictionary that holds a module's, a class's or an instance's attributes."""
    if issubclass(type(owner), type):
        namespace: dict[str, Any] = gc.get_referents(type.__dict__["__dict__"].__get__(owner))[0]
        return namespace
    if type(owner) is FunctionType or type(owner) is ModuleType:
        return owner.__dict__
    kinds = GetSetDescriptorType, MemberDescriptorType
    for base in type(owner).__mro__:
        if type(descriptor := vars(base).get("__dict__")) in kinds:
            with suppress(AttributeError, TypeError):
                return descriptor.__get__(owner)  # type: ignore[union-attr,no-any-return]
    return {}


def _namespace(is_shown: Callable[[str], bool] | None, is_shallow: bool) -> Kind:
    def shown(owner: Any) -> dict[str, Any]:
        namespace = namespace_of(owner)
        if not is_shown:
            return namespace.copy()
        entries = itertools.compress(list(namespace.items()), map(is_shown, list(namespace)))
        return {name: value for name, value in entries if type(value) is not ModuleType or not _is_bound(name, value)}

    def write(owner: Any, contents: Contents) -> None:
        wanted, present = dict(as_pairs(contents)), shown(owner)
        is_class, namespace = issubclass(type(owner), type), namespace_of(owner)
        for name in present.keys() - wanted.keys():
            type.__delattr__(owner, name) if is_class else namespace.pop(name)
        for name, value in wanted.items():
            if present.get(name, UNSET) is not value:
                # A class must be told, since the interpreter caches its attributes.
                type.__setattr__(owner, name, value) if is_class else namespace.update({name: value})

    return Kind(lambda owner: _flat(shown(owner).items()), write, is_mapping=True, is_shallow=is_shallow)


def _is_bound(name: str, module: ModuleType) -> bool:
    """Importing a submodule binds it in its package. That is not undone, since the import is not."""
    return str(vars(module).get("__name__")).endswith(f".{name}")


@cache
def _is_own_name(name: str) -> bool:
    return name not in BOOKKEEPING


@cache
def _is_public_name(name: str) -> bool:
    """A library's private names are mostly caches, which it fills as it is first used."""
    is_private = str(name).startswith("_") and not str(name).endswith("__")
    is_probe = str(name).startswith("__mettle_")  # A fork may give these builtins other memory to count in.
    return not (is_private or is_probe) and name not in TRANSIENT and _is_own_name(name)


def _read_variable(cell: CellType) -> Contents:
    return (*gc.get_referents(cell), UNSET)[:1]


def _write_variable(cell: CellType, contents: Contents) -> None:
    cell.cell_contents = contents[0]
    if contents[0] is UNSET:
        del cell.cell_contents


def _slots(descriptors: dict[str, Any]) -> Kind:
    def value(descriptor: Any, instance: Any) -> Any:
        try:
            return descriptor.__get__(instance)
        except AttributeError:
            return UNSET

    def write(instance: Any, contents: Contents) -> None:
        for name, wanted in as_pairs(contents):
            descriptors[name].__set__(instance, wanted)
            if wanted is UNSET:
                descriptors[name].__delete__(instance)

    def read(instance: Any) -> Contents:
        return _flat((name, value(descriptor, instance)) for name, descriptor in descriptors.items())

    return Kind(read, write, is_mapping=True, has_slots=True)


def _position(stream: Any) -> Contents:
    base: Any = written_in_c(type(stream))
    try:
        return base.tell(stream), base.getvalue(stream) if base in (io.StringIO, io.BytesIO) else None
    except (OSError, ValueError):
        return (base.closed.__get__(stream),)


def _checksum(buffer: Any) -> Contents:
    try:
        with memoryview(buffer) as view:
            return view.shape, zlib.crc32(view.tobytes())
    except (ValueError, TypeError):  # It has been closed.
        return ()


def _line_reached(generator: Any) -> Contents:
    frame = getattr(generator, FRAMES[type(generator)])
    return (frame and frame.f_lasti,)


def held_by(thing: Any) -> Contents:
    """Give what an object that is written in C holds, other than its class and its attributes."""
    own = type(thing), namespace_of(thing)
    return tuple(part for part in gc.get_referents(thing) if part is not own[0] and part is not own[1])


OWN_NAMESPACE = _namespace(_is_own_name, is_shallow=False)
LIBRARY_NAMESPACE = _namespace(_is_public_name, is_shallow=True)
ATTRIBUTES = _namespace(None, is_shallow=False)
HELD = Kind(held_by)
FIELDS = Kind(held_by, has_slots=True)
UNINSPECTABLE = Kind(held_by)
LRU_CACHE = Kind(cpython.lru_entries, cpython.refill_lru)
CONTAINERS: dict[type, Kind] = {
    OrderedDict: _mapping(OrderedDict, _write_ordered),
    dict: _mapping(dict, _write_dictionary),
    list: _collection(list, list.extend),
    deque: _collection(deque, deque.extend),
    set: _collection(set, set.update, is_unordered=True),
    CellType: Kind(_read_variable, _write_variable),
    random.Random: Kind(random.Random.getstate, random.Random.setstate, is_polled=True),
}
REPR = Kind(lambda thing: (repr(thing),), is_polled=True)
STREAM = Kind(_position, is_polled=True)
# While its value is held, any write gives it a new buffer, which shows in its fields.
BYTES = Kind(_position, has_slots=True)
BUFFER = Kind(_checksum, is_polled=True)
GENERATOR = Kind(_line_reached, is_polled=True)
ITERATOR = Kind(lambda iterator: (operator.length_hint(iterator),), is_polled=True)


def _by_class(find: Callable[[type], Found]) -> Callable[[type], Found]:
    """Remember an answer for each class, without hashing it: a metaclass may do that in code of its own."""
    known: dict[int, tuple[type, Found]] = {}

    def remembering(kind: type) -> Found:
        if id(kind) not in known:
            if len(known) > MOST_REMEMBERED:
                known.clear()
            known[id(kind)] = kind, find(kind)
        return known[id(kind)][1]

    return remembering


@_by_class
def written_in_c(kind: type) -> type:
    """Give the nearest base class that is not written in Python."""
    return next(base for base in kind.__mro__ if not base.__flags__ & HEAP_TYPE or base.__flags__ & IMMUTABLE_TYPE)


def fixed_parts(thing: Any) -> Contents:
    """Give what an object holds for all its life."""
    kind = type(thing)
    if kind is FunctionType:
        return thing.__defaults__, thing.__kwdefaults__, thing.__closure__
    base: Any = written_in_c(kind)
    if issubclass(base, tuple | frozenset):
        return tuple(base.__iter__(thing))
    return held_by(thing) if base is not object and is_fixed(base) else ()


@_by_class
def is_fixed(base: type) -> bool:
    """Classes in C that hash by value, and those that only lead to something else, such as methods and partials."""
    if base is cpython.LRU_CACHE or issubclass(base, type | ModuleType):
        return False
    leads_on = any("__call__" in vars(one) or "__get__" in vars(one) for one in base.__mro__)
    is_view = base.__name__ in ("mappingproxy", "dict_keys", "dict_values", "dict_items", "slice", "super")
    is_value = base.__hash__ not in (None, object.__hash__)
    return is_value or leads_on or is_view or issubclass(base, BaseException) or base.__module__ == "typing"


def kinds_of(thing: Any) -> list[Kind]:
    """Give the ways in which an instance can change. A subclass of `dict` with attributes has two."""
    return kinds_in_python(type(thing)) + _kinds_in_c(thing)


@_by_class
def kinds_in_python(kind: type) -> list[Kind]:
    slots = {
        name: descriptor
        for base in kind.__mro__
        if "__slots__" in vars(base)
        for name, descriptor in vars(base).items()
        if type(descriptor) is MemberDescriptorType
    }
    attributes = [ATTRIBUTES] if kind.__dictoffset__ else []
    return attributes + ([_slots(slots)] if slots else [])


@_by_class
def _container(kind: type) -> Kind | None:
    return next((found for base, found in CONTAINERS.items() if issubclass(kind, base)), None)


def _kinds_in_c(thing: Any) -> list[Kind]:
    kind = type(thing)
    base = written_in_c(kind)
    if container := _container(kind):
        return [container]
    if base is object or is_fixed(base):
        return []
    if base is cpython.LRU_CACHE:
        return [LRU_CACHE if cpython.can_refill(thing) else HELD]
    if base in SHOWN_BY_REPR:
        return [REPR]
    if base in FRAMES:
        return [GENERATOR, HELD]
    if base in (io.BytesIO, io.StringIO):
        return [BYTES if base is io.BytesIO and memory.is_as_known() else STREAM]
    # A wrapper's `tell` would call a subclass's code.
    if base is io.IncrementalNewlineDecoder or (base is io.TextIOWrapper and kind is not base):
        return [FIELDS]
    if base is kind and hasattr(base, "tell") and hasattr(base, "closed") and not is_small_buffer(thing):
        return [STREAM]
    if hasattr(base, "__next__") and not hasattr(base, "tell"):
        return [ITERATOR, HELD] if hasattr(base, "__length_hint__") else [HELD]
    if base.__name__ in ("_local", "SimpleNamespace", "_IOBase", "_TextIOBase"):
        return [HELD]
    return [BUFFER] if is_small_buffer(thing) else [UNINSPECTABLE]


def is_small_buffer(thing: Any) -> bool:
    with suppress(TypeError, ValueError, BufferError), memoryview(thing) as view:
        return view.nbytes <= LARGEST_BUFFER
    return False
