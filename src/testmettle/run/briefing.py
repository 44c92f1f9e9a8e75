"""Works out what workers must be told before trials: the limits, and what to put back outside the sandbox."""

import os
import shutil
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from testmettle import protocol
from testmettle.model.baseline import Baseline
from testmettle.project.settings import Settings

# A mutant that is slow and passes is alive, so a limit errs on the long side.
CPU_LIMIT, WALL_LIMIT, LONGEST_WALL_LIMIT = 3.0, 8.0, 60.0
# A suite that waits a lot has mutants that wait longer.
WALL_LIMIT_IN_SUITES = 3
MEMORY_HEADROOM = 4 << 30
# A larger file would take longer to put back than most trials take.
LARGEST_KEPT = 64 << 20


def briefing(
    baseline: Baseline, settings: Settings, flaky: Collection[int], scratch: Path, jobs: int
) -> protocol.Brief:
    peak = max(map(int, baseline.ending.noted("memory")), default=0)
    limits = protocol.Limits(
        cpu=settings.timeout or CPU_LIMIT,
        wall=settings.timeout or min(max(WALL_LIMIT, WALL_LIMIT_IN_SUITES * baseline.seconds), LONGEST_WALL_LIMIT),
        memory=(settings.memory_limit or 0) << 20 or peak + _headroom(jobs),
    )
    return protocol.Brief(
        baseline, limits, _keep(baseline.shared - baseline.noted("append"), scratch), frozenset(flaky)
    )


def _keep(claims: Collection[str], scratch: Path) -> dict[str, str | None]:
    """Copy the fixed files outside the sandbox, as the unmutated suite has left them."""
    kept: dict[str, str | None] = {}
    for number, path in enumerate(filter(os.path.isabs, claims)):
        with suppress(OSError):
            if not os.path.lexists(path):
                kept[path] = None
            elif os.path.isfile(path) and os.path.getsize(path) <= LARGEST_KEPT:
                kept[path] = str(shutil.copy2(path, scratch / f"kept-{number}"))
    return kept


def _headroom(jobs: int) -> int:
    """All workers' mutants together must leave the machine half its memory."""
    try:
        return min(MEMORY_HEADROOM, os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 2 // jobs)
    except (AttributeError, ValueError, OSError):
        return MEMORY_HEADROOM
