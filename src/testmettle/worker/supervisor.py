"""Watches a running trial, ends it when it is over a limit, and leaves none of its processes behind."""

import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Collection
from contextlib import suppress
from typing import Literal, Protocol

from . import linux
from .progress import Progress

TICK = 0.02


class Running(Protocol):
    pid: int

    def status_within(self, seconds: float | None) -> int | None:
        """Its exit status, or minus the signal that ended it; None if it is still running."""


class Process:
    """A fresh interpreter."""

    def __init__(self, popen: subprocess.Popen[bytes]) -> None:
        self.popen, self.pid = popen, popen.pid

    def status_within(self, seconds: float | None) -> int | None:
        try:
            return self.popen.wait(seconds)
        except subprocess.TimeoutExpired:
            return None


class Stopped(Exception):
    """The engine is gone, or wants no more."""


def supervise(
    running: Running,
    progress: Progress,
    wall_limits: Callable[[], tuple[float, float]],
    stop: threading.Event,
    lives_on: bool = False,
) -> tuple[int, Literal["cpu", "wall", "deadlock"] | None]:
    """The exit status, and the limit that was exceeded. `wall_limits` gives the one in force, and the full one."""
    exceeded: Literal["cpu", "wall", "deadlock"] | None = None
    stuck: tuple[str, ...] | None = None
    since, status = time.monotonic(), None
    try:
        while (status := running.status_within(TICK)) is None and not exceeded:
            if stop.is_set():
                raise Stopped
            if progress.update() or progress.waiting:
                since, stuck = time.monotonic(), None
                continue
            waited, (limit, full_limit) = time.monotonic() - since, wall_limits()
            before, stuck = stuck, linux.stuck_state(running.pid, full_limit - waited)
            exceeded = "deadlock" if stuck and stuck == before else "wall" if waited > limit else None
    finally:
        if status is None or not lives_on:
            end_group(running.pid, is_running=status is None)
    if status is None:
        status = running.status_within(None)
    else:
        exceeded = "cpu" if hasattr(signal, "SIGPROF") and status == -signal.SIGPROF else None
    progress.update()
    assert status is not None
    return (128 - status if status < 0 else status), exceeded


def end_group(pid: int, is_running: bool) -> None:
    """A process that has ended may have lost its number to another, but not while its group has members."""
    if sys.platform == "win32":
        if is_running:
            subprocess.run(["taskkill", "/F", "/T", "/PID", str(pid)], capture_output=True, check=False)
        return
    for target in (-pid, pid) if is_running else (-pid,):  # It may not have made its group yet, or have left it.
        with suppress(ProcessLookupError, PermissionError):
            os.kill(target, signal.SIGKILL)


def end_strays(spared: Collection[int]) -> bool:
    """End the processes that we adopted, which left their trial's group. Whether there were any."""
    found = False
    while strays := [pid for pid in linux.children(os.getpid()) if pid not in spared]:
        found = True
        for pid in strays:
            with suppress(ProcessLookupError, ChildProcessError):
                os.kill(pid, signal.SIGKILL)
                os.waitpid(pid, 0)
    return found
