"""Applies operators to subjects, and keeps the edits that make a difference."""

import ast
import hashlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from ..model.subjects import Mutation, Subject
from .edits import Edit, applied, edit_for
from .nodes import in_scope
from .operators import OPERATORS, Operator, require_operators
from .places import Place, places_in
from .screening import Screen
from .source import SourceFile
from .subjects import Region, outline
from .tables import sample

_CODE_LENGTH = 8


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
    """The subjects' mutations in file order. Each compiles, and differs in effect from the original and the others."""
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
    """All that the operators propose, with those first that should be kept over their equals."""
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
    if not candidates:
        return []
    text, marked = file.layout, outline(file, tree)
    protected_from: dict[str, frozenset[int]] = defaultdict(lambda: marked.protected)
    for protection in marked.protections:
        for name in protection.operators:
            protected_from[name] = protected_from[name].union(protection.lines)
    offset, screen = text.offset(subject.first_line), Screen(file, tree, subject)
    codes: set[str] = set()
    kept = []
    for candidate in candidates:
        edit, protected = edit_for(candidate.place, candidate.new, text), protected_from[candidate.operator.name]
        lines = (range(text.line_at(start), text.line_at(max(start, end - 1)) + 1) for start, end, _ in edit.splices)
        if (protected and not all(map(protected.isdisjoint, lines))) or _ends_generator(candidate):
            continue
        source = applied(edit.splices, subject.source, offset)
        if screen.admits(candidate.place, edit, source):
            at = _first_change(edit, subject.source, source, offset)
            site: Any = edit.site
            span = (site.lineno, site.col_offset), (site.end_lineno, site.end_col_offset)
            code = _code(subject.source, source, codes)
            kept.append(
                (at, Mutation(subject, candidate.operator.name, source, code, *span, text.line_at(at)), candidate)
            )
    return [(mutation, candidate) for _, mutation, candidate in sorted(kept, key=lambda entry: entry[0])]


def _in_body(place: Place) -> bool:
    """A lambda in a default value is a function too, but lies outside the subject's body."""
    outer: Place | None = place
    while outer and outer.scope and isinstance(outer.scope.function, ast.Lambda):
        outer = outer.parent
    return outer is not None and outer.scope is not None


def _ends_generator(candidate: Candidate) -> bool:
    """Without its last `yield` a function changes for every caller, even one that never comes near the edit."""
    place = candidate.place
    if place.scope is None or not place.scope.yields:
        return False
    lost = _yields(place.node)
    return lost == place.scope.yields and not _yields(getattr(candidate.new, "tree", candidate.new))


def _yields(node: ast.AST) -> int:
    return sum(isinstance(part, ast.Yield | ast.YieldFrom) for part in [node, *in_scope(node)])


def _first_change(edit: Edit, original: str, mutated: str, offset: int) -> int:
    start, _, written = min(edit.splices)
    at = start - offset
    while at < start - offset + len(written) and original[at : at + 1] == mutated[at : at + 1]:
        at += 1
    return offset + at + original.startswith("\n", at)  # A line end goes with the line after it.


def _code(original: str, mutated: str, taken: set[str]) -> str:
    digest = hashlib.sha256(f"{original}\0{mutated}".encode()).hexdigest()
    code = digest if digest[:_CODE_LENGTH] in taken else digest[:_CODE_LENGTH]
    taken.add(code)
    return code
