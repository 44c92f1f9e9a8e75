"""`mettle flake quarantine`."""

import re
from dataclasses import replace
from datetime import date, timedelta
from typing import TYPE_CHECKING, Any

import click

from testmettle.cli import options
from testmettle.cli.flake.options import (
    context_option,
    db_option,
    find_workspace,
    main_branch_option,
    masked,
    window_option,
)
from testmettle.cli.output import json_option, say, say_json, tell, warn
from testmettle.model.errors import UserError
from testmettle.model.test_ids import spelled_out

if TYPE_CHECKING:
    from testmettle.flake.quarantine.entries import Entry
    from testmettle.flake.workspace import Workspace
    from testmettle.results.matrix import Loss


@click.group("quarantine")
def quarantine() -> None:
    """Keep the list of tests whose known failures do not fail CI."""


def _expiry(_context: click.Context, _option: click.Parameter, text: str) -> date:
    from testmettle.flake.quarantine.entries import today
    from testmettle.flake.quarantine.file import day_of

    days = re.fullmatch(r"([0-9]{1,5}) ?(?:d|days?)?", text.strip().lower())
    if not (day := today() + timedelta(int(days[1])) if days else day_of(text)):
        raise click.BadParameter(f"{text!r} is neither a date written as YYYY-MM-DD nor days, as in 14d.")
    return day


expires_option = click.option(
    "--expires", metavar="DATE", default="30d", callback=_expiry, help="YYYY-MM-DD, or days. [default: 30d]"
)


def _pattern(_context: click.Context, _option: click.Parameter, text: str | None) -> str | None:
    from testmettle.flake.quarantine.file import pattern_fault

    if fault := pattern_fault(text or ""):
        raise click.BadParameter(f"it is not a regular expression: {fault}.")
    return text and spelled_out(text)


@quarantine.command()
@click.argument("test", callback=masked)
@click.option("--glob", "is_glob", is_flag=True, help="TEST is a pattern of ids, with * and ?.")
@click.option("--reason", metavar="TEXT", required=True, callback=masked, help="Why, or a link to the ticket.")
@click.option(
    "--owner", metavar="NAME", default="", help="Who will repair it. [default: from CODEOWNERS, else git's user]"
)
@expires_option
@context_option
@click.option("--pattern", metavar="REGEX", callback=_pattern, help="Excuse only failures whose message has a match.")
@click.option(
    "--even-if-broken/--unless-broken",
    default=None,
    help="Whether to excuse it even when the history calls it broken. [default: unless broken]",
)
@click.option("--no-cost", is_flag=True, help="Do not try mutations to learn what only this test catches.")
@options.jobs_option
@options.python_option
@db_option
@json_option
def add(
    test: str,
    is_glob: bool,
    reason: str,
    owner: str,
    expires: date,
    labels: dict[str, str],
    pattern: str | None,
    even_if_broken: bool | None,
    no_cost: bool,
    db: str | None,
    as_json: bool,
    **flags: Any,
) -> None:
    """Put a test in quarantine, or renew its stay, and say what that costs.

    TEST is a pytest node id, an id from `flake list`, or a part of an id that only one test has.
    """
    from testmettle.flake.quarantine import commands
    from testmettle.flake.quarantine.entries import Entry, today
    from testmettle.flake.quarantine.file import read_quarantine
    from testmettle.model.wording import counted, one_line
    from testmettle.report.flake.quarantine import entry_json, expiry_warning, term
    from testmettle.report.mutation.matrix import loss_json, loss_lines

    if not reason.strip():
        raise click.BadParameter("it is empty.", param_hint="--reason")
    workspace = find_workspace(db)
    read_quarantine(workspace.root)  # Refuse a damaged list before the history is opened, which may migrate it.
    test, known = commands.check_glob(workspace, test) if is_glob else commands.resolve(workspace, test)
    labels = {spelled_out(name): spelled_out(value) for name, value in labels.items()}
    wish = Entry(test, spelled_out(reason.strip()), owner.strip(), expires, labels, pattern, is_glob=is_glob)
    entry, is_renewal = commands.add(workspace, wish, even_if_broken)
    done = "Renewed the quarantine of" if is_renewal else "Quarantined"
    (tell if as_json else say)(f"{done} {one_line(test)}: {term(entry, today())}.")
    if is_glob and known:
        tell(f"It matches {counted(known, 'test')} of the history.")
    if not known:
        warn("The history has no such test. Check the id against `mettle flake gate`'s output.")
    if entry.stage(today()) == "expired":
        warn(expiry_warning(entry, today()))
    loss = _cost(workspace, entry, not no_cost, flags)
    if as_json:
        say_json(entry_json(entry, today()) | loss_json(loss))
    elif loss:
        for line in loss_lines(loss):
            say(line)


def _cost(workspace: "Workspace", entry: "Entry", may_try: bool, flags: dict[str, Any]) -> "Loss | None":
    """Find what only this test catches. The entry is written by now, and stands whatever happens here."""
    from testmettle.run.worth import cost_of

    try:
        with options.interruptible():
            return cost_of(workspace.root, replace(entry, test=entry.local_test or entry.test), may_try, tell, **flags)
    except UserError as error:
        warn(f"What only this test catches is not known. {error.problem}")
        return None


@quarantine.command()
@click.argument("test", callback=masked)
@context_option
def remove(test: str, labels: dict[str, str]) -> None:
    """Take a test out of quarantine: in every context, unless one is given."""
    from testmettle.flake.quarantine import commands
    from testmettle.model.wording import one_line
    from testmettle.report.flake.text import label_words

    for entry in commands.remove(find_workspace(None).root, test, labels):
        say(f"Removed {one_line(entry.test)}{f' with {label_words(entry.context)}' if entry.context else ''}.")


@quarantine.command()
@click.option("--dry-run", is_flag=True, help="Only say what would change.")
@expires_option
@main_branch_option
@window_option
@db_option
@json_option
def propose(dry_run: bool, expires: date, as_json: bool, **options: Any) -> None:
    """Edit the list for review: add the tests that are proven flaky, and remove those that are fixed or gone."""
    from testmettle.flake.quarantine import proposals
    from testmettle.flake.quarantine.entries import today
    from testmettle.report.flake.quarantine import proposal_json, proposal_lines

    proposal = proposals.propose(find_workspace(**options), expires, dry_run)
    if as_json:
        say_json(proposal_json(proposal, today()))
    else:
        for line in proposal_lines(proposal, today(), dry_run):
            say(*line)


@quarantine.command("list")
@main_branch_option
@window_option
@db_option
@json_option
def list_entries(as_json: bool, **options: Any) -> None:
    """List the entries, and point out those whose test is fixed or gone."""
    from testmettle.flake.quarantine import commands
    from testmettle.flake.quarantine.entries import today
    from testmettle.report.flake.quarantine import entry_json, quarantine_lines

    reviews = commands.reviewed(find_workspace(**options))
    if as_json:
        say_json([entry_json(one.entry, today()) | {"status": one.state} for one in reviews])
    else:
        for line in quarantine_lines(reviews, today()):
            say(*line)
