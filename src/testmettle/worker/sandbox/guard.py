"""Keeps a mutant from destroying files outside its sandbox. It prevents accidents, and is no defence against malice."""

from __future__ import annotations

import os

from .audit import Auditor
from .startup import is_within

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class Guard(Auditor):
    def __init__(self, state: dict[str, Any]) -> None:
        super().__init__(state)
        self._listdir = os.listdir
        self.handlers["os.kill"] = self.handlers["os.killpg"] = self._on_kill

    def changing(self, event: str, path: str) -> None:
        if path in self.state["claims"]:  # The unmutated suite does this too.
            return
        in_project = is_within(path, self.state["root"])
        try:
            changed = self._lstat(path).st_ctime_ns
        except OSError:
            # Making a new file destroys nothing, and deleting a missing one fails by itself.
            allowed = not in_project or event in ("os.remove", "os.rmdir", "shutil.rmtree")
        else:
            allowed = event == "os.mkdir" or (not in_project and self._is_the_runs_own(path, changed))
        if not allowed:
            raise PermissionError(13, f"mettle refused {event} outside the copy of the project", path)
        self.state["allowed"].append(path)

    def _is_the_runs_own(self, path: str, changed: int) -> bool:
        started = self._lstat(self.state["stamp"]).st_mtime_ns
        try:  # One new file makes an old folder look new.
            inside = [self._lstat(f"{path}/{name}").st_ctime_ns for name in self._listdir(path)]
        except OSError:
            inside = []
        return min([changed, *inside]) >= started

    def _on_kill(self, event: str, arguments: tuple[Any, ...]) -> None:
        target, number = arguments
        if number and abs(target) == 1:
            raise PermissionError(1, "mettle refused to signal every process")
