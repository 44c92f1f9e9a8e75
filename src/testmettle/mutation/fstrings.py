"""True positions for the fields of f-strings. Before Python 3.12, `ast` only guesses them."""

import ast
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from .text import Text

_OPENING = re.compile(r"""#[^\n]*|([A-Za-z]*)('''|\"\"\"|'|")""")
_IN_EXPRESSION = re.compile(r"""'''.*?'''|\"\"\".*?\"\"\"|'[^']*'|"[^"]*"|[=!<>]=|.""", re.DOTALL)


class _Field(NamedTuple):
    start: int  # At the opening brace.
    expression_end: int
    end: int
    nested: list["_Field"]  # In the format specification.


def locate_fields(tree: ast.AST, text: Text) -> None:
    """Correct the positions of everything inside the tree's f-strings."""
    pending = [tree] if re.search(r"""[fF][rR]?['"]""", text.text) else []
    while pending:
        node = pending.pop()
        if isinstance(node, ast.JoinedStr):
            pending += _relocate(node, _fields_in_literals(text.text, text.start(node), text.end(node)), text)
        else:
            pending += ast.iter_child_nodes(node)


def _relocate(string: ast.JoinedStr, fields: list[_Field], text: Text) -> Iterator[ast.expr]:
    values = [value for value in string.values if isinstance(value, ast.FormattedValue)]
    for value, field in zip(values, fields, strict=True):
        value.lineno, value.col_offset = line, column = text.position(field.start)
        value.end_lineno, value.end_col_offset = text.position(field.end)
        # The parentheses stand where the braces do, so only the first line's columns shift.
        value.value = ast.parse(f"({text.text[field.start + 1 : field.expression_end]})", mode="eval").body
        node: Any
        for node in ast.walk(value.value):
            if hasattr(node, "lineno"):
                node.col_offset += column if node.lineno == 1 else 0
                node.end_col_offset += column if node.end_lineno == 1 else 0
                node.lineno += line - 1
                node.end_lineno += line - 1
        yield value.value
        if isinstance(value.format_spec, ast.JoinedStr):
            yield from _relocate(value.format_spec, field.nested, text)


def _fields_in_literals(text: str, at: int, end: int) -> list[_Field]:
    """Find the fields of a run of adjacent string literals."""
    fields = []
    while opening := _OPENING.search(text, at, end):
        at = opening.end()
        if not (quote := opening[2]):
            continue
        prefix = opening[1].lower()
        while not text.startswith(quote, at):
            if text[at] == "\\":
                at = _past_escape(text, at, raw="r" in prefix)
            elif "f" not in prefix or text[at] != "{":
                at += 1
            elif text[at + 1] == "{":
                at += 2
            else:
                fields.append(_field_at(text, at, raw="r" in prefix))
                at = fields[-1].end
        at += len(quote)
    return fields


def _past_escape(text: str, at: int, raw: bool) -> int:
    if not raw and text.startswith("\\N{", at):
        return text.index("}", at) + 1
    return at + (1 if text[at + 1] in "{}" else 2)  # A backslash does not escape a brace.


def _field_at(text: str, start: int, raw: bool) -> _Field:
    depth = 0
    for token in _IN_EXPRESSION.finditer(text, start + 1):
        if depth == 0 and token[0] in ("!", ":", "=", "}"):
            break
        depth += (token[0] in ("(", "[", "{")) - (token[0] in (")", "]", "}"))
    at, nested = token.start(), []
    while text[at] != "}":
        if text[at] == "\\":
            at = _past_escape(text, at, raw)
        elif text[at] == "{":
            nested.append(_field_at(text, at, raw))
            at = nested[-1].end
        else:
            at += 1
    return _Field(start, token.start(), at + 1, nested)
