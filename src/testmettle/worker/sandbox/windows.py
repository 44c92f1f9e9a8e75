"""Windows' job objects, which stand in for a process group and its limits. Import this only on Windows."""

import _winapi
import ctypes
import msvcrt
import os
import sys
import time
from contextlib import suppress
from ctypes import c_int64, c_size_t, c_uint32, c_void_p
from pathlib import Path
from typing import BinaryIO

assert sys.platform == "win32"

CREATE_SUSPENDED = 0x4
ACCOUNTING, PROCESS_LIST, EXTENDED_LIMITS = 1, 3, 9
LIMIT_PROCESS_MEMORY, NO_CRASH_DIALOG, KILL_ON_CLOSE = 0x100, 0x400, 0x2000
SET_QUOTA_AND_TERMINATE, SUSPEND_AND_RESUME, QUERY = 0x101, 0x800, 0x1000
APPEND_DATA, READ_ATTRIBUTES, SYNCHRONIZE, SHARE_ALL, OPEN_ALWAYS = 0x4, 0x80, 0x100000, 0x7, 4
TICKS_PER_SECOND = 10_000_000
# More processes than a test starts. The job's own account covers any others.
MOST_LISTED = 64
KILLED = 137  # As SIGKILL shows elsewhere.

_kernel = ctypes.WinDLL("kernel32", use_last_error=True)
_kernel.CreateJobObjectW.restype = c_void_p


class _BasicLimits(ctypes.Structure):
    _fields_ = (
        ("times", c_int64 * 2),
        ("flags", c_uint32),
        ("working_set", c_size_t * 2),
        ("processes", c_uint32),
        ("affinity", c_size_t),
        ("priorities", c_uint32 * 2),
    )


class _Limits(ctypes.Structure):
    _fields_ = (("basic", _BasicLimits), ("io", c_int64 * 6), ("process_memory", c_size_t), ("rest", c_size_t * 3))


class _ProcessList(ctypes.Structure):
    _fields_ = (("assigned", c_uint32), ("listed", c_uint32), ("pids", c_size_t * MOST_LISTED))


class Job:
    """A process and all that it starts. They die with this process, which holds the only handle."""

    def __init__(self, pid: int, memory: int) -> None:
        """Take in a process that was created suspended, so that no child of it is missed, and let it run."""
        self._handle = c_void_p(_kernel.CreateJobObjectW(None, None))
        self._sampled_at, self._last_total, self._seconds = time.monotonic(), 0.0, 0.0
        limits = _Limits(process_memory=min(memory, sys.maxsize))
        limits.basic.flags = KILL_ON_CLOSE | NO_CRASH_DIALOG | (LIMIT_PROCESS_MEMORY if memory else 0)
        process = _winapi.OpenProcess(SET_QUOTA_AND_TERMINATE | SUSPEND_AND_RESUME, False, pid)
        try:
            is_limited = _kernel.SetInformationJobObject(
                self._handle, EXTENDED_LIMITS, ctypes.byref(limits), ctypes.sizeof(limits)
            )
            if not (is_limited and _kernel.AssignProcessToJobObject(self._handle, c_void_p(process))):
                error = ctypes.WinError(ctypes.get_last_error())
                _winapi.TerminateProcess(process, KILLED)
                raise error
            ctypes.WinDLL("ntdll").NtResumeProcess(c_void_p(process))
        finally:
            _winapi.CloseHandle(process)

    def cpu_seconds(self) -> float:
        """Sum up the members' time. Wine keeps no account for a job, so the living ones are asked too."""
        account = (c_int64 * 6)()
        _kernel.QueryInformationJobObject(self._handle, ACCOUNTING, account, ctypes.sizeof(account), None)
        return float(account[0] + account[1]) / TICKS_PER_SECOND or self._sampled_seconds()

    def _sampled_seconds(self) -> float:
        """The sum leaps while a member starts or ends, so it is only believed as far as time has passed."""
        now, total = time.monotonic(), sum(map(_ticks_of, self._members())) / TICKS_PER_SECOND
        self._seconds += min(max(total - self._last_total, 0), now - self._sampled_at)
        self._sampled_at, self._last_total = now, total
        return self._seconds

    def end(self) -> None:
        """Kill the members, and wait until they have let go of their files."""
        handles = []
        for pid in self._members():
            with suppress(OSError):
                handles.append(_winapi.OpenProcess(SYNCHRONIZE, False, pid))
        _kernel.TerminateJobObject(self._handle, KILLED)
        for handle in handles:
            _winapi.WaitForSingleObject(handle, 5000)
            _winapi.CloseHandle(handle)
        _kernel.CloseHandle(self._handle)

    def _members(self) -> list[int]:
        found = _ProcessList()
        _kernel.QueryInformationJobObject(self._handle, PROCESS_LIST, ctypes.byref(found), ctypes.sizeof(found), None)
        return list(found.pids[: found.listed])


jobs: dict[int, Job] = {}
"""By the id of the first process."""


def _ticks_of(pid: int) -> int:
    times = [c_int64() for _ in range(4)]
    with suppress(OSError):
        handle = _winapi.OpenProcess(QUERY, False, pid)
        _kernel.GetProcessTimes(c_void_p(handle), *map(ctypes.byref, times))
        _winapi.CloseHandle(handle)
    return times[2].value + times[3].value


def open_for_appending(path: Path) -> BinaryIO:
    """Open a file so that a child that inherits it appends too. With `open`, only this process would."""
    access = APPEND_DATA | READ_ATTRIBUTES | SYNCHRONIZE
    handle = _winapi.CreateFile(str(path), access, SHARE_ALL, _winapi.NULL, OPEN_ALWAYS, 0, _winapi.NULL)
    return open(msvcrt.open_osfhandle(handle, os.O_APPEND), "ab")
