"""Small pieces of wording that messages and reports share."""

import os
import re
import shlex
from collections.abc import Sequence

CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")

# GitHub, Azure and TeamCity obey `##[`, `##vso[` and `##teamcity[` anywhere in a line.
_CI_BRACKET = re.compile(r"(##\w{0,20})\[")
# GitHub obeys `::` after any indentation, and takes a carriage return for a line's end.
_CI_LINE_START = re.compile(r"(?:^|\r)[^\S\r\n]*(?=::)", re.MULTILINE)
_CI_HEADING = re.compile(r"^(?=(?:---|\+\+\+|~~~|\^\^\^) )", re.MULTILINE)  # Buildkite's.
_PLAIN_ON_WINDOWS = re.compile(r"[\w./\\:=+-]+")


def printable(text: str) -> str:
    """Spell out the characters that a terminal would obey instead of showing."""
    return CONTROLS.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def inert(output: str) -> str:
    """Escape all that a CI system would take for a command in its log. JSON keeps its meaning."""
    return _CI_HEADING.sub(r"\\", without_commands(output))


def without_commands(output: str) -> str:
    """Escape the commands, and leave what only folds a log. That suits Go's `--- FAIL` and a diff's first lines."""
    return _CI_LINE_START.sub(r"\g<0>\\", _CI_BRACKET.sub(r"\1\\u005b", output))


def one_line(text: str) -> str:
    """Spell out the line ends in a name, which could otherwise pass for lines of mettle's own."""
    return text.replace("\n", "\\n")


def ticked(code: str) -> str:
    """Put code between backticks as Markdown does, so that its own backticks stay what they are."""
    ticks = "`" * (1 + max(map(len, re.findall("`+", code)), default=0))
    space = " " if code.startswith("`") or code.endswith("`") else ""
    return f"{ticks}{space}{code}{space}{ticks}"


def shell_line(*words: object) -> str:
    """Join words into a command that can be copied into this system's shell."""
    if os.name != "nt":
        return shlex.join(map(str, words))
    # Only double quotes are known to both cmd and PowerShell.
    quoted = (word if _PLAIN_ON_WINDOWS.fullmatch(word) else _in_double_quotes(word) for word in map(str, words))
    return " ".join(quoted)


def _in_double_quotes(word: str) -> str:
    doubled = re.sub(r'(\\+)(?="|$)', r"\1\1", word)  # A backslash before a quote would escape it.
    return '"' + doubled.replace('"', '""') + '"'


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def some(names: Sequence[str], most: int = 3) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def in_bytes(size: int) -> str:
    if size >= 1 << 30:
        return f"{size / (1 << 30):,.1f} GiB"
    return f"{size / (1 << 20):.1f} MiB" if size >= 1 << 20 else f"{size >> 10} KiB"


def duration(seconds: float) -> str:
    if seconds < 10:
        return f"{seconds:.1f} s"
    if seconds < 100:
        return f"{seconds:.0f} s"
    minutes = round(seconds / 60)
    return f"{minutes} min" if minutes < 100 else f"{minutes // 60} h {minutes % 60} min"
