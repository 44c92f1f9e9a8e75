"""Markdown for GitHub and GitLab, in which users' text stays text."""

import re
from collections.abc import Iterable

from testmettle.model.wording import printable

COMMENT_LIMIT = 65_000  # Bytes. GitHub takes 65,536 characters in a comment, and GitLab a million.
MARKUP = re.compile(r"[\\`*_{}\[\]<>()#+!|~&$%^=:@-]")
LINE_END = re.compile(r"[\n\u2028\u2029]")


def text(words: str) -> str:
    """For within a line or a table's cell. The hosts notify `@name` even when escaped, so it is broken up."""
    return MARKUP.sub(lambda mark: "@&#8203;" if mark[0] == "@" else f"\\{mark[0]}", _one_line(words))


def code(words: str, in_table: bool = False) -> str:
    words = _one_line(words) or " "
    ticks, space = _ticks(words, 1), " " * (words[0] == "`" or words[-1] == "`")
    if in_table:  # A backslash of the user's before a bar would undo the bar's escape.
        words = words.replace("\\|", "\\\u200b|").replace("|", "\\|")
    return f"{ticks}{space}{words}{space}{ticks}"


def sentence(words: str) -> str:
    """One of ours, which has code in backticks."""
    pieces = re.split(r"(?<!`)(`+)(?!`)(.+?)(?<!`)\1(?!`)", words, flags=re.DOTALL)
    pairs = zip(pieces[2::3], pieces[3::3], strict=True)
    return text(pieces[0]) + "".join(code(quote) + text(after) for quote, after in pairs)


def block(lines: Iterable[str], language: str = "") -> str:
    body = printable("\n".join(lines))
    ticks = _ticks(body, 3)
    return f"{ticks}{language}\n{body}\n{ticks}"


def fitting(pieces: Iterable[str], room: int) -> list[str]:
    """As many of the first pieces as fit into `room` bytes, each with two line ends."""
    kept = []
    for piece in pieces:
        room -= len(piece.encode()) + 2
        if room < 0:
            break
        kept.append(piece)
    return kept


def _one_line(words: str) -> str:
    return LINE_END.sub(" ", printable(words))


def _ticks(words: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", words))])
