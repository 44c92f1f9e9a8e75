"""Gathers, in the baseline, what a test uses besides code with probes."""

import linecache
import os
import sys
from collections.abc import Iterator, Mapping

from ...model.baseline import Note
from ..integrations.psycopg import Connections
from ..sandbox import linux, startup
from ..sandbox.inotify import OpenedFiles
from ..sandbox.layout import Layout
from ..sandbox.modules import namespaces
from .state.describing import digest_of
from .state.tracking import State


class Notes:
    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._file = os.open(layout.notes, os.O_RDONLY | getattr(os, "O_BINARY", 0))
        self._read, self._seek = os.read, os.lseek  # Tests replace them.
        self._sources = {os.path.join(layout.project, path): path for path in startup.state["sources"]}
        self._own: list[Note] = []
        self._connections = Connections(lambda resource: self._own.append(("claim", resource)))
        self._opened = OpenedFiles(str(layout.project))
        self._has_programs = False

    def before_test(self) -> None:
        for path in linecache.cache.keys() & self._sources:  # So that each test's reading of source shows.
            del linecache.cache[path]
        self._connections.watch_loaded_drivers()

    def take(self) -> set[Note]:
        """Give the notes made since the last call, by this process and by the Pythons that it has started."""
        self._seek(self._file, 0, os.SEEK_CUR)  # Under Wine, a file that has ended stays so until a seek.
        text = b"".join(iter(lambda: self._read(self._file, 1 << 16), b""))
        lines = (line.decode("unicode_escape").partition(" ") for line in text.splitlines())
        notes: set[Note] = {(kind, _without_names(words)) for kind, _, words in lines}
        notes.update(self._own)
        self._own.clear()
        opened = self._opened.take()
        # A program may live on, and do its reading during a later test.
        is_running = self._has_programs and bool(linux.children(os.getpid()))
        self._has_programs = is_running or ("program", "") in notes
        if self._has_programs:
            notes.update([("program", ""), *self._used_by_programs(opened)])
        return notes

    def _used_by_programs(self, opened: Mapping[str, bool] | None) -> Iterator[Note]:
        """Where the system cannot tell which files were opened, a program may have read all the source."""
        sources = set(self._sources.values())
        if opened is None or startup.state["links_data"]:  # Nothing shows who opens a file through a link.
            yield ("reads-anything", "")
        for path, was_changed in (dict.fromkeys(sources, False) if opened is None else opened).items():
            yield "read" if path in sources else "wrote" if was_changed else "data", path

    def note_startup(self, notes: set[Note]) -> None:
        """Note the libraries that a fork server can load ahead of the project."""
        safe = set(startup.state.get("before_putenv", sys.modules))
        names = [
            name
            for name, space in namespaces().items()
            if (name in safe or name.partition(".")[0] in sys.stdlib_module_names)
            and isinstance(file := space.get("__file__"), str)
            and not file.startswith(str(self._layout.folder))
            and getattr(space.get("__spec__"), "name", None) == name
            and not name.endswith("__main__")  # Some packages start a program there.
            and not type(space.get("__loader__")).__module__.startswith("_pytest")  # Pytest wants to rewrite it.
        ]
        notes.add(("libraries", " ".join(names)))

    def note_ending(self, notes: set[Note], state: State | None, modules: Mapping[str, str]) -> None:
        spaces = namespaces()
        for name in set(modules.values()) & spaces.keys():
            file = spaces[name].get("__file__")
            if isinstance(file, str) and not os.path.realpath(file).startswith(str(self._layout.project)):
                notes.add(("twin", f"{name} {file}"))
        for space in spaces.values():  # Loading one of these opens no file that an audit hook sees.
            file = space.get("__file__")
            is_compiled = isinstance(file, str) and file.endswith((".so", ".pyd")) and "lib-dynload" not in file
            if is_compiled and not str(file).startswith(str(self._layout.folder)):
                notes.add(("outside", str(file)))
        kilobytes = linux.status_field("self", "VmPeak").partition(" ")[0]
        notes.add(("memory", str(int(kilobytes or 0) * 1024)))
        if state:
            notes.update(("uninspectable", name) for name in (*state.uninspectable, *state.library_tables()))


def _without_names(path: str) -> str:
    """Digest each name in a temporary path. A test's folder is named after its parameters, which may be secrets."""
    top, *names = path.split("/")
    return "/".join([top, *map(digest_of, names)]) if top == "<tmp>" else path
