"""`mettle flake repeat`."""

from contextlib import closing
from typing import Any

import click

from testmettle.cli.flake.options import (
    TEST_COMMAND,
    WithTestCommand,
    context_option,
    db_option,
    find_workspace,
    given_facts,
    origin_options,
    repeats_option,
)
from testmettle.cli.flake.status_line import StatusLine
from testmettle.cli.output import ExitCode, json_option, say, say_json
from testmettle.run.budget import parse_time


@click.command("repeat", cls=WithTestCommand)
@click.argument("files", metavar="FILE ... -- COMMAND", nargs=-1, required=True)
@click.option("--times", type=click.IntRange(2, 1000), default=20, metavar="N", help="How often. [default: 20]")
@click.option("--budget", type=parse_time, metavar="TIME", help="Start no run that would end after 90s, 10m, ...")
@origin_options
@context_option
@repeats_option
@db_option
@json_option
@click.pass_context
def command(
    context: click.Context,
    /,
    files: tuple[str, ...],
    times: int,
    budget: float | None,
    db: str | None,
    as_json: bool,
    **facts: Any,
) -> None:
    """Run any test command many times, and record the tests that both pass and fail.

    FILE is where COMMAND writes its reports: files, folders and quoted globs.
    """
    from testmettle.flake.repeat import Request, repeat
    from testmettle.report.flake.repeat import repeat_json, repeat_lines

    if not (words := context.meta[TEST_COMMAND]):
        raise click.UsageError("Give the test command after `--`.")
    with closing(StatusLine()) as status:
        repeated = repeat(find_workspace(db), Request(words, files, given_facts(**facts), times, budget), status.show)
    if as_json:
        say_json(repeat_json(repeated))
    else:
        for line in repeat_lines(repeated):
            say(*line)
    if not repeated.is_complete:
        raise SystemExit(ExitCode.INTERRUPTED)
    raise SystemExit(ExitCode.FINDINGS if repeated.flaky or repeated.failing or repeated.faults else ExitCode.FINE)
