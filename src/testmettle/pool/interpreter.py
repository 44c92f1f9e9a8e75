"""Which Python runs the tests."""

import importlib.util
import os
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from testmettle.model.errors import UserError


class Interpreter(NamedTuple):
    path: str
    origin: str


def choose_python(root: Path, named: str | None, needs_pytest: bool = True) -> Interpreter:
    """The one named; else the first that can run the tests; else the likeliest, for the error to name."""
    if named:
        return Interpreter(_named(root, named), "named")
    ours = Interpreter(sys.executable, "mettle's own environment")
    ours_is_able = importlib.util.find_spec("pytest") is not None
    found = []
    for folder, origin in _environments(root, trusts_active=not ours_is_able):
        if folder.resolve() == Path(sys.prefix).resolve():
            python, is_able = sys.executable, ours_is_able
        else:
            python, is_able = _in_environment(folder) or "", _has_pytest(folder)
        if python and (is_able or not needs_pytest):
            return Interpreter(python, origin)
        found += [Interpreter(python, origin)] if python else []
    return ours if ours_is_able or not found else found[0]


def _named(root: Path, named: str) -> str:
    path = Path(named).expanduser()
    for candidate in (path, root / path):
        if found := _in_environment(candidate) or shutil.which(str(candidate)):
            return os.path.abspath(found)
    raise UserError(
        f"There is no Python at `{named}`.",
        "Give `--python` the interpreter that runs your tests, or its environment.",
    )


def _environments(root: Path, trusts_active: bool) -> Iterator[tuple[Path, str]]:
    """A mettle that lies beside pytest was put there on purpose, and some other active environment does not beat it."""
    ours = Path(sys.prefix).resolve()
    if active := os.environ.get("VIRTUAL_ENV"):
        yield from [(Path(active), "the active environment")] if trusts_active or Path(active).resolve() == ours else ()
    if ours.is_relative_to(root.resolve()):
        yield ours, "the project's environment"
    for name in (os.environ.get("UV_PROJECT_ENVIRONMENT") or ".venv", "venv"):
        yield root / name, "the project's environment"
    if not trusts_active:
        return
    # The members of a workspace share the environment at its top.
    above = root.resolve().parents
    top = next((n for n, folder in enumerate(above) if (folder / ".git").exists()), -1)
    for folder in () if (root / ".git").exists() else list(above)[: top + 1]:
        yield folder / ".venv", "the repository's environment"
    if conda := os.environ.get("CONDA_PREFIX"):
        yield Path(conda), "the active environment"


def _in_environment(folder: Path) -> str | None:
    places = ("Scripts/python.exe", "python.exe") if os.name == "nt" else ("bin/python",)
    return next(filter(None, (shutil.which(str(folder.absolute() / place)) for place in places)), None)


def _has_pytest(folder: Path) -> bool:
    return any(any(folder.glob(f"{lib}/site-packages/pytest*")) for lib in ("lib/*", "Lib"))
