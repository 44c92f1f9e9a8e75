"""What every mutation command does first: find the project, its settings and the selected source."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from testmettle.model.errors import UserError
from testmettle.model.wording import shell_line
from testmettle.pool.interpreter import choose_python, has_pytest
from testmettle.pool.large_data import read_copied
from testmettle.pool.pool import usable_cores
from testmettle.project.arguments import from_root
from testmettle.project.framework import with_framework
from testmettle.project.root import find_root
from testmettle.project.selection import MUTATION_ID, SHORT_ID, Selection, parse_selection
from testmettle.project.settings import Settings, load_settings
from testmettle.project.sources import Discovery, find_sources
from testmettle.results.accepted import read_accepted


@dataclass(frozen=True)
class Project:
    root: Path
    settings: Settings  # With the flags applied, and the framework settled.
    selection: Selection
    discovery: Discovery
    copied_data: frozenset[str] = frozenset()  # Large files for which a link does not do.

    @property
    def python(self) -> str:
        return choose_python(self.root, self.settings.python, needs_pytest=not self.settings.test_command).path

    @property
    def command(self) -> str:
        """The user's own command for a unittest or Django suite, and else nothing."""
        is_unittest = self.settings.framework in ("unittest", "django")
        return shell_line("python", *self.settings.pytest_args) if is_unittest else ""

    @property
    def framework(self) -> str:
        """What runs the tests, in words."""
        if self.command:
            return f"{'Django' if self.settings.framework == 'django' else 'unittest'} (`{self.command}`)"
        return "`test-command`" if self.settings.test_command else "pytest"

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
    runner = "test_command" if settings.test_command else "pytest_args"
    given[runner] = (*getattr(settings, runner), *from_root(pytest_args, cwd.resolve(), root))
    settings = msgspec.structs.replace(settings, **given)
    selection = parse_selection(targets, root, cwd) if targets else _from_setting("match", settings.match, root)
    selection = replace(selection, ignored=_from_setting("ignore", settings.ignore, root).terms)
    if any(SHORT_ID.fullmatch(target) or MUTATION_ID.fullmatch(target) for target in targets):
        from testmettle.results.lookup import with_recalled_mutations

        selection, operators = with_recalled_mutations(root, settings, selection)
        if operators and "operators" not in given:
            settings = msgspec.structs.replace(settings, operators=operators)
    read_accepted(root)  # A fault in it must not show only when the run is over.
    plugins = [name for name in settings.plugins if name.endswith(".py")]
    searched = msgspec.structs.replace(settings, exclude=(*settings.exclude, *plugins))
    discovery = find_sources(root, searched, selection)
    python = partial(choose_python, root, settings.python)
    settled = with_framework(settings, discovery.suite, lambda: has_pytest(python().path))
    if settled.test_command and settled.skip_failing:
        raise UserError(
            "Failing tests cannot be left out of a `test-command`: mettle sees only whether all of it passes.",
            "Drop `--skip-failing`, and skip those tests in the suite.",
        )
    return Project(root, settled, selection, discovery, read_copied(root))


def _from_setting(key: str, patterns: Sequence[str], root: Path) -> Selection:
    try:
        return parse_selection(patterns, root, root)
    except UserError as error:
        raise UserError(f"`{key}` in [tool.mettle] is wrong: {error.problem}", error.remedy) from error
