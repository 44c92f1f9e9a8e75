"""An edit as a reader should see it: the whole node that changed, or else whole words. Pure."""

import re
from dataclasses import dataclass
from functools import lru_cache

from testmettle.model.subjects import Position
from testmettle.mutation.text import Text, shared_ends

_LONGEST_WORD = 80  # Characters. It bounds the search around an edit.

Span = tuple[Position, Position]


@dataclass(frozen=True)
class Change:
    """Putting `replacement` in place of `original` makes the mutation.

    Lines are the file's, from 1. Columns count characters, from 0. `end` is just past the last character.
    """

    start: tuple[int, int]
    end: tuple[int, int]
    original: str
    replacement: str


def change_between(old: str, new: str, first_line: int, span: Span | None) -> Change:
    """Describe how a subject and its mutation differ. `span` is believed only if it holds the difference."""
    text = _layout(old)
    start, end = (_offset(text, line - first_line + 1, column) for line, column in span) if span else (-1, -1)
    if not (0 <= start <= end and new.startswith(old[:start]) and new[start:].endswith(old[end:])):
        start, end = _differing(old, new)
    replacement = new[start : len(new) - (len(old) - end)]
    return Change(_position(text, start, first_line), _position(text, end, first_line), old[start:end], replacement)


@lru_cache(maxsize=8)  # A subject's mutations are asked for one after another.
def _layout(source: str) -> Text:
    return Text(source)


def _differing(old: str, new: str) -> tuple[int, int]:
    """Find the part of `old` that differs, in whole words and operators, and never nothing."""
    start, tail = shared_ends(old, new)
    end = len(old) - tail
    if end - start == len(old) - len(new) and "\n" in old[start:end]:  # Lines are removed, as a decorator's are.
        shared = len(re.split(r"\s", old[:start])[-1])
        if old[start - shared : start] == old[end - shared : end] and old[end - shared - 1].isspace():
            return start - shared, end - shared
    if before := re.search(r"(\w+|[-+*/<>=!&|]{1,3})\Z", old[max(start - _LONGEST_WORD, 0) : start]):
        start -= len(before[0])
    if after := re.match(r"\w+|[-+*/<>=!&|]+", old[end : end + _LONGEST_WORD]):
        end += len(after[0])
    return start, min(max(end, start + 1), len(old))


def _offset(text: Text, line: int, column: int) -> int:
    """Turn a line and a column in UTF-8 bytes into an offset, which is negative if there is no such line."""
    if not 1 <= line <= len(text.lines):
        return -1
    return text.offset(line) + len(text.lines[line - 1].encode(errors="replace")[:column].decode(errors="ignore"))


def _position(text: Text, offset: int, first_line: int) -> tuple[int, int]:
    line = text.line_at(offset)
    return first_line + line - 1, offset - text.offset(line)
