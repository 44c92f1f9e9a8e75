"""The text to cut when one item leaves a list: an argument, an element, an operand, a decorator or a case."""

import ast
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from .text import Text, Token

_SEPARATORS = (",", "and", "or", "|")


class Splice(NamedTuple):
    start: int
    end: int
    text: str = ""


class _Item(NamedTuple):
    """An item reaches as far as the parentheses around it."""

    node: ast.AST
    start: int
    end: int
    separator: Token | None  # The one after it.


def cut_item(node: ast.AST, unwanted: ast.AST, text: Text) -> list[Splice]:
    """Remove an item with its separator. In a dictionary, the value stands for the item."""
    items = _measured(node, text)
    index = next(n for n, item in enumerate(items) if item.node is unwanted)
    cut = _cut(items, index, text)
    if isinstance(node, ast.Tuple) and len(items) == 2:
        kept = items[1 - index]
        if not kept.separator or (cut.start <= kept.separator.start < cut.end and not items[1].separator):
            return [cut._replace(text=",")] if index else [cut, Splice(kept.end, kept.end, ",")]
    return [cut]


def _cut(items: list[_Item], index: int, text: Text) -> Splice:
    item = items[index]
    if item.separator and _fills_lines(item.start, item.separator.end, text):
        return whole_lines(item.start, item.separator.end, text)
    if index == 0:
        return Splice(item.start, items[1].start if items[1:] else item.separator.end if item.separator else item.end)
    previous = items[index - 1]
    if previous.separator and not (previous.separator.text == "," and item.separator):
        # A comma may be left trailing, but an operator must go with its operand.
        start = item.start if previous.separator.text == "," else previous.separator.start
        if _fills_lines(start, item.end, text):
            return whole_lines(start, item.end, text)
    return Splice(previous.end, item.end)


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


def _fills_lines(start: int, end: int, text: Text) -> bool:
    """Whether a stretch has its lines to itself, but for a comment."""
    is_continued = text.lines[text.line_at(start) - 2].endswith("\\")
    return not is_continued and not text.before(start).strip() and text.after(end).strip()[:1] in ("", "#")


@lru_cache(maxsize=4)  # Operators drop one item after another from the same list.
def _measured(node: ast.AST, text: Text) -> list[_Item]:
    parts = _parts(node)
    lead, trail = _inside_brackets(node, parts, text)
    gaps = [*(text.between(left[1], right[0]) for left, right in pairwise(parts)), trail]
    items = []
    for (first, last), gap in zip(parts, gaps, strict=True):
        at = next((at for at, token in enumerate(gap) if token.text in _SEPARATORS), len(gap))
        start, end = lead[0].start if lead else text.start(first), gap[at - 1].end if at else text.end(last)
        items.append(_Item(last, start, end, gap[at] if gap[at:] else None))
        lead = gap[at + 1 :]
    return items


def _parts(node: ast.AST) -> list[tuple[ast.AST, ast.AST]]:
    """List the first and last node of each item, in the order of the text."""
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
    """Find the tokens before the first item and after the last, without the list's own brackets."""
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
