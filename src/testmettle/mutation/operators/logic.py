"""Boolean operators and conditions."""

import ast
from collections.abc import Iterator

from ..left_alone import fields_left_alone, is_left_alone, only_logs
from ..nodes import changed, with_item, without_item
from .base import operator


@operator(examples={"a and b": ["a or b"], "a or b or c": ["a and b and c"]})
def swap_and_or(node: ast.BoolOp) -> Iterator[ast.BoolOp]:
    """Survives when no test makes one operand true and another false."""
    yield changed(node, op=ast.Or() if isinstance(node.op, ast.And) else ast.And())


@operator(examples={"a and b": ["b", "a"], "a or b or c": ["b or c", "a or c", "a or b"]})
def drop_operand(node: ast.BoolOp) -> Iterator[ast.expr]:
    """Survives when that operand never decides the outcome in any test."""
    for index in range(len(node.values)):
        yield node.values[1 - index] if len(node.values) == 2 else without_item(node, index, "values")


@operator(examples={"not ready": ["ready"]})
def drop_not(node: ast.UnaryOp) -> Iterator[ast.expr]:
    """Survives when no test depends on the condition."""
    if isinstance(node.op, ast.Not):
        yield node.operand


@operator(
    examples={
        "if late: fine()": ["if True: fine()", "if False: fine()"],
        "a if late else b": ["a if True else b", "a if False else b"],
        "while busy(): wait()": ["while False: wait()"],
    }
)
def force_condition(node: ast.If | ast.IfExp | ast.While | ast.match_case) -> Iterator[ast.AST]:
    """Survives when the tests take one branch only, or cannot tell the branches apart."""
    field = "guard" if isinstance(node, ast.match_case) else "test"
    condition = getattr(node, field)
    if condition is None or is_left_alone(condition) or field in fields_left_alone(node) or only_logs(node):
        return
    # A loop that never ends is always caught, and only by waiting for it.
    for value in (False,) if isinstance(node, ast.While) else (True, False):
        if not (isinstance(condition, ast.Constant) and bool(condition.value) == value):
            yield changed(node, **{field: ast.Constant(value)})


@operator(examples={"[x for x in xs if x.ok]": ["[x for x in xs if True]", "[x for x in xs if False]"]})
def force_filter(node: ast.comprehension) -> Iterator[ast.comprehension]:
    """Survives when no test has an item that the filter must drop, or one that it must keep."""
    for index in range(len(node.ifs)):
        for value in (True, False):
            yield with_item(node, "ifs", index, ast.Constant(value))
