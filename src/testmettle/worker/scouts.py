"""The worker's end of its scout."""

import os
import select
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from .supervisor import end_group
from .wire import Wire


class Scouts:
    """One at a time. What they learn about tests outlasts them."""

    def __init__(self, folder: Path) -> None:
        # Named pipes, because the host would hold the ends of any that it handed down, and hide the scout's death.
        self.pipes = [str(folder / name) for name in ("to-scout", "from-scout")]
        self.pid = 0
        self.answer: dict[str, Any] = {}
        self.unfit: set[int] = set()
        self._proven: set[int] = set()
        self._wire: Wire | None = None

    def start(self, fork: Callable[[], int]) -> None:
        """`fork` returns once the scout has opened its ends."""
        for pipe in self.pipes:
            with suppress(FileNotFoundError):
                os.unlink(pipe)
            os.mkfifo(pipe)
        reading = os.open(self.pipes[1], os.O_RDONLY | os.O_NONBLOCK)
        self._wire = Wire(reading, os.open(self.pipes[0], os.O_RDWR))
        os.set_blocking(reading, True)
        self.pid = fork()

    def ask(self, tests: list[int], edit: tuple[str, Any]) -> None:
        assert self._wire
        self.answer = {}
        self._wire.send({"tests": tests, "unproven": set(tests) - self._proven, "edit": edit})

    def status_within(self, seconds: float | None) -> int | None:
        """0 for an answer. Only the host could tell how a scout died."""
        assert self._wire
        if not select.select([self._wire.reading], [], [], seconds)[0]:
            return None
        try:
            self.answer = self._wire.receive()
        except EOFError:
            return 1
        self._proven.update(self.answer["proven"])
        self.unfit.update([self.answer["unfit"]] if "unfit" in self.answer else [])
        return 0

    def end(self) -> None:
        if self.pid:
            end_group(self.pid, is_running=False)
        if self._wire:
            self._wire.close()
        self.pid, self._wire = 0, None
