"""Says why a run's mutations take a slow runner, in words that a user can act on. Pure."""

from collections import Counter
from collections.abc import Iterable

from testmettle.model.baseline import Baseline, Test
from testmettle.model.plan import Plan
from testmettle.model.wording import counted
from testmettle.run.scheduling import estimate

# A cause is only worth a line if removing it would be felt.
LEAST_SHARE = 1 / 3


def why_slow(plans: Iterable[Plan], baseline: Baseline) -> str:
    """Name the cause that costs these mutations the most time. Gives nothing if none costs much."""
    plans = list(plans)
    uses = Counter(map(id, plans))
    mutations, seconds = Counter[str](), dict[str, float]()
    for key, plan in {id(plan): plan for plan in plans}.items():
        cause = _cause(plan, baseline)
        mutations[cause] += uses[key]
        seconds[cause] = seconds.get(cause, 0.0) + uses[key] * estimate(plan, baseline)
    worst = max(filter(None, seconds), key=seconds.__getitem__, default="")
    if not worst or seconds[worst] < LEAST_SHARE * sum(seconds.values()):
        return ""
    return f"{counted(mutations[worst], 'mutation')} will be slow, because {worst}."


def _cause(plan: Plan, baseline: Baseline) -> str:
    if baseline.is_blind:
        return "the suite fails while mettle watches which lines it runs. `mettle test` shows how"
    if plan.opaque:
        test = baseline.tests[plan.opaque[0]].case.id
        return f"{test} fails while mettle watches which lines it runs. You can deselect it after `--`"
    if plan.runner == "subprocess" or not plan.is_reached:  # The user has asked for the reference.
        return ""
    if plan.runs_at_import:
        return "their code runs while the tests are imported. `--functions-only` leaves most such code out"
    if plan.needs_whole_suite:
        return "their code may affect any later test, so each survivor must pass the whole suite"
    tests = [baseline.tests[test] for test in plan.tests]
    return "" if any(test.may_run_in_place for test in tests) else _why_apart(tests[0], baseline)


def _why_apart(test: Test, baseline: Baseline) -> str:
    """Say why a test needs a new process for each trial."""
    if test.is_exclusive:
        return "their tests use a fixed port, path or database, and must take turns. `mettle test` names them"
    if test.starts_programs:
        return "all their tests start another process. A test that calls the code directly is much quicker"
    lasting = (one for one in baseline.tests if one.is_writer and not one.may_run_in_place)
    if first := next(lasting, None):
        return f"{first.case.id} leaves something that cannot be undone, so later tests need a new process each time"
    return "all their tests import or read source files as they run, and so need a new process each time"
