"""Picks some subjects of a session. Pure."""

from dataclasses import replace
from fnmatch import fnmatchcase

from testmettle.model.errors import UserError
from testmettle.project.selection import closest, did_you_mean
from testmettle.results.entries import Entries, SubjectEntry

SEPARATORS = (".", ":", "#")  # Of Python's expressions and of Ruby's.


def narrowed(entries: Entries, expression: str) -> Entries:
    """Keep only the subjects that `expression` names."""
    subjects = entries.subjects.items()
    # Ruby's `adult?` and `[]` are names, not globs.
    found = {key: subject for key, subject in subjects if expression in (subject.expression, subject.identification)}
    found = found or {key: subject for key, subject in subjects if _is_covered(subject, expression)}
    if not found:
        options = closest(expression, (subject.expression for _, subject in subjects))
        raise UserError(
            f"No subject of session {entries.session_id} matches `{expression}`.",
            f"{did_you_mean(options)}`mettle session subject --session-id {entries.session_id}` shows them all.",
        )
    return replace(entries, subjects=found, samples=[])  # Samples stand for the whole session only.


def _is_covered(subject: SubjectEntry, expression: str) -> bool:
    patterns = [expression, *(f"{expression}{separator}*" for separator in SEPARATORS)]
    path = expression.removeprefix("./").rstrip("/")
    is_in_path = bool(path) and f"{subject.path}/".startswith(f"{path}/")
    return is_in_path or any(fnmatchcase(subject.expression, pattern) for pattern in patterns)
