"""Linux tells of what any process does to the files in a folder. Elsewhere these classes know nothing."""

import os
import struct
from collections.abc import Iterator
from contextlib import suppress

from .linux import libc

# Modified, attributes changed, closed after writing, moved, created, deleted.
CHANGES = 0x2 | 0x4 | 0x8 | 0x40 | 0x80 | 0x100 | 0x200 | 0x400 | 0x800
OPENED, OVERFLOWED, IS_FOLDER, NOT_UNLINKED = 0x20, 0x4000, 0x40000000, 0x04000000
EVENT = struct.Struct("iIII")
_read = os.read  # Tests replace it.
BYTECODE = "__pycache__"


class Notifier:
    def __init__(self, mask: int = CHANGES) -> None:
        start = libc("inotify_init1")
        self._fd = start(os.O_NONBLOCK | os.O_CLOEXEC) if start else -1
        self._mask = mask | NOT_UNLINKED
        self._folders: dict[int, str] = {}

    @property
    def is_working(self) -> bool:
        return self._fd >= 0

    def watch(self, folder: str) -> None:
        add = libc("inotify_add_watch")
        if self.is_working and add:
            self._folders[number := add(self._fd, os.fsencode(folder), self._mask)] = folder
            if number < 0:  # The system's limit has been reached.
                os.close(self._fd)
                self._fd = -1

    def has_news(self) -> bool:
        """Say whether anything has happened since the last call."""
        return bool(self._take())

    def events(self) -> Iterator[tuple[str, int]]:
        """Give the path and the mask of each event since the last call."""
        data, offset = self._take(), 0
        while offset < len(data):
            number, mask, _, size = EVENT.unpack_from(data, offset)
            offset += EVENT.size + size
            name = data[offset - size : offset].rstrip(b"\0").decode(errors="surrogateescape")
            yield f"{self._folders.get(number)}/{name}", mask

    def _take(self) -> bytes:
        data = b""
        with suppress(OSError):  # There is no more, or a test has closed the descriptor.
            while self.is_working:
                data += _read(self._fd, 1 << 16)
        return data


class OpenedFiles:
    """The files of a tree that any process opens."""

    def __init__(self, root: str) -> None:
        self._root, self._notifier = root, Notifier(CHANGES | OPENED)
        for folder, inner, _ in os.walk(root):
            inner[:] = [name for name in inner if name != ".git"]
            self._notifier.watch(folder)

    def take(self) -> dict[str, bool] | None:
        """Give each file since the last call, and whether it was changed. None if the system cannot tell."""
        found: dict[str, bool] = {}
        for path, mask in self._notifier.events():
            if mask & OVERFLOWED:
                return None
            folder, file = os.path.split(name := path[len(self._root) + 1 :])
            if mask & IS_FOLDER:
                if file == BYTECODE and mask & CHANGES:
                    self._notifier.watch(path)
            elif os.path.basename(folder) == BYTECODE:  # A Python that finds bytecode does not open the source.
                found.setdefault(os.path.join(os.path.dirname(folder), f"{file.partition('.')[0]}.py"), False)
            else:
                found[name] = found.get(name, False) or bool(mask & CHANGES)
        return found if self._notifier.is_working else None
