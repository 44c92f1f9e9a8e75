"""Which Python runs the tests."""

import importlib.util
import os
import shutil
import sys
from pathlib import Path

from testmettle.core.errors import UserError


def choose_python(root: Path, named: str | None) -> str:
    """The one named; else our own if it has pytest; else the active environment's or the project's."""
    if named:
        path = Path(named).expanduser()
        for candidate in (path, root / path):
            if found := _in_environment(candidate) or shutil.which(str(candidate)):
                return os.path.abspath(found)
        raise UserError(
            f"There is no Python at `{named}`.",
            "Give `--python` the interpreter that runs your tests, or its environment.",
        )
    if importlib.util.find_spec("pytest"):
        return sys.executable
    environments = [Path(active) for active in (os.environ.get("VIRTUAL_ENV"),) if active]
    environments += [root / ".venv", root / "venv"]
    return next((found for folder in environments if (found := _in_environment(folder))), sys.executable)


def _in_environment(folder: Path) -> str | None:
    return shutil.which(str(folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")))
