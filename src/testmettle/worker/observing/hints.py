"""Notes what a subject's inputs could be: where its boundaries may lie, and the keywords that it passes on."""

import inspect
from collections.abc import Iterable, Iterator
from itertools import islice
from types import CodeType, FrameType
from typing import Any

from ..codes import walk
from .messages import Hints
from .names import Names
from .nearby import LARGEST_NUMBER, LONGEST_TEXT
from .tracing import parameters_of

MOST_CONSTANTS, MOST_KEYWORDS = 50, 20


class Hinter:
    def __init__(self, names: Names) -> None:
        self._names = names
        self._passing: set[int] = set()  # The code, by identity, through which the subject's `**kwargs` go.
        self.hints = Hints()

    @property
    def is_passing(self) -> bool:
        return bool(self._passing)

    def called(self, frame: FrameType, is_subject: bool) -> None:
        code = frame.f_code
        is_passed_to = bool(frame.f_back and id(frame.f_back.f_code) in self._passing)
        if (is_subject or is_passed_to) and code.co_flags & inspect.CO_VARKEYWORDS:
            self._passing.add(id(code))
        if is_passed_to and len(self.hints.keywords) < MOST_KEYWORDS:
            for name in code.co_varnames[code.co_posonlyargcount : code.co_argcount + code.co_kwonlyargcount]:
                if name.isidentifier() and (text := self._names.spell(frame.f_locals.get(name))):
                    self.hints.keywords.setdefault(name, text)

    def returned(self, frame: FrameType, defaults: Iterable[object]) -> None:
        """Note the subject's literals, its globals, and the numbers that it has worked out."""
        code, variables = frame.f_code, frame.f_locals
        owner = type(variables.get("self"))
        values = [*_constants(code), *(frame.f_globals.get(name, vars(owner).get(name)) for name in code.co_names)]
        values += [one for name, one in variables.items() if type(one) is int and name not in parameters_of(code)]
        if "len" in code.co_names:
            values += [len(one) for one in variables.values() if type(one) in (str, bytes, list, tuple)]
        self.note([*values, *defaults])

    def note(self, values: list[Any]) -> None:
        if (room := MOST_CONSTANTS - len(self.hints.constants)) > 0:
            numbers = (one for one in values if type(one) in (int, float) and abs(one) < LARGEST_NUMBER)
            texts = (one for one in values if type(one) in (str, bytes) and len(one) < LONGEST_TEXT)
            new = dict.fromkeys(text for one in (*numbers, *texts) if (text := repr(one)) not in self.hints.constants)
            self.hints.constants |= dict.fromkeys(islice(new, room))


def _constants(code: CodeType) -> Iterator[object]:
    for constant in (one for inner in walk(code) for one in inner.co_consts):
        yield from constant if isinstance(constant, tuple | frozenset) else [constant]
