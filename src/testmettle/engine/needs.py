"""Finds which earlier tests an order-dependent test needs."""

from bisect import bisect_left
from collections.abc import Callable, Sequence

from testmettle.engine.bench import Bench, holds
from testmettle.engine.survey import Survey
from testmettle.engine.workers import Worker, share_out
from testmettle.model.trials import Route
from testmettle.worker.messages import Order


def find_needs(survey: Survey, workers: Sequence[Worker], bench: Bench, route: Route) -> None:
    found: list[list[int]] = []

    def find(worker: Worker, test: int) -> list[int]:
        def passes_after(before: Sequence[int]) -> bool:
            return holds(bench.run(worker, Order(route, [*before, test], hasty=True, purpose="needs")))

        neighbours = [other for other in range(test) if survey.tests[other].file == survey.tests[test].file]
        # Tests often need the same thing, and usually it is in their own file.
        guesses = [[], *([neighbours] if neighbours else []), *(known for known in found[-3:] if known[-1] < test)]
        before = next(filter(passes_after, guesses), None)
        if before is None:
            found.append(before := _narrowed(test, passes_after))
        return before

    tests = sorted(survey.fail_reversed - {0})
    for test, before in zip(tests, share_out(workers, tests, find), strict=True):
        if before:
            survey.needs[test] = frozenset(before)


def _narrowed(test: int, passes_after: Callable[[Sequence[int]], bool]) -> list[int]:
    """The one test that it needs, if there is one; else the shortest beginning of the suite that will do."""
    size = 1
    while size < test and not passes_after(range(size)):
        size *= 4
    low, high = size // 4 + 1, min(size, test)
    shortest = low + bisect_left(range(low, high), True, key=lambda length: passes_after(range(length)))
    return [shortest - 1] if passes_after([shortest - 1]) else list(range(shortest))
