"""The text to cut when one item leaves a list: an argument, an element, an operand, a decorator or a case."""

import ast
from collections.abc import Sequence
from typing import NamedTuple

from .text import Text, Token

_SEPARATORS = (",", "and", "or", "|")


class Splice(NamedTuple):
    start: int
    end: int
    text: str = ""


def cut_item(node: ast.AST, item: ast.AST, text: Text) -> list[Splice]:
    """Remove an item with its separator. In a dictionary, `item` is the value."""
    items = _items(node)
    index = next(n for n, (_, last) in enumerate(items) if last is item)
    last = len(items) - 1
    lead, trail = _inside_brackets(node, items, text)

    def gap(n: int) -> tuple[list[Token], Token, list[Token]]:
        tokens = text.between(items[n][1], items[n + 1][0])
        at = next(at for at, token in enumerate(tokens) if token.text in _SEPARATORS)
        return tokens[:at], tokens[at], tokens[at + 1 :]

    # An item reaches as far as the parentheses around it.
    def start(n: int) -> int:
        tokens = gap(n - 1)[2] if n else lead
        return tokens[0].start if tokens else text.start(items[n][0])

    def end(n: int) -> int:
        tokens = gap(n)[0] if n < last else [token for token in trail if token.text != ","]
        return tokens[-1].end if tokens else text.end(items[n][1])

    separator = gap(index)[1] if index < last else next((token for token in trail if token.text == ","), None)
    if separator and not text.before(start(index)).strip() and text.after(separator.end).strip()[:1] in ("", "#"):
        cut = whole_lines(start(index), separator.end, text)
    elif index:
        cut = Splice(end(index - 1), end(index))
    else:
        cut = Splice(start(0), start(1) if last else separator.end if separator else end(0))
    if isinstance(node, ast.Tuple) and last == 1 and not any(token.text == "," for token in trail):
        return [cut._replace(text=",")] if index else [cut, Splice(end(1), end(1), ",")]
    return [cut]


def cut_decorator(definition: ast.AST, decorators: Sequence[ast.expr], item: ast.AST, text: Text) -> Splice:
    index = next(n for n, decorator in enumerate(decorators) if decorator is item)
    above = text.end(decorators[index - 1]) if index else text.offset(text.first_line(definition))
    sign = next(token for token in text.tokens(above, text.start(item)) if token.text == "@")
    following = text.between(item, decorators[index + 1] if index + 1 < len(decorators) else definition)
    return whole_lines(sign.start, max([text.end(item), *(t.end for t in following if t.text == ")")]), text)


def cut_case(match: ast.Match, case: ast.match_case, text: Text) -> Splice:
    index = match.cases.index(case)
    above = match.cases[index - 1].body[-1] if index else match.subject
    keyword = next(token for token in text.between(above, case.pattern) if token.text == "case")
    return whole_lines(keyword.start, text.end(case.body[-1]), text)


def cut_slice_part(node: ast.Slice, field: str, text: Text) -> Splice:
    parts = [part for part in (node.lower, node.upper, node.step) if part]
    edges = [text.start(node), *(edge for part in parts for edge in (text.start(part), text.end(part))), text.end(node)]
    tokens = [token for start, end in zip(edges[::2], edges[1::2], strict=True) for token in text.tokens(start, end)]
    colons = [token.start + n for token in tokens for n, sign in enumerate(token.text) if sign == ":"]
    if field == "lower":
        return Splice(edges[0], colons[0])
    if field == "upper":
        return Splice(colons[0] + 1, colons[1] if len(colons) > 1 else edges[-1])
    return Splice(colons[1], edges[-1])


def whole_lines(start: int, end: int, text: Text) -> Splice:
    return Splice(start - len(text.before(start)), end + len(text.after(end)) + 1)


def _items(node: ast.AST) -> list[tuple[ast.AST, ast.AST]]:
    """The first and last node of each item, in the order of the text."""
    if isinstance(node, ast.Dict):
        return [(key or value, value) for key, value in zip(node.keys, node.values, strict=True)]
    if isinstance(node, ast.Call):
        arguments: list[ast.expr | ast.keyword] = [*node.args, *node.keywords]
        return [(item, item) for item in sorted(arguments, key=lambda item: (item.lineno, item.col_offset))]
    field = "values" if isinstance(node, ast.BoolOp) else "patterns" if isinstance(node, ast.MatchOr) else "elts"
    return [(item, item) for item in getattr(node, field)]


def _inside_brackets(
    node: ast.AST, items: list[tuple[ast.AST, ast.AST]], text: Text
) -> tuple[list[Token], list[Token]]:
    """The tokens before the first item and after the last, without the list's own brackets."""
    lead = text.tokens(text.end(node.func) if isinstance(node, ast.Call) else text.start(node), text.start(items[0][0]))
    trail = text.tokens(text.end(items[-1][1]), text.end(node))
    if isinstance(node, ast.BoolOp | ast.MatchOr) or (isinstance(node, ast.Tuple) and is_bare(node, text)):
        return lead, trail
    return [token for token in lead if token.text != ")"][1:], trail[:-1]


def is_bare(node: ast.Tuple, text: Text) -> bool:
    """Whether a tuple has no parentheses of its own, as in `(a), (b)`."""
    if not node.elts:
        return False
    after_first = text.start(node.elts[1]) if len(node.elts) > 1 else text.end(node)
    following = [token.text for token in text.tokens(text.end(node.elts[0]), after_first)]
    return len(text.tokens(text.start(node), text.start(node.elts[0]))) == following.index(",")
