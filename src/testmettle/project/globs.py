"""Paths and globs in settings."""

import functools
import re
from pathlib import PurePosixPath

TOKENS = {"**/": "(?:[^/]+/)*", "**": ".*", "*": "[^/]*", "?": "[^/]"}
TOKEN = re.compile(r"\*\*/|\*\*|\*|\?|\[!?\w+\]|.", re.DOTALL)


def covers(pattern: PurePosixPath, path: PurePosixPath) -> bool:
    """Whether `pattern` names `path` or a folder above it."""
    parts = pattern.parts
    return path.parts[: len(parts)] == parts or _compiled(str(pattern)).match(str(path)) is not None


def covers_anywhere(pattern: PurePosixPath, path: PurePosixPath) -> bool:
    """The same, but a glob that has no `/`, or begins with `*/`, matches at any depth, as in other tools' settings."""
    text = str(pattern)
    if text.startswith("*/") or ("/" not in text and any(mark in text for mark in "*?[")):
        return covers("**" / PurePosixPath(text.removeprefix("*/")), path)
    return covers(pattern, path)


@functools.cache
def _compiled(pattern: str) -> re.Pattern[str]:
    pattern = re.sub(r"(?:\*\*/)+", "**/", re.sub(r"\*{3,}", "**", pattern))
    return re.compile("".join(map(_translated, TOKEN.findall(pattern))) + r"(?:/|\Z)")


def _translated(token: str) -> str:
    if token in TOKENS:
        return TOKENS[token]
    return token.replace("[!", "[^/") if len(token) > 1 else re.escape(token)
