"""Keeps a mutant from destroying files outside its sandbox. It prevents accidents, and is no defence against malice."""

from __future__ import annotations

from .audit import Auditor
from .startup import is_within

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class Guard(Auditor):
    def __init__(self, state: dict[str, Any]) -> None:
        super().__init__(state)
        self._claims = frozenset(state["claims"])
        self.handlers["os.kill"] = self.handlers["os.killpg"] = self._on_kill

    def changing(self, event: str, path: str) -> None:
        if path in self._claims:  # The unmutated suite does this too.
            return
        in_project = is_within(path, self.state["root"])
        try:
            changed = self._lstat(path).st_ctime_ns
        except OSError:
            # Making a new file destroys nothing, and deleting a missing one fails by itself.
            allowed = not in_project or event in ("os.remove", "os.rmdir", "shutil.rmtree")
        else:
            is_the_trials_own = not in_project and changed >= self._lstat(self.state["stamp"]).st_mtime_ns
            allowed = event == "os.mkdir" or is_the_trials_own
        if not allowed:
            raise PermissionError(13, f"mettle refused {event} outside the copy of the project", path)

    def _on_kill(self, event: str, arguments: tuple[Any, ...]) -> None:
        target, number = arguments
        if number and abs(target) == 1:
            raise PermissionError(1, "mettle refused to signal every process")
