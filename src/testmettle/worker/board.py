"""A few numbers that a worker and one of its test processes share in memory. They outlast the process's death."""

import os
from array import array
from enum import IntEnum
from pathlib import Path

from .sandbox.loading import map_file

NO_STEP = -1


class Interrupt(IntEnum):
    NONE = 0
    LOOK = 1  # See whether the running loop can be shown to be endless.
    ABORT = 2  # End the running test with an exception.


class Board:
    def __init__(self, path: str) -> None:
        self.path = path
        self._memory = map_file(path)
        self._numbers = memoryview(self._memory).cast("q")

    def remove(self) -> None:
        """Keep the numbers, and delete the file. Windows cannot while it is mapped."""
        mapped, self._numbers = self._numbers, memoryview(array("q", self._numbers))
        mapped.release()
        self._memory.close()
        os.unlink(self.path)

    @staticmethod
    def create(path: Path) -> None:
        path.write_bytes(array("q", [NO_STEP, Interrupt.NONE, 0]).tobytes())

    @property
    def step(self) -> int:
        """The place of the running test in its request."""
        return self._numbers[0]

    @step.setter
    def step(self, step: int) -> None:
        self._numbers[0] = step

    @property
    def interrupt(self) -> Interrupt:
        return Interrupt(self._numbers[1])

    @interrupt.setter
    def interrupt(self, interrupt: Interrupt) -> None:
        self._numbers[1] = interrupt

    @property
    def limit(self) -> int:
        """The running test's full limit, in whole seconds of CPU time."""
        return self._numbers[2]

    @limit.setter
    def limit(self, limit: int) -> None:
        self._numbers[2] = limit
