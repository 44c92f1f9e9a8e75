"""Which Python runs the tests."""

import importlib.util
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from testmettle.model.errors import UserError

FIND_PYTEST = "import importlib.util, sys; sys.exit(not importlib.util.find_spec('pytest'))"


class Interpreter(NamedTuple):
    path: str
    origin: str


def choose_python(root: Path, named: str | None, needs_pytest: bool = True) -> Interpreter:
    """Give the one named; else the first of the project's that has pytest; else its first; else mettle's own."""
    if named:
        return Interpreter(_named(root, named), "named")
    ours_is_able = importlib.util.find_spec("pytest") is not None
    found = []
    for folder, origin in _environments(root, trusts_active=not ours_is_able):
        if folder.resolve() == Path(sys.prefix).resolve():
            python, is_able = sys.executable, ours_is_able
        else:
            python, is_able = _in_environment(folder) or "", _lists_pytest(folder)
        if python and (is_able or not needs_pytest):
            return Interpreter(python, origin)
        found += [Interpreter(python, origin)] if python else []
    conda = None if ours_is_able else os.environ.get("CONDA_PREFIX")
    if not found and conda and (python_of_conda := _in_environment(Path(conda))):
        return Interpreter(python_of_conda, "the active environment")
    return found[0] if found else Interpreter(sys.executable, "mettle's own environment")


def has_pytest(python: str) -> bool:
    """Ask the interpreter, since it may take packages from the system's folders or from a path file."""
    if python == sys.executable:
        return importlib.util.find_spec("pytest") is not None
    with suppress(OSError):
        return not subprocess.run([python, "-c", FIND_PYTEST], stdin=subprocess.DEVNULL, capture_output=True).returncode
    return False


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
    """Give the likeliest first. If mettle lies beside pytest, another active environment comes after the project's."""
    ours = Path(sys.prefix).resolve()
    active = [(Path(folder), "the active environment")] if (folder := os.environ.get("VIRTUAL_ENV")) else []
    yield from (one for one in active if trusts_active or one[0].resolve() == ours)
    if ours.is_relative_to(root.resolve()):
        yield ours, "the project's environment"
    for name in (os.environ.get("UV_PROJECT_ENVIRONMENT") or ".venv", "venv"):
        yield root / name, "the project's environment"
    if not trusts_active:
        yield from active
        return
    # The members of a workspace share the environment at its top.
    above = root.resolve().parents
    top = next((n for n, folder in enumerate(above) if (folder / ".git").exists()), -1)
    for parent in () if (root / ".git").exists() else list(above)[: top + 1]:
        yield parent / ".venv", "the repository's environment"


def _in_environment(folder: Path) -> str | None:
    places = ("Scripts/python.exe", "python.exe") if os.name == "nt" else ("bin/python",)
    return next(filter(None, (shutil.which(str(folder.absolute() / place)) for place in places)), None)


def _lists_pytest(folder: Path) -> bool:
    return any(any(folder.glob(f"{lib}/site-packages/pytest*")) for lib in ("lib/*", "Lib"))
