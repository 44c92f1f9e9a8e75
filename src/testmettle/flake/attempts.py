"""Folds the cases that share a name into results: which are retries, which are other tests. Pure."""

from collections import Counter, defaultdict
from collections.abc import Container

from testmettle.flake.model import (
    ENDED_RED,
    FAILED,
    LONGEST_MILLISECONDS,
    PASSED,
    PASSED_ON_RETRY,
    SKIPPED,
    UNTIMED,
    Attempt,
    outcome_of,
)
from testmettle.flake.readers.cases import Case

MOST_ATTEMPTS = 1024
_KEPT_AT_EACH_END = 50


def fold(cases: list[Case], hiding_retries: Container[int]) -> list[tuple[Case, list[Attempt]]]:
    """One list of attempts for each report, suite and host that ran the test, with a case that names it."""
    places: defaultdict[tuple[int, str, str], defaultdict[str, list[Case]]] = defaultdict(lambda: defaultdict(list))
    for case in cases:
        places[case.report, case.suite, case.host][case.instance].append(case)
    results = []
    for (report, _, _), instances in places.items():
        tries = [_attempts(listed, report in hiding_retries) for listed in instances.values()]
        results.append((next(iter(instances.values()))[0], max(tries, key=_severity)))
    return results


def thin(cases: list[Case]) -> None:
    """Drop the middle of a test's countless attempts. Each place keeps its first and last few of each outcome."""
    if len(cases).bit_count() != 1:  # Looking only when the list has doubled keeps the cost linear.
        return
    kinds = [(case.report, case.suite, case.host, case.outcome) for case in cases]
    totals, seen, kept = Counter(kinds), Counter[object](), []
    for case, kind in zip(cases, kinds, strict=True):
        seen[kind] += 1
        if not _KEPT_AT_EACH_END < seen[kind] <= totals[kind] - _KEPT_AT_EACH_END:
            kept.append(case)
    if len(kept) <= len(cases) // 2:
        cases[:] = kept


def total_milliseconds(attempts: list[Attempt]) -> int:
    timed = [attempt.milliseconds for attempt in attempts if attempt.milliseconds != UNTIMED]
    return min(sum(timed), LONGEST_MILLISECONDS) if timed else UNTIMED


def _attempts(cases: list[Case], hides_retries: bool) -> list[Attempt]:
    attempts: list[Attempt] = []
    for case in cases:
        if case.teardown and attempts and attempts[-1].outcome == FAILED:
            continue
        if hides_retries and case.by_pytest and attempts and attempts[-1].outcome == PASSED:
            attempts[-1] = Attempt(FAILED, attempts[-1].milliseconds)
        attempts.append(Attempt(case.outcome, case.milliseconds, case.message))
    return attempts


def _severity(attempts: list[Attempt]) -> tuple[bool, bool, bool]:
    """Tests that share a name share a history, which shows the worst of them."""
    outcome = outcome_of(attempts)
    return outcome in ENDED_RED, outcome == PASSED_ON_RETRY, outcome != SKIPPED
