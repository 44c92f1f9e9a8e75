"""Locks on files, which the system frees when their holder dies."""

import errno
import os
import sys
import time

if sys.platform == "win32":
    import msvcrt

    def _take(fd: int) -> None:
        try:
            msvcrt.locking(fd, msvcrt.LK_NBLCK, 1)
        except OSError as error:  # For a lock that is held, Wine leaves the error number as it was.
            raise error if error.errno == errno.EINVAL else BlockingIOError from None

else:
    import fcntl

    def _take(fd: int) -> None:
        fcntl.flock(fd, fcntl.LOCK_EX | fcntl.LOCK_NB)


def try_lock(path: str | os.PathLike[str]) -> int | None:
    """A descriptor that holds the lock until it is closed, or None if another holds it."""
    fd = os.open(path, os.O_RDWR | os.O_CREAT, 0o666)
    try:
        _take(fd)
    except (BlockingIOError, PermissionError):
        os.close(fd)
        return None
    return fd


def wait_for_lock(path: str | os.PathLike[str]) -> int:
    while (fd := try_lock(path)) is None:
        time.sleep(0.005)
    return fd
