"""The digests of files."""

import hashlib
import os
import stat
import time
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path

from testmettle.pool.large_data import large_files
from testmettle.pool.original import link_target, walk_project

FOLDER, ABSENT = "folder", "absent"
LARGEST_READ = 64 << 20  # A larger file is known by its size and time.
SETTLING = 2_000_000_000  # A file may change again, unseen, within the nanoseconds that its clock rounds to.


class Digests:
    """A file is read again unless its inode, size and times are all as they were. No tool can set `ctime` back."""

    def __init__(self, known: Mapping[str, tuple[str, str]]) -> None:
        self._known = known
        self.stamps: dict[str, tuple[str, str]] = {}

    def of(self, path: str) -> str:
        try:
            found = os.stat(path)
            if stat.S_ISDIR(found.st_mode):
                return digest_of("\0".join(sorted(set(os.listdir(path)) - {"__pycache__"})))
            if not stat.S_ISREG(found.st_mode):
                return "special"
            if found.st_size > LARGEST_READ:
                return f"{found.st_size} {found.st_mtime_ns}"
            stamp = f"{found.st_ino} {found.st_size} {found.st_mtime_ns} {found.st_ctime_ns}"
            known_stamp, digest = self._known.get(path, ("", ""))
            if stamp != known_stamp:
                with open(path, "rb") as file:
                    digest = content_digest(file.read()) + "x" * bool(found.st_mode & stat.S_IXUSR)
            if found.st_ctime_ns < time.time_ns() - SETTLING and os.name != "nt":
                self.stamps[path] = stamp, digest
            return digest
        except (OSError, ValueError):
            return ABSENT

    def of_project(self, root: Path, unwanted: Collection[Path]) -> dict[str, str]:
        files = {}
        entries = list(walk_project(root, unwanted))
        large = large_files(root, (name for name, kind in entries if kind == "file"))
        for name, kind in entries:
            if kind == "file":
                files[name] = large.get(name) or self.of(f"{root}/{name}")
            elif kind == "folder":
                files[name] = FOLDER
            elif kind == "link":
                files[name] = f"link to {link_target(root / name, root)}".replace(str(root), "")
        return files


def content_digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:20]


def digest_of(facts: object) -> str:
    return hashlib.sha256(ascii(facts).encode()).hexdigest()[:32]


def our_outputs(root: Path, names: Collection[str]) -> list[str]:
    """Those of these files that standard output or error is going to."""
    streams = []
    for fd in (1, 2):
        with suppress(OSError):
            streams += [found] if stat.S_ISREG((found := os.fstat(fd)).st_mode) else []
    outputs = []
    for name in names if streams else ():
        with suppress(OSError):
            found = os.stat(f"{root}/{name}")
            outputs += [name] if any(os.path.samestat(found, stream) for stream in streams) else []
    return outputs
