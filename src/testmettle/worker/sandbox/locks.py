"""Locks on files, which the system frees when their holder dies."""

import os
import sys
import time

if sys.platform == "win32":
    import msvcrt

    _HELD = OSError  # Wine gives no error number.

    def _take(fd: int) -> None:
        msvcrt.locking(fd, msvcrt.LK_NBLCK, 1)

else:
    import fcntl

    _HELD = (BlockingIOError, PermissionError)

    def _take(fd: int) -> None:
        fcntl.flock(fd, fcntl.LOCK_EX | fcntl.LOCK_NB)


def try_lock(path: str | os.PathLike[str]) -> int | None:
    """A descriptor that holds the lock until it is closed, or None if another holds it."""
    fd = os.open(path, os.O_RDWR | os.O_CREAT, 0o666)
    try:
        _take(fd)
    except _HELD:
        os.close(fd)
        return None
    return fd


def wait_for_lock(path: str | os.PathLike[str]) -> int:
    while (fd := try_lock(path)) is None:
        time.sleep(0.005)
    return fd
