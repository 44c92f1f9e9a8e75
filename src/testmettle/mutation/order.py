"""Where a mutation stands in its subject, and so the order of a subject's mutations."""

from ..model.subjects import Edit
from .operators import OPERATORS

# Taken before any plugin adds to them, since the process that reads a journal loads no plugin.
_RANKS = {name: rank for rank, name in enumerate(sorted(OPERATORS, key=lambda name: not OPERATORS[name].default))}


def first_change(source: str, edit: Edit) -> int:
    """Find the first character that an edit changes. A line end goes with the line after it."""
    return edit.offset + source.startswith("\n", edit.offset)


def file_order(source: str, operator: str | None, edit: Edit) -> tuple[int, int, str, int, list[int]]:
    """Make a sorting key from what a journal keeps: by place, by operator, the wider edit, `True` before `False`."""
    name = operator or ""
    backwards = [-ord(character) for character in edit.inserted]
    return first_change(source, edit), _RANKS.get(name, len(_RANKS)), name, -edit.removed, backwards
