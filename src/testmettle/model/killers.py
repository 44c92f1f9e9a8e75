"""Finds every test that kills a mutation, for the matrix."""

from dataclasses import replace

from .pairs import Pairs
from .plan import Plan
from .search import Judgement, Steps
from .trials import RunnerName, TrialRequest

# For the matrix, where another test has caught the mutation and no verdict rests on the pairs.
MATRIX_PAIRS = 6


def all_killers(plan: Plan, judgement: Judgement, pairs: Pairs, ran_all: bool) -> Steps[tuple[int, ...]]:
    """Find every test that fails with a caught mutation."""
    deciding = judgement.trial
    if not judgement.verdict.is_caught or not deciding or deciding.killer is None:
        return ()
    runner: RunnerName = "subprocess" if plan.opaque or plan.runner == "subprocess" else "fresh import"
    requests = [TrialRequest(runner, None, tolerates_all=True)]
    if not (plan.opaque or ran_all):
        requests.insert(0, TrialRequest("fork", plan.tests, tolerates_all=True))
    for request in requests:
        if (failed := (yield from _failing(request))) is not None:
            break
    failed = (failed or set()) - {deciding.killer}
    if failed:
        failed -= ((yield from _failing(replace(request, is_mutated=False))) or set()) - pairs.flaky.keys()
    for test in sorted(failed & pairs.flaky.keys()):
        yield from pairs.run(plan, test, MATRIX_PAIRS, ran_all)
        if not pairs.controls[-1].confirmed:
            failed.remove(test)
    return tuple(sorted({deciding.killer, *failed}))


def _failing(request: TrialRequest) -> Steps[set[int] | None]:
    """Find all of the request's tests that fail, or None if its runner cannot run them all."""
    failed: set[int] = set()
    while True:
        trial = yield request
        if not trial.has_run or trial.left_out:
            return None
        failed.update(trial.tolerated)
        if trial.killer is None or trial.killer in request.skipped:
            return failed
        failed.add(trial.killer)  # It hung or crashed, so the tests after it have not run.
        request = replace(request, skipped=(*request.skipped, trial.killer))
