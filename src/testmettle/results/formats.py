"""Tells a file that a later version wrote from a damaged one."""

import re
from pathlib import Path

from testmettle.model.errors import UserError
from testmettle.results.schema import OUR_TOOL

UPGRADE = "Upgrade mettle."


class NewerFormat(UserError):
    def __init__(self, path: Path, written: int, known: int) -> None:
        super().__init__(f"{path} has format {written}, and this mettle reads format {known}.", UPGRADE)


def later_writer(session: str) -> str | None:
    """The later version of mettle that wrote this text of a session, if one did. A session has no format number."""
    from importlib.metadata import version  # Slow to import, and needed only for a file that cannot be read.

    named = re.search(rf'"mutant_version"\s*:\s*"{OUR_TOOL} ([\w.+-]{{1,40}})"', session)
    return named[1] if named and _release(named[1]) > _release(version(OUR_TOOL)) else None


def _release(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)[:3]]
