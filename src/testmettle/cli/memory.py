"""What the commands that name past mutations share."""

from pathlib import Path

import click

from testmettle.actions.recalling import Memory
from testmettle.cli.output import warn
from testmettle.project.root import find_root
from testmettle.project.settings import load_settings

session_id_option = click.option(
    "--session-id", metavar="ID", help="Look in this session only: its id, or its file.  [default: the newest first]"
)


def open_memory(session_id: str | None) -> Memory:
    root = find_root(Path.cwd())
    return Memory(root, load_settings(root), lambda damage: warn(f"{damage.problem} Skipped."), session_id)
