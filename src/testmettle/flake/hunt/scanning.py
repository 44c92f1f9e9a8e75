"""Runs a test again after every few others. That finds its polluter in less than one run of the suite."""

from collections.abc import Iterator, Sequence
from threading import Event

from testmettle.flake.hunt.likeness import most_alike
from testmettle.flake.hunt.runs import Runner
from testmettle.flake.hunt.shrinking import Tests
from testmettle.pool.workers import Worker, share_out

WINDOW, WINDOWS_PER_RUN = 16, 4


def leads(runner: Runner, workers: Sequence[Worker], test: int, window: int) -> Iterator[Tests]:
    """Tests after which it failed, likeliest and fewest first. It may just not bear running twice, so check each."""
    can_narrow = window > 1 and runner.is_warm
    if can_narrow:
        yield from _one_among(runner, workers[0], test, most_alike(runner.suite.tests, test, WINDOW))
    if before := _among_all(runner, workers, test, window):
        if can_narrow:
            yield from _one_among(runner, workers[0], test, before[-window:])
        yield from dict.fromkeys([before[-window:], before])


def _one_among(runner: Runner, worker: Worker, test: int, few: Sequence[int]) -> Iterator[Tests]:
    if few and (before := _until_it_fails(runner, worker, test, few, 1)):
        yield before[-1:]


def _among_all(runner: Runner, workers: Sequence[Worker], test: int, window: int) -> Tests:
    tests, is_found = runner.suite.tests, Event()
    others = [other for other in range(len(tests)) if other != test]
    others.sort(key=lambda other: (tests[other].file != tests[test].file, other > test))
    # Each run pays for its wide fixtures, or for its interpreter, so there are only a few.
    count = len(workers) * (4 if runner.is_warm else 1)
    shares = _pieces(others, max(WINDOW * WINDOWS_PER_RUN, len(others) // count + 1))

    def scan(worker: Worker, share: Sequence[int]) -> Tests:
        if before := () if is_found.is_set() else _until_it_fails(runner, worker, test, share, window):
            is_found.set()
        return before

    return next(filter(None, share_out(workers, shares, scan)), ())


def _until_it_fails(runner: Runner, worker: Worker, test: int, others: Sequence[int], window: int) -> Tests:
    """The others that had run by then, or none if it never failed."""
    endings = runner.run(worker, [one for piece in _pieces(others, window) for one in (*piece, test)], stop_at=[test])
    has_failed = endings and (endings[-1].test, endings[-1].outcome) == (test, "failed")
    return tuple(ending.test for ending in endings if ending.test != test) if has_failed else ()


def _pieces(tests: Sequence[int], size: int) -> list[Sequence[int]]:
    return [tests[start : start + size] for start in range(0, len(tests), size)]
