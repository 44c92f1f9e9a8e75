"""A host: a process that stops at one point of a pytest run, and forks there for each trial."""

import gc
import os
import random
import stat
import sys
import threading
import warnings
from collections.abc import Callable, Collection
from contextlib import suppress
from typing import Any

from . import linux
from .tripwires import TRIPPED_FILE
from .wire import Wire

Request = dict[str, Any]
MACOS_FRAMEWORKS = (b"/CoreFoundation.framework/", b"/Foundation.framework/")


def descriptors() -> set[int]:
    found = set()
    for fd in map(int, os.listdir("/dev/fd")):
        with suppress(OSError):  # The listing's own is closed by now.
            os.fstat(fd)
            found.add(fd)
    return found


def reason_not_to_fork(ours: Collection[int]) -> str:
    """A fork would lose, or share with the next trial, something that this process holds."""
    import fcntl

    if threading.active_count() > 1:
        return "threads are running"
    if linux.children(os.getpid()):
        return "a child process is running"
    if sys.platform == "darwin" and _has_frameworks():
        return "system frameworks are loaded"
    if any(" rw-s " in line and not line.endswith(TRIPPED_FILE) for line in linux.read_proc("self/maps").splitlines()):
        return "memory is shared between processes"
    for fd in descriptors().difference(ours):
        mode, flags = os.fstat(fd).st_mode, fcntl.fcntl(fd, fcntl.F_GETFL)
        is_log_or_input = flags & os.O_APPEND or flags & os.O_ACCMODE == os.O_RDONLY
        if not (stat.S_ISCHR(mode) or stat.S_ISDIR(mode) or (stat.S_ISREG(mode) and is_log_or_input)):
            return "a file is open for writing" if stat.S_ISREG(mode) else "a connection or pipe is open"
    if len(linux.threads(os.getpid())) > 1:
        # Some libraries, such as OpenBLAS, stop their threads for a fork and start them again when needed.
        if not (pid := fork()):
            os._exit(0)
        os.waitpid(pid, 0)
        if len(linux.threads(os.getpid())) > 1:
            return "threads are running"
    return ""


def _has_frameworks() -> bool:
    import ctypes

    system = ctypes.CDLL(None)
    system._dyld_get_image_name.restype = ctypes.c_char_p
    images = (system._dyld_get_image_name(number) for number in range(system._dyld_image_count()))
    return any(framework in image for image in images for framework in MACOS_FRAMEWORKS)


def fork() -> int:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return os.fork()


def serve(wire: Wire, ours: Collection[int], refusal_of: Callable[[Request], str]) -> Request | None:
    """Returns in each forked child with its request, and at last in the host with None."""
    reason = reason_not_to_fork(ours)
    wire.send(reason)
    if reason:
        return None
    files = [OpenFile(fd) for fd in descriptors().difference(ours) if stat.S_ISREG(os.fstat(fd).st_mode)]
    folder, chance = os.getcwd(), random.getstate()
    for stream in (sys.stdout, sys.stderr, sys.__stdout__, sys.__stderr__):
        if stream:
            stream.flush()
    gc.freeze()  # Or each child's first collection would touch, and so copy, every page.
    scout = 0
    while True:
        try:
            request: Request = wire.receive()
        except EOFError:
            return None
        if refusal := refusal_of(request):
            wire.send(refusal)
            continue
        if pipes := request.get("scout"):
            if scout:
                os.waitpid(scout, 0)
            # Opened here, so that they are open by the time that the worker hears of the scout.
            request["scout"] = os.open(pipes[0], os.O_RDONLY), os.open(pipes[1], os.O_WRONLY)
        if not (pid := os.fork()):
            break
        with suppress(OSError):  # Both sides do this, so it holds whichever runs first.
            os.setpgid(pid, pid)
        if pipes:
            Wire(*request["scout"]).close()
            scout = pid
        wire.send(pid)
        if not pipes:
            wire.send(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
    os.setpgid(0, 0)
    linux.die_with_parent()
    wire.close()
    os.chdir(folder)  # The folder may have been deleted and restored.
    random.setstate(chance)  # CPython reseeds in the child.
    for file in files:
        file.rewind()
    return request


class OpenFile:
    """Forks share its position, and restoring the copy may have put a new file under its name."""

    def __init__(self, fd: int) -> None:
        import fcntl

        self._fd, self._offset, self._flags = fd, os.lseek(fd, 0, os.SEEK_CUR), fcntl.fcntl(fd, fcntl.F_GETFL)
        self._path = ""
        with suppress(OSError):
            self._path = os.readlink(f"/proc/self/fd/{fd}")

    def rewind(self) -> None:
        with suppress(OSError):
            if not os.path.samestat(os.stat(self._path), os.fstat(self._fd)):
                fresh = os.open(self._path, self._flags)
                os.dup2(fresh, self._fd, inheritable=False)
                os.close(fresh)
        os.lseek(self._fd, self._offset, os.SEEK_SET)
