"""Inserts a mutation into a running process, by swapping the code or a default of its subject's functions."""

import gc
import weakref
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from types import CodeType, FunctionType

from ...protocol import Swap
from ..compat.importing import in_file
from ..probes import tag_of


class LiveCode:
    """The functions of the project's source that exist in this process, by their tags."""

    def __init__(self) -> None:
        self._functions: defaultdict[str, weakref.WeakSet[FunctionType]] = defaultdict(weakref.WeakSet)
        self.is_searched = False

    def look_for_more(self) -> None:
        """Find the functions that were made since the last call."""
        self.is_searched = True
        for thing in gc.get_objects():
            if type(thing) is FunctionType and (tag := tag_of(thing.__code__)):
                self._functions[tag].add(thing)
        # Later collections then pass over all this, and a fork need not copy its pages.
        gc.freeze()

    def refusal(self, swaps: Sequence[Swap]) -> str:
        for tag, instructions, new, default in swaps:
            for function in self._functions.get(tag, ()):
                if function.__code__.co_code != instructions:
                    return "a function's code was rewritten when it was imported"
                if new is None:
                    return "the mutation changes a live function's shape"
                if default and repr(_defaults_of(function).get(default[0], function)) != repr(default[1]):
                    return "a function was given other defaults when it was imported"
        return ""

    def fitting(self, pairs: Sequence[tuple[CodeType, CodeType]]) -> list[Swap]:
        """Swap each old code for the new, unless a decorator has altered it, as `types.coroutine` does."""
        live = ((old, new, self._functions.get(tag_of(old), ())) for old, new in pairs)
        return [(tag_of(old), b"", new, ()) for old, new, its in live if all(one.__code__ == old for one in its)]

    @contextmanager
    def swapped(self, swaps: Sequence[Swap]) -> Iterator[None]:
        originals: list[tuple[FunctionType, str, object]] = []
        for tag, _, new, default in swaps:
            for function in self._functions.get(tag, ()) if new else ():
                assert new
                changes = [_with_default(function, default[0], default[2])] if default else []
                for name, value in (("__code__", in_file(new, function.__code__.co_filename)), *changes):
                    originals.append((function, name, getattr(function, name)))
                    setattr(function, name, value)
        yield
        for function, name, value in originals:
            setattr(function, name, value)


def _defaults_of(function: FunctionType) -> dict[int, object]:
    """Give them by the places of their parameters."""
    code, positional = function.__code__, function.__defaults__ or ()
    by_name = {code.co_varnames.index(name): value for name, value in (function.__kwdefaults__ or {}).items()}
    return dict(enumerate(positional, code.co_argcount - len(positional))) | by_name


def _with_default(function: FunctionType, place: int, value: object) -> tuple[str, object]:
    """Give the attribute that holds a parameter's default, and what it is to be."""
    code = function.__code__
    if place >= code.co_argcount:
        return "__kwdefaults__", {**(function.__kwdefaults__ or {}), code.co_varnames[place]: value}
    defaults = _defaults_of(function) | {place: value}
    return "__defaults__", tuple(default for at, default in defaults.items() if at < code.co_argcount)
