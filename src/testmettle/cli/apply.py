"""`mettle apply`."""

from pathlib import Path

import click

from testmettle.cli.completion import complete_mutation
from testmettle.cli.lookup import open_sessions, session_id_option
from testmettle.cli.output import say, tell
from testmettle.model.errors import UserError
from testmettle.model.wording import shell_line
from testmettle.report.mutation.sessions import place
from testmettle.results.apply import applied_mutations, apply, revert
from testmettle.results.lookup import PastSessions
from testmettle.results.mutants import change_text


@click.command("apply")
@click.argument("mutation", required=False, shell_complete=complete_mutation)
@click.option("--revert", "is_revert", is_flag=True, help="Take the mutation out again; without an id, all of them.")
@session_id_option
def command(mutation: str | None, is_revert: bool, session_id: str | None) -> None:
    """Write a mutation into its file, to try it in a debugger.

    A file that has changed since the run is refused. This is the only command that edits your source.
    """
    past = open_sessions(session_id)
    if is_revert:
        _revert(past, mutation)
        return
    if mutation is None:
        raise click.UsageError("Give the id of a mutation, or `--revert`.")
    mutants, is_id = past.find(mutation, Path.cwd())
    if not is_id:
        raise UserError(
            f"`{mutation}` is not the id of one mutation.", f"`mettle show {shell_line(mutation)}` lists the ids there."
        )
    record = apply(past.root, mutants[0])
    say(f"Applied {record.id} to {place(record.path, record.line)}: {change_text(mutants[0])}")
    tell("`mettle apply --revert` takes it out again.")


def _revert(past: PastSessions, mutation: str | None) -> None:
    records = applied_mutations(past.root)
    if mutation is not None:  # The session may be gone by now.
        named = [record for record in records if mutation in (record.id, record.identification)]
        mutant = None if named or not mutation else past.by_id(mutation)
        records = named or [record for record in records if mutant and record.identification == mutant.identification]
    if not records:
        raise UserError(
            "No mutation is applied." if mutation is None else f"The mutation `{mutation}` is not applied.",
            "Nothing was changed.",
        )
    for record in records:
        revert(past.root, record)
        say(f"Reverted {record.id} in {place(record.path, record.line)}.")
