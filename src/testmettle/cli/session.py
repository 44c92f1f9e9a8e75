"""`mettle session`: past sessions."""

import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import click

from testmettle.cli.lookup import find_project, name_damage, open_review, session_id_option, standing_option
from testmettle.cli.output import json_option, say, say_json, tell, warn
from testmettle.model.wording import counted
from testmettle.report.mutation import session_tables
from testmettle.report.mutation.session_data import counts_data, findings_data, session_data, subjects_data
from testmettle.report.mutation.sessions import Line, standing_lines, summary
from testmettle.results.accepted import read_accepted
from testmettle.results.files import results_path
from testmettle.results.merge.files import merge_sessions
from testmettle.results.review import Review
from testmettle.results.store import collect_garbage, load_review, past_sessions
from testmettle.results.subset import narrowed

verbose_option = click.option("--verbose", is_flag=True, help="Add each finding's logs, and shorten nothing.")


@click.group("session")
def command() -> None:
    """Look at the results of past runs, mettle's or Ruby mutant's."""


@command.command("list")
@json_option
def list_sessions(as_json: bool) -> None:
    """List the sessions, newest first.

    ALIVE and MUTATIONS count as mutant does: controls are included, and so are inconclusive mutations.
    """
    root, settings = find_project()
    accepted = read_accepted(root)
    past = past_sessions(root, settings, name_damage)
    rows = [session_data(Review(replace(entries, samples=[]), accepted)) for entries in past]
    if as_json:
        say_json(rows)
    elif rows:
        _say_all(session_tables.session_table(rows))
    else:
        say(f"No sessions in {results_path(root, settings)}. `mettle run` records one.")


@command.command()
@session_id_option
@standing_option
@click.option("--all", "shows_all", is_flag=True, help="Show every finding, and not just the top ones.")
@verbose_option
@json_option
def show(session_id: str | None, standing: bool, shows_all: bool, verbose: bool, as_json: bool) -> None:
    """Show a session's top findings as diffs, and its score."""
    review = open_review(session_id, standing)
    if as_json:
        say_json({**session_data(review), "findings": findings_data(review, verbose=verbose)})
    else:
        _say_all(session_tables.session_report(review, verbose=verbose, shows_all=shows_all))
        if review.partial and session_id is None and not standing:
            _say_all(standing_lines(open_review(None, is_standing=True)))


@command.command()
@click.argument("expression", required=False)
@session_id_option
@verbose_option
@json_option
def subject(expression: str | None, session_id: str | None, verbose: bool, as_json: bool) -> None:
    """List a session's subjects, the most alive first.

    With EXPRESSION, show the survivors of the subjects that it names: `pkg.mod:Class.method`, `pkg.mod*`, or a path.
    """
    review = load_review(*find_project(), session_id, name_damage)
    if expression is not None:
        review = Review(narrowed(review.entries, expression), review.accepted, review.observations)
    if as_json:
        say_json(subjects_data(review, verbose=verbose))
    elif expression is None:
        _say_all(session_tables.subject_table(review, verbose=verbose))
    else:
        _say_all(session_tables.subject_report(review, verbose=verbose))


@command.command()
@click.option(
    "--keep", type=click.IntRange(min=0), default=100, show_default=True, metavar="N", help="How many to keep."
)
@json_option
def gc(keep: int, as_json: bool) -> None:
    """Delete all but the newest sessions.

    A file that cannot be read as a session is neither counted nor deleted.
    """
    collected = collect_garbage(*find_project(), keep, name_damage)
    if as_json:
        say_json({"kept": collected.kept, "deleted": collected.deleted})
    else:
        say(f"Deleted {counted(len(collected.deleted), 'session')}, and kept {len(collected.kept):,}.")


@command.command()
@click.argument("files", nargs=-1, required=True, type=click.Path(path_type=Path, readable=False), metavar="FILE ...")
@json_option
def merge(files: tuple[Path, ...], as_json: bool) -> None:
    """Join the sessions of a run's shards into one, which becomes the newest.

    Journals are joined too, if they are in .mettle/sessions/ or came with the files.
    """
    merged = merge_sessions(*find_project(), files)
    for warning in merged.warnings:
        warn(warning)
    if as_json:
        say_json(counts_data(merged.review) | {"path": str(merged.path)})
    else:
        _say_all(summary(merged.review))
    tell(f"Session: {os.path.relpath(merged.path)}")


def _say_all(lines: Iterable[Line]) -> None:
    for text, colour in lines:
        say(text, colour)
