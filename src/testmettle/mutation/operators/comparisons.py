"""Comparisons."""

import ast
from collections.abc import Iterator, Mapping

from ..nodes import is_text, with_item
from .base import operator

Swaps = Mapping[type[ast.cmpop], type[ast.cmpop]]

_SHIFTED: Swaps = {ast.Lt: ast.LtE, ast.LtE: ast.Lt, ast.Gt: ast.GtE, ast.GtE: ast.Gt}
_OPPOSITES: Swaps = {ast.Eq: ast.NotEq, ast.Is: ast.IsNot, ast.In: ast.NotIn, ast.Lt: ast.GtE, ast.Gt: ast.LtE}
_NEGATED: Swaps = {**_OPPOSITES, **{after: before for before, after in _OPPOSITES.items()}}


def _swapped(node: ast.Compare, swaps: Swaps) -> Iterator[ast.Compare]:
    for position, comparison in enumerate(node.ops):
        if swap := swaps.get(type(comparison)):
            yield with_item(node, "ops", position, swap())


@operator(examples={"age >= 18": ["age > 18"], "0 < n <= cap": ["0 <= n <= cap", "0 < n < cap"], "age == 18": []})
def shift_boundary(node: ast.Compare) -> Iterator[ast.Compare]:
    """Survives when no test tries the value right on the limit."""
    yield from _swapped(node, _SHIFTED)


@operator(
    examples={
        "a == b": ["a != b"],
        "a < b": ["a >= b"],
        "user is not None": ["user is None"],
        "key in seen": ["key not in seen"],
    }
)
def negate_comparison(node: ast.Compare) -> Iterator[ast.Compare]:
    """Survives when no test depends on the comparison's answer."""
    yield from _swapped(node, _NEGATED)


@operator(examples={"n == 3": ["n <= 3", "n >= 3"], "n != 3": ["n < 3", "n > 3"], 'mode == "r"': []}, default=False)
def loosen_equality(node: ast.Compare) -> Iterator[ast.Compare]:
    """Survives when the tests try unequal values on one side only."""
    if not any(map(is_text, [node.left, *node.comparators])):
        yield from _swapped(node, {ast.Eq: ast.LtE, ast.NotEq: ast.Lt})
        yield from _swapped(node, {ast.Eq: ast.GtE, ast.NotEq: ast.Gt})


@operator(
    examples={"a == b": ["a is b"], "a is not b": ["a != b"], "a is None": [], "a == -1": [], "a == ()": []},
    default=False,
)
def swap_identity(node: ast.Compare) -> Iterator[ast.Compare]:
    """Survives when no test has two objects that are equal but not the same."""
    unsigned = (getattr(operand, "operand", operand) for operand in [node.left, *node.comparators])
    if not any(isinstance(operand, ast.Constant | ast.Tuple) for operand in unsigned):
        yield from _swapped(node, {ast.Eq: ast.Is, ast.Is: ast.Eq, ast.NotEq: ast.IsNot, ast.IsNot: ast.NotEq})
