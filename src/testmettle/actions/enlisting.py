"""Gets as many workers ready as a run's trials are worth, for as many test files as they need."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

from testmettle.actions.preparing import Copied
from testmettle.engine.bench import Bench
from testmettle.engine.briefing import brief, fastest_route, unfit_workers
from testmettle.engine.plan import Plan
from testmettle.engine.survey import Survey
from testmettle.engine.workers import Worker
from testmettle.model.trials import Route

LITTLE_WORK = 0.5  # Seconds.


@dataclass
class Crew:
    workers: list[Worker] = field(default_factory=list)
    route: Route = "warm"  # The fastest that works.
    refusals: dict[Route, str] = field(default_factory=dict)
    unfit: dict[int, str] = field(default_factory=dict)


def enlist(copies: Copied, survey: Survey, bench: Bench, work: float, tests: Collection[int] | None = None) -> Crew:
    """`work` is in seconds, and `tests` are all that warm trials are expected to run."""
    settings, local = copies.project.settings, copies.surveyor.workers
    if not copies.memory.is_whole:
        _make_databases(copies, survey)
    brief(copies.workshop, survey, copies.surveyor.skipped, settings, _files(copies, survey, tests))
    if not copies.memory.is_whole:  # A worker that no survey has proved must first run the whole suite.
        is_worth_proving = work > 2 * sum(test.own_wall for test in survey.tests) + LITTLE_WORK
        local = local if is_worth_proving else local[: 1 if survey.fail_reversed or work < LITTLE_WORK else 2]
    workers = copies.workshop.trial_workers(local)
    route, refusals = fastest_route(workers) if settings.isolation != "process" else ("process", {})
    unfit = unfit_workers(workers, survey, bench, route)
    fit = [worker for worker in workers if worker not in unfit]
    return Crew(fit, route, refusals, {worker.number: test for worker, test in unfit.items()})


def warm_tests(plans: Iterable[Plan | None]) -> set[int] | None:
    """None is the whole suite."""
    distinct = {id(plan): plan for plan in plans if plan and plan.route == "warm"}.values()
    return None if any(plan.whole == "warm" for plan in distinct) else {test for one in distinct for test in one.tests}


def _files(copies: Copied, survey: Survey, tests: Collection[int] | None) -> list[str] | None:
    if tests is None:
        return None
    files = copies.memory.companions({survey.tests[test].file for test in tests or [0]})
    return sorted(files) if 2 * len(files) <= len({test.file for test in survey.tests}) else None


def _make_databases(copies: Copied, survey: Survey) -> None:
    """A survey leaves a migrated template for trials to clone, so one test that migrates must be surveyed."""
    if users := survey.users.get(("migrates", "")):
        chosen = survey.tests[min(users)]
        others = [test.key for test in survey.tests if test.file == chosen.file and test is not chosen]
        copies.surveyor.probed = []
        copies.surveyor.some([chosen.file], others, {})
