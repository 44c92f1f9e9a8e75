"""Turns an edit into code objects: those that a warm trial swaps, and a whole module for an import to load."""

import warnings
from collections import defaultdict
from collections.abc import Mapping
from functools import cached_property
from types import CodeType

from ..model.subjects import Subject
from ..mutation.compiling import signature
from .catalogue import Module
from .changes import nested, replacements, walk
from .messages import Edit
from .swapping import Swaps
from .tripwires import Tripwires

Place = tuple[str, int]
"""A function's name and first line."""


class Inserter:
    """For one source file."""

    def __init__(self, module: Module, tripwires: Tripwires | None) -> None:
        self._module, self._tripwires = module, tripwires
        self._last: tuple[Edit, CodeType, Swaps | None] | None = None  # A mutation's trials follow one another.

    @cached_property
    def _code(self) -> CodeType:
        """As trials load it."""
        file = self._module.file
        if not self._tripwires:
            return self._module.code
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            try:
                return self._tripwires.compile(file.raw, file.path, file.path)
            except RecursionError:
                return self._module.code

    @cached_property
    def _by_line(self) -> dict[int, list[CodeType]]:
        by_line = defaultdict(list)
        for code in list(walk(self._code))[1:]:
            by_line[code.co_firstlineno].append(code)
        return by_line

    @cached_property
    def _wired(self) -> list[CodeType]:
        return [code for code in walk(self._code) if self._tripwires and self._tripwires.name in code.co_names]

    def _units(self, edit: Edit) -> tuple[CodeType, CodeType]:
        """The subject by itself, as it is and as edited."""
        subject = self._module.subjects[edit.subject]
        unit, old = self._module.original(subject)
        if not self._last or self._last[0] != edit:
            self._last = edit, unit.compile(edit.source, subject.path), None
        return old, self._last[1]

    def swaps(self, edit: Edit) -> Swaps:
        old, new = self._units(edit)
        if self._last and self._last[2] is not None:
            return self._last[2]
        # A neutral mutation changes nothing, but must go through the same insertion.
        is_neutral = edit.source == self._module.subjects[edit.subject].source
        swaps: Swaps = []
        for before, after in zip(walk(old), walk(new), strict=True) if is_neutral else replacements(old, new):
            neighbours = self._by_line.get(before.co_firstlineno, [])
            namesakes = [code for code in neighbours if code.co_name == before.co_name]
            if len(namesakes) == 1:
                swaps.append((namesakes[0], after, neighbours))
            elif not is_neutral:
                swaps += [(code, None, neighbours) for code in namesakes]
        self._last = edit, new, swaps
        return swaps

    def grafted(self, edit: Edit) -> CodeType | None:
        """The mutated module without compiling it, if only one function's code differs and no line has moved."""
        subject = self._module.subjects[edit.subject]
        own = [code for code in self._wired if subject.first_line <= code.co_firstlineno <= subject.last_line]
        if not subject.is_function or len(own) != 1 or _added_lines(subject, edit):
            return None
        old, new = self._units(edit)
        graft = {_place(code): code for code in reversed(list(walk(new))) if _place(code) == _place(own[0])}
        is_all = graft and signature(_with(old, graft)) == signature(new)
        return _with(self._code, graft) if is_all and graft[_place(own[0])].co_freevars == own[0].co_freevars else None

    def compiled(self, edit: Edit, source: bytes) -> CodeType | None:
        """The mutated module, or None if only a real import can tell what its warnings come to."""
        subject = self._module.subjects[edit.subject]
        with warnings.catch_warnings(record=True) as warned:
            warnings.simplefilter("always")
            code = compile(source, subject.path, "exec", dont_inherit=True)
        above = [one for one in self._wired if one.co_firstlineno < subject.first_line]
        below = [one for one in self._wired if one.co_firstlineno > subject.last_line]
        others = [*above, *(_shifted(one, _added_lines(subject, edit)) for one in below)]
        return None if warned else _with(code, {_place(one): one for one in others})


def _place(code: CodeType) -> Place:
    return code.co_name, code.co_firstlineno


def _added_lines(subject: Subject, edit: Edit) -> int:
    return edit.source.count("\n") - subject.source.count("\n")


def _with(code: CodeType, grafts: Mapping[Place, CodeType]) -> CodeType:
    if not (children := nested(code)):
        return code
    new = iter([grafts.get(_place(child)) or _with(child, grafts) for child in children])
    return code.replace(co_consts=tuple(next(new) if type(item) is CodeType else item for item in code.co_consts))


def _shifted(code: CodeType, lines: int) -> CodeType:
    if not lines:
        return code
    constants = tuple(_shifted(item, lines) if type(item) is CodeType else item for item in code.co_consts)
    return code.replace(co_firstlineno=code.co_firstlineno + lines, co_consts=constants)
