"""How often a test fails, where, with what words, and at what cost."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from statistics import median

import msgspec

from testmettle.flake.history import History, Series
from testmettle.flake.model import ENDED_RED, EVER_FAILED, FAILED, PASSED, PASSED_ON_RETRY, SKIPPED, UNTIMED, Attempt
from testmettle.flake.status.probability import interval
from testmettle.flake.status.proofs import Result

_COINCIDENCE = 0.05  # The usual level of significance.
VARYING = re.compile(
    r"0x[\da-f]+|\b[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}\b|\b[\da-f]{7,}\b|\btmp\w{6,}|\d+(?:\.\d+)?", re.I
)


class ContextRate(msgspec.Struct, frozen=True):
    context: dict[str, str]
    runs: int
    failed_runs: int


class Measures(msgspec.Struct, frozen=True):
    """Of recent runs. A run in which any attempt failed is a failed run."""

    runs: int
    failed_runs: int
    passed_on_retry: int
    failure_rate: float | None
    failure_rate_interval: tuple[float, float]
    turned_red: int  # Runs, on any branch, in which nothing else failed.
    tied_to: dict[str, str]
    contexts: list[ContextRate]
    ci_seconds: float  # What its failures have cost.


class MessageGroup(msgspec.Struct, frozen=True):
    message: str  # The latest of the group.
    count: int


def measure(history: History, series: Series) -> Measures:
    """Measure the recent runs, less outages, and less other branches if the test has run on the main one."""
    results = [
        (column, outcome)
        for number, outcome in zip(series.columns, series.outcomes, strict=True)
        if outcome != SKIPPED and (column := history.columns[number]).is_recent and not column.is_ignored
    ]
    counted: list[Result] = [result for result in results if result[0].on_main] or results
    failures = [(column, outcome) for column, outcome in counted if outcome in EVER_FAILED]
    runs, failed = Counter(column.context for column, _ in counted), Counter(column.context for column, _ in failures)
    contexts = [ContextRate(history.contexts[number].readable, runs[number], failed[number]) for number in runs]
    low, high = interval(len(failures), len(counted))
    return Measures(
        runs=len(counted),
        failed_runs=len(failures),
        passed_on_retry=sum(outcome == PASSED_ON_RETRY for _, outcome in failures),
        failure_rate=round(len(failures) / len(counted), 4) if counted else None,
        failure_rate_interval=(round(low, 4), round(high, 4)),
        turned_red=len(red_runs(history, series)),
        tied_to=_tied_to(contexts),
        contexts=sorted(contexts, key=lambda rate: -rate.failed_runs / rate.runs),
        ci_seconds=round(_ci_seconds(history, series), 3),
    )


def _ci_seconds(history: History, series: Series) -> float:
    """Add up the time that a test's recent failures took, on any branch.

    A red run must be repeated, so its time is shared among the tests that failed in it. A pass on retry costs what
    the test took beyond its usual time.
    """
    if not (failures := series.failures()):
        return 0
    results = zip(series.outcomes, series.milliseconds, strict=True)
    passes = [taken for outcome, taken in results if outcome == PASSED and taken != UNTIMED]
    usual = median(passes) if passes else None
    seconds = 0.0
    for index in failures:
        column, taken = history.columns[series.columns[index]], series.milliseconds[index]
        if not column.is_recent or column.is_ignored:
            continue
        if series.outcomes[index] in ENDED_RED:
            seconds += column.seconds / column.red_in_run
        else:  # Without a plain pass to go by, one of at least two attempts was needed.
            seconds += max(taken / 2 if usual is None else taken - usual, 0) / 1000
    return seconds


def red_runs(history: History, series: Series) -> list[str]:
    """List the recent runs that would have passed but for this test, newest first."""
    failed = (series.columns[index] for index in reversed(series.failures()) if series.outcomes[index] in ENDED_RED)
    return [column.run.run_id for number in failed if (column := history.columns[number]).is_recent and column.alone]


def group_messages(attempts: Iterable[Attempt]) -> list[MessageGroup]:
    """Group the messages of attempts given oldest first. The commonest group comes first."""
    groups: defaultdict[str, list[str]] = defaultdict(list)
    for attempt in attempts:
        if attempt.outcome == FAILED and attempt.message:
            groups[kind_of(attempt.message)].append(attempt.message)
    return sorted((MessageGroup(group[-1], len(group)) for group in groups.values()), key=lambda group: -group.count)


def kind_of(message: str) -> str:
    """Strip a message of numbers, addresses and ids, which do not tell failures apart."""
    return " ".join(VARYING.sub("#", message).split())


def _tied_to(contexts: list[ContextRate]) -> dict[str, str]:
    """Find the labels that every failure had, where chance would have put some failures elsewhere."""
    failing = [rate for rate in contexts if rate.failed_runs]
    if not failing:
        return {}
    failures, runs = sum(rate.failed_runs for rate in failing), sum(rate.runs for rate in contexts)
    tied = {}
    for name, value in failing[0].context.items():
        share = sum(rate.runs for rate in contexts if rate.context.get(name) == value) / runs
        if all(rate.context.get(name) == value for rate in failing) and share**failures < _COINCIDENCE:
            tied[name] = value
    return tied
