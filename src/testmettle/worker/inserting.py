"""Turns a mutation into code objects: those that replace live functions', and a whole module for an import."""

import ast
import itertools
import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from inspect import CO_NEWLOCALS
from types import CodeType

from ..model.subjects import Subject
from ..mutation.compiling import Unit, signature
from ..mutation.source import SourceFile, with_subject
from ..protocol import Swap
from .codes import nested, walk
from .defaults import Default, edited_default
from .probes import probe_entries, tag_of, with_tag
from .shapes import replacements
from .sites import FUNCTIONS

CLASS_CELL = "__class__"


class Mutant:
    """A subject with other source, which is the same source for a neutral mutation."""

    def __init__(
        self, file: SourceFile, unit: Unit, old: CodeType, probed: CodeType | None, subject: Subject, source: str
    ) -> None:
        """`old` is the unit compiled as it stands, and `probed` is the module as test processes import it."""
        self.subject, self.source = subject, source
        self._file, self._unit, self._old, self._probed = file, unit, old, probed

    def neutral(self) -> "Mutant":
        return Mutant(self._file, self._unit, self._old, self._probed, self.subject, self.subject.source)

    @cached_property
    def _new(self) -> CodeType:
        return self._compiled(probe_name=None) if self._loses_class else self._plain

    @cached_property
    def _plain(self) -> CodeType:
        return self._unit.compile(self.source, self.subject.path)

    @cached_property
    def _loses_class(self) -> bool:
        """Without its last `super()` a method has no closure, and could not stand in for a live one."""
        before, after = ([code.co_freevars for code in _outermost_functions(one)] for one in (self._old, self._plain))
        return before == [(CLASS_CELL,)] and after == [()]

    def _compiled(self, probe_name: str | None) -> CodeType:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            tree = ast.parse(self._unit.text(self.source))
            if self._loses_class:
                _mention_class(tree)
            if probe_name:
                probe_entries(tree, probe_name)
            code: CodeType = compile(tree, self.subject.path, "exec", self._unit.flags, dont_inherit=True)
        return code

    @cached_property
    def _live(self) -> dict[int, CodeType]:
        """The probed twin of each of the subject's code objects, by the identity of that one."""
        lines = range(self.subject.first_line, self.subject.last_line + 1)
        functions = (
            (code for code in _outermost_functions(self._probed) if code.co_firstlineno in lines)
            if self._probed
            else ()
        )
        return dict(_twins(walk(self._old), (code for function in functions for code in walk(function))))

    def swaps(self, probe_name: str | None) -> list[Swap] | None:
        """Give None if some changed function cannot be found. With a name, the new code counts its calls."""
        default = self._default
        if default or self.source == self.subject.source:
            pairs: Iterable[tuple[CodeType, CodeType | None]] = zip(walk(self._old), walk(self._new), strict=True)
        else:
            pairs = replacements(self._old, self._new)
        counting = dict(_twins(walk(self._new), walk(self._compiled(probe_name)))) if probe_name else {}
        swaps: list[Swap] = []
        for old, new in pairs:
            if _is_function(old):
                if not (live := self._live.get(id(old))):
                    return None
                code = new and self._tagged(counting.get(id(new), new), new)
                its_default = tuple(default) if default and old is self._function else ()
                swaps.append((tag_of(live), live.co_code, code, its_default))
        return swaps

    @cached_property
    def _default(self) -> Default | None:
        is_possible = self.subject.is_function and self.source != self.subject.source
        if not is_possible or any(_is_function(old) for old, _ in replacements(self._old, self._new)):
            return None
        return edited_default(self._unit, self.subject.source, self.source)

    @cached_property
    def _function(self) -> CodeType | None:
        """The subject's own code, and not that of a lambda in its heading."""
        name = self.subject.name.rpartition(".")[2]
        return next((code for code in walk(self._old) if code.co_name == name and _is_function(code)), None)

    @cached_property
    def _tags(self) -> dict[int, str]:
        """The tag of each mutated code object, by its identity: that of the original which it stands for."""
        olds, news = list(walk(self._old)), list(walk(self._new))
        originals = {id(new): old for old, new in replacements(self._old, self._new) if new}
        originals |= dict(_twins(news, olds)) | dict(_unchanged(news, olds))
        return {new: tag_of(live) for new, old in originals.items() if (live := self._live.get(id(old)))}

    def _tagged(self, code: CodeType, model: CodeType) -> CodeType:
        """Tag `code` and all that is nested in it. `model` is the same code, as `_new` holds it."""
        children, models = nested(code), nested(model)
        if children and len(children) == len(models):
            code = _with_children(code, map(self._tagged, children, models))
        return with_tag(code, self._tags.get(id(model), ""))

    @cached_property
    def file_bytes(self) -> bytes:
        return with_subject(self._file, self.subject, self.source)

    @cached_property
    def module_code(self) -> CodeType | None:
        """The mutated module, whose other functions keep their probes.

        None if it has no probes, or if only a real import can tell what its warnings come to.
        """
        if not self._probed:
            return None
        added = self.source.count("\n") - self.subject.source.count("\n")
        with warnings.catch_warnings(record=True) as warned:
            warnings.simplefilter("always")
            code = compile(self.file_bytes, self.subject.path, "exec", dont_inherit=True)
        first, last = self.subject.first_line, self.subject.last_line
        outermost = list(_outermost_functions(self._probed))
        models = [
            *(one for one in outermost if one.co_firstlineno < first),
            *(self._tagged(one, one) for one in _outermost_functions(self._new)),
            *(_shifted(one, added) for one in outermost if one.co_firstlineno > last),
        ]
        return None if warned else _grafted(code, dict(_twins(_outermost_functions(code), models)))


def _mention_class(tree: ast.Module) -> None:
    """End the outermost function with a mention of its class, which never runs."""
    for function in itertools.islice((node for node in ast.walk(tree) if isinstance(node, FUNCTIONS)), 1):
        [mention] = ast.parse(f"if 0: {CLASS_CELL}").body
        for node in ast.walk(mention):
            ast.copy_location(node, function.body[-1])
        function.body.append(mention)


def _is_function(code: CodeType) -> bool:
    return bool(code.co_flags & CO_NEWLOCALS)


def _twins(codes: Iterable[CodeType], others: Iterable[CodeType]) -> Iterator[tuple[int, CodeType]]:
    """Pair the identity of each code object with the other one of its name and line. Namesakes go by their order."""
    groups: defaultdict[tuple[str, int], tuple[list[CodeType], list[CodeType]]] = defaultdict(lambda: ([], []))
    for side, its_codes in enumerate((codes, others)):
        for code in its_codes:
            groups[code.co_name, code.co_firstlineno][side].append(code)
    for ours, theirs in groups.values():
        if len(ours) == len(theirs):
            yield from zip(map(id, ours), theirs, strict=True)


def _unchanged(codes: Sequence[CodeType], others: Sequence[CodeType]) -> Iterator[tuple[int, CodeType]]:
    """Pair the identity of each code object with another that does the same. Equals go by their order."""
    ours, theirs = list(map(signature, codes)), list(map(signature, others))
    anywhere, shift = dict(zip(theirs, others, strict=True)), len(others) - len(codes)
    is_past_edit = False
    for place, (code, its_signature) in enumerate(zip(codes, ours, strict=True)):
        is_past_edit |= _is_function(code) and theirs[place : place + 1] != [its_signature]
        expected = place + shift * is_past_edit
        if expected >= 0 and theirs[expected : expected + 1] == [its_signature]:
            yield id(code), others[expected]
        elif its_signature in anywhere:
            yield id(code), anywhere[its_signature]


def _outermost_functions(code: CodeType) -> Iterator[CodeType]:
    for child in nested(code):
        yield from [child] if _is_function(child) else _outermost_functions(child)


def _with_children(code: CodeType, children: Iterable[CodeType]) -> CodeType:
    new = iter(children)
    return code.replace(co_consts=tuple(next(new) if type(one) is CodeType else one for one in code.co_consts))


def _grafted(code: CodeType, grafts: Mapping[int, CodeType]) -> CodeType:
    if id(code) in grafts or _is_function(code):
        graft = grafts.get(id(code), code)
        return graft if graft.co_freevars == code.co_freevars else code  # With another closure it would crash.
    return _with_children(code, [_grafted(child, grafts) for child in nested(code)])


def _shifted(code: CodeType, lines: int) -> CodeType:
    if not lines:
        return code
    moved = code.replace(co_firstlineno=code.co_firstlineno + lines)
    return _with_children(moved, [_shifted(child, lines) for child in nested(code)])
