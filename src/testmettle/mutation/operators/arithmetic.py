"""Arithmetic, bitwise and augmented operators."""

import ast
from collections.abc import Iterator, Mapping

from ..nodes import changed, is_text
from ..places import Place
from .base import operator

Swaps = Mapping[type[ast.operator], type[ast.operator]]

_ARITHMETIC: Swaps = {
    ast.Add: ast.Sub,
    ast.Sub: ast.Add,
    ast.Mult: ast.Div,
    ast.Div: ast.Mult,
    ast.FloorDiv: ast.Div,
    ast.Mod: ast.FloorDiv,
    ast.Pow: ast.Mult,
    ast.MatMult: ast.Mult,
}
_BITWISE: Swaps = {
    ast.BitAnd: ast.BitOr,
    ast.BitOr: ast.BitAnd,
    ast.BitXor: ast.BitOr,
    ast.LShift: ast.RShift,
    ast.RShift: ast.LShift,
}


@operator(
    examples={
        "a + b": ["a - b"],
        "a - b * c": ["a + b * c", "a - b / c"],
        "a / b": ["a * b"],
        "a // b": ["a / b"],
        "a % b": ["a // b"],
        "a / b ** c": ["a * b ** c", "a / (b * c)"],
        '"%d items" % n': [],
    }
)
def swap_arithmetic(node: ast.BinOp) -> Iterator[ast.BinOp]:
    """Survives when no test checks the result, or all use values such as 0 and 1 that hide the difference."""
    is_formatting = isinstance(node.op, ast.Mod) and is_text(node.left)
    if not is_formatting and (swap := _ARITHMETIC.get(type(node.op))):
        yield changed(node, op=swap())


@operator(examples={"a & b": ["a | b"], "a | b": ["a & b"], "a ^ b": ["a | b"], "a << b": ["a >> b"]})
def swap_bitwise(node: ast.BinOp, place: Place) -> Iterator[ast.BinOp]:
    """Survives when no test checks which bits, flags or set members come out."""
    if not place.in_hash and (swap := _BITWISE.get(type(node.op))):
        yield changed(node, op=swap())


@operator(examples={"total += n": ["total -= n"], "flags |= bit": ["flags &= bit"]})
def swap_augmented(node: ast.AugAssign) -> Iterator[ast.AugAssign]:
    """Survives when no test checks the updated value."""
    yield changed(node, op={**_ARITHMETIC, **_BITWISE}[type(node.op)]())


@operator(examples={"total += n": ["total = n"]})
def drop_accumulation(node: ast.AugAssign) -> Iterator[ast.Assign]:
    """Survives when no test adds to a value more than once."""
    yield ast.Assign(targets=[node.target], value=node.value)


@operator(examples={"-offset": ["offset"], "~mask": ["mask"], "items[-1]": ["items[1]"]})
def drop_sign(node: ast.UnaryOp) -> Iterator[ast.expr]:
    """Survives when no test depends on the sign."""
    if isinstance(node.op, ast.USub | ast.Invert):
        yield node.operand


@operator(examples={"price + tax": ["tax", "price"]}, default=False)
def keep_one_operand(node: ast.BinOp, place: Place) -> Iterator[ast.expr]:
    """Survives when the other operand makes no difference in any test."""
    if not isinstance(place.owner, ast.MatchValue | ast.MatchMapping):
        yield node.left
        yield node.right
