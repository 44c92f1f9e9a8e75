"""Tells the edits after which a test that runs long is almost surely in an endless loop. Pure."""

import ast
import re

from ..model.subjects import Position

CLOCKS = re.compile(r"time|clock|monotonic|counter|now|deadline|expire|sleep|random|read", re.IGNORECASE)
ENDLESS = {"cycle", "repeat"}


def uncounted_loops(tree: ast.Module) -> list[tuple[Position, Position]]:
    """The `while` loops that have no counter, clock or stream to bring them to an end by slow degrees."""
    return [
        ((loop.test.lineno, loop.test.col_offset), (loop.end_lineno or 0, loop.end_col_offset or 0))
        for loop in ast.walk(tree)
        if isinstance(loop, ast.While) and not _may_advance(loop)
    ]


def _may_advance(loop: ast.While) -> bool:
    nodes = list(ast.walk(loop))
    called = [_name(node.func) for node in nodes if isinstance(node, ast.Call)]
    has_stream = any("next" in name.lower() for name in called) and ENDLESS.isdisjoint(called)
    if has_stream or any(map(CLOCKS.search, called)):
        return True
    asked = [part for node in nodes if isinstance(node, (ast.While, ast.If)) for part in ast.walk(node.test)]
    counted = {_name(part) for node in nodes if isinstance(node, ast.AugAssign) for part in ast.walk(node.target)}
    has_sums = any(isinstance(node, ast.BinOp) for node in nodes)
    return has_sums or not (counted - {"", "self"}).isdisjoint(map(_name, asked))


def _name(node: ast.AST) -> str:
    return getattr(node, "attr", None) or getattr(node, "id", None) or ""
