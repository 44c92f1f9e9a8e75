"""What a process and its children have used, and whether they are waiting by their own will."""

import os
import sys
from collections.abc import Iterator
from dataclasses import dataclass

from . import linux

KNOWS_WAITING = sys.platform == "linux"
STATE, USER_TIME, CHILDRENS_SYSTEM_TIME = 0, 11, 14  # Columns of /proc/PID/stat, after the name.
ASLEEP = "SZXI"


@dataclass(frozen=True)
class Usage:
    cpu: float = 0.0  # Seconds. Always 0 where the system cannot tell.
    is_waiting: bool = True  # False while it runs, is ready to, or has been stopped.


if sys.platform == "win32":
    from .windows import jobs

    def usage_of(pid: int) -> Usage:
        return Usage(job.cpu_seconds() if (job := jobs.get(pid)) else 0.0)

else:

    def usage_of(pid: int) -> Usage:
        ticks, is_waiting = 0, True
        for member in _family(pid) if KNOWS_WAITING else ():
            ticks += sum(map(int, _columns(f"{member}/stat")[USER_TIME : CHILDRENS_SYSTEM_TIME + 1]))
            states = (_columns(f"{member}/task/{thread}/stat")[:1] for thread in linux.threads(member))
            is_waiting = is_waiting and all("".join(state) in ASLEEP for state in states)
        return Usage(ticks / os.sysconf("SC_CLK_TCK"), is_waiting)


def _family(pid: int) -> Iterator[int]:
    yield pid
    for child in linux.children(pid):
        yield from _family(child)


def _columns(name: str) -> list[str]:
    return linux.read_proc(name).rpartition(")")[2].split()
