"""Applies operators to subjects, and keeps the edits that make a difference."""

import ast
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from ..model.subjects import Mutation, Subject
from .codes import Codes
from .edits import Rewrite, as_edit, rewrite_for
from .nodes import in_scope
from .operators import OPERATORS, Operator, require_operators
from .order import first_change
from .places import Place, places_in
from .screening import Screen
from .source import SourceFile
from .subjects import Outline, Region, outline
from .tables import sample
from .text import Text


class Candidate(NamedTuple):
    operator: Operator
    place: Place
    new: ast.AST  # What the place's node becomes.


def mutations_in(
    file: SourceFile,
    tree: ast.Module,
    subjects: Sequence[Subject],
    operators: Sequence[Operator],
    functions_only: bool = False,
    ignore_calls: Sequence[str] = (),
) -> Iterator[Mutation]:
    """Yield the subjects' mutations in file order. Each compiles, and does other than the original and the rest."""
    regions = outline(file, tree).regions
    for protection in outline(file, tree).protections:
        require_operators(protection.operators, f"{file.path}:{protection.line}: ")
    for subject in sorted(subjects, key=lambda subject: subject.first_line):
        if subject.is_function or not functions_only:
            candidates = candidates_in(regions[subject.first_line], operators, functions_only, ignore_calls)
            yield from (mutation for mutation, _ in screened(file, tree, subject, candidates))


def candidates_in(
    region: Region, operators: Sequence[Operator], functions_only: bool = False, ignore_calls: Sequence[str] = ()
) -> list[Candidate]:
    """List all that the operators propose, with those first that should be kept over their equals."""
    by_type: dict[type, list[Operator]] = {}
    found: list[Candidate] = []
    in_tables: dict[tuple[ast.AST, Operator], list[Candidate]] = defaultdict(list)
    for place in places_in(region, ignore_calls):
        kind = type(place.node)
        if functions_only and not _in_body(place):
            continue
        if kind not in by_type:
            by_type[kind] = [operator for operator in operators if issubclass(kind, operator.accepts)]
        for operator in by_type[kind]:
            into = in_tables[place.table, operator] if place.table else found
            into += [Candidate(operator, place, new) for new in operator.apply(place)]
    for candidates in in_tables.values():
        found += sample(candidates)
    rank = {name: (not operator.default, index) for index, (name, operator) in enumerate(OPERATORS.items())}
    return sorted(found, key=lambda candidate: rank[candidate.operator.name])


def screened(
    file: SourceFile, tree: ast.Module, subject: Subject, candidates: Sequence[Candidate]
) -> list[tuple[Mutation, Candidate]]:
    """Make mutations of the candidates that no pragma protects and that change what the code does."""
    if not candidates:
        return []
    text, protected = file.layout, _protected_lines(outline(file, tree))
    offset = text.offset(subject.first_line)
    screen, codes = Screen(file, tree, subject), Codes(subject.source)
    kept = []
    for candidate in candidates:
        rewrite = rewrite_for(candidate.place, candidate.new, text)
        if _touches(rewrite, protected[candidate.operator.name], text) or _ends_generator(candidate):
            continue
        edit = as_edit(rewrite.splices, subject.source, offset)
        digest = codes.digest_if_new(edit)
        if digest and screen.admits(candidate.place, rewrite, edit):
            site: Any = rewrite.site
            span = (site.lineno, site.col_offset), (site.end_lineno, site.end_col_offset)
            line = text.line_at(offset + first_change(subject.source, edit))
            kept.append((Mutation(subject, candidate.operator.name, edit, codes.take(digest), *span, line), candidate))
    return sorted(kept, key=lambda pair: first_change(subject.source, pair[0].edit))


def _protected_lines(marked: Outline) -> dict[str, frozenset[int]]:
    """Map the name of any operator to the lines that pragmas keep it from."""
    protected: dict[str, frozenset[int]] = defaultdict(lambda: marked.protected)
    for protection in marked.protections:
        for name in protection.operators:
            protected[name] = protected[name].union(protection.lines)
    return protected


def _touches(rewrite: Rewrite, lines: frozenset[int], text: Text) -> bool:
    edited = (range(text.line_at(start), text.line_at(max(start, end - 1)) + 1) for start, end, _ in rewrite.splices)
    return bool(lines) and not all(map(lines.isdisjoint, edited))


def _in_body(place: Place) -> bool:
    """Whether a place is in a function's body. A lambda in a default value is not."""
    outer: Place | None = place
    while outer and outer.scope and isinstance(outer.scope.function, ast.Lambda):
        outer = outer.parent
    return outer is not None and outer.scope is not None


def _ends_generator(candidate: Candidate) -> bool:
    """Whether an edit takes a function's last `yield`, which changes it even for callers that never reach the edit."""
    place = candidate.place
    if place.scope is None or not place.scope.yields:
        return False
    lost = _yields(place.node)
    return lost == place.scope.yields and not _yields(getattr(candidate.new, "tree", candidate.new))


def _yields(node: ast.AST) -> int:
    return sum(isinstance(part, ast.Yield | ast.YieldFrom) for part in [node, *in_scope(node)])
