"""Tables of data. Their thousands of like mutations would take the whole run and all say the same."""

import ast
from collections.abc import Sequence
from typing import TypeVar

from .nodes import Display

TABLE_SIZE = 200  # A literal or a call with more constants and names in it than this is a table,
SAMPLE_SIZE = 20  # of which each operator changes this many.

Item = TypeVar("Item")


def is_table(node: ast.AST) -> bool:
    if not isinstance(node, Display | ast.Call) or not (parts := _entries(node)):
        return False
    # Most literals are settled by their size on the page, without a walk.
    if node.end_lineno == node.lineno and (node.end_col_offset or 0) - node.col_offset < TABLE_SIZE:
        return False
    if isinstance(node, ast.Call) and len(parts) <= SAMPLE_SIZE:
        return False
    return sum(isinstance(part, ast.Constant | ast.Name) for part in ast.walk(node)) > TABLE_SIZE


def sample(items: Sequence[Item], most: int = SAMPLE_SIZE) -> Sequence[Item]:
    """Pick at most so many, evenly spread, with the first and the last."""
    if len(items) <= most:
        return items
    return [items[n * (len(items) - 1) // (most - 1)] for n in range(most)]


def indexes(items: Sequence[object]) -> Sequence[int]:
    """Give a list's indexes, or a sample if it is surely a table: operators copy the list once for each."""
    return sample(range(len(items)), TABLE_SIZE)


def _entries(node: Display | ast.Call) -> Sequence[ast.AST]:
    if isinstance(node, ast.Call):
        return [*node.args, *node.keywords]
    return node.values if isinstance(node, ast.Dict) else node.elts
