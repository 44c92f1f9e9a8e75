"""What several flake commands share."""

from typing import TYPE_CHECKING

import click

from testmettle.cli.output import warn
from testmettle.project.flake_settings import MOST_DAYS

if TYPE_CHECKING:
    from testmettle.flake.workspace import Workspace

DAYS = click.IntRange(1, MOST_DAYS)

db_option = click.option(
    "--db", metavar="URL", help="The history: a PostgreSQL URL or an SQLite file. [env: METTLE_DB]"
)
main_branch_option = click.option("--main-branch", metavar="NAME", help="[default: the history's commonest]")
window_option = click.option(
    "--window-days", type=DAYS, metavar="N", help='How far "lately" reaches back from the newest run. [default: 30]'
)


def _labels(_context: click.Context, _option: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str]:
    labels: dict[str, str] = {}
    for pair in pairs:
        name, _, value = (part.strip() for part in pair.partition("="))
        if not name or "=" not in pair:
            raise click.BadParameter(f"{pair!r} is not KEY=VALUE, as in os=linux.")
        if labels.setdefault(name, value) != value:
            raise click.BadParameter(f"{name!r} is given two values. Keep one.")
    return {name: value for name, value in labels.items() if value}  # A matrix may leave a variable unset.


context_option = click.option(
    "--context", "labels", metavar="KEY=VALUE", multiple=True, callback=_labels, help="A label, such as os=linux."
)


def find_workspace(db: str | None, **flags: object) -> "Workspace":
    from testmettle.flake.workspace import Workspace

    return Workspace.find(db, **flags)


def warn_of_skipped(files: dict[str, str]) -> None:
    for name, kind in files.items():
        warn(f"Skipped {name}, which is not a test report: it is {kind}.")
