"""Turns the interpreter's audit events into "this path is about to be changed"."""

from __future__ import annotations

import os
import sys

from .startup import is_within

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

WRITING = os.O_WRONLY | os.O_RDWR | os.O_TRUNC | os.O_APPEND | os.O_CREAT
# For each event: where its paths and their folders' descriptors are, and whether the call follows a last link.
CHANGING: dict[str, tuple[list[tuple[int, int | None]], bool]] = {
    "os.remove": ([(0, 1)], False),
    "os.rmdir": ([(0, 1)], False),
    "os.mkdir": ([(0, 2)], False),
    "os.rename": ([(0, 2), (1, 3)], False),
    "os.symlink": ([(1, 2)], False),
    "os.link": ([(1, 3)], False),
    "shutil.rmtree": ([(0, None)], False),
    "os.truncate": ([(0, None)], True),
    "os.chmod": ([(0, 2)], True),
    "os.chown": ([(0, 3)], True),
    "os.utime": ([(0, 3)], True),
    "sqlite3.connect": ([(0, None)], True),
}
MOST_LINKS = 40  # As in Linux.
DEVICES = ("/dev/null", "/dev/tty", "/dev/pts/", "/dev/ptmx", "/dev/std", "/dev/fd/", "/dev/zero", "/proc/", "\\\\.\\")


def exists(path: str, lstat: Callable[[str], object] = os.lstat) -> bool:
    """Tests may have replaced `os.lstat`, so this keeps its own reference."""
    try:
        lstat(path)
    except (OSError, ValueError):
        return False
    return True


class Resolver:
    """Tests may have replaced `os.path` or `open` by the time an event comes, so it keeps its own references."""

    def __init__(self) -> None:
        self._readlink, self._getcwd, self._lstat = os.readlink, os.getcwd, os.lstat
        self._fsdecode, self._isabs = os.fsdecode, os.path.isabs

    def resolved(self, path: str, follow: bool = True, depth: int = 0) -> str:
        """`os.path.realpath`, which cannot be used: it looks up functions that a test may have mocked."""
        if os.name == "nt":
            return os.path.abspath(path)
        done = "" if path.startswith("/") else self._getcwd().rstrip("/")
        parts = [part for part in path.split("/") if part not in ("", ".")]
        for place, part in enumerate(parts, 1):
            if part == "..":
                done = done.rpartition("/")[0]
                continue
            parent, done = done, f"{done}/{part}"
            is_link_to_follow = (follow or place < len(parts)) and depth < MOST_LINKS
            try:
                target = self._readlink(done) if is_link_to_follow else None
            except OSError:
                target = None
            if target:
                done = self.resolved(target if target.startswith("/") else f"{parent}/{target}", True, depth + 1)
                done = done.rstrip("/")
        return done or "/"


class Auditor(Resolver):
    def __init__(self, state: dict[str, Any]) -> None:
        super().__init__()
        self.state = state
        self.handlers: dict[str, Callable[[str, tuple[Any, ...]], None]] = dict.fromkeys(CHANGING, self._on_change)
        self.handlers["open"] = self._on_open

    def install(self) -> None:
        handlers = self.handlers

        def audit(event: str, arguments: tuple[Any, ...]) -> None:
            if event in handlers:
                handlers[event](event, arguments)

        sys.addaudithook(audit)

    def changing(self, event: str, path: str) -> None:
        """Deal with a change of a path outside the worker's sandbox."""

    def changing_inside(self, event: str, path: str) -> None:
        self.state["has_written"] = True

    def reading(self, path: object) -> None:
        pass

    def _on_open(self, event: str, arguments: tuple[Any, ...]) -> None:
        path, _, flags = arguments
        if flags & WRITING:
            self._consider("append" if flags & os.O_APPEND else event, path, None, follow=True)
        else:
            self.reading(path)

    def _on_change(self, event: str, arguments: tuple[Any, ...]) -> None:
        places, follow = CHANGING[event]
        for path, folder in places:
            self._consider(event, arguments[path], arguments[folder] if folder else None, follow)

    def _consider(self, event: str, given: Any, folder_fd: int | None, follow: bool) -> None:
        try:
            path = self._fsdecode(given)
            if event == "sqlite3.connect":
                if not path or ":memory:" in path or "mode=memory" in path or "mode=ro" in path:
                    return
                path = path.removeprefix("file:").partition("?")[0]
            if path.startswith(DEVICES) or path.upper() == "NUL":
                return
            if folder_fd is not None and folder_fd >= 0 and not self._isabs(path):
                path = self._readlink(f"/proc/self/fd/{folder_fd}") + os.sep + path
            link = self._link_to_users_file(path) if follow and self.state["links_data"] else None
            path = link or self.resolved(path, follow)
        except (TypeError, ValueError, OSError):  # A descriptor, or a path that the call itself will reject.
            return
        if link:
            _replace_with_copy(link)
        if f"{os.sep}__pycache__" in path:
            return
        if any(is_within(path, folder) for folder in self.state["private"]):
            self.state.setdefault("touched", {}).setdefault(path, exists(path))
            self.changing_inside(event, path)
        else:
            self.changing(event, path)

    def _link_to_users_file(self, path: str) -> str | None:
        """Find the link by which this path leaves the sandbox for a file of the project, if it does."""
        state = self.state
        for _ in range(MOST_LINKS):
            link = self.resolved(path, follow=False)
            try:
                path = os.path.join(link.rpartition("/")[0], self._readlink(link))
            except OSError:
                break
            is_users = is_within(path, state["root"]) and not is_within(path, state["scratch"])
            if is_users and is_within(link, state["sandbox"]) and os.path.isfile(path):
                return link
        return None


def _replace_with_copy(link: str) -> None:
    import shutil

    os.replace(shutil.copy2(link, f"{link}.{os.getpid()}"), link)
