"""`mettle test`."""

from pathlib import Path
from typing import Any

import click

from testmettle.cli import options
from testmettle.cli.output import ExitCode, json_option, say, say_json
from testmettle.report.mutation.checkups import checkup_lines, differences
from testmettle.run.checkup import check_suite
from testmettle.run.project import open_project


@click.command("test", cls=options.WithPytestArgs)
@options.jobs_option
@options.python_option
@json_option
def command(as_json: bool, **flags: Any) -> None:
    """Run the unmutated suite as the engine does, and explain any difference from plain pytest."""
    with options.interruptible():
        checkup = check_suite(open_project(Path.cwd(), (), **flags))
    if as_json:
        say_json(
            {
                "passed": checkup.passed,
                "failed": list(checkup.failing),
                "routes": [route for route, reason in checkup.routes.items() if not reason],
                "order_dependent": checkup.order_dependent,
                "exclusive": checkup.exclusive,
                "differences": list(differences(checkup)),
            }
        )
    else:
        for text, colour in checkup_lines(checkup):
            say(text, colour)
    raise SystemExit(ExitCode.FINE if checkup.is_fine else ExitCode.FINDINGS)
