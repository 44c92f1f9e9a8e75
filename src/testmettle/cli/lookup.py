"""What the commands that read past sessions share."""

from collections.abc import Sequence
from pathlib import Path

import click

from testmettle.cli.output import warn
from testmettle.model.errors import UserError
from testmettle.project.root import find_root
from testmettle.project.settings import Settings, load_settings
from testmettle.results.lookup import PastSessions
from testmettle.results.review import Review
from testmettle.results.standing import open_targets, standing_review
from testmettle.results.store import load_review

session_id_option = click.option(
    "--session-id", metavar="ID", help="The session's id, its start, or its file.  [default: the newest that fits]"
)
standing_option = click.option(
    "--standing", is_flag=True, help="Take the newest whole run, as the partial runs since have left it."
)


def find_project() -> tuple[Path, Settings]:
    root = find_root(Path.cwd())
    return root, load_settings(root)


def name_damage(damage: UserError) -> None:
    warn(f"{damage.problem} Skipped.")


def open_review(session_id: str | None, is_standing: bool) -> Review:
    """Load one session, or the standing view of them all."""
    if is_standing and session_id is not None:
        raise click.UsageError("Give `--standing` or `--session-id`, not both.")
    return (
        standing_review(open_sessions(None)) if is_standing else load_review(*find_project(), session_id, name_damage)
    )


def targets_still_open(given: Sequence[str]) -> tuple[str, ...]:
    """Give the targets of `mettle run --open`."""
    if given:
        raise click.UsageError("Give what to mutate or `--open`, not both.")
    return tuple(open_targets(open_sessions(None)))


def open_sessions(session_id: str | None) -> PastSessions:
    return PastSessions(*find_project(), name_damage, session_id)
