"""Paths and globs in settings. `*` stops at a `/`, and `**` does not."""

from fnmatch import fnmatchcase
from pathlib import PurePosixPath


def covers(pattern: PurePosixPath, path: PurePosixPath) -> bool:
    """Whether `pattern` names `path` or a folder above it."""
    parts = pattern.parts
    return path.parts[: len(parts)] == parts or _begins(parts, path.parts)


def covers_anywhere(pattern: PurePosixPath, path: PurePosixPath) -> bool:
    """The same, but a glob that has no `/`, or begins with `*/`, matches at any depth, as in other tools' settings."""
    text = str(pattern)
    if text.startswith("*/") or ("/" not in text and any(mark in text for mark in "*?[")):
        return covers("**" / PurePosixPath(text.removeprefix("*/")), path)
    return covers(pattern, path)


def _begins(globs: tuple[str, ...], names: tuple[str, ...]) -> bool:
    used = {0}  # How many of the names the globs so far can stand for.
    for glob in globs:
        if glob == "**":
            used = set(range(min(used), len(names) + 1))
        elif "**" in glob:  # As in `src/**.py`.
            spans = ((start, end) for start in used for end in range(start + 1, len(names) + 1))
            used = {end for start, end in spans if fnmatchcase("/".join(names[start:end]), glob)}
        else:
            used = {count + 1 for count in used if count < len(names) and fnmatchcase(names[count], glob)}
        if not used:
            return False
    # `src/**` is what is in the folder, and not a file of that name.
    return globs[-1:] != ("**",) or len(used) > 1
