"""Finds nodes, and the punctuation between them, in a file's text."""

import ast
import re
from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate
from typing import Any, NamedTuple

from ..model.subjects import Position

# Between two nodes there is no string, so a `#` there always starts a comment.
_TOKEN = re.compile(r"#[^\n]*|(\w+|[()\[\]{},]|[^\w\s()\[\]{},#\\]+)")


class Token(NamedTuple):
    start: int
    end: int
    text: str


class Text:
    """Offsets count characters from the start of the file, whereas `ast` counts UTF-8 bytes from that of a line."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.lines = text.split("\n")
        self._starts = [0, *accumulate(len(line) + 1 for line in self.lines)]

    def offset(self, line: int, column: int = 0) -> int:
        text = self.lines[line - 1]
        return self._starts[line - 1] + (column if text.isascii() else len(text.encode()[:column].decode()))

    def line_at(self, offset: int) -> int:
        return bisect_right(self._starts, offset)

    def position(self, offset: int) -> Position:
        line = self.line_at(offset)
        return line, len(self.text[self._starts[line - 1] : offset].encode())

    def start(self, node: Any) -> int:
        return self.offset(node.lineno, node.col_offset)

    def end(self, node: Any) -> int:
        return self.offset(node.end_lineno, node.end_col_offset)

    def of(self, node: ast.AST) -> str:
        return self.text[self.start(node) : self.end(node)]

    def tokens(self, start: int, end: int) -> list[Token]:
        """The keywords and punctuation in a stretch that holds no node."""
        return [Token(*found.span(), found[1]) for found in _TOKEN.finditer(self.text, start, end) if found[1]]

    def between(self, left: ast.AST, right: ast.AST) -> list[Token]:
        return self.tokens(self.end(left), self.start(right))

    def before(self, offset: int) -> str:
        """What stands on the line to the left of an offset."""
        return self.text[self._starts[self.line_at(offset) - 1] : offset]

    def after(self, offset: int) -> str:
        """What stands on the line from an offset on."""
        return self.text[offset : self._starts[self.line_at(offset)] - 1]

    def indentation(self, line: int) -> str:
        text = self.lines[line - 1]
        return text[: len(text) - len(text.lstrip(" \t\f"))]

    def first_line(self, statement: ast.AST) -> int:
        """Where a statement starts, counting its decorators."""
        decorators = getattr(statement, "decorator_list", None)
        line = self.line_at(self.start(decorators[0] if decorators else statement))
        while decorators and not self.lines[line - 1].lstrip().startswith("@"):
            line -= 1
        return line


def shared_length(old: Sequence[str], new: Sequence[str]) -> int:
    """How many lines, or characters, are the same at the start."""
    differing = (index for index, (one, other) in enumerate(zip(old, new, strict=False)) if one != other)
    return next(differing, min(len(old), len(new)))


def shared_ends(old: Sequence[str], new: Sequence[str]) -> tuple[int, int]:
    """How many are the same at the start, and how many of the rest at the end."""
    head = shared_length(old, new)
    return head, shared_length(old[head:][::-1], new[head:][::-1])


def differing_lines(source: str, edited: str) -> tuple[int, list[str], list[str]]:
    """How many lines at the start are the same, and the lines of each between those and a common end."""
    old, new = source.split("\n"), edited.split("\n")
    head, tail = shared_ends(old, new)
    return head, old[head : len(old) - tail], new[head : len(new) - tail]
