"""Which folders are the project's own, and the Python files in them."""

import os
from collections.abc import Collection
from pathlib import Path, PurePosixPath

TOP = PurePosixPath()
"""The root, as a relative path."""

LEFT_OUT = frozenset(
    {
        *(".git", ".hg", ".svn", ".bzr", ".jj"),
        *(".tox", ".nox", ".pixi", ".direnv", "node_modules"),
        *(".mettle", ".mutant"),
        *("__pycache__", ".mypy_cache", ".ruff_cache", ".pytest_cache", ".pytype", ".pyre", ".import_linter_cache"),
    }
)
ENVIRONMENT_MARKERS = ("pyvenv.cfg", "conda-meta/history", "bin/activate_this.py", "Scripts/activate_this.py")
PROJECT_MARKERS = ("pyproject.toml", "setup.py", "setup.cfg", "manage.py", "pytest.ini")
INSTALLED = ("site-packages", "dist-packages", "__pypackages__")
BUILD_OUTPUT = ("build", "_build", "dist", "htmlcov")


def is_left_out(folder: Path) -> bool:
    """Whether a copy of the project can do without this folder."""
    # `os.path` answers False where `Path` raises, for a folder that may not be entered.
    return folder.name in LEFT_OUT or any(os.path.exists(folder / marker) for marker in ENVIRONMENT_MARKERS)


def is_package(folder: Path) -> bool:
    return os.path.isfile(folder / "__init__.py")


def is_project(folder: Path) -> bool:
    """Whether this is the top of a project in its own right, as each member of a monorepo is."""
    return not is_package(folder) and any(os.path.isfile(folder / marker) for marker in PROJECT_MARKERS)


def is_django_app(folder: Path) -> bool:
    return any(b"django" in read_code(folder / name) for name in ("apps.py", "models.py"))


def read_code(path: Path) -> bytes:
    """Empty for a file that cannot be read: whoever parses it will say why."""
    try:
        return path.read_bytes() if path.is_file() else b""
    except OSError:
        return b""


def why_not_searched(folder: Path, root: Path) -> str | None:
    """What this folder is, if no source is to be found in it."""
    name = folder.name
    if is_left_out(folder) or name in INSTALLED:
        return "an environment or a tool's own folder"
    if name.startswith("."):
        return "a hidden folder"
    if name.endswith((".egg", ".egg-info", ".dist-info")):
        return "build output"
    if name == "mutants" and os.path.exists(folder / "mutmut-stats.json"):
        return "mutmut's copy of the project"
    if name in BUILD_OUTPUT and not is_package(folder):
        # Deeper down, `build` may be a namespace package.
        is_output = name == "_build" or folder.parent == root or is_project(folder.parent)
        return "build output" if is_output else None
    return None


def python_files(root: Path, left_out: Collection[Path] = ()) -> list[PurePosixPath]:
    """Links are not followed: what one leads to is either found under its own name, or not the project's."""
    found, folders, unwanted = [], [TOP], set(map(str, left_out))
    while folders:
        folder = folders.pop()
        for entry in _entries(root / folder):
            if entry.path in unwanted:
                continue
            if entry.is_dir(follow_symlinks=False):
                if why_not_searched(Path(entry.path), root) is None:
                    folders.append(folder / entry.name)
            elif entry.name.endswith(".py") and entry.name[0] != "." and entry.is_file(follow_symlinks=False):
                found.append(folder / entry.name)
    return sorted(found, key=str)


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            return list(entries)
    except OSError:
        return []  # Such as a database's volume, owned by a container's user.
