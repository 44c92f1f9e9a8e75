"""`mettle run`."""

import math
import os
from contextlib import closing
from pathlib import Path
from typing import Any

import click

from testmettle.actions.opening import open_project
from testmettle.actions.running import Outcome, Wishes, run
from testmettle.cli import options
from testmettle.cli.output import ExitCode, json_option, say, say_json, tell
from testmettle.cli.progress import Display
from testmettle.report.runs import route_counts, skipped_files
from testmettle.report.sessions import findings, percent, summary
from testmettle.report.text import counted
from testmettle.session.tally import Tally, tally


@click.command("run", cls=options.WithPytestArgs)
@options.targets_argument
@options.jobs_option
@options.operator_option
@options.functions_only_option
@click.option("--fail-fast", is_flag=True, help="Stop at the first alive mutation.")
@click.option("--fail-under", type=click.FloatRange(0, 100), metavar="PCT", help="Exit 1 only below this score.")
@options.skip_failing_option
@click.option(
    "--isolation",
    type=click.Choice(["auto", "process"]),
    help="`process` is the slow reference: the whole suite in a fresh interpreter, for each mutation.",
)
@click.option("--verify", type=click.IntRange(0), default=0, metavar="N", help="Replay N verdicts by the reference.")
@click.option("--no-cache", is_flag=True, help="Reuse no result of an earlier run.")
@options.python_option
@json_option
def command(
    targets: tuple[str, ...], fail_fast: bool, verify: int, no_cache: bool, as_json: bool, **flags: Any
) -> None:
    """Find the edits to your code that no test notices."""
    if math.isnan(flags["fail_under"] or 0):
        raise click.BadParameter("it must be a number from 0 to 100.", param_hint="--fail-under")
    project = open_project(Path.cwd(), targets, **flags)
    for line in skipped_files(project.discovery.skipped):
        tell(line)
    with options.interruptible(), closing(Display()) as display:
        outcome = run(project, Wishes(fail_fast, verify, reuse=not no_cache), display)
    counts = tally(outcome.session)
    if as_json:
        say_json(_as_json(outcome, counts))
    else:
        for text, colour in (*findings(outcome.session), *summary(outcome.session)):
            say(text, colour)
    _remarks(outcome)
    raise SystemExit(_exit_code(outcome, counts, project.settings.fail_under))


def _as_json(outcome: Outcome, counts: Tally) -> dict[str, object]:
    return {
        "session_id": outcome.session.session_id,
        "mutations": counts.mutations,
        "caught": counts.caught,
        "alive": counts.alive,
        "inconclusive": counts.inconclusive,
        "reused": outcome.reused,
        "score": counts.score,
        "complete": outcome.ending == "complete",
        "routes": dict(outcome.routes),
        "verified": outcome.verified,
        "disagreements": [disagreement.mutation for disagreement in outcome.disagreements],
    }


def _remarks(outcome: Outcome) -> None:
    if outcome.detours:
        reasons = "; ".join(f"{reason} ({count:,})" for reason, count in outcome.detours.most_common())
        tell(f"Routes taken: {route_counts(dict(outcome.routes.items()))}. Some were slower than planned: {reasons}.")
    for one in outcome.disagreements:
        tell(f"Disagreement: {one.mutation} was {one.verdict.value}, and is {one.reference.value} on replay.", "red")
    if outcome.disagreements:
        tell("The session has the replayed verdicts. Use `--isolation process` to get all of them that way.")
    elif outcome.verified:
        tell(f"Verified: {counted(outcome.verified, 'verdict')} replayed, and all agree.")
    tell(f"Session: {os.path.relpath(outcome.path)}")
    if outcome.ending == "interrupted":
        tell("Interrupted, so these results are incomplete. The same command carries on from here.", "yellow")


def _exit_code(outcome: Outcome, counts: Tally, fail_under: float | None) -> ExitCode:
    if outcome.ending == "interrupted":
        return ExitCode.INTERRUPTED
    if outcome.disagreements:
        return ExitCode.CANNOT_JUDGE
    if counts.score is None:
        tell("No mutation could be judged: the tests failed unmutated too. `mettle test` shows how.", "red")
        return ExitCode.CANNOT_JUDGE
    if fail_under is None:
        return ExitCode.FINDINGS if counts.alive or counts.inconclusive else ExitCode.FINE
    if counts.score < fail_under:
        tell(f"The score of {percent(counts.score)} is under the required {fail_under:g}%.", "red")
        return ExitCode.FINDINGS
    return ExitCode.FINE if outcome.ending == "complete" else ExitCode.FINDINGS
