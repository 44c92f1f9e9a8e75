"""Finds nodes, and the punctuation between them, in a file's text."""

import ast
import re
from bisect import bisect_right
from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

from ..model.subjects import Edit, Position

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
        """Find the keywords and punctuation in a stretch that holds no node."""
        return [Token(*found.span(), found[1]) for found in _TOKEN.finditer(self.text, start, end) if found[1]]

    def between(self, left: ast.AST, right: ast.AST) -> list[Token]:
        return self.tokens(self.end(left), self.start(right))

    def before(self, offset: int) -> str:
        """Give what stands on the line to the left of an offset."""
        return self.text[self._starts[self.line_at(offset) - 1] : offset]

    def after(self, offset: int) -> str:
        """Give what stands on the line from an offset on."""
        return self.text[offset : self._starts[self.line_at(offset)] - 1]

    def indentation(self, line: int) -> str:
        text = self.lines[line - 1]
        return text[: len(text) - len(text.lstrip(" \t\f"))]

    def first_line(self, statement: ast.AST) -> int:
        """Find where a statement starts, counting its decorators."""
        decorators = getattr(statement, "decorator_list", None)
        line = self.line_at(self.start(decorators[0] if decorators else statement))
        while decorators and not self.lines[line - 1].lstrip().startswith("@"):
            line -= 1
        return line


def shared_length(old: Sequence[str], new: Sequence[str]) -> int:
    """Count the lines, or characters, that are the same at the start."""
    return _longest(min(len(old), len(new)), lambda low, high: old[low:high] == new[low:high])


def shared_ends(old: Sequence[str], new: Sequence[str]) -> tuple[int, int]:
    """Count the items that are the same at the start, and those of the rest that are at the end."""
    head = shared_length(old, new)
    rest = min(len(old), len(new)) - head
    return head, _longest(rest, lambda low, high: old[-high : -low or None] == new[-high : -low or None])


def _longest(most: int, is_same: Callable[[int, int], bool]) -> int:
    """Find by halves how far two sequences agree. Comparing slices is many times quicker than a loop over items."""
    same = 0
    while same < most:
        middle = (same + most + 1) // 2
        if is_same(same, middle):
            same = middle
        else:
            most = middle - 1
    return same


def edit_between(source: str, edited: str) -> Edit:
    """Find the shortest edit that turns one text into the other."""
    head, tail = shared_ends(source, edited)
    return Edit(head, len(source) - head - tail, edited[head : len(edited) - tail])


def differing_lines(source: str, edited: str) -> tuple[int, list[str], list[str]]:
    """Return how many lines at the start are the same, and the lines of each from there to their common end."""
    old, new = source.split("\n"), edited.split("\n")
    head, tail = shared_ends(old, new)
    return head, old[head : len(old) - tail], new[head : len(new) - tail]
