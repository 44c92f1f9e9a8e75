"""Where an expression needs parentheses."""

import ast
import re
from enum import IntEnum, auto

from .text import Text


class Binding(IntEnum):
    """How tightly an expression holds together."""

    NONE = auto()  # `yield`, `:=` and a bare tuple.
    LAMBDA = auto()
    CONDITIONAL = auto()
    OR = auto()
    AND = auto()
    NOT = auto()
    COMPARISON = auto()
    BIT_OR = auto()
    BIT_XOR = auto()
    BIT_AND = auto()
    SHIFT = auto()
    SUM = auto()
    PRODUCT = auto()
    SIGN = auto()
    POWER = auto()
    AWAIT = auto()
    NUMBER = auto()  # `1.real` does not parse.
    ATOM = auto()


_BINDINGS: dict[type, Binding] = {
    **dict.fromkeys([ast.Yield, ast.YieldFrom, ast.NamedExpr], Binding.NONE),
    ast.Lambda: Binding.LAMBDA,
    ast.IfExp: Binding.CONDITIONAL,
    ast.Or: Binding.OR,
    ast.And: Binding.AND,
    ast.Not: Binding.NOT,
    ast.Compare: Binding.COMPARISON,
    ast.BitOr: Binding.BIT_OR,
    ast.BitXor: Binding.BIT_XOR,
    ast.BitAnd: Binding.BIT_AND,
    **dict.fromkeys([ast.LShift, ast.RShift], Binding.SHIFT),
    **dict.fromkeys([ast.Add, ast.Sub], Binding.SUM),
    **dict.fromkeys([ast.Mult, ast.Div, ast.FloorDiv, ast.Mod, ast.MatMult], Binding.PRODUCT),
    **dict.fromkeys([ast.USub, ast.UAdd, ast.Invert], Binding.SIGN),
    ast.Pow: Binding.POWER,
    ast.Await: Binding.AWAIT,
}
_CLOSES = re.compile(r"(?:\s|#[^\n]*\n)*\)")


def binding(node: ast.AST) -> Binding:
    if isinstance(node, ast.Constant) and type(node.value) is int:
        return Binding.NUMBER
    return _BINDINGS.get(type(getattr(node, "op", node)), Binding.ATOM)


def needed(owner: ast.AST | None, field: str) -> Binding:
    """Give the loosest expression that may stand bare in a field of a node."""
    if isinstance(owner, ast.BinOp):
        if isinstance(owner.op, ast.Pow):
            return Binding.AWAIT if field == "left" else Binding.SIGN
        return Binding(binding(owner) + (field == "right"))
    if isinstance(owner, ast.BoolOp | ast.Compare | ast.Await):
        return Binding(binding(owner) + 1)
    if isinstance(owner, ast.UnaryOp):
        return binding(owner)
    if isinstance(owner, ast.IfExp):
        return Binding.LAMBDA if field == "orelse" else Binding.OR
    if isinstance(owner, ast.comprehension):
        return Binding.OR
    if isinstance(owner, ast.Starred) or (isinstance(owner, ast.Dict) and None in owner.keys):
        return Binding.BIT_OR
    if field == "func" or (field == "value" and isinstance(owner, ast.Attribute | ast.Subscript)):
        return Binding.ATOM
    if type(owner).__name__ in ("FormattedValue", "Interpolation"):
        return Binding.OR  # The colon of a lambda would start the format specification.
    return Binding.LAMBDA


def is_parenthesised(node: ast.AST, text: Text) -> bool:
    if not _CLOSES.match(text.text, text.end(node)):
        return False
    start = at = text.start(node)
    while at and text.text[at - 1].isspace():
        at -= 1
    maybe_comment = "\n" in text.text[at:start] and "#" in text.before(at)
    return text.text[at - 1 : at] == "(" and not maybe_comment
