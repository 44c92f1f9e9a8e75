"""What the commands that read past sessions share."""

from pathlib import Path

import click

from testmettle.cli.output import warn
from testmettle.model.errors import UserError
from testmettle.project.root import find_root
from testmettle.project.settings import Settings, load_settings
from testmettle.results.lookup import PastSessions

session_id_option = click.option(
    "--session-id", metavar="ID", help="The session's id, its start, or its file.  [default: the newest that fits]"
)


def find_project() -> tuple[Path, Settings]:
    root = find_root(Path.cwd())
    return root, load_settings(root)


def name_damage(damage: UserError) -> None:
    warn(f"{damage.problem} Skipped.")


def open_sessions(session_id: str | None) -> PastSessions:
    return PastSessions(*find_project(), name_damage, session_id)
