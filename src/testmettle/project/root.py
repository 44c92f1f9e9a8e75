"""Where the project is, and where mettle keeps its files in it."""

import os
from pathlib import Path

from testmettle.model.errors import UserError
from testmettle.project.layout import read_code

MARKERS = ("pyproject.toml", "setup.py", "pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml", ".git")
QUARANTINE_NAME = "mettle-quarantine.toml"
PYTEST_SECTIONS = {"tox.ini": b"[pytest]", "setup.cfg": b"[tool:pytest]"}


def find_root(start: Path) -> Path:
    """Find the nearest folder that looks like a project, else `start`."""
    start = start.resolve()
    return next((folder for folder in (start, *start.parents) if _is_root(folder)), start)


def _is_root(folder: Path) -> bool:
    return any(os.path.exists(folder / name) for name in MARKERS) or any(
        section in read_code(folder / name) for name, section in PYTEST_SECTIONS.items()
    )


def history_file(root: Path) -> Path:
    """Find the project's default history, which need not exist yet."""
    return _repositorys_file(root, Path(".mettle", "history.db"))


def quarantine_file(root: Path) -> Path:
    """Find the project's quarantine list, which need not exist yet."""
    return _repositorys_file(root, Path(QUARANTINE_NAME))


def _repositorys_file(root: Path, name: Path) -> Path:
    """Find the nearest such file from the project up to the top of its repository, where a new one belongs."""
    for folder in (root, *root.parents):
        if os.path.exists(folder / ".git"):
            inside = [one for one in (root, *root.parents) if one.is_relative_to(folder)]
            return next((one / name for one in inside if os.path.lexists(one / name)), folder / name)
    return root / name


def may_have_history(root: Path) -> bool:
    """Tell whether there is a history to open, without loading the database's libraries."""
    return bool(os.environ.get("METTLE_DB")) or os.path.exists(history_file(root))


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
