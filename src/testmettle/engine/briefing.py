"""Gets workers ready for trials: tells them what the survey found, and finds the routes that work."""

import json
import os
from dataclasses import asdict

from testmettle.core.trials import ROUTES, Route
from testmettle.engine.survey import Survey
from testmettle.engine.workers import Worker, disk_full, on_each
from testmettle.engine.workshop import Workshop
from testmettle.project.settings import Settings
from testmettle.worker.messages import Briefing, Record

CPU_LIMIT, WALL_LIMIT = 4.0, 8.0
MEMORY_HEADROOM = 4 << 30


def brief(workshop: Workshop, survey: Survey, skipped: list[Record], settings: Settings) -> None:
    briefing = Briefing(
        tests=survey.tests,
        skipped=[record.key for record in skipped if record.kind == "test"],
        uncollectable=[record.key for record in skipped if record.kind == "collector"],
        startup=survey.startup,
        exclusive_startup=survey.exclusive_startup,
        preload=survey.libraries,
        claims=sorted(survey.claims),
        transient=[path for path in survey.shared if os.path.isabs(path) and not os.path.lexists(path)],
        memory=(settings.memory_limit or 0) << 20 or survey.peak_memory + _headroom(len(workshop.workers)),
        cpu_limit=settings.timeout or CPU_LIMIT,
        wall_limit=settings.timeout or WALL_LIMIT,
    )
    try:
        (workshop.scratch / "briefing.json").write_text(json.dumps(asdict(briefing)))
    except OSError as error:
        raise disk_full(workshop.scratch.parent) from error


def _headroom(jobs: int) -> int:
    """All workers' mutants together must leave the machine half its memory."""
    try:
        return min(MEMORY_HEADROOM, os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 2 // jobs)
    except (AttributeError, ValueError, OSError):
        return MEMORY_HEADROOM


def fastest_route(workers: list[Worker]) -> tuple[Route, dict[Route, str]]:
    """With the reason against each faster one."""
    refusals: dict[Route, str] = {}
    for route in ROUTES:
        if not (reason := max(on_each(workers, lambda worker: worker.ask("refusal", route=route)))):  # noqa: B023
            break
        refusals[route] = reason
    return route, refusals
