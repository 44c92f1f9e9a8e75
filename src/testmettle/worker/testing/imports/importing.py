"""Follows a test process's imports, for a worker that compares their outcome with and without a mutation."""

import marshal
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from .... import protocol
from ....model.baseline import Note
from ...compat import cpython, dictionaries
from ...graphs import KEPT, text_of
from ...sandbox.layout import Layout
from ..state.switches import switches
from .calls import OutsideCalls
from .walking import Walk
from .watching import Watcher


class Imports:
    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self.calls = OutsideCalls(str(layout.code))
        self._watcher: Watcher | None = None
        self._wanted = protocol.Collect()
        self.state: protocol.ImportState | None = None
        self._reads: dict[str, str] = {}

    def go_on(self, request: protocol.Collect | protocol.PauseBefore) -> None:
        """Call this each time that the worker lets the imports go on."""
        self._wanted = request if isinstance(request, protocol.Collect) else self._wanted
        if isinstance(request, protocol.PauseBefore) or request.graph:
            cpython.fix_temporary_names()  # Or imports that make such a file would never leave the same twice.
            self.calls.start()
        else:
            self.calls.stop()

    def end(self, is_internal: Callable[[Any], bool], held: Iterable[Any], plugins: Iterable[Any] = ()) -> None:
        """Make the graph, once, if it is wanted. The test framework has `held`, and all that is in `plugins`."""
        if not self._wanted.graph or self.state:
            return
        self.state = protocol.ImportState()
        if not self.calls.stop():
            return
        names = frozenset({*self.calls.names(), *self._wanted.names})
        walk = Walk(str(self._layout.code), is_internal, names)
        settings = [kind.read(thing) for _, thing, kind in switches()]
        try:
            walk.walk(walk.own_modules(), [*held, *self.calls.made, *settings, sys.path], plugins)
        except Exception:  # It is too large, or holds something that cannot be read. Then tests must tell.
            return
        if self._wanted.graph == "watched":
            if not dictionaries.can_set_class():
                return
            self._watcher = Watcher(walk.nodes, walk.things, self._layout.control / "reads")
        self.state = protocol.ImportState(marshal.dumps(walk.nodes, 2), names, self._reads)

    def charge(self, file: str | None) -> None:
        """Put the latest reads down to making a file's tests. With "" they concern all tests, and with None, none."""
        if self._watcher:
            reads = [slot for slot in self._watcher.take() if slot[1] != KEPT]
            if file is not None:
                self._reads[file] = f"{self._reads.get(file, '')} {text_of(reads)}"

    def take_notes(self) -> Iterator[Note]:
        if self._watcher:
            yield "slots", text_of(self._watcher.take())
