"""Estimates what trials will cost, and chooses their order and how often a killer is repeated. Pure."""

from bisect import bisect_right
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import accumulate

from testmettle import protocol
from testmettle.model.baseline import Baseline
from testmettle.model.plan import Plan

# Seconds for a trial that runs no test, and the share of the suite's start that it pays for.
OVERHEAD = {"in place": (0.006, 0.0), "fork": (0.02, 0.0), "fresh import": (0.05, 0.15), "subprocess": (0.2, 1.0)}
USUAL_SURVIVAL = 0.15
# Sixteen repeats miss a test that fails 30% of the time once in 300 runs.
REPEATS = 16
# Repeating killers may take this long, or this share of the time that trials took.
LEAST_VETTING_SECONDS, VETTING_SHARE = 1.0, 0.04
# So may the second look at verdicts that were reached in place.
LEAST_CHECKING_SECONDS, CHECKING_SHARE = 1.0, 0.03
# Infection probes spare about this share of the trials' time. They slow the suite so many times, and each takes
# so long to make.
SPARED_SHARE, INFECTION_SLOWDOWN, PROBE_SECONDS = 0.2, 2, 0.001
# About as long as someone who is trying mettle out will wait.
SHORT_RUN_SECONDS = 60


def estimate(plan: Plan, baseline: Baseline, survival: float = USUAL_SURVIVAL) -> float:
    """Give the seconds that one worker will spend on a mutation, roughly. `survival` is its chance of that."""
    if not plan.is_reached:
        return 0.0
    fixed, share = OVERHEAD[plan.runner]
    costs = [baseline.tests[test].record.wall for test in plan.tests]
    everything = baseline.startup.wall + baseline.seconds if plan.needs_whole_suite else sum(costs)
    first = baseline.seconds / 3 if plan.runner == "subprocess" else 3 * min(costs, default=0)
    return fixed + share * baseline.startup.wall + first + survival * everything


def are_infections_worth_finding(tasks: Sequence[protocol.Task], trial_seconds: float, baseline: Baseline) -> bool:
    """Say whether the trials would be spared more time than it takes to run their tests with infection probes."""
    plans = {id(task.plan): task.plan for task in tasks}.values()
    tests = baseline.with_prerequisites(set().union(*(plan.tests for plan in plans)))
    seconds = INFECTION_SLOWDOWN * sum(baseline.tests[test].record.wall for test in tests)
    return bool(tests) and SPARED_SHARE * trial_seconds > baseline.startup.wall + seconds + PROBE_SECONDS * len(tasks)


def module_to_start_with(seconds: Mapping[str, float], jobs: int) -> str:
    """Choose the module with the most work that is soon done, or else the one with the least."""
    quick = [module for module in seconds if seconds[module] <= SHORT_RUN_SECONDS * jobs]
    if len(seconds) < 2:
        return ""
    return max(quick, key=seconds.__getitem__) if quick else min(seconds, key=seconds.__getitem__)


def waiting_first(tasks: Sequence[protocol.Task], baseline: Baseline) -> tuple[list[protocol.Task], int]:
    """Put first the tasks that may make a test wait, so that others run meanwhile. Also gives their number."""
    threaded = {place for place, test in enumerate(baseline.tests) if ("thread", "") in test.record.notes}
    shares: dict[int, float] = {}  # By the plan's identity.
    for task in tasks if threaded else ():
        if id(task.plan) not in shares:
            shares[id(task.plan)] = len(threaded.intersection(task.plan.tests)) / (len(task.plan.tests) or 1)
    by_subject = {task.mutation.subject: 0.0 for task in tasks}
    for task in tasks:
        by_subject[task.mutation.subject] = max(by_subject[task.mutation.subject], shares.get(id(task.plan), 0))
    ordered = sorted(tasks, key=lambda task: -by_subject[task.mutation.subject])
    return ordered, sum(by_subject[task.mutation.subject] > 0 for task in tasks)


def quickest_first(tasks: Sequence[protocol.Task], seconds: Mapping[str, float]) -> list[protocol.Task]:
    """Begin with the task that should take least, so that the first verdict comes soon."""
    quick = [task for task in tasks if task.plan.tests and task.plan.runner == "in place"]
    first = min(quick, key=lambda task: seconds.get(task.mutation.identification, 0), default=None)
    return [first, *(task for task in tasks if task is not first)] if first else list(tasks)


def seconds_apart(plan: Plan, baseline: Baseline) -> float:
    """Give what a plan's tests take in a new process, with a control."""
    return 2 * sum(baseline.tests[test].record.wall for test in baseline.with_prerequisites(plan.tests))


def affordable(costs: Iterable[float], trial_seconds: float) -> int:
    """Count the second looks, from the first on, that there is time for."""
    return bisect_right(list(accumulate(costs)), max(LEAST_CHECKING_SECONDS, CHECKING_SHARE * trial_seconds))


def repeats_of(killers: Collection[int], baseline: Baseline, trial_seconds: float) -> dict[int, int]:
    """Share out the time for repeating killers. Quick tests leave what they do not need to slow ones."""
    seconds = max(LEAST_VETTING_SECONDS, VETTING_SHARE * trial_seconds)
    apart = [test for test in killers if not baseline.tests[test].may_start_prepared]
    shared = baseline.seconds_of_prerequisites(apart) / (len(apart) or 1)  # They run in one fork.
    costs = {test: max(baseline.tests[test].record.wall, 1e-6) + shared * (test in apart) for test in killers}
    repeats = {}
    for left, test in zip(range(len(costs), 0, -1), sorted(costs, key=costs.__getitem__), strict=True):
        if count := min(REPEATS, int(seconds / left / costs[test])):
            repeats[test] = count
            seconds -= count * costs[test]
    return repeats
