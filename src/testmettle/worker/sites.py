"""Sites: the statements and conditional expressions whose runs the baseline counts. Pure."""

import ast
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from ..model.subjects import Position

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
# A probe here would show in an annotation's text.
UNPROBED_FIELDS = frozenset({"annotation", "returns", "type_params"})


@dataclass(frozen=True)
class Site:
    node: ast.stmt | ast.expr
    holder: ast.AST
    field: str
    parent: int  # The enclosing site; 0 is the module itself.
    start: Position
    end: Position


class Sites:
    """A module's sites, numbered from 1."""

    def __init__(self, tree: ast.Module) -> None:
        self.all = list(_sites(tree))
        self._by_start = sorted(range(1, len(self)), key=lambda number: self[number].start)
        self._starts = [self[number].start for number in self._by_start]

    def __len__(self) -> int:
        return len(self.all) + 1

    def __getitem__(self, number: int) -> Site:
        return self.all[number - 1]

    def around(self, start: Position, end: Position) -> int:
        """The innermost site that runs whenever the code in this span does."""
        place = bisect_right(self._starts, start)
        number = self._by_start[place - 1] if place else 0
        while number:
            site = self[number]
            # A span that runs on into later statements is still entered through its first.
            if start < site.end if isinstance(site.node, ast.stmt) else end <= site.end:
                break
            number = site.parent
        return number

    def between(self, first_line: int, last_line: int) -> list[int]:
        low, high = (bisect_right(self._starts, (line, -1)) for line in (first_line, last_line + 1))
        return self._by_start[low:high]


def _sites(tree: ast.Module) -> Iterator[Site]:
    count = 0
    stack: list[tuple[ast.AST, int, bool]] = [(tree, 0, False)]
    while stack:
        holder, parent, in_class = stack.pop()
        for field, value in ast.iter_fields(holder):
            if field in UNPROBED_FIELDS:
                continue
            # A class's namespace may be an object that reacts to the lookup of a probe's name.
            opens_scope = field == "body" and isinstance(holder, (*FUNCTIONS, ast.Lambda, ast.ClassDef))
            quiet = isinstance(holder, ast.ClassDef) if opens_scope else in_class
            for place, node in enumerate(value if isinstance(value, list) else [value]):
                # Before Python 3.12, positions inside an f-string are unreliable.
                if not isinstance(node, ast.AST) or isinstance(node, ast.JoinedStr):
                    continue
                if not quiet and isinstance(node, (ast.stmt, ast.expr)) and _is_site(holder, field, place, node):
                    count += 1
                    yield Site(node, holder, field, parent, *_span(node))
                    stack.append((node, count, quiet))
                else:
                    stack.append((node, parent, quiet))


def _is_site(holder: ast.AST, field: str, place: int, node: ast.AST) -> bool:
    if isinstance(node, ast.stmt):
        return not is_preamble(node)
    if isinstance(holder, ast.BoolOp):
        return place > 0
    return isinstance(holder, (ast.IfExp, ast.Lambda)) and field in ("body", "orelse")


def is_preamble(node: ast.stmt) -> bool:
    """Docstrings and future imports only count as such when nothing stands before them."""
    if isinstance(node, ast.ImportFrom):
        return node.module == "__future__"
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant) and isinstance(node.value.value, str)


def _span(node: Any) -> tuple[Position, Position]:
    decorators = getattr(node, "decorator_list", None)
    start = (decorators[0].lineno, 0) if decorators else (node.lineno, node.col_offset)
    return start, (node.end_lineno, node.end_col_offset)
