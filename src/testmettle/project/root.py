"""Where the project is, and where mettle keeps its files in it."""

import os
from pathlib import Path

from testmettle.model.errors import UserError
from testmettle.project.layout import read_code

MARKERS = ("pyproject.toml", "setup.py", "pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml", ".git")
PYTEST_SECTIONS = {"tox.ini": b"[pytest]", "setup.cfg": b"[tool:pytest]"}


def find_root(start: Path) -> Path:
    """Find the nearest folder that looks like a project, else `start`."""
    start = start.resolve()
    return next((folder for folder in (start, *start.parents) if _is_root(folder)), start)


def _is_root(folder: Path) -> bool:
    return any(os.path.exists(folder / name) for name in MARKERS) or any(
        section in read_code(folder / name) for name, section in PYTEST_SECTIONS.items()
    )


def may_have_history(root: Path) -> bool:
    """Whether there may be a flake history, told without loading the database's libraries."""
    return bool(os.environ.get("METTLE_DB")) or os.path.exists(root / ".mettle" / "history.db")


def hidden_folder(root: Path, name: str, *below: str) -> Path:
    """Make `.mettle` or `.mutant`, hidden from git, and return the folder `below` it."""
    folder = root.joinpath(name, *below)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        ignore = root / name / ".gitignore"
        if not (ignore.exists() and ignore.stat().st_size):  # A full disk leaves it empty.
            ignore.write_text("*\n")
    except OSError as error:
        raise UserError(
            f"Cannot write to {folder}: {error.strerror}.", "Make the folder writable, or free some disk space."
        ) from error
    return folder
