"""`mettle flake report`."""

import sys
from pathlib import Path

import click

from testmettle.actions.saving import save
from testmettle.cli.flake_options import db_option, find_workspace, main_branch_option, window_option
from testmettle.cli.output import tell
from testmettle.core.errors import UserError


@click.command("report")
@click.argument("bundle", required=False, type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option(
    "-o", "--output", metavar="PATH", default="mettle-flake.html", help="`-` is standard output.", show_default=True
)
@main_branch_option
@window_option
@db_option
def command(bundle: Path | None, output: str, main_branch: str | None, window_days: int | None, db: str | None) -> None:
    """Write the history as one HTML page.

    With BUNDLE, the page shows that flake-history bundle instead, and nothing is added to the history.
    """
    from testmettle.actions import flake_page

    workspace = find_workspace(db, main_branch=main_branch, window_days=window_days)
    for source in filter(None, (bundle, workspace.address.file)):
        if Path(output).resolve() == source.resolve():
            raise UserError(f"The page would replace {source}.", "Give -o another path.")
    if bundle:
        page = flake_page.page_of_bundle(workspace, bundle, main_branch, window_days)
    else:
        page = flake_page.page_of_history(workspace)
    if output == "-":
        sys.stdout.write(page)
    else:
        save([page], Path(output))
        tell(f"Wrote {output}.")
