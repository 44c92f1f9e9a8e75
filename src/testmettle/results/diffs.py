"""The difference between a subject and its mutation. One edit makes one hunk."""

import difflib
from dataclasses import dataclass

from testmettle.mutation.text import shared_ends

LONGEST_ALIGNED = 200  # Aligning takes quadratic time, so a longer change is shown as a block out and a block in.


@dataclass(frozen=True)
class Hunk:
    start: int  # Of the first line shown, from 0.
    first_change: int  # Of the first line that differs, from 0.
    lines: list[str]  # Each begins with a space, `-` or `+`.


def find_hunk(source: str, mutated: str, context: int) -> Hunk | None:
    """Find the lines that differ, with `context` lines on each side. Give None if there are none."""
    if source == mutated:
        return None
    skipped, old, new = _lines_around(source, mutated, margin=context + 1)
    head, tail = shared_ends(old, new)
    start, old_end, new_end = max(head - context, 0), len(old) - tail, len(new) - tail
    lines = [
        *_marked(" ", old[start:head]),
        *_changed(old[head:old_end], new[head:new_end]),
        *_marked(" ", old[old_end : old_end + context]),
    ]
    return Hunk(skipped + start, skipped + min(head, len(old) - 1), lines)


def unified_diff(source: str, mutated: str) -> str | None:
    """Write a diff whose lines are numbered from the subject's first, as mutant's are. Give None if nothing differs."""
    hunk = find_hunk(source, mutated, context=3)
    if hunk is None:
        return None
    old_length = sum(not line.startswith("+") for line in hunk.lines)
    new_length = sum(not line.startswith("-") for line in hunk.lines)
    header = f"@@ -{hunk.start + 1},{old_length} +{hunk.start + 1},{new_length} @@"
    return "\n".join([header, *hunk.lines, ""])


def _lines_around(source: str, mutated: str, margin: int) -> tuple[int, list[str], list[str]]:
    """Split only the part of a long subject that matters. Return how many lines precede it, and each text's lines."""
    head, tail = shared_ends(source, mutated)
    start, end = head + 1, len(source) - tail - 1
    for _ in range(margin + 1):
        start = source.rfind("\n", 0, max(start - 1, 0)) + 1
        end = found if (found := source.find("\n", end + 1)) >= 0 else len(source)
    old, new = source[start:end], mutated[start : end + len(mutated) - len(source)]
    # Not `splitlines`, which also breaks at form feeds and other characters that do not end a line of Python.
    return source.count("\n", 0, start), old.split("\n"), new.split("\n")


def _changed(old: list[str], new: list[str]) -> list[str]:
    if min(len(old), len(new)) <= 1 or max(len(old), len(new)) > LONGEST_ALIGNED:
        return _marked("-", old) + _marked("+", new)
    lines = []
    for kind, old_start, old_end, new_start, new_end in difflib.SequenceMatcher(None, old, new).get_opcodes():
        if kind == "equal":
            lines += _marked(" ", old[old_start:old_end])
        else:
            lines += _marked("-", old[old_start:old_end]) + _marked("+", new[new_start:new_end])
    return lines


def _marked(mark: str, lines: list[str]) -> list[str]:
    return [mark + line for line in lines]
