"""`mettle suggest`."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from testmettle.cli import options
from testmettle.cli.lookup import name_damage, session_id_option
from testmettle.cli.output import json_option, say_json, tell
from testmettle.model.errors import UserError
from testmettle.model.wording import printable
from testmettle.report.mutation.suggestions import suggested_data, summary_lines
from testmettle.results.apply import applied_mutations
from testmettle.results.lookup import PastSessions
from testmettle.results.mutants import Mutant
from testmettle.results.standing import standing_review
from testmettle.run.project import open_project
from testmettle.run.suggesting.observing import suggest


@click.command("suggest", cls=options.WithPytestArgs)
@options.targets_argument
@session_id_option
@options.jobs_option
@options.python_option
@json_option
def command(targets: Sequence[str], session_id: str | None, as_json: bool, **flags: Any) -> None:
    """Print a diff of assertions and tests that catch open survivors.

    Each is proved to pass, and to fail with its mutations. No file is changed: give the diff to `git apply`. Without
    arguments, this takes all that is open. A line (`cart.py:12`) is an argument too.
    """
    project = open_project(Path.cwd(), (), **flags)
    if applied := applied_mutations(project.root):
        raise UserError(
            f"The mutation {applied[0].id} is applied to {applied[0].path}, so tests would pin its behaviour.",
            "Run `mettle apply --revert` first.",
        )
    mutants, named = _open_mutants(PastSessions(project.root, project.settings, name_damage, session_id), targets)
    with options.interruptible():
        suggested = suggest(project, mutants, named, tell)
    if as_json:
        say_json(suggested_data(suggested, mutants))
    elif sys.stdout.isatty():
        click.echo(printable(suggested.diff.decode(errors="replace").replace("\r\n", "\n")), nl=False)
    else:
        click.echo(suggested.diff, nl=False)  # In the files' own bytes, or it would not apply.
    for line in summary_lines(suggested, mutants):
        tell(line)


def _open_mutants(past: PastSessions, targets: Sequence[str]) -> tuple[list[Mutant], set[str]]:
    """Also give the ids that were named one by one."""
    if not targets:
        return list(standing_review(past).open), set()
    found = [past.find(target, Path.cwd()) for target in targets]
    mutants = {mutant.id: mutant for mutants, _ in found for mutant in mutants if mutant.is_open}
    return list(mutants.values()), {mutants[0].id for mutants, is_id in found if is_id}
