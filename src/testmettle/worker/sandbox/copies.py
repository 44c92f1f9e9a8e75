"""A worker's copy of a folder, put back as it was whenever a trial has changed it."""

import errno
import glob
import os
import shutil
import stat
import time
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from .inotify import Notifier

Contents = dict[str, str]
"""Each entry that the copy should have, with the file that holds its right content. Parents come first."""

Stamp = tuple[int, ...]
# Windows does not let a file be replaced or deleted, and perhaps not read, while a process has it open.
IN_USE = (PermissionError,) if os.name == "nt" else ()


class Copy:
    def __init__(self, folder: Path, original: Path) -> None:
        self.folder, self._original = folder, original
        self.pristine = _contents_of(original)
        self._contents: Contents = {}
        self._stamps: dict[str, Stamp] = {}
        self._uncopyable: set[str] = set()  # They are left alone: sockets, and Windows' open temporary files.
        self._notifier = Notifier()
        self._is_doubted = False
        self._edited, self._mtime = "", int(time.time())
        self.restore(self.pristine)

    def renew(self, changed: Collection[str]) -> None:
        """Follow the original, in which these entries are new, gone or different. Other files keep their bytecode."""
        for path in (self.folder / name for name in changed if name.endswith(".py")):
            for bytecode in path.parent.glob(f"__pycache__/{glob.escape(path.stem)}.*"):
                remove(bytecode)
        outdated, self._edited = {*changed, self._edited}, ""
        self._contents = {name: origin for name, origin in self._contents.items() if name not in outdated}
        self.pristine = _contents_of(self._original)
        self.restore(self.pristine)

    def changed(self) -> set[str]:
        """Give the entries that differ from what was last put there."""
        self._is_doubted |= self._notifier.has_news()
        if not self._is_doubted:
            return set()
        found = self._scan()
        changed = {name for name in found.keys() | self._contents.keys() if found.get(name) != self._stamps.get(name)}
        self._is_doubted = bool(changed)
        return changed

    def doubt(self) -> None:
        """Note that the copy may have been changed. Where the system tells of changes, this is not needed."""
        self._is_doubted |= not self._notifier.is_working

    def restore(self, contents: Contents) -> None:
        if contents is self._contents and not (self._is_doubted or self._notifier.has_news()):
            return
        self.folder.mkdir(exist_ok=True)
        self._notifier.watch(str(self.folder))
        found = self._scan()
        for name in found.keys() - contents.keys():
            with suppress(*IN_USE):
                remove(self.folder / name)
        for name, origin in contents.items():
            if origin != self._contents.get(name) or name not in found or found[name] != self._stamps[name]:
                self._put(name, origin)
        self._stamps = {name: self._stamps[name] for name in contents}
        self._contents, self._is_doubted = contents, False
        self._notifier.has_news()

    def keep_changes(self, store: Path) -> Contents:
        """Make what is there now something that the copy can be restored to."""
        self._uncopyable.update(name for name, stamp in self._scan().items() if stat.S_ISSOCK(stamp[0]))
        found = self._scan()
        changed = {name for name in found if name not in self._contents or found[name] != self._stamps[name]}
        if changed or len(found) != len(self._contents):
            remove(store)
            store.mkdir(parents=True)
            kept = {name: str(store / str(number)) for number, name in enumerate(changed)}
            for name, place in kept.items():
                if stat.S_ISDIR(found[name][0]):
                    self._notifier.watch(str(self.folder / name))
                try:
                    _copy_entry(str(self.folder / name), place)
                except FileNotFoundError:  # A thread or a daemon of the suite's has deleted it.
                    del found[name]
                except IN_USE:
                    del found[name]
                    self._uncopyable.add(name)
            self._contents, self._stamps = {name: kept.get(name) or self._contents[name] for name in found}, found
        return self._contents

    def edit(self, edit: tuple[str, bytes] | None) -> None:
        """Give one file other content, in place of the last edit."""
        if not (edit or self._edited):
            return
        if self._edited and not (edit and edit[0] == self._edited):
            self._put(self._edited, self._contents[self._edited])
        self._edited = edit[0] if edit else ""
        if edit:
            name, content = edit
            path = os.path.join(self.folder, name)
            # Cached bytecode is matched by size and whole seconds, so each version gets a second of its own.
            self._mtime -= 1 + (self._mtime - 1 == int(os.stat(self._contents[name]).st_mtime))
            os.unlink(path)
            with open(path, "wb") as file:
                file.write(content)
            os.chmod(path, self._stamps[name][0])
            os.utime(path, (self._mtime, self._mtime))
            self._stamps[name] = _stamp(os.lstat(path))
        self._notifier.has_news()

    def _scan(self) -> dict[str, Stamp]:
        found = _scan(self.folder)
        for name in self._uncopyable:
            found.pop(name, None)
        return found

    def _put(self, name: str, origin: str) -> None:
        path = os.path.join(self.folder, name)
        try:
            _copy_entry(origin, path)
            self._stamps[name] = _stamp(os.lstat(path))
        except FileNotFoundError:  # The suite has deleted it again at once. A lost origin is still an error.
            self._stamps[name] = (os.lstat(origin).st_mode,)
        except IN_USE:
            self._stamps[name] = _stamp(os.lstat(path))
        if stat.S_ISDIR(self._stamps[name][0]):
            self._notifier.watch(path)


def _contents_of(original: Path) -> Contents:
    return {name: os.path.join(original, name) for name in _scan(original)}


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
                    found[below + entry.name] = _stamp(os.lstat(entry))  # On Windows, a listing tells less.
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
    elif stat.S_ISFIFO(mode):
        remove(path)
        os.mkfifo(path, stat.S_IMODE(mode))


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
    except OSError as error:
        if error.errno != errno.ENOTEMPTY:  # Else a thread or a daemon is filling it.
            raise
