"""Inserts a mutation into a running process, by swapping the code of the functions made from its subject."""

import gc
import os
import weakref
from collections import defaultdict
from functools import cache
from types import AsyncGeneratorType, CodeType, CoroutineType, FunctionType, GeneratorType

Swaps = list[tuple[CodeType, CodeType | None, list[CodeType]]]
"""Code objects of the real module, each with its replacement and all the code objects that begin on its line."""

SUSPENDED = {GeneratorType: "gi_code", CoroutineType: "cr_code", AsyncGeneratorType: "ag_code"}


class LiveCode:
    """The project's functions and generators that exist now, by file and first line."""

    def __init__(self, project: str) -> None:
        self._functions: defaultdict[tuple[str, int], list[weakref.ref[FunctionType]]] = defaultdict(list)
        self._suspended: set[tuple[str, int]] = set()
        real = cache(os.path.realpath)
        gc.unfreeze()
        gc.collect()
        for thing in gc.get_objects():
            kind = type(thing)
            if kind is FunctionType:
                if (path := real(thing.__code__.co_filename)).startswith(project):
                    self._functions[path, thing.__code__.co_firstlineno].append(weakref.ref(thing))
            elif kind in SUSPENDED:
                code = getattr(thing, SUSPENDED[kind])
                self._suspended.add((real(code.co_filename), code.co_firstlineno))

    def refusal(self, path: str, swaps: Swaps) -> str:
        for old, new, neighbours in swaps:
            if (path, old.co_firstlineno) in self._suspended:
                return "a live generator holds the code"
            for function in self._on_line_of(path, old):
                if function.__code__ not in neighbours:
                    return "a function's code was rewritten when it was imported"
                if function.__code__ == old and new is None:
                    return "the mutation changes a live function's shape"
        return ""

    def swap(self, path: str, swaps: Swaps) -> list[tuple[FunctionType, CodeType]]:
        """Gives each changed function with the code that it had."""
        originals = []
        for old, new, _ in swaps:
            for function in self._on_line_of(path, old):
                if new and function.__code__ == old:
                    originals.append((function, function.__code__))
                    function.__code__ = _in_file(new, function.__code__.co_filename)
        return originals

    def _on_line_of(self, path: str, code: CodeType) -> list[FunctionType]:
        return [alive for function in self._functions.get((path, code.co_firstlineno), ()) if (alive := function())]


def _in_file(code: CodeType, filename: str) -> CodeType:
    constants = (_in_file(item, filename) if isinstance(item, CodeType) else item for item in code.co_consts)
    return code.replace(co_filename=filename, co_consts=tuple(constants))
