"""Starts a process so that it can be ended with all that it starts: in a process group, or in a job on Windows."""

import os
import signal
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

if sys.platform == "win32":
    from . import windows

    def start_group(command: Sequence[str], log: Path, memory: int, **options: Any) -> "subprocess.Popen[bytes]":
        with windows.open_for_appending(log) as file:
            options = {"stdout": file, "stderr": file} | options
            popen = subprocess.Popen(command, creationflags=windows.CREATE_SUSPENDED, **options)
        windows.jobs[popen.pid] = windows.Job(popen.pid, memory)
        return popen

    def end_group(pid: int, is_running: bool) -> None:
        if job := windows.jobs.pop(pid, None):
            job.end()

else:

    def start_group(command: Sequence[str], log: Path, memory: int, **options: Any) -> "subprocess.Popen[bytes]":
        """Start a process that prints to the log. It makes its own group, and sets its own limit on memory."""
        with log.open("ab") as file:
            options = {"stdout": file, "stderr": file} | options
            return subprocess.Popen(command, **options)

    def end_group(pid: int, is_running: bool) -> None:
        """Kill a process group. An ended process may have lost its number, but not while its group has members."""
        for target in (-pid, pid) if is_running else (-pid,):  # It may not have made its group yet, or have left it.
            with suppress(ProcessLookupError, PermissionError):
                os.kill(target, signal.SIGKILL)
