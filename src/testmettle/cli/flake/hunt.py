"""`mettle flake hunt`."""

import shutil
import sys
import time
from pathlib import Path
from typing import Any

import click

from testmettle.cli import options
from testmettle.cli.flake.options import db_option, masked
from testmettle.cli.output import ExitCode, json_option, say, say_json, tell
from testmettle.model.wording import inert, printable

SILENCE = 15.0


class _Status:
    """One line that changes on a terminal. Elsewhere, a line now and then."""

    def __init__(self) -> None:
        self._last = time.monotonic()

    def show(self, text: str) -> None:
        text = text.replace("\n", " ")
        if sys.stderr.isatty():
            click.echo(
                f"\r\x1b[K{inert(printable(text))[: shutil.get_terminal_size().columns - 1]}", err=True, nl=False
            )
        elif text and time.monotonic() - self._last > SILENCE:
            self._last = time.monotonic()
            tell(f"{text}...")


@click.command("hunt", cls=options.WithPytestArgs)
@click.argument("tests", metavar="[TEST ...]", nargs=-1, callback=masked)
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
def command(tests: tuple[str, ...], rounds: int | None, db: str | None, as_json: bool, **flags: Any) -> None:
    """Provoke flakiness in a pytest suite, and name its causes.

    TEST is a node id, a file, a folder or an id from `flake list`. Without one, the whole suite is hunted.
    """
    from testmettle.flake.hunt.hunt import hunt

    status = _Status()
    with options.interruptible():
        try:
            hunted = hunt(Path.cwd(), tests, rounds, db, status.show, **flags)
        finally:
            status.show("")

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
    raise SystemExit(ExitCode.FINDINGS if hunted.findings or hunted.failing else ExitCode.FINE)
