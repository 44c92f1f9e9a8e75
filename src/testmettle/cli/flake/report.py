"""`mettle flake report`."""

import sys
from pathlib import Path

import click

from testmettle.cli.flake.options import db_option, find_workspace, main_branch_option, window_option
from testmettle.cli.output import json_option, say_json, tell
from testmettle.model.wording import inert
from testmettle.project.saving import place_for, save

NAME = "mettle-flake.html"


@click.command("report")
@click.argument("bundle", required=False, type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("-o", "--output", metavar="PATH", default=NAME, help="A file, a folder, or `-`.", show_default=True)
@main_branch_option
@window_option
@db_option
@json_option
def command(
    bundle: Path | None, output: str, main_branch: str | None, window_days: int | None, db: str | None, as_json: bool
) -> None:
    """Write the history as one HTML page.

    With BUNDLE, the page shows that flake-history bundle instead, and nothing is added to the history.
    """
    from testmettle.report.flake.page import gather

    workspace = find_workspace(db, main_branch=main_branch, window_days=window_days)
    path = place_for(output, NAME, filter(None, (bundle, workspace.address.file)))
    if bundle:
        page = gather.page_of_bundle(workspace, bundle, main_branch, window_days)
    else:
        page = gather.page_of_history(workspace)
    if output != "-":
        save([page], path)
        tell(f"Wrote {path}.")
    if as_json:
        say_json({"path": None, "content": page} if output == "-" else {"path": str(path.absolute())})
    elif output == "-":
        sys.stdout.write(inert(page))
