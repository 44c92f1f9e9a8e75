"""Folds the cases that share an id into results: which are retries, and which are other tests. Pure."""

from collections import Counter, defaultdict
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, field

from testmettle.flake.model import (
    ENDED_GREEN,
    ENDED_RED,
    FAILED,
    LONGEST_MILLISECONDS,
    PASSED,
    SKIPPED,
    UNTIMED,
    Attempt,
    outcome_of,
    severity,
)
from testmettle.flake.readers.cases import Case

MOST_ATTEMPTS = 1024  # Only a stress test makes more, and its middle tells nothing new.
_KEPT_AT_EACH_END = 50  # Few enough that thinning frees most of the list.


@dataclass(frozen=True)
class RetryRules:
    """What is known about retries from a command's reports as a whole. Reports are given by number."""

    repeats_are_retries: bool = False  # The user says so.
    hiding_retries: Container[int] = ()
    reruns: Mapping[int, Sequence[int]] = field(default_factory=dict)  # The reports whose failures each ran again.


@dataclass
class Result:
    """A test's attempts in one report and on one host. Where tests share an id, those of the one that did worst."""

    case: Case  # The first, which names it.
    attempts: list[Attempt]
    messages: list[str]  # Of the failed attempts of every test of this id that ended by failing.
    is_ambiguous: bool = False  # A failure and a pass share the id, and nothing says whether they are one test.


def fold(cases: list[Case], rules: RetryRules) -> list[Result]:
    """Make one result for each report and host that ran the test. A rerun joins the result that it retried."""
    places: defaultdict[tuple[int, str], list[Case]] = defaultdict(list)
    for case in cases:
        places[case.report, case.host].append(case)
    results = [_result(listed, rules) for listed in places.values()]
    reruns = [result for result in results if result.case.report in rules.reruns]
    for rerun in sorted(reruns, key=lambda result: len(rules.reruns[result.case.report])):
        if _join_rerun(rerun, results, rules.reruns[rerun.case.report]):
            results = [result for result in results if result is not rerun]
    return results


def thin(cases: list[Case]) -> None:
    """Drop the middle of a test's countless attempts. Each place keeps its first and last few of each outcome."""
    if len(cases).bit_count() != 1:  # Looking only when the list has doubled keeps the cost linear.
        return
    kinds = [(case.report, case.suite, case.file, case.host, case.outcome) for case in cases]
    totals = Counter(kinds)
    seen = Counter[object]()
    kept = []
    for case, kind in zip(cases, kinds, strict=True):
        seen[kind] += 1
        if not _KEPT_AT_EACH_END < seen[kind] <= totals[kind] - _KEPT_AT_EACH_END:
            kept.append(case)
    if len(kept) <= len(cases) // 2:
        cases[:] = kept


def total_milliseconds(attempts: list[Attempt]) -> int:
    timed = [attempt.milliseconds for attempt in attempts if attempt.milliseconds != UNTIMED]
    return min(sum(timed), LONGEST_MILLISECONDS) if timed else UNTIMED


def _result(cases: list[Case], rules: RetryRules) -> Result:
    instances: defaultdict[str, list[list[Attempt]]] = defaultdict(list)
    for case in cases:
        tests = instances[case.instance]
        if not (tests and (case.is_retry or case.is_teardown or rules.repeats_are_retries)):
            tests.append([])
        _add_attempt(tests[-1], case, hides_retries=case.by_pytest and case.report in rules.hiding_retries)
    every_test = [attempts for tests in instances.values() for attempts in tests]
    failed = [attempts for attempts in every_test if outcome_of(attempts) in ENDED_RED]
    return Result(
        case=cases[0],
        attempts=max(every_test, key=lambda attempts: severity(outcome_of(attempts))),
        messages=[message for attempts in failed for message in _messages(attempts)],
        is_ambiguous=any(map(_disagree, instances.values())),
    )


def _add_attempt(attempts: list[Attempt], case: Case, hides_retries: bool) -> None:
    last = attempts[-1] if attempts else None
    if last and last.outcome == FAILED and case.is_teardown:
        return
    if last and last.outcome == PASSED and hides_retries:
        attempts[-1] = Attempt(FAILED, last.milliseconds)
        if case.outcome == SKIPPED:  # pytest then counts the test as skipped.
            attempts.clear()
    attempts.append(Attempt(case.outcome, case.milliseconds, case.message))


def _messages(attempts: list[Attempt]) -> list[str]:
    """List the messages of a test that failed. Some producers give none for the attempts before the last."""
    *earlier, last = [attempt.message for attempt in attempts if attempt.outcome == FAILED]
    return [*filter(None, earlier), last]


def _disagree(tests: list[list[Attempt]]) -> bool:
    outcomes = set(map(outcome_of, tests))
    return bool(outcomes & ENDED_RED and outcomes & ENDED_GREEN)


def _join_rerun(rerun: Result, results: list[Result], earlier_reports: Sequence[int]) -> bool:
    """Add a rerun's attempts to the latest earlier failure, if there is one."""
    if outcome_of(rerun.attempts) == SKIPPED:  # Some runners list the tests that they were told to leave out.
        return any(result.case.report in earlier_reports for result in results)
    for report in reversed(earlier_reports):
        for result in results:
            if result.case.report == report and result.messages:
                result.attempts += rerun.attempts
                result.messages = result.messages + rerun.messages if rerun.messages else []
                return True
    return False
