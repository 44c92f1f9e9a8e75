"""`mettle show`."""

from pathlib import Path
from typing import Any

import click

from testmettle.cli import options
from testmettle.cli.completion import complete_mutation
from testmettle.cli.lookup import open_sessions, session_id_option
from testmettle.cli.output import json_option, say, say_json, tell, warn
from testmettle.model.errors import UserError
from testmettle.model.observations import Observation
from testmettle.model.trials import Verdict
from testmettle.model.wording import one_line
from testmettle.report.mutation.mutants import shown_data, shown_lines
from testmettle.results.apply import applied_mutations, has_changed
from testmettle.results.findings import by_telling
from testmettle.results.mutants import Mutant, change_text

OTHERS_SHOWN = 30  # About a screen. `--verbose` lists them all.


@click.command("show", cls=options.WithPytestArgs)
@click.argument("mutation", shell_complete=complete_mutation)
@session_id_option
@click.option("--verbose", is_flag=True, help="Give the whole subject, every test and the log.")
@click.option("--no-observe", is_flag=True, help="Run no test: show only what is known.")
@options.python_option
@json_option
def command(
    mutation: str, session_id: str | None, verbose: bool, no_observe: bool, as_json: bool, **flags: Any
) -> None:
    """Show a mutation in context, the tests that missed it, and what they lack.

    MUTATION is an id that `mettle run` printed, or its first four characters or more. Given a place (`cart.py:12`) or a
    subject instead, this shows the most telling survivor there, and lists the rest.

    A survivor's tests are run with it and without, to see how far its difference gets.
    """
    past = open_sessions(session_id)
    mutant, *others = by_telling(past.find(mutation, Path.cwd())[0])
    observation = mutant.observation
    if mutant.verdict is Verdict.SURVIVED and not (observation or no_observe or applied_mutations(past.root)):
        observation = _observe(mutant, flags)
    if as_json:
        say_json(shown_data(mutant, observation))
        return
    for text, colour in shown_lines(mutant, observation, verbose=verbose):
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
        offer = f" (`mettle suggest {mutant.id}` may write it)" if observation and not observation.excuse else ""
        tell(f"\nAdd a test{offer}, then `mettle run {mutant.id}`. Or `mettle accept {mutant.id} --reason TEXT`.")


def _observe(mutant: Mutant, flags: dict[str, Any]) -> Observation | None:
    """What keeps the tests from being watched must not keep the rest from being shown."""
    from testmettle.run.project import open_project
    from testmettle.run.suggesting.observing import can_watch, observe

    if not mutant.is_placed:
        return None
    try:
        project = open_project(Path.cwd(), (), **flags)
        with options.interruptible():
            return observe(project, mutant) if can_watch(project) else None
    except UserError as error:
        warn(f"The tests were not watched. {error.problem} {error.remedy}")
        return None
