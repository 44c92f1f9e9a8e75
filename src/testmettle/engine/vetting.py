"""Looks for flaky tests that nobody knew of, among those whose kills were counted."""

from collections import Counter
from collections.abc import Collection, Sequence

from testmettle.engine.bench import Bench
from testmettle.engine.survey import Survey
from testmettle.engine.workers import Worker, on_each
from testmettle.model.trials import Route
from testmettle.worker.messages import Order

REPEATS = 16
LEAST_SECONDS, SHARE_OF_TRIALS = 1.0, 0.04


def vet(killers: Collection[int], survey: Survey, bench: Bench, workers: Sequence[Worker], route: Route) -> None:
    """Repeats each in one process. One that fails only some of those times gets a closer look."""
    seconds = max(LEAST_SECONDS, SHARE_OF_TRIALS * bench.seconds)
    repeats = _repeats({test: survey.tests[test].own_wall for test in killers}, seconds)
    ranked = sorted(repeats)

    def repeat(worker: Worker) -> None:
        pending = ranked[workers.index(worker) :: len(workers)]
        while pending:
            tests = [test for test in bench.prepared(pending) for _ in range(repeats[test] if test in pending else 1)]
            order = Order(route, tests, hasty=True, tolerated=tests, fresh_chance=True, purpose="vetting")
            trial = bench.run(worker, order)
            # Failing every time, or every time but the first, is a need for another order or for a fresh process.
            for test, failures in Counter(trial.tolerated).items():
                if test in pending and failures < max(2, repeats[test] - 1):
                    bench.look_for_wavering(worker, route, test)
            pending = [test for test in pending if trial.killer is not None and test > trial.killer]

    on_each(workers, repeat)


def _repeats(costs: dict[int, float], seconds: float) -> dict[int, int]:
    """Quick tests leave what they do not need of their share to slow ones."""
    repeats = {}
    for left, test in zip(range(len(costs), 0, -1), sorted(costs, key=costs.__getitem__), strict=True):
        if count := min(REPEATS, int(seconds / left / max(costs[test], 1e-6))):
            repeats[test] = count
            seconds -= count * costs[test]
    return repeats
