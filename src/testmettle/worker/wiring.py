"""The worker's end of the tripwires: it lays their file, has a mutant's bytecode ready, and reads what tripped."""

import marshal
import os
from pathlib import Path
from typing import Any

from .catalogue import Catalogue
from .copies import remove
from .inserting import Inserter
from .layout import Layout
from .messages import Briefing, Edit
from .swapping import Swaps
from .tripwires import Tripwires


class Wiring:
    def __init__(self, layout: Layout, catalogue: Catalogue, briefing: Briefing) -> None:
        self._catalogue, self._briefing = catalogue, briefing
        self._inserters: dict[str, Inserter] = {}
        self._ready: Path | None = None
        self._tripwires: Tripwires | None = None
        self.settings: dict[str, Any] | None = None  # For the processes of a trial.
        if briefing.functions:
            remove(layout.bytecode)
            layout.bytecode.mkdir()
            first, count = {}, 0
            for path, functions in briefing.functions.items():
                first[path], count = count, count + functions
            # The name is unique so that a project that itself runs mettle keeps the two sets of marks apart.
            name = f"__mettle_{os.urandom(4).hex()}__"
            self.settings = {"name": name, "folder": str(layout.bytecode), "first": first, "count": count}
            self._tripwires = Tripwires(**self.settings)
            Path(self._tripwires.path).write_bytes(bytes(2 * count + 1))
            self._tripwires.connect()

    def _inserter(self, path: str) -> Inserter:
        if path not in self._inserters:
            is_wired = self._tripwires and path in self._tripwires.first
            self._inserters[path] = Inserter(self._catalogue[path], self._tripwires if is_wired else None)
        return self._inserters[path]

    def swaps(self, edit: Edit) -> Swaps:
        return self._inserter(edit.path).swaps(edit)

    def prepare(self, edit: Edit, source: bytes, is_needed: bool) -> None:
        """Spares each import of the mutated file its compiling. If none may come, only where that costs little."""
        if not self._tripwires or edit.path not in self._tripwires.first:
            return
        if not (path := Path(self._tripwires.kept_at(source, edit.path))).exists():
            inserter = self._inserter(edit.path)
            if code := inserter.grafted(edit) or (is_needed and inserter.compiled(edit, source)):
                if self._ready:
                    self._ready.unlink(missing_ok=True)
                path.write_bytes(marshal.dumps(code))
                self._ready = path

    def clear(self) -> None:
        if self._tripwires:
            self._tripwires.clear()

    def strays(self, last_test: int | None) -> list[int] | None:
        """After a trial, which may have died in that test or before the first."""
        if not self._tripwires:
            return None
        briefing = self._briefing
        self._tripwires.settle(briefing.expected_at_import if last_test is None else briefing.expected[last_test])
        return self._tripwires.strays()
