"""Tells a file that a later version wrote from a damaged one."""

import re
from pathlib import Path

from testmettle.model.errors import UserError

OUR_TOOL = "testmettle"
UPGRADE = "Upgrade mettle."


class NewerFormat(UserError):
    def __init__(self, path: Path, written: int, known: int) -> None:
        super().__init__(f"{path} has format {written}, and this mettle reads format {known}.", UPGRADE)


def our_version() -> str:
    from importlib.metadata import version  # Slow to import, and most commands do not need it.

    return version(OUR_TOOL)


def later_writer(session: str) -> str | None:
    """Find the later version of mettle that wrote a session's text, if one did. A session has no format number."""
    named = re.search(rf'"mutant_version"\s*:\s*"{OUR_TOOL} ([\w.+-]{{1,40}})"', session)
    return named[1] if named and _release(named[1]) > _release(our_version()) else None


def _release(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)[:3]]
