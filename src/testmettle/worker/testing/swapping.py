"""Inserts a mutation into a running process, by swapping the code of the functions made from its subject."""

import gc
import weakref
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from types import CodeType, FunctionType

from ..compat.importing import in_file
from ..probes import tag_of

Swaps = Sequence[tuple[str, bytes, CodeType | None]]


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

    def refusal(self, swaps: Swaps) -> str:
        for tag, instructions, new in swaps:
            for function in self._functions.get(tag, ()):
                if function.__code__.co_code != instructions:
                    return "a function's code was rewritten when it was imported"
                if new is None:
                    return "the mutation changes a live function's shape"
        return ""

    @contextmanager
    def swapped(self, swaps: Swaps) -> Iterator[None]:
        originals = []
        for tag, _, new in swaps:
            for function in self._functions.get(tag, ()) if new else ():
                assert new
                originals.append((function, function.__code__))
                function.__code__ = in_file(new, function.__code__.co_filename)
        yield
        for function, code in originals:
            function.__code__ = code
