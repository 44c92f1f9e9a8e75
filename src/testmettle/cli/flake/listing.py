"""`mettle flake list`."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import click

from testmettle.cli.flake.options import db_option, find_workspace, first_of, main_branch_option, window_option
from testmettle.cli.output import json_option, say, say_json, warn

if TYPE_CHECKING:
    from testmettle.flake.history import History


@click.command("list")
@click.option("--all", "with_stable", is_flag=True, help="List stable tests too.")
@click.option("--owner", "owners", metavar="NAME", multiple=True, help="Only this owner's tests. Repeat it for more.")
@click.option("--since", metavar="WHEN", help="Only what has changed since a time (7d, 2026-05-21) or a run.")
@click.option("--format", "form", type=click.Choice(["text", "markdown"]), help="Markdown fits a comment or a chat.")
@main_branch_option
@window_option
@db_option
@json_option
def command(
    with_stable: bool, owners: tuple[str, ...], since: str | None, form: str | None, as_json: bool, **options: Any
) -> None:
    """List flaky, broken and fixed tests, costliest first."""
    from testmettle.flake import queries
    from testmettle.flake.model import Test
    from testmettle.report.flake.as_json import listed_json
    from testmettle.report.flake.gather_notes import notes_for
    from testmettle.report.flake.markdown import list_markdown
    from testmettle.report.flake.text import LABEL_REMEDY, list_lines

    if as_json and form:
        raise click.UsageError("Give either --json or --format.")
    if with_stable and since is not None:
        raise click.UsageError("Give either --all or --since.")
    workspace = find_workspace(**options)
    listing = queries.list_tests(workspace, with_stable, since)
    notes = notes_for(workspace.root, listing.findings)
    hunted = notes.other_findings(summary.test.test_id for summary in listing.summaries)
    if listing.changes:
        hunted = [finding for finding in hunted if finding.found_at > listing.changes.moment]
    if owners:
        listing = replace(listing, summaries=[one for one in listing.summaries if notes.is_owned_by(one.test, owners)])
        hunted = [one for one in hunted if notes.is_owned_by(Test.of_node(one.test), owners)]
        if not (listing.summaries or hunted or notes.knows_owners):
            warn("The repository has no CODEOWNERS file, so only tests in quarantine have an owner.")
    if as_json:
        say_json([listed_json(one, listing.changes) | notes.json(one.test) for one in listing.summaries])
    elif form == "markdown":
        say(list_markdown(listing, notes, hunted))
    else:
        for line in (*list_lines(listing, notes.on_all), *notes.other_findings_lines(hunted)):
            say(*line)
    check_main_branch(listing.history)
    if tests := listing.unlabelled:
        warn(f"{first_of(tests)} passed in one job and failed in another on the same commit. {LABEL_REMEDY}")


def check_main_branch(history: "History") -> None:
    if history.columns and not any(column.on_main for column in history.columns):
        warn(f"No run is on the main branch, {history.main_branch}, so no test can be broken. Check its name.")
