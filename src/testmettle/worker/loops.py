"""Tells the edits after which a test that runs long is almost surely in an endless loop. Pure."""

import ast
import re

from ..core.subjects import Position

CLOCKS = re.compile(r"time|clock|monotonic|counter|now|deadline|expire|sleep|random|next|read", re.IGNORECASE)


def uncounted_loops(tree: ast.Module) -> list[tuple[Position, Position]]:
    """The `while` loops that have no arithmetic, clock or stream to bring them to an end by slow degrees."""
    return [
        ((loop.test.lineno, loop.test.col_offset), (loop.end_lineno or 0, loop.end_col_offset or 0))
        for loop in ast.walk(tree)
        if isinstance(loop, ast.While) and not any(map(_may_advance, ast.walk(loop)))
    ]


def _may_advance(node: ast.AST) -> bool:
    if isinstance(node, ast.Call):
        return bool(CLOCKS.search(getattr(node.func, "attr", None) or getattr(node.func, "id", None) or ""))
    return isinstance(node, (ast.BinOp, ast.AugAssign))
