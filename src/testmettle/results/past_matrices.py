"""Finds the kill matrix that an earlier run left."""

import json
from pathlib import Path

from testmettle.results.journal import read_journal
from testmettle.results.matrix import Matrix, matrix_of


def latest_matrix(root: Path) -> Matrix | None:
    """Of the newest run with `--matrix` that got to its end."""
    for path in sorted((root / ".mettle" / "sessions").glob("*.jsonl"), reverse=True):
        entries = read_journal(path) if _is_of_a_matrix(path) else None
        if entries and (matrix := matrix_of(entries)) and matrix.is_complete:
            return matrix
    return None


def _is_of_a_matrix(path: Path) -> bool:
    """By its first line, since most journals are not, and some are large."""
    try:
        with path.open("rb") as file:
            return bool(json.loads(file.readline())["facts"]["matrix"])
    except (OSError, ValueError, LookupError, TypeError, RecursionError):
        return False
