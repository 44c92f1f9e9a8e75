"""A worker's copy of a folder, put back as it was whenever a trial has changed it."""

import os
import shutil
import stat
import time
from contextlib import suppress
from pathlib import Path

from .linux import Notifier

Baseline = dict[str, str]
"""Each entry that the copy should have, with the file that holds its right content. Parents come first."""

Stamp = tuple[int, ...]


class Copy:
    def __init__(self, folder: Path, master: Path) -> None:
        self.folder = folder
        self.pristine: Baseline = {name: os.path.join(master, name) for name in _scan(master)}
        self._baseline: Baseline = {}
        self._stamps: dict[str, Stamp] = {}
        self._notifier = Notifier()
        self._edited, self._mtime = "", int(time.time())
        self.restore(self.pristine)

    def restore(self, baseline: Baseline) -> None:
        if baseline is self._baseline and not self._notifier.maybe_changed():
            return
        self.folder.mkdir(exist_ok=True)
        self._notifier.watch(str(self.folder))
        found = _scan(self.folder)
        for name in found.keys() - baseline.keys():
            remove(self.folder / name)
        for name, origin in baseline.items():
            if origin != self._baseline.get(name) or name not in found or found[name] != self._stamps[name]:
                self._put(name, origin)
        self._baseline = baseline
        self._notifier.maybe_changed()

    def keep_changes(self, store: Path) -> Baseline:
        """Make what is there now a baseline of its own."""
        found = _scan(self.folder)
        changed = {name for name in found if name not in self._baseline or found[name] != self._stamps[name]}
        if changed or len(found) != len(self._baseline):
            remove(store)
            store.mkdir(parents=True)
            kept = {name: str(store / str(number)) for number, name in enumerate(changed)}
            for name, place in kept.items():
                _copy_entry(str(self.folder / name), place)
                if stat.S_ISDIR(found[name][0]):
                    self._notifier.watch(str(self.folder / name))
            self._baseline, self._stamps = {name: kept.get(name) or self._baseline[name] for name in found}, found
        return self._baseline

    def edit(self, edit: tuple[str, bytes] | None) -> None:
        """Give one file other content, in place of the last edit."""
        if self._edited and not (edit and edit[0] == self._edited):
            self._put(self._edited, self._baseline[self._edited])
        self._edited = edit[0] if edit else ""
        if edit:
            name, content = edit
            path = os.path.join(self.folder, name)
            # Cached bytecode is matched by size and whole seconds, so each version gets a second of its own.
            self._mtime -= 1 + (self._mtime - 1 == int(os.stat(self._baseline[name]).st_mtime))
            os.unlink(path)
            with open(path, "wb") as file:
                file.write(content)
            os.chmod(path, self._stamps[name][0])
            os.utime(path, (self._mtime, self._mtime))
            self._stamps[name] = _stamp(os.lstat(path))
        self._notifier.maybe_changed()

    def _put(self, name: str, origin: str) -> None:
        path = os.path.join(self.folder, name)
        _copy_entry(origin, path)
        self._stamps[name] = _stamp(os.lstat(path))
        if stat.S_ISDIR(self._stamps[name][0]):
            self._notifier.watch(path)


def _stamp(found: os.stat_result) -> Stamp:
    if stat.S_ISDIR(found.st_mode):
        return found.st_mode, found.st_ino
    return found.st_mode, found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns


def _scan(folder: Path) -> dict[str, Stamp]:
    found: dict[str, Stamp] = {}
    pending = [""]
    while pending:
        below = pending.pop()
        # A folder that cannot be listed looks empty, so it is rebuilt.
        with suppress(OSError), os.scandir(os.path.join(folder, below)) as entries:
            for entry in entries:
                if entry.name != "__pycache__":
                    found[below + entry.name] = _stamp(entry.stat(follow_symlinks=False))
                    if entry.is_dir(follow_symlinks=False):
                        pending.append(f"{below}{entry.name}/")
    return found


def _copy_entry(origin: str, path: str) -> None:
    mode = os.lstat(origin).st_mode
    if stat.S_ISDIR(mode):
        if os.path.islink(path) or not os.path.isdir(path):
            remove(path)
            os.mkdir(path)
        os.chmod(path, mode | stat.S_IRWXU)
    elif stat.S_ISLNK(mode) or stat.S_ISREG(mode):
        # Writing into what is there could reach, through a link, a file that is not ours.
        remove(path)
        shutil.copy2(origin, path, follow_symlinks=False)


def remove(path: str | Path) -> None:
    """Delete a file, a link or a tree, also one that a test made read-only."""
    try:
        if not stat.S_ISDIR(os.lstat(path).st_mode):
            os.unlink(path)
            return
        os.chmod(path, stat.S_IRWXU)
        for name in os.listdir(path):
            remove(os.path.join(path, name))
        os.rmdir(path)
    except (FileNotFoundError, NotADirectoryError):
        pass
    except PermissionError:
        if not os.path.islink(path):
            os.chmod(path, stat.S_IRWXU)
        os.chmod(os.path.dirname(path), stat.S_IRWXU)
        os.unlink(path)
