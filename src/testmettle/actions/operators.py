"""The operators that a project can use: mettle's own, and those of its plugins."""

from pathlib import Path
from typing import Any

import msgspec

from testmettle.engine.extending import extend
from testmettle.engine.interpreter import choose_python
from testmettle.engine.workshop import open_workshop
from testmettle.mutation.operators import OPERATORS
from testmettle.project.root import find_root
from testmettle.project.settings import load_settings


def list_operators(cwd: Path, python: str | None) -> list[dict[str, Any]]:
    root = find_root(cwd)
    settings = load_settings(root)
    interpreter = choose_python(root, python or settings.python, needs_pytest=not settings.test_command)
    with open_workshop(root, interpreter.path, jobs=1, runs_tests=False) as workshop:
        workshop.read(root, {})
        # Whoever misspelt an operator in the settings is sent here.
        added = extend(workshop, msgspec.structs.replace(settings, operators=())).operators
    fields = ("name", "default", "summary", "examples")
    ours = [{name: getattr(operator, name) for name in fields} for operator in OPERATORS.values()]
    return ours + [operator | {"default": True, "examples": {}} for operator in added]
