"""Turns an operator's altered node into the smallest edit of the text that parses to it.

A node with a position is one of the file's own, and keeps its text. One without is new.
"""

import ast
import re
from typing import Any, NamedTuple

from ..model.subjects import Edit
from .nodes import Written, changed
from .places import Place
from .precedence import Binding, binding, is_parenthesised, needed
from .removals import Splice, cut_case, cut_decorator, cut_item, cut_slice_part, is_bare
from .source import compile_quietly
from .text import Text, shared_length

_SYMBOLS: dict[type, str] = {
    ast.Add: "+",
    ast.Sub: "-",
    ast.Mult: "*",
    ast.MatMult: "@",
    ast.Div: "/",
    ast.FloorDiv: "//",
    ast.Mod: "%",
    ast.Pow: "**",
    ast.BitAnd: "&",
    ast.BitOr: "|",
    ast.BitXor: "^",
    ast.LShift: "<<",
    ast.RShift: ">>",
    ast.Eq: "==",
    ast.NotEq: "!=",
    ast.Lt: "<",
    ast.LtE: "<=",
    ast.Gt: ">",
    ast.GtE: ">=",
    ast.Is: "is",
    ast.IsNot: "is not",
    ast.In: "in",
    ast.NotIn: "not in",
    ast.And: "and",
    ast.Or: "or",
}
_BASES = {"0x": "x", "0o": "o", "0b": "b"}


class Rewrite(NamedTuple):
    """What to cut and to write, at offsets in the file."""

    site: ast.AST  # The node whose evaluation changes.
    splices: list[Splice]


def rewrite_for(place: Place, new: Any, text: Text) -> Rewrite:
    """Find the splices that put `new` in the place of a node."""
    old: Any = place.node
    if isinstance(new, Written):
        return Rewrite(old, [Splice(text.start(old), text.end(old), _fitted(place, new, text))])
    if hasattr(new, "lineno"):
        return Rewrite(old, [_hoisted(place, new, text)])
    if isinstance(old, ast.AugAssign) and isinstance(new, ast.Assign):
        return Rewrite(old, [_symbol(old.target, old.value, "=", text)])
    if isinstance(old, ast.With | ast.AsyncWith) and isinstance(new, ast.If):
        return Rewrite(old, [_without_context(old, new, text)])
    if _is_leaf(new):
        return Rewrite(old, [Splice(text.start(old), text.end(old), _spelled(new, text.of(old)))])
    if type(new) is not type(old) or (isinstance(old, ast.UnaryOp) and new.op is not old.op):
        return rewrite_for(place, Written(_unparsed(new, old), new), text)

    field = [name for name, value in ast.iter_fields(old) if getattr(new, name) != value][-1]
    before, after = getattr(old, field), getattr(new, field)
    if field in ("op", "ops"):
        return Rewrite(old, _swapped_operator(place, new, text))
    if field == "attr":
        name = re.search(r"\w+$", text.of(old))
        return Rewrite(old, [Splice(text.end(old) - len(name[0] if name else before), text.end(old), after)])
    if isinstance(old, ast.FormattedValue):
        return Rewrite(old, [_without_format(old, text)])
    if after is None:
        return _without_part(old, field, text)
    if not isinstance(before, list):
        return rewrite_for(place.child(before, field), after, text)
    index = next((n for n, item in enumerate(after) if item is not before[n]), len(after))
    if len(after) == len(before):
        return rewrite_for(place.child(before[index], field), after[index], text)
    if field == "decorator_list":
        return Rewrite(before[index], [cut_decorator(old, before, before[index], text)])
    if isinstance(old, ast.Match):
        return Rewrite(old, [cut_case(old, before[index], text)])
    return Rewrite(old, cut_item(old, before[index], text))


def applied(splices: list[Splice], source: str, offset: int) -> str:
    """Make an edit in a stretch of the file that starts at `offset`."""
    size = len(source)
    for start, end, written in sorted(splices, reverse=True):
        left, right = source[: start - offset], source[end - offset :]
        if end - offset > size:  # The last line went, and there is no line end after it to go along.
            left = left.removesuffix("\n")
        source = _joined(_joined(left, written), right)
    return source


def as_edit(splices: list[Splice], source: str, offset: int) -> Edit:
    """Join splices into one edit of a subject that starts at `offset`. Reads only the text around them."""
    first = min(splices)
    # One more character on each side, since `applied` looks at a splice's neighbours.
    start = max(first.start - offset - 1, 0)
    end = max(splice.end for splice in splices) - offset + 1
    old = source[start:end]
    new = applied(splices, old, offset + start)
    # A cut stays where it was made, even if the text after it starts the same way.
    head = min(shared_length(old, new), first.start - offset - start + len(first.text))
    tail = shared_length(old[head:][::-1], new[head:][::-1])
    return Edit(start + head, len(old) - head - tail, new[head : len(new) - tail])


def _unparsed(new: ast.AST, old: ast.AST) -> str:
    """Write a new node as code, from a copy with a position: an assignment needs one, and `new` must have none."""
    return ast.unparse(ast.copy_location(changed(new), old))


def _is_leaf(node: ast.AST) -> bool:
    return (
        not node.elts if isinstance(node, ast.Tuple) else isinstance(node, ast.Constant | ast.Name | ast.MatchSingleton)
    )


def _joined(left: str, right: str) -> str:
    """Join two texts, with a space where they would fuse: `return-x` without its sign is not `returnx`."""
    fuses = re.fullmatch(r"""\w[\w'"]""", left[-1:] + right[:1])
    return f"{left} {right}" if fuses else left + right


def _hoisted(place: Place, inner: ast.expr, text: Text) -> Splice:
    """Put a part of an expression in the place of the whole."""
    start, written = text.start(place.node), text.of(inner)
    is_bare_tuple = isinstance(inner, ast.Tuple) and is_bare(inner, text)
    strength = Binding.NONE if is_bare_tuple else binding(inner)
    loose = strength < needed(place.owner, place.field) or ("\n" in written and not _stands_alone(written))
    if loose and (strength is Binding.NONE or not is_parenthesised(place.node, text)):
        written = f"({written})"
    elif written[0] == "{" == text.text[start - 1]:  # In an f-string, two braces are one brace.
        written = f" {written}"
    return Splice(start, text.end(place.node), written)


def _fitted(place: Place, new: Written, text: Text) -> str:
    start = text.start(place.node)
    if isinstance(place.node, ast.stmt):
        return new.text.replace("\n", "\n" + text.indentation(text.line_at(start)))
    is_bare_tuple = isinstance(new.tree, ast.Tuple) and new.tree.elts
    if is_bare_tuple or binding(new.tree) < needed(place.owner, place.field):
        return f"({new.text})"
    return f" {new.text}" if new.text[0] == "{" == text.text[start - 1] else new.text


def _stands_alone(expression: str) -> bool:
    """Whether all the line breaks in an expression are inside its own brackets."""
    try:
        compile_quietly(f"async def _(): _ = [_] if {expression} else _", "<expression>")
    except SyntaxError:
        return False
    return True


def _symbol(left: ast.AST, right: ast.AST, symbol: str, text: Text) -> Splice:
    tokens = [token for token in text.between(left, right) if token.text not in ("(", ")")]
    return Splice(tokens[0].start, tokens[-1].end, symbol)


def _swapped_operator(place: Place, new: Any, text: Text) -> list[Splice]:
    old: Any = place.node
    if isinstance(old, ast.AugAssign):
        return [_symbol(old.target, old.value, _SYMBOLS[type(new.op)] + "=", text)]
    if isinstance(old, ast.Compare):
        operands = [old.left, *old.comparators]
        index = next(n for n, op in enumerate(old.ops) if op is not new.ops[n])
        return [_symbol(operands[index], operands[index + 1], _SYMBOLS[type(new.ops[index])], text)]

    operands = old.values if isinstance(old, ast.BoolOp) else [old.left, old.right]
    splices = [_symbol(operands[n], right, _SYMBOLS[type(new.op)], text) for n, right in enumerate(operands[1:])]
    loose = [part for n, part in enumerate(operands) if binding(part) < needed(new, "right" if n else "left")]
    if binding(new) < needed(place.owner, place.field):
        loose.append(old)
    for node in loose:
        if not is_parenthesised(node, text):
            splices += [Splice(text.start(node), text.start(node), "("), Splice(text.end(node), text.end(node), ")")]
    return splices


def _without_context(old: ast.With | ast.AsyncWith, new: ast.If, text: Text) -> Splice:
    """Put `if True:` for `with ...:`. That keeps the body where it is, so the diff is one line."""
    tokens = text.tokens(text.end(old.items[-1].context_expr), text.start(old.body[0]))
    colon = next(token for token in tokens if token.text.startswith(":"))
    return Splice(text.start(old), colon.start, f"if {ast.unparse(new.test)}")


def _without_format(old: ast.FormattedValue, text: Text) -> Splice:
    start, closing = text.end(old.value), text.end(old) - 1
    if text.text[start - 1] in "!:":  # Before Python 3.12, a bare tuple's span takes in the character after it.
        start -= 1
    marks = (token.start + n for token in text.tokens(start, closing) for n, c in enumerate(token.text) if c in "!:")
    return Splice(next(marks, closing), closing)


def _without_part(old: Any, field: str, text: Text) -> Rewrite:
    if isinstance(old, ast.Slice):
        return Rewrite(old, [cut_slice_part(old, field, text)])
    # What is left is the cause of a `raise`.
    tokens = text.between(old.exc, old.cause)
    closers = [token.end for token in tokens if token.text == ")"]
    return Rewrite(old, [Splice(max([text.end(old.exc), *closers]), text.end(old))])


def _spelled(new: ast.AST, old: str) -> str:
    """Write a new node in the manner of the text that it replaces."""
    value = new.value if isinstance(new, ast.Constant) else None
    if isinstance(value, str | bytes):
        # Inside an f-string, before Python 3.12, only the quotes that were there are sure to be allowed.
        quote = next((sign for sign in old if sign in "'\""), '"')
        return f"b{quote}{value.decode()}{quote}" if isinstance(value, bytes) else f"{quote}{value}{quote}"
    if type(value) is int:
        base, grouping = _BASES.get(old[:2].lower(), "d"), "_" if "_" in old else ""
        digits = format(value, grouping + base)
        if base == "d":
            return digits
        return old[:2] + (digits if old[2:].islower() else digits.upper()).zfill(len(old) - 2)
    return ast.unparse(new)
