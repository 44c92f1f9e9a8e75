"""`mettle run`."""

import math
from contextlib import closing
from pathlib import Path
from typing import Any

import click

from testmettle.actions.opening import open_project
from testmettle.actions.running import Wishes, run
from testmettle.cli import options
from testmettle.cli.ending import end_run
from testmettle.cli.output import json_option, tell
from testmettle.cli.progress import Display
from testmettle.report.runs import skipped_files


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
@click.option("--matrix", is_flag=True, help="Run every reaching test on every mutation, to learn what each is worth.")
@options.python_option
@json_option
def command(
    targets: tuple[str, ...], fail_fast: bool, verify: int, no_cache: bool, matrix: bool, as_json: bool, **flags: Any
) -> None:
    """Find the edits to your code that no test notices."""
    if math.isnan(flags["fail_under"] or 0):
        raise click.BadParameter("it must be a number from 0 to 100.", param_hint="--fail-under")
    project = open_project(Path.cwd(), targets, **flags)
    for line in skipped_files(project.discovery.skipped):
        tell(line)
    with options.interruptible(), closing(Display()) as display:
        outcome = run(project, Wishes(fail_fast, verify, reuse=not no_cache, matrix=matrix), display)
    raise SystemExit(end_run(project, outcome, as_json))
