"""`mettle show`."""

from pathlib import Path

import click

from testmettle.cli.completion import complete_mutation
from testmettle.cli.lookup import open_sessions, session_id_option
from testmettle.cli.output import json_option, say, say_json, tell, warn
from testmettle.model.wording import one_line
from testmettle.report.mutation.mutants import shown_data, shown_lines
from testmettle.results.apply import applied_mutations, has_changed
from testmettle.results.findings import by_telling
from testmettle.results.mutants import change_text

OTHERS_SHOWN = 30  # About a screen. `--verbose` lists them all.


@click.command("show")
@click.argument("mutation", shell_complete=complete_mutation)
@session_id_option
@click.option("--verbose", is_flag=True, help="Give the whole subject, every test and the log.")
@json_option
def command(mutation: str, session_id: str | None, verbose: bool, as_json: bool) -> None:
    """Show a mutation in context, the tests that missed it, and what they lack.

    MUTATION is an id that `mettle run` printed, or its first four characters or more. Given a place (`cart.py:12`) or a
    subject instead, this shows the most telling survivor there, and lists the rest.
    """
    past = open_sessions(session_id)
    mutant, *others = by_telling(past.find(mutation, Path.cwd())[0])
    if as_json:
        say_json(shown_data(mutant))
        return
    for text, colour in shown_lines(mutant, verbose=verbose):
        say(text, colour)
    if others:
        say(f"\nAlso at {mutation}:")
    for other in others if verbose else others[:OTHERS_SHOWN]:
        verdict = "accepted" if other.accepted else other.verdict.value
        say(one_line(f"  {other.id}  {verdict:<9}  line {other.line}  {change_text(other)}"))
    if len(others) > OTHERS_SHOWN and not verbose:
        say(f"  and {len(others) - OTHERS_SHOWN:,} more; `--verbose` lists them")
    if not mutant.is_placed or any(record.path == mutant.path for record in applied_mutations(past.root)):
        return
    if has_changed(past.root, mutant):
        warn(f"{mutant.path} has changed since this was tried.")
    if mutant.is_open:
        tell(f"\nAdd a test, then `mettle run {mutant.id}`. Or `mettle accept {mutant.id} --reason TEXT`.")
