"""`mettle apply`."""

from pathlib import Path

import click

from testmettle.cli.completion import complete_mutation
from testmettle.cli.memory import open_memory, session_id_option
from testmettle.cli.output import say, tell
from testmettle.model.errors import UserError
from testmettle.report.mutation.sessions import place
from testmettle.results.applying import applied_mutations, apply, revert
from testmettle.results.recalling import Memory
from testmettle.results.review import change_text


@click.command("apply")
@click.argument("mutation", required=False, shell_complete=complete_mutation)
@click.option("--revert", "is_revert", is_flag=True, help="Take the mutation out again; without an id, all of them.")
@session_id_option
def command(mutation: str | None, is_revert: bool, session_id: str | None) -> None:
    """Write a mutation into its file, to try it in a debugger.

    A file that has changed since the run is refused. This is the only command that edits your source.
    """
    memory = open_memory(session_id)
    if is_revert:
        _revert(memory, mutation)
        return
    if mutation is None:
        raise click.UsageError("Give the id of a mutation, or `--revert`.")
    mutants, is_id = memory.find(mutation, Path.cwd())
    if not is_id:
        raise UserError(
            f"`{mutation}` is not the id of one mutation.", f"`mettle show {mutation}` lists the ids there."
        )
    record = apply(memory.root, mutants[0])
    say(f"Applied {record.id} to {place(record.path, record.line)}: {change_text(mutants[0])}")
    tell("`mettle apply --revert` takes it out again.")


def _revert(memory: Memory, mutation: str | None) -> None:
    records = applied_mutations(memory.root)
    if mutation is not None:  # The session may be gone by now.
        named = [record for record in records if mutation in (record.id, record.identification)]
        mutant = None if named or not mutation else memory.by_id(mutation)
        records = named or [record for record in records if mutant and record.identification == mutant.identification]
    if not records:
        raise UserError(
            "No mutation is applied." if mutation is None else f"The mutation `{mutation}` is not applied.",
            "Nothing was changed.",
        )
    for record in records:
        revert(memory.root, record)
        say(f"Reverted {record.id} in {place(record.path, record.line)}.")
