"""Takes the original anew for workers that are kept, and finds what they must copy again."""

import os
import stat
from collections.abc import Callable
from pathlib import Path

from testmettle.pool.original import Original
from testmettle.worker.sandbox.copies import remove

# A file may be saved again, with the same time, within the seconds that its clock rounds to.
SETTLING_SECONDS = 2


def copy_again(folder: Path, copy: Callable[[], Original]) -> tuple[Original, list[str]]:
    """Replace the original in this folder. Also gives the entries that are new, gone or different."""
    outdated, copied_at = folder.with_name("outdated"), folder.stat().st_mtime
    remove(outdated)
    folder.rename(outdated)
    original = copy()
    names = _entries(folder) | _entries(outdated)
    changed = [name for name in sorted(names) if not _is_same(outdated / name, folder / name, copied_at)]
    remove(outdated)
    return original, changed


def _entries(folder: Path) -> set[str]:
    paths = (os.path.join(below, name) for below, folders, files in os.walk(folder) for name in (*folders, *files))
    return {path[len(str(folder)) + 1 :] for path in paths}


def _is_same(old: Path, new: Path, copied_at: float) -> bool:
    try:
        before, now = old.lstat(), new.lstat()
    except OSError:
        return False
    if before.st_mode != now.st_mode:
        return False
    if not stat.S_ISREG(now.st_mode):
        return stat.S_ISDIR(now.st_mode) or os.readlink(old) == os.readlink(new)
    if (before.st_size, before.st_mtime_ns) != (now.st_size, now.st_mtime_ns):
        return False
    return now.st_mtime < copied_at - SETTLING_SECONDS or old.read_bytes() == new.read_bytes()
