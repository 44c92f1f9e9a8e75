"""A fork server: a test process that has stopped at some point of its run, and forks there for each trial."""

import gc
import os
import random
import stat
import sys
import threading
import warnings
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import IO

from ..sandbox import linux
from ..sandbox.layout import CONTROL

MACOS_FRAMEWORKS = (b"/CoreFoundation.framework/", b"/Foundation.framework/")


def descriptors() -> set[int]:
    found = set()
    for fd in map(int, os.listdir("/dev/fd")):
        with suppress(OSError):  # The listing's own is closed by now.
            os.fstat(fd)
            found.add(fd)
    return found


def reason_not_to_fork(ours: Collection[int]) -> str:
    """Name anything that a fork would lose, or share with the next trial."""
    import fcntl

    if threading.active_count() > 1:
        return "threads are running"
    if linux.children(os.getpid()):
        return "a child process is running"
    if sys.platform == "darwin" and _has_frameworks():
        return "system frameworks are loaded"
    if any(" rw-s " in line and f"/{CONTROL}/" not in line for line in linux.read_proc("self/maps").splitlines()):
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


class ForkServer:
    """Forks this process, as it stands, for each trial."""

    def __init__(self, ours: Collection[int], scratch: Path) -> None:
        """`ours` are the descriptors that the project did not open. `scratch` is a folder for temporary files."""
        self._scratch = scratch
        self.refusal = reason_not_to_fork(ours)
        regular = [fd for fd in descriptors() if stat.S_ISREG(os.fstat(fd).st_mode)]
        self._files = [OpenFile(fd) for fd in regular if fd not in ours]
        self._captures = [fd for fd in regular if fd in ours and not os.fstat(fd).st_nlink]
        self._folder = os.getcwd()
        gc.freeze()  # Or each child's first collection would touch, and so copy, every page.

    def fork(self) -> int:
        """Give the child's id, or 0 in the child, which leads a process group of its own."""
        for stream in filter(None, (sys.stdout, sys.stderr, sys.__stdout__, sys.__stderr__)):
            stream.flush()
        chance = random.getstate()
        pid = fork()
        with suppress(OSError):  # Both sides do this, so it holds whichever runs first.
            os.setpgid(pid, pid)
        if not pid:
            linux.die_with_parent()
            os.chdir(self._folder)  # The folder may have been deleted and restored.
            random.setstate(chance)  # CPython reseeds in the child.
            for file in self._files:
                file.rewind()
            self._renew_captures()
        return pid

    def _renew_captures(self) -> None:
        """Give the framework new files to capture output in, since the old ones are shared with other children."""
        fresh: dict[int, IO[bytes]] = {}
        for fd in self._captures:
            if (inode := os.fstat(fd).st_ino) not in fresh:
                fresh[inode] = open(os.path.join(self._scratch, f"capture-{os.getpid()}"), "w+b")  # noqa: SIM115
                os.unlink(fresh[inode].name)
            os.dup2(fresh[inode].fileno(), fd, inheritable=os.get_inheritable(fd))
        for file in fresh.values():
            file.close()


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
