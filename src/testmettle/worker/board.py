"""A few numbers that a worker and one of its test processes share in memory. They outlast the process's death."""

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
        self._numbers = memoryview(map_file(path)).cast("q")

    @staticmethod
    def create(path: Path) -> None:
        path.write_bytes(array("q", [NO_STEP, Interrupt.NONE]).tobytes())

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
