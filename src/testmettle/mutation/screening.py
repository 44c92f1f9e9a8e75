"""Rejects an edit that does not compile, or compiles to the same code as the original or an earlier edit."""

import ast
import re
from collections.abc import Hashable, Sequence

from ..model.subjects import Edit, Subject
from .compiling import Unit, signature
from .edits import Rewrite, applied
from .nodes import Definition
from .places import Place
from .source import SourceFile, compile_quietly
from .subjects import outline

# Compiling a subject once for each of its edits costs the square of its length. Past this many characters of
# code, only the expression around the edit is compiled.
LONG_SUBJECT = 3000
# Characters of that expression: nearly every whole statement fits, and compiles in a tenth of a millisecond.
_WINDOW = 500
_NEEDS_CONTEXT = (ast.Slice, ast.Starred, ast.FormattedValue)


class Screen:
    def __init__(self, file: SourceFile, tree: ast.Module, subject: Subject) -> None:
        self._text, self._source = file.layout, subject.source
        self._unit = Unit(file, tree, subject)
        unchanged = Edit(0, 0, "")
        # By the hash of their effect, which itself is as large as the subject.
        self._admitted = {hash(self._effect(unchanged)): [unchanged]}
        statements = outline(file, tree).regions[subject.first_line].statements
        self._is_long = len(subject.source) - _docstring_length(statements) > LONG_SUBJECT
        self._nonlocals = _nonlocals(statements) if self._is_long and "nonlocal" in subject.source else set()
        self._windows: dict[ast.AST, set[Hashable]] = {}

    def admits(self, place: Place, rewrite: Rewrite, edit: Edit) -> bool:
        """Tell whether an edit compiles to something new, and if so remember it."""
        if self._is_long and not self._reaches_far(place, rewrite):
            return self._admits_in_window(place, rewrite)
        if (effect := self._effect(edit)) is None:
            return False
        alike = self._admitted.setdefault(hash(effect), [])
        if effect in map(self._effect, alike):
            return False
        alike.append(edit)
        return True

    def _reaches_far(self, place: Place, rewrite: Rewrite) -> bool:
        """Whether an edit might take away what a `nonlocal` names, or give a mapping pattern the same key twice."""
        cut = (self._text.text[start:end] for start, end, _ in rewrite.splices)
        if self._nonlocals and self._nonlocals.intersection(re.findall(r"\w+", " ".join(cut))):
            return True
        outer = place
        while outer.parent and isinstance(outer.node, ast.expr) and outer.field != "keys":
            outer = outer.parent
        return isinstance(outer.owner, ast.MatchMapping)

    def _effect(self, edit: Edit) -> Hashable:
        try:
            return signature(self._unit.compile(edit.applied(self._source), "<mutation>"))
        except (SyntaxError, RecursionError, MemoryError):
            return None

    def _admits_in_window(self, place: Place, rewrite: Rewrite) -> bool:
        window = self._window(place)
        if window is None:
            return True
        start, end = self._text.start(window), self._text.end(window)
        if not all(start <= splice.start and splice.end <= end for splice in rewrite.splices):
            return True
        original = self._text.of(window)
        if window not in self._windows:
            self._windows[window] = {_expression_effect(original)}
        if None in self._windows[window]:
            return True
        mutated = applied(rewrite.splices, original, start)
        return _is_new(_expression_effect(mutated), self._windows[window])

    def _window(self, place: Place) -> ast.AST | None:
        """Find the largest short expression around a place."""
        window = None
        outer: Place | None = place
        while outer and not isinstance(node := outer.node, ast.stmt):
            if isinstance(node, ast.expr) and not isinstance(node, _NEEDS_CONTEXT) and outer.field != "format_spec":
                if self._text.end(node) - self._text.start(node) > _WINDOW:
                    break
                window = node
            outer = outer.parent
        return window


def _docstring_length(statements: Sequence[ast.stmt]) -> int:
    """Count the characters of docstrings, which cost next to nothing to compile."""
    return sum(len(ast.get_docstring(node, clean=False) or "") for node in statements if isinstance(node, Definition))


def _nonlocals(statements: Sequence[ast.stmt]) -> set[str]:
    nodes = (node for statement in statements for node in ast.walk(statement))
    return {name for node in nodes if isinstance(node, ast.Nonlocal) for name in node.names}


def _expression_effect(expression: str) -> Hashable:
    try:
        return signature(compile_quietly(f"async def _(): return ({expression}\n)", "<mutation>"))
    except SyntaxError:
        return None


def _is_new(effect: Hashable, seen: set[Hashable]) -> bool:
    if effect is None or effect in seen:
        return False
    seen.add(effect)
    return True
