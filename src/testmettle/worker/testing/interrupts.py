"""Answers the worker's interrupts of a test that is taking long."""

import _thread
import signal
import sys
import threading
import time
from collections.abc import Callable, Collection
from types import CodeType, FrameType

from ..board import Board, Interrupt
from .spins import Inspection

# Its default action is to do nothing, so it is harmless if a test has dropped our handler. Windows has no such signal.
SIGNAL = getattr(signal, "SIGURG", signal.SIGABRT)
WATCHING_SECONDS = 0.01


class Aborted(BaseException):
    """mettle has cut this test short."""


class Interrupts:
    def __init__(self, board: Board, on_spin: Callable[[], None]) -> None:
        self.board = board
        self.mutated: Collection[CodeType] = ()
        self._on_spin = on_spin
        self._is_installed = False

    def install(self) -> None:
        if not self._is_installed:
            self._is_installed = True
            signal.signal(SIGNAL, self._answer)
            if sys.platform == "win32":
                _thread.start_new_thread(self._watch, (time.sleep,))

    def _watch(self, sleep: Callable[[float], None]) -> None:
        """Stand in for the signal that another process cannot send on Windows."""
        while True:
            sleep(WATCHING_SECONDS)
            if self.board.interrupt:
                _thread.interrupt_main(SIGNAL)

    def _answer(self, number: int, frame: FrameType | None) -> None:
        interrupt, self.board.interrupt = self.board.interrupt, Interrupt.NONE
        if interrupt is Interrupt.ABORT and self._is_in_mutant(frame):
            sys.settrace(None)
            sys.setprofile(None)
            raise Aborted
        if interrupt is Interrupt.LOOK and not (_may_be_woken(self.board.limit) or sys.gettrace() or sys.getprofile()):
            Inspection(self._on_spin).begin(frame)

    def _is_in_mutant(self, frame: FrameType | None) -> bool:
        """Anywhere else, an exception could leave the test framework itself half done."""
        while frame and frame.f_code not in self.mutated:
            frame = frame.f_back
        return frame is not None


def _may_be_woken(limit: float) -> bool:
    """An alarm that is set for after the limit, as pytest-timeout's often is, comes too late."""
    has_alarm = hasattr(signal, "getitimer") and 0 < signal.getitimer(signal.ITIMER_REAL)[0] <= limit
    return has_alarm or threading.active_count() > 1
