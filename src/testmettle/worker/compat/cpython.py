"""Shortcuts that rest on private names of CPython's library."""

import gc
import os
import re
import signal
import sys
import tempfile
from collections.abc import Callable
from functools import cache, lru_cache
from random import Random
from types import FunctionType
from typing import Any

from . import fall_back

LRU_CACHE: type = type(cache(len))


def signal_handler_reader() -> Callable[[int], Any]:
    """Give `signal.getsignal` without its slow conversion to an enum."""
    return getattr(sys.modules.get("_signal"), "getsignal", signal.getsignal)


def environment_store() -> dict[Any, Any] | None:
    """Give the dictionary behind `os.environ`, which can be watched without decoding each variable."""
    store = vars(os.environ).get("_data")
    if type(store) is dict and len(store) == len(os.environ):
        return store
    fall_back("Python's os.environ", "the environment is compared more slowly")
    return None


def compiled_patterns() -> list[tuple[str | bytes, int]]:
    """Give the regular expressions that `re` remembers, with their flags. A Python that hides them has none."""
    keys = list(getattr(re, "_cache", ()))
    return [(key[1], int(key[2])) for key in keys if len(key) == 3 and type(key[1]) in (str, bytes)]


def fix_temporary_names() -> None:
    """Make `tempfile` choose the same names in every process. A Python that hides its generator goes on as it does."""
    names = getattr(tempfile, "_get_candidate_names", lambda: None)()
    getattr(names, "rng", Random()).seed(0)


def lru_entries(wrapper: Any) -> tuple[Any, ...]:
    """Give the keys and results of a `functools.lru_cache`, alternately, from the least recently used."""
    held = gc.get_referents(wrapper)
    store = next(
        thing for thing in held if type(thing) is dict and thing is not vars(wrapper) and _is_store(thing, held)
    )
    if wrapper.cache_info().maxsize is None:
        return tuple(part for entry in store.items() for part in entry)
    # The interpreter lists its type, then a key, a result and the type of a link for each entry.
    links = held[1 : 1 + 3 * len(store)]
    return tuple(part for place, part in enumerate(links) if place % 3 < 2)


def _is_store(candidate: dict[Any, Any], held: list[Any]) -> bool:
    """The store comes just before the function, or just after it. A dictionary further up is a cached result."""
    place = max(place for place, thing in enumerate(held) if thing is candidate)
    return place >= len(held) - _LRU_FIELDS


_LRU_FIELDS = 6  # The store, the function, the mark of keywords, two types and the attributes.


def refill_lru(wrapper: Any, entries: tuple[Any, ...]) -> None:
    """Give a cache these entries, by calling it while its function does nothing but hand them over."""
    wrapper.cache_clear()
    if not entries:
        return
    function, results = wrapper.__wrapped__, list(entries[:0:-2])
    keyword_mark = next(thing for thing in reversed(gc.get_referents(wrapper)) if type(thing) is object)
    usual, giving = function.__code__, (lambda *arguments, **options: "results".pop()).__code__  # type: ignore[attr-defined]
    constants = tuple(results if constant == "results" else constant for constant in giving.co_consts)
    function.__code__ = giving.replace(co_consts=constants, co_freevars=usual.co_freevars)
    try:
        for key in entries[::2]:
            arguments, options = _call_of(key, keyword_mark, wrapper.cache_parameters()["typed"])
            wrapper(*arguments, **options)
    finally:
        function.__code__ = usual


def _call_of(key: Any, keyword_mark: object, is_typed: bool) -> tuple[tuple[Any, ...], dict[str, Any]]:
    """Undo the making of a key: the arguments, a mark, each keyword with its value, and then perhaps their types."""
    if type(key) is not tuple:
        return (key,), {}
    mark = next((place for place, part in enumerate(key) if part is keyword_mark), None)
    if mark is None:
        return key[: len(key) // 2] if is_typed else key, {}
    keywords = (len(key) - 2 * mark - 1) // 3 if is_typed else (len(key) - mark - 1) // 2
    pairs = key[mark + 1 : mark + 1 + 2 * keywords]
    return key[:mark], dict(zip(pairs[::2], pairs[1::2], strict=True))


def can_refill(wrapper: Any) -> bool:
    return (
        type(vars(wrapper).get("__wrapped__")) is FunctionType and "cache_parameters" in vars(wrapper) and _knows_lru()
    )


@cache
def _knows_lru() -> bool:
    calls: list[object] = []

    def noting(*arguments: object, **options: object) -> object:
        calls.append(None)
        return {"got": (arguments, options)}

    try:
        for wrapper in (lru_cache(None)(noting), lru_cache(3, typed=True)(noting)):
            first = [wrapper(1), wrapper(2, 3), wrapper(4, size=5)]
            refill_lru(wrapper, lru_entries(wrapper))
            calls.clear()
            again = [wrapper(1), wrapper(2, 3), wrapper(4, size=5)]
            if calls or list(map(id, first)) != list(map(id, again)):
                raise LookupError
    except Exception:
        fall_back("Python's lru_cache", "tests that fill one are not run in place")
        return False
    return True
