"""Divides a file into subjects. No two share a line, so each can be replaced without touching another."""

import ast
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from ..model.subjects import Subject
from .left_alone import fields_left_alone, is_left_alone
from .nodes import Definition, Function, targets_of
from .pragmas import Protection, protections_in
from .source import SourceFile

_BLOCK_FIELDS = ("body", "handlers", "cases", "orelse", "finalbody")


@dataclass(frozen=True)
class Block:
    """One of the bodies of a compound statement."""

    owner: ast.AST
    field: str


@dataclass(frozen=True)
class Region:
    """A subject, and where it lies in the tree."""

    subject: Subject
    blocks: tuple[Block, ...]  # Those around it, outermost first.
    statements: Sequence[ast.stmt]
    header: ast.AST | None = None  # The class or clause whose opening lines it holds.


@dataclass(frozen=True)
class Outline:
    regions: dict[int, Region]  # By first line.
    protected: frozenset[int]  # From every operator.
    protections: list[Protection]  # From some.


def subjects_in(file: SourceFile, tree: ast.Module) -> list[Subject]:
    return [region.subject for region in outline(file, tree).regions.values()]


@lru_cache(maxsize=16)
def outline(file: SourceFile, tree: ast.Module) -> Outline:
    protections = protections_in(file.text, file.path)
    protected = frozenset(line for one in protections if not one.operators for line in one.lines)
    regions = {
        region.subject.first_line: region
        for region in _Divider(file).body(tree.body, ())
        if not protected.issuperset(range(region.subject.first_line, region.subject.last_line + 1))
    }
    return Outline(regions, protected, [one for one in protections if one.operators])


class _Divider:
    def __init__(self, file: SourceFile) -> None:
        self.file = file
        self.text = file.layout

    def body(self, statements: Sequence[ast.stmt], blocks: tuple[Block, ...]) -> Iterator[Region]:
        for group in self._logical_lines(statements):
            first = group[0]
            if all(is_left_alone(statement) for statement in group):
                continue
            if self._is_divided(first):
                yield from self._compound(first, blocks)
            elif not _is_inert(group):
                yield self._region(self.text.first_line(first), self._last_line(group[-1]), blocks, group)

    def _logical_lines(self, statements: Sequence[ast.stmt]) -> list[list[ast.stmt]]:
        groups: list[list[ast.stmt]] = []
        for statement in statements:
            if groups and statement.lineno <= self._last_line(groups[-1][-1]):
                groups[-1].append(statement)
            else:
                groups.append([statement])
        return groups

    def _last_line(self, statement: ast.stmt) -> int:
        line, rest = statement.end_lineno or statement.lineno, self.text.after(self.text.end(statement))
        while rest.endswith("\\") and not rest.strip("\\; \t\f"):
            rest, line = self.text.lines[line], line + 1
        return line

    def _is_divided(self, statement: ast.stmt) -> bool:
        """Whether a statement holds several subjects, as a class does, or any block that defines functions."""
        if isinstance(statement, ast.ClassDef):
            return self._starts_line(statement.body[0])
        return not isinstance(statement, Function) and any(isinstance(n, Definition) for n in _nested(statement))

    def _starts_line(self, statement: ast.stmt) -> bool:
        above = self.text.lines[statement.lineno - 2]
        continued = above.endswith("\\") and "#" not in above
        return not continued and not self.text.before(self.text.start(statement)).strip()

    def _compound(self, node: Any, blocks: tuple[Block, ...]) -> Iterator[Region]:
        skipped = fields_left_alone(node)
        for field in _BLOCK_FIELDS:
            body = getattr(node, field, None)
            if not body or field in skipped:
                continue
            inside = (*blocks, Block(node, field))
            header = node if field == "body" and "test" not in skipped and _header_has_code(node) else None
            if field == "handlers":
                for handler in body:
                    yield from self._compound(handler, blocks)
            elif field == "cases":
                for case in body:
                    yield from self.body(case.body, inside) if self._starts_line(case.body[0]) else ()
            elif isinstance(body[0], ast.If) and self.text.after(self.text.start(body[0])).startswith("elif"):
                yield from self._compound(body[0], blocks)
            elif self._starts_line(body[0]):
                if header:
                    yield self._region(self.text.first_line(node), self._colon_line(body[0]), blocks, (), header)
                yield from self.body(body, inside)
            elif header or not _is_inert(body):
                first = node.lineno if field == "body" else self._clause_line(body[0])
                yield self._region(first, self._last_line(body[-1]), blocks, body, header)

    def _colon_line(self, first_in_body: ast.stmt) -> int:
        line = self.text.first_line(first_in_body) - 1
        while self.text.lines[line - 1].strip()[:1] in ("", "#"):
            line -= 1
        return line

    def _clause_line(self, first_in_body: ast.stmt) -> int:
        line = first_in_body.lineno
        while self.text.lines[line - 2].endswith("\\") and "#" not in self.text.lines[line - 2]:
            line -= 1
        return line

    def _region(
        self, first: int, last: int, blocks: tuple[Block, ...], body: Sequence[ast.stmt], header: ast.AST | None = None
    ) -> Region:
        classes = [block.owner.name for block in blocks if isinstance(block.owner, ast.ClassDef)]
        bound = next(filter(None, map(_bound_name, [header, *body])), None)
        name = ".".join([*classes, bound] if bound else classes) or "<module>"
        source = "\n".join(self.text.lines[first - 1 : last])
        is_function = bool(body) and isinstance(body[0], Function)
        return Region(Subject(self.file.path, self.file.module, name, first, source, is_function), blocks, body, header)


def _nested(node: ast.AST) -> Iterator[ast.AST]:
    """Yield the statements and clauses below a statement."""
    pending = [node]
    while pending:
        parent = pending.pop()
        children = [child for field in _BLOCK_FIELDS for child in getattr(parent, field, ())]
        yield from children
        pending += children


def _is_inert(statements: Sequence[ast.stmt]) -> bool:
    def inert(statement: ast.stmt) -> bool:
        if isinstance(statement, ast.If) and "test" in (skipped := fields_left_alone(statement)):
            return all(_is_inert(getattr(statement, field)) for field in ("body", "orelse") if field not in skipped)
        if isinstance(statement, ast.ClassDef):
            return not _header_has_code(statement) and _is_inert(statement.body)
        return is_left_alone(statement)

    return all(map(inert, statements))


def _header_has_code(node: ast.AST) -> bool:
    if isinstance(node, ast.ClassDef):
        return bool(node.decorator_list or node.keywords) or any(isinstance(base, ast.Call) for base in node.bases)
    if isinstance(node, ast.ExceptHandler):
        return node.type is not None
    return isinstance(node, ast.If | ast.While | ast.For | ast.With)


def _bound_name(node: ast.AST | None) -> str | None:
    if isinstance(node, Definition):
        return node.name
    names = (name for target in targets_of(node) for name in ast.walk(target) if isinstance(name, ast.Name))
    return next((name.id for name in names if isinstance(name.ctx, ast.Store)), None)
