"""Slower ways to run a suite for which a shortcut of mettle's does not work. Each starts the command again."""

from collections.abc import Collection
from dataclasses import replace

import msgspec

from testmettle import protocol
from testmettle.model.wording import shell_line, some
from testmettle.pool.large_data import changed_since
from testmettle.pool.original import Original
from testmettle.pool.pool import Pool
from testmettle.run.project import Project

# For each of these plugins, what keeps it from failing a run by a threshold or by chance.
STEADYING_FLAGS = {
    "pytest_cov-": "--cov-fail-under=0",
    "pytest_randomly-": "--randomly-seed=1",
    "hypothesis-": "--hypothesis-seed=0",
}


class Retreat(Exception):
    """The command must start again, with the project as it is given here. The message says why."""

    def __init__(self, reason: str, project: Project) -> None:
        super().__init__(reason)
        self.project = project


def copy_written_data(project: Project, original: Original, written: Collection[str]) -> None:
    """Raise `Retreat` if the unmutated suite has changed large data, in a copy or through a link."""
    if names := changed_since(project.root, original.linked) | original.linked.keys() & written:
        raise Retreat(
            f"The tests change {some(sorted(names))}, so each worker gets a copy in place of a link.",
            replace(project, copied_data=project.copied_data | names),
        )


def look_for_own_fault(project: Project, pool: Pool, original: Original) -> None:
    """Raise `Retreat` if a suite that has failed unmutated may only have failed because of mettle."""
    settings = project.settings
    if not settings.test_command:
        flags = [] if project.command else ["-x", *_steadying_flags(pool.interpreter.packages)]
        if not pool.workers[0].ask(protocol.RunPytest(in_users_folder=False, flags=flags)).status:
            words = ("python", *(() if project.command else ("-m", "pytest")), *flags, *settings.pytest_args)
            plain = msgspec.structs.replace(settings, framework="auto", test_command=words, skip_failing=False)
            raise Retreat(
                f"The tests pass under `{shell_line(*words)}`, but not when mettle runs them one by one. "
                "So each mutation gets a whole run of that command, which is slow. `mettle test` says more.",
                replace(project, settings=plain),
            )
    if original.linked and original.has_room_for_linked:
        raise Retreat(
            "The tests fail with links to the project's large data. Trying again with copies.",
            replace(project, copied_data=project.copied_data.union(original.linked)),
        )


def _steadying_flags(packages: Collection[str]) -> list[str]:
    return [flag for plugin, flag in STEADYING_FLAGS.items() if any(name.startswith(plugin) for name in packages)]
