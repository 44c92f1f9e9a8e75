"""What Linux tells and offers beyond POSIX. Elsewhere each function gives its cautious answer."""

import math
import os
import signal
import struct
import sys
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

PR_SET_PDEATHSIG, PR_SET_CHILD_SUBREAPER = 1, 36
WAITING_CALLS = {"x86_64": ["202", "232", "281"], "aarch64": ["98", "22"]}  # futex, then epoll_wait and epoll_pwait.
FUTEX_COMMAND, FUTEX_WAIT_UNTIL, FUTEX_REAL_TIME = 0x7F, 9, 0x100
IS_LINUX = sys.platform == "linux"
HAS_LIST_OF_CHILDREN = IS_LINUX and os.path.exists("/proc/thread-self/children")
# Tests replace these, in a wide fixture perhaps for good.
_open, _listdir = open, os.listdir


@cache
def libc(name: str) -> Callable[..., int] | None:
    if not IS_LINUX:
        return None
    try:
        import ctypes
    except ImportError:  # Python can be built without it.
        return None
    function: Any = getattr(ctypes.CDLL(None), name, None)
    return function  # type: ignore[no-any-return]


def system_call(number: int, *arguments: int | bytes) -> int:
    """Give its result, or -1."""
    if not (call := libc("syscall")):
        return -1
    from ctypes import c_long

    return call(c_long(number), *(c_long(one) if isinstance(one, int) else one for one in arguments))


def set_process_option(option: int, value: int) -> None:
    if prctl := libc("prctl"):
        prctl(option, value, 0, 0, 0)


def die_with_parent() -> None:
    """Die when the thread that started this process does."""
    set_process_option(PR_SET_PDEATHSIG, getattr(signal, "SIGKILL", 0))


def adopt_orphans() -> None:
    """So that a daemon started by a trial becomes our child, and can be found."""
    set_process_option(PR_SET_CHILD_SUBREAPER, 1)


def read_proc(name: str) -> str:
    if not IS_LINUX:  # Wine shows the host's, whose processes have other numbers.
        return ""
    try:
        with _open(f"/proc/{name}", "rb", buffering=0) as file:
            return file.readall().decode("latin-1")
    except OSError:
        return ""


def threads(pid: int) -> list[str]:
    try:
        return _listdir(f"/proc/{pid}/task")
    except OSError:
        return []


def children(pid: int) -> list[int]:
    if HAS_LIST_OF_CHILDREN:
        return [int(child) for thread in threads(pid) for child in read_proc(f"{pid}/task/{thread}/children").split()]
    return _processes_where(1, pid)


def session_members(leader: int) -> list[int]:
    return _processes_where(3, leader)


def processes_with(variable: str) -> list[int]:
    return [int(pid) for pid in _all_processes() if variable in read_proc(f"{pid}/environ").split("\0")]


def _all_processes() -> list[str]:
    return [path.name for path in Path("/proc").glob("[0-9]*")] if IS_LINUX else []


def _processes_where(column: int, value: int) -> list[int]:
    rows = ((pid, read_proc(f"{pid}/stat").rpartition(")")[2].split()) for pid in _all_processes())
    return [int(pid) for pid, columns in rows if columns and int(columns[column]) == value]


def status_field(process: int | str, name: str) -> str:
    status = read_proc(f"{process}/status") if sys.platform == "linux" else ""
    return status.partition(f"\n{name}:")[2].partition("\n")[0].strip()


def stuck_state(pid: int, seconds: float) -> tuple[str, ...] | None:
    """If no thread can wake in that time, a value that changes should one of them wake all the same."""
    futex, *epolls = WAITING_CALLS.get(os.uname().machine, [""]) if sys.platform == "linux" else [""]
    state = []
    for thread in threads(pid) if futex else ():
        call = read_proc(f"{pid}/task/{thread}/syscall").split()
        if len(call) < 5 or call[0] not in (futex, *epolls):
            return None
        first, second, _, timeout = (int(argument, 16) for argument in call[1:5])
        if not (
            _wait_left(pid, second, timeout) >= seconds if call[0] == futex else _is_idle_loop(pid, first, timeout)
        ):
            return None
        state.append(status_field(f"{pid}/task/{thread}", "voluntary_ctxt_switches"))
    if not state:
        return None
    may_have_alarm = int(status_field(pid, "SigCgt") or "0", 16) >> (signal.SIGALRM - 1) & 1
    return None if may_have_alarm or read_proc(f"{pid}/timers") or children(pid) else tuple(state)


def _is_idle_loop(pid: int, epoll: int, timeout: int) -> bool:
    """An event loop with no timer, which listens only to the pair of sockets that it wakes itself with."""
    watched = [line.split()[1] for line in read_proc(f"{pid}/fdinfo/{epoll}").splitlines() if line.startswith("tfd:")]
    if timeout & 0xFFFFFFFF != 0xFFFFFFFF or len(watched) != 1:
        return False
    try:
        files = {path.name: os.readlink(path) for path in Path(f"/proc/{pid}/fd").iterdir()}
    except OSError:
        return False
    # The two ends of a pair are numbered in a row.
    number = files.get(watched[0], "").removeprefix("socket:[").removesuffix("]")
    return number.isdecimal() and f"socket:[{int(number) + 1}]" in files.values()


def _wait_left(pid: int, operation: int, timeout_address: int) -> float:
    """The seconds until a wait on a lock gives up; 0 if that is unknown."""
    if not timeout_address:
        return math.inf
    if operation & FUTEX_COMMAND != FUTEX_WAIT_UNTIL:
        return 0
    try:
        with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
            seconds, nanoseconds = struct.unpack("qq", os.pread(memory.fileno(), 16, timeout_address))
    except (OSError, struct.error):
        return 0
    return float(seconds + nanoseconds / 1e9 - (time.time() if operation & FUTEX_REAL_TIME else time.monotonic()))
