"""What every mutation command does first: find the project, its settings and the selected source."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from testmettle.engine.interpreter import choose_python
from testmettle.engine.workshop import usable_cores
from testmettle.mutation.operators import select_operators
from testmettle.project.root import find_root
from testmettle.project.selection import Selection, parse_selection
from testmettle.project.settings import Settings, load_settings
from testmettle.project.sources import Discovery, find_sources

# Their values are expressions, even when a file has the same name.
EXPRESSION_FLAGS = ("-k", "-m", "-p", "-o", "-W")


@dataclass(frozen=True)
class Project:
    root: Path
    settings: Settings  # With the flags applied.
    selection: Selection
    discovery: Discovery

    @property
    def python(self) -> str:
        return choose_python(self.root, self.settings.python)

    @property
    def jobs(self) -> int:
        return self.settings.jobs or usable_cores()

    @property
    def paths(self) -> list[str]:
        return [source.path for source in self.discovery.sources]

    @property
    def modules(self) -> dict[str, str]:
        return {source.path: source.module for source in (*self.discovery.everything, *self.discovery.sources)}


def open_project(cwd: Path, targets: Sequence[str], pytest_args: Sequence[str] = (), **flags: Any) -> Project:
    """`flags` are named as the settings that they beat. Those that were not given are None or empty."""
    root = find_root(cwd)
    settings = load_settings(root)
    given = {name: value for name, value in flags.items() if value is not None and value != () and value is not False}
    arguments = (*settings.pytest_args, *_from_root(pytest_args, cwd.resolve(), root))
    settings = msgspec.structs.replace(settings, **given, pytest_args=arguments)
    select_operators(settings.operators)
    selection = parse_selection(targets, root, cwd)
    return Project(root, settings, selection, find_sources(root, settings, selection))


def _from_root(arguments: Sequence[str], cwd: Path, root: Path) -> list[str]:
    """Pytest runs in the root of a copy, so the paths that it is given must start there."""
    rebased = []
    for before, argument in zip(("", *arguments), arguments, strict=False):
        flag, equals, value = argument.partition("=") if argument.startswith("-") else ("", "", argument)
        path, separator, test = value.partition("::")
        if path and before not in EXPRESSION_FLAGS and os.path.exists(cwd / path):
            target = Path(os.path.normpath(cwd / path))
            path = str(target.relative_to(root) if target.is_relative_to(root) else target)
        rebased.append(flag + equals + path + separator + test)
    return rebased
