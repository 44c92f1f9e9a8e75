"""Judges whether a running test has taken too long. Time in which it was stopped or starved does not count."""

import math
import os
import signal
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field

from ... import protocol
from ...model.baseline import Record
from ...model.trials import Exceeded, HarnessError
from ..board import NO_STEP, Board, Interrupt
from ..sandbox import linux
from ..sandbox.usage import KNOWS_WAITING, usage_of

TICK = 0.01
# Looking at a process takes about 0.2 ms, so one that has run for a while is looked at less often.
SLOW_TICK, SLOW_AFTER = 0.05, 0.5
# Long enough for the inspection of a loop to come to its end.
LOOKING_SECONDS = 0.05
# A test that is aborted ends within a few milliseconds, unless it catches the exception or is not in Python code.
ABORTING_SECONDS = 0.1


@dataclass(frozen=True)
class Allowance:
    """Seconds of work and of waiting for one test."""

    cpu: float = math.inf
    wall: float = math.inf


@dataclass
class Watch:
    """How to supervise one request, and what was seen meanwhile."""

    allowance: Callable[[int], tuple[Allowance, Allowance]] = lambda step: (Allowance(), Allowance())
    """The short and the full allowance of a step."""
    is_hasty: bool = False
    may_interrupt: bool = True
    may_abort: bool = False
    outlasts_stop: bool = False
    on_record: Callable[[Record], None] | None = None
    on_waiting: Callable[[int], None] | None = None
    records: list[Record] = field(default_factory=list)
    failing: dict[str, protocol.Failing] = field(default_factory=dict)
    step: int = NO_STEP  # The one that exceeded its allowance, or in which the process ended.
    exceeded: Exceeded | None = None
    limit: float | None = None
    error: HarnessError | None = None


class Stopwatch:
    """Times one test, from the outside."""

    def __init__(self, pid: int) -> None:
        self._pid = pid
        self.began = self._looked = time.monotonic()
        self._first_cpu: float | None = None
        self._stuck: tuple[str, ...] | None = None
        self.cpu = self.waited = 0.0

    @property
    def tick(self) -> float:
        return TICK if self._looked - self.began < SLOW_AFTER else SLOW_TICK

    def pass_over(self) -> None:
        self._looked = time.monotonic()

    def look(self) -> None:
        now, usage = time.monotonic(), usage_of(self._pid)
        # A longer gap means that this process was stopped too, as when a laptop sleeps.
        elapsed, self._looked = min(now - self._looked, 2 * SLOW_TICK), now
        self._first_cpu = usage.cpu if self._first_cpu is None else self._first_cpu
        worked, self.cpu = usage.cpu - self._first_cpu - self.cpu, usage.cpu - self._first_cpu
        if usage.is_waiting:
            self.waited += elapsed if KNOWS_WAITING else elapsed - worked

    def exceeded(self, allowance: Allowance) -> Exceeded | None:
        return "cpu" if self.cpu > allowance.cpu else "wall" if self.waited > allowance.wall else None

    def is_deadlocked(self, allowance: Allowance) -> bool:
        """Say whether no thread can wake before the allowance is used up, and none has since the last look."""
        before = self._stuck
        self._stuck = linux.stuck_state(self._pid, allowance.wall - self.waited) if self.waited else None
        return self._stuck is not None and self._stuck == before


class Supervisor:
    """Follows one request of one process."""

    def __init__(self, pid: int, board: Board, watch: Watch) -> None:
        self._pid, self._board, self._watch = pid, board, watch
        self._step, self._stopwatch = NO_STEP, Stopwatch(pid)
        self._looked_at: float | None = None  # The test's CPU time when it was told to look at its loop.
        self._ends_at: float | None = None

    @property
    def tick(self) -> float:
        return self._stopwatch.tick

    @property
    def is_quiet(self) -> bool:
        return self.tick == SLOW_TICK

    def take(self, event: protocol.Event) -> None:
        watch = self._watch
        if isinstance(event, protocol.Recorded):
            watch.records.append(event.record)
            if watch.on_record:
                watch.on_record(event.record)
        elif isinstance(event, protocol.Failing):
            watch.failing[event.key] = event
        elif isinstance(event, protocol.Spun) and not watch.exceeded:
            self._exceed("spin", watch.allowance(self._step)[1].cpu)

    def wants_it_ended(self) -> bool:
        """Look at the process, after a tick in which it has said nothing."""
        if self._ends_at is not None:
            self._stopwatch.look()
            return self._stopwatch.cpu + self._stopwatch.waited >= self._ends_at
        if (step := self._board.step) != self._step:
            self._step, self._stopwatch, self._looked_at = step, Stopwatch(self._pid), None
            return False
        watch, stopwatch = self._watch, self._stopwatch
        short, full = watch.allowance(step)
        if full.wall == math.inf:
            stopwatch.pass_over()
            return False
        stopwatch.look()
        # Cutting a failed test's teardown short gains nothing, and may leave things behind.
        is_hasty = watch.is_hasty and not watch.failing
        slow = stopwatch.exceeded(short)
        if over := stopwatch.exceeded(full):
            self._exceed(over, getattr(full, over))
        elif stopwatch.is_deadlocked(full):
            self._exceed("deadlock", full.wall)
        elif slow == "cpu" and self._looked_at is None and watch.may_interrupt:
            self._looked_at, self._board.limit = stopwatch.cpu, math.ceil(min(full.cpu, sys.maxsize // 2))
            self._interrupt(Interrupt.LOOK)
        elif slow and is_hasty and (slow == "wall" or stopwatch.cpu > (self._looked_at or 0) + LOOKING_SECONDS):
            self._exceed(slow, getattr(short, slow))
        elif slow == "wall" and watch.on_waiting:
            watch.on_waiting(step)
        return self._ends_at == 0

    def _exceed(self, what: Exceeded, limit: float) -> None:
        watch = self._watch
        watch.exceeded, watch.limit, watch.step = what, round(limit, 3), self._board.step
        self._ends_at = self._stopwatch.cpu + self._stopwatch.waited + ABORTING_SECONDS if watch.may_abort else 0
        if watch.may_abort:
            self._interrupt(Interrupt.ABORT)

    def _interrupt(self, interrupt: Interrupt) -> None:
        self._board.interrupt = interrupt
        if hasattr(signal, "SIGURG"):
            with suppress(ProcessLookupError):
                os.kill(self._pid, signal.SIGURG)
