"""Gets workers ready for trials: tells them what the survey found, and finds the routes that work."""

import json
import os
import shutil
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from testmettle.engine.bench import Bench, holds
from testmettle.engine.strays import expected_functions
from testmettle.engine.survey import Survey
from testmettle.engine.workers import Worker, disk_full, on_each
from testmettle.engine.workshop import Workshop
from testmettle.model.trials import ROUTES, Route
from testmettle.project.settings import Settings
from testmettle.worker.messages import Briefing, Order, Record

CPU_LIMIT, WALL_LIMIT, LONGEST_WALL_LIMIT = 3.0, 8.0, 60.0
MEMORY_HEADROOM = 4 << 30
LARGEST_KEPT = 64 << 20


def brief(
    workshop: Workshop, survey: Survey, skipped: list[Record], settings: Settings, files: list[str] | None = None
) -> None:
    suite = sum(test.own_wall for test in survey.tests)  # A suite that waits a lot has mutants that wait longer.
    expected, expected_at_import = expected_functions(survey)
    briefing = Briefing(
        tests=survey.tests,
        skipped=[record.key for record in skipped if record.kind == "test"],
        uncollectable=[record.key for record in skipped if record.kind == "collector"],
        startup=survey.startup,
        exclusive_startup=survey.exclusive_startup,
        preload=survey.libraries,
        claims=sorted(survey.claims),
        kept=_keep(survey.shared - survey.logs, workshop.scratch),
        memory=(settings.memory_limit or 0) << 20 or survey.peak_memory + _headroom(len(workshop.workers)),
        cpu_limit=settings.timeout or CPU_LIMIT,
        wall_limit=settings.timeout or min(max(WALL_LIMIT, 3 * suite), LONGEST_WALL_LIMIT),
        files=files,
        functions={path: len(functions) for path, functions in survey.functions.items()},
        expected=expected,
        expected_at_import=expected_at_import,
    )
    try:
        (workshop.scratch / "briefing.json").write_text(json.dumps(briefing, default=vars))
    except OSError as error:
        raise disk_full(workshop.scratch.parent) from error


def _keep(claims: Collection[str], scratch: Path) -> dict[str, str | None]:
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


def fastest_route(workers: list[Worker]) -> tuple[Route, dict[Route, str]]:
    """With the reason against each faster one."""
    refusals: dict[Route, str] = {}
    for route in ROUTES:
        if not (reason := max(on_each(workers, lambda worker: worker.ask("refusal", route=route)))):  # noqa: B023
            break
        refusals[route] = reason
    return route, refusals


def unfit_workers(workers: list[Worker], survey: Survey, bench: Bench, route: Route) -> dict[Worker, str]:
    """Those on which the suite fails though it passes on the first, as when a database is missing for their number."""

    def trouble(worker: Worker) -> str:
        for alone in (False, True, True):
            order = Order(route, None, tolerated=sorted(survey.wavering), purpose="control")
            if holds(trial := bench.run(worker, order, alone)):
                return ""
        return trial.failed[0] if trial.failed else "the suite"

    unproven = workers[1 if survey.fail_reversed else 2 :]
    troubles = dict(zip(unproven, on_each(unproven, trouble), strict=True)) if unproven else {}
    unfit = {worker: test for worker, test in troubles.items() if test}
    return unfit if unfit and not trouble(workers[0]) else {}
