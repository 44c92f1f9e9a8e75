"""`mettle flake hunt`."""

from contextlib import closing
from pathlib import Path
from typing import Any

import click

from testmettle.cli import options
from testmettle.cli.flake.options import db_option, masked
from testmettle.cli.flake.status_line import StatusLine
from testmettle.cli.output import ExitCode, json_option, say, say_json, tell
from testmettle.run.budget import parse_time


@click.command("hunt", cls=options.WithPytestArgs)
@click.argument("tests", metavar="[TEST ...]", nargs=-1, callback=masked)
@click.option("--since", metavar="REV", help="Hunt only the tests that are new or changed since this branch left REV.")
@click.option("--budget", type=parse_time, metavar="TIME", help="Stop after 90s, 10m, ... with what has been found.")
@click.option(
    "--rounds",
    type=click.IntRange(1, 100_000),
    metavar="N",
    help="How many orders, hash seeds and time zones to try. [default: 20, and up to 100 in a quick suite]",
)
@options.jobs_option
@options.python_option
@click.option(
    "--isolation", type=click.Choice(["auto", "process"]), help="`process` starts an interpreter for each run."
)
@db_option
@json_option
def command(
    tests: tuple[str, ...],
    since: str | None,
    budget: float | None,
    rounds: int | None,
    db: str | None,
    as_json: bool,
    **flags: Any,
) -> None:
    """Provoke flakiness in a pytest suite, and name its causes.

    TEST is a node id, a file, a folder or an id from `flake list`. Without one, the whole suite is hunted.
    """
    from testmettle.flake.hunt.hunt import Wanted, hunt

    if tests and since is not None:
        raise click.UsageError("Give either tests or --since.")
    with options.interruptible(), closing(StatusLine()) as status:
        hunted = hunt(Path.cwd(), Wanted(tests, since, rounds, budget), db, status.show, **flags)

    from testmettle.report.flake.findings import finding_json, finding_lines, hunt_lines

    if as_json:
        say_json(list(map(finding_json, hunted.findings)))
    else:
        for finding in hunted.findings:
            for line in finding_lines(finding):
                say(*line)
    for line in hunt_lines(hunted):
        (tell if as_json else say)(*line)
    if not hunted.is_complete:
        raise SystemExit(ExitCode.INTERRUPTED)
    # A new test that has passed and failed must not merge, with or without a cause.
    if hunted.findings or hunted.failing or (hunted.unexplained and since is not None):
        raise SystemExit(ExitCode.FINDINGS)
    raise SystemExit(ExitCode.CANNOT_JUDGE if hunted.not_run else ExitCode.FINE)
