"""Waits until the user saves a file that matters to the tests."""

import os
import posixpath
import time
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path

from testmettle.pool.original import walk_project
from testmettle.run.cache.changes import BYSTANDERS
from testmettle.run.recording import Recording

# Nobody notices so short a wait. An editor, or git, has written all its files if two looks in a row agree.
SHORTEST_PAUSE = 0.03
# In a large project, looking takes at most this share of a core.
LOOKING_SHARE = 0.1
CODE_AND_SETTINGS = (".py", ".toml", ".ini", ".cfg")

Stamps = dict[str, tuple[int, int, int]]


def stamps_of(root: Path, unwanted: Collection[Path]) -> Stamps:
    stamps = {}
    for name, kind in walk_project(root, unwanted):
        with suppress(OSError):
            if kind == "file":
                found = os.stat(f"{root}/{name}")
                stamps[name] = found.st_ino, found.st_size, found.st_mtime_ns
    return stamps


def files_that_matter(recording: Recording | None) -> Callable[[str], bool]:
    """Tell code, settings and what the tests were seen to use from logs, editors' drafts and a server's files."""
    used = recording.noted("data", "collects") if recording else set()
    listed = recording.noted("lists") if recording else set()

    def matters(path: str) -> bool:
        folder, name = posixpath.split(path)
        is_draft = name.startswith((".#", "#"))
        is_listed = folder in listed and not BYSTANDERS.fullmatch(path)
        return path in used or ((is_listed or name.endswith(CODE_AND_SETTINGS)) and not is_draft)

    return matters


def next_save(look: Callable[[], Stamps], known: Stamps, matters: Callable[[str], bool]) -> list[str]:
    """Wait until files that matter differ from these, and have come to rest. Gives their names."""
    last: set[tuple[str, object]] = set()
    while True:
        started = time.monotonic()
        differing: set[tuple[str, object]] = {item for item in look().items() ^ known.items() if matters(item[0])}
        if differing and differing == last:
            return sorted({name for name, _ in differing})
        last = differing
        time.sleep(SHORTEST_PAUSE if differing else max(SHORTEST_PAUSE, (time.monotonic() - started) / LOOKING_SHARE))
