"""`mettle run`."""

import math
import os
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

import click

from testmettle.cli import options
from testmettle.cli.ending import end_run
from testmettle.cli.lookup import targets_still_open
from testmettle.cli.output import json_option, tell
from testmettle.cli.progress import Display
from testmettle.cli.watch import WatchDisplay
from testmettle.model.errors import UserError
from testmettle.project.root import hidden_folder
from testmettle.report.mutation.runs import skipped_files
from testmettle.results.shards import Shard
from testmettle.run.budget import parse_time
from testmettle.run.pipeline import Options, run
from testmettle.run.project import open_project
from testmettle.run.watching import watch
from testmettle.worker import debug

NO_SETTINGS = ("fail_fast", "verify", "matrix", "budget", "shard", "scheduler", "since")
NOT_WATCHED = ("fail_fast", "budget", "shard", "scheduler", "json")


@click.command("run", cls=options.WithPytestArgs)
@options.targets_argument
@options.jobs_option
@options.operator_option
@options.functions_only_option
@click.option("--since", metavar="REV", help="Try only what has changed since this branch left REV.")
@click.option("--open", "retries_open", is_flag=True, help="Try again all that earlier runs have left open.")
@click.option("--watch", "watches", is_flag=True, help="Run again after each save, and show what has changed.")
@click.option("--fail-fast", is_flag=True, help="Stop at the first alive mutation.")
@click.option("--fail-under", type=click.FloatRange(0, 100), metavar="PCT", help="Exit 1 only below this score.")
@options.skip_failing_option
@click.option(
    "--isolation",
    type=click.Choice(["auto", "process"]),
    help="`process` is the slow reference: the whole suite in a fresh interpreter, for each mutation.",
)
@click.option("--verify", type=click.IntRange(0), default=0, metavar="N", help="Replay N verdicts by the reference.")
@click.option("--no-cache", is_flag=True, help="Reuse nothing from an earlier run.")
@click.option("--matrix", is_flag=True, help="Run every reaching test on every mutation, to learn what each is worth.")
@click.option("--budget", type=parse_time, metavar="TIME", help="Stop after 90s, 10m, ... and estimate the score.")
@click.option("--shard", type=Shard.parse, metavar="K/N", help="Try only the Kth of N parts. See `session merge`.")
@click.option("--scheduler", metavar="ADDRESS", help="Run the trials on this Dask cluster.")
@click.option("--verbose", is_flag=True, help="Log every message between mettle's processes to .mettle/debug.log.")
@options.python_option
@json_option
def command(
    targets: tuple[str, ...], no_cache: bool, verbose: bool, watches: bool, as_json: bool, **flags: Any
) -> None:
    """Find the edits to your code that no test notices."""
    chosen = Options(reuse=not no_cache, **{name: flags.pop(name) for name in NO_SETTINGS})
    given = {**vars(chosen), "json": as_json}
    if watches and (clashing := [name for name in NOT_WATCHED if given[name]]):
        flag = f"--{clashing[0].replace('_', '-')}"
        raise UserError(f"`--watch` cannot be used with `{flag}`, which is for a single run.", "Leave one of them out.")
    if math.isnan(flags["fail_under"] or 0):
        raise click.BadParameter("it must be a number from 0 to 100.", param_hint="--fail-under")
    if flags.pop("retries_open") and not (targets := targets_still_open(targets)):
        tell("Nothing is open, so there is nothing to try again.")
        return
    project = open_project(Path.cwd(), targets, **flags)
    if verbose:
        log = hidden_folder(project.root, ".mettle") / "debug.log"
        log.unlink(missing_ok=True)
        os.environ[debug.VARIABLE] = str(log)
        tell(f"Logging to {os.path.relpath(log)}. Search it for a mutation's id to follow that one.")
    for line in skipped_files(project.discovery.skipped):
        tell(line)
    if watches:
        with options.interruptible(), closing(WatchDisplay()) as watcher:
            watch(project, partial(open_project, Path.cwd(), targets, **flags), chosen, watcher)
    with options.interruptible(), closing(Display()) as display:
        outcome = run(project, chosen, display)
    raise SystemExit(end_run(project, outcome, as_json))
