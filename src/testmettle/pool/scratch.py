"""A run's temporary folder. One that a killed run left behind is removed by the next run."""

import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from testmettle.pool.workers import disk_full
from testmettle.worker.sandbox.copies import remove
from testmettle.worker.sandbox.locks import try_lock

PREFIX = "mettle-"
LOCK = "in-use-by-mettle"


@contextmanager
def scratch_folder() -> Iterator[Path]:
    _remove_abandoned()
    try:
        scratch = Path(tempfile.mkdtemp(prefix=PREFIX)).resolve()
        lock = try_lock(scratch / LOCK)
        assert lock is not None
        # Only a lock with something in it has been taken, so no other run mistakes this folder for abandoned.
        os.write(lock, str(time.time()).encode())
    except OSError as error:
        raise disk_full("the temporary folder") from error
    try:
        yield scratch
    finally:
        os.close(lock)
        with suppress(PermissionError):  # On Windows a virus scanner may hold a file, and the results are safe by now.
            remove(scratch)


def _remove_abandoned() -> None:
    """Remove this user's folders whose lock is free: the system frees it when its holder dies."""
    for marker in Path(tempfile.gettempdir()).glob(f"{PREFIX}*/{LOCK}"):
        with suppress(OSError):
            found = marker.parent.lstat()
            is_ours = not marker.parent.is_symlink() and (not hasattr(os, "getuid") or found.st_uid == os.getuid())
            if is_ours and marker.stat().st_size and (lock := try_lock(marker)) is not None:
                os.close(lock)
                remove(marker.parent)
