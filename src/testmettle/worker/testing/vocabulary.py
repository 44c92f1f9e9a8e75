"""The names and strings that each test uses, itself or through the project's functions."""

import gc
from collections import defaultdict
from collections.abc import Iterator
from types import CodeType, FunctionType

import pytest

LONGEST_WORD, MOST_NAMESAKES, DEPTH = 40, 5, 2


class Vocabulary:
    def __init__(self, project: str) -> None:
        self._functions: defaultdict[str, set[CodeType]] = defaultdict(set)
        for thing in gc.get_objects():
            if type(thing) is FunctionType and thing.__code__.co_filename.startswith(project):
                self._functions[thing.__code__.co_name].add(thing.__code__)

    def of(self, item: pytest.Item) -> list[str]:
        code = getattr(getattr(item, "function", None), "__code__", None)
        words = {*(_words(code) if type(code) is CodeType else ()), *getattr(item, "fixturenames", ())}
        fresh = words
        for _ in range(DEPTH):
            called = (codes for word in fresh if len(codes := self._functions.get(word, ())) <= MOST_NAMESAKES)
            fresh = {word for codes in called for code in codes for word in _words(code)} - words
            words |= fresh
        return [word for word in words if word.isidentifier()]


def _words(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if type(constant) is CodeType:
            yield from _words(constant)
        elif type(constant) is str and len(constant) <= LONGEST_WORD:
            yield constant
