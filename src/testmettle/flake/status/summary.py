"""A test's judgement together with its measures, as `list` and `show` give them."""

from collections.abc import Iterable
from dataclasses import dataclass

from testmettle.flake.history import AttemptsByColumn, Column, History, Series
from testmettle.flake.model import Attempt, Test
from testmettle.flake.status.measures import Measures, MessageGroup, group_messages, measure, red_runs
from testmettle.flake.status.rules import BY_URGENCY, Judgement, judge


@dataclass(frozen=True)
class TestSummary:
    test: Test
    judgement: Judgement
    measures: Measures


@dataclass(frozen=True)
class TestResult:
    column: Column
    outcome: int
    milliseconds: int
    attempts: list[Attempt]  # Empty when the outcome says it all.


@dataclass(frozen=True)
class Detail:
    summary: TestSummary
    messages: list[MessageGroup]
    red_runs: list[str]
    results: list[TestResult]  # Oldest first.


def ranked(history: History, judged: Iterable[tuple[Series, Judgement]]) -> list[TestSummary]:
    """Rank tests that need attention first, and among them those that alone turned the most runs red."""

    def rank(summary: TestSummary) -> tuple[int, int, int, int]:
        urgency, measures = BY_URGENCY.index(summary.judgement.status), summary.measures
        return max(urgency, 1), -measures.turned_red, -measures.failed_runs, urgency

    return sorted(
        (TestSummary(series.test, judgement, measure(history, series)) for series, judgement in judged), key=rank
    )


def detail(history: History, series: Series, attempts: AttemptsByColumn) -> Detail:
    results = [
        TestResult(history.columns[number], outcome, taken, attempts.get(number, []))
        for number, outcome, taken in zip(series.columns, series.outcomes, series.milliseconds, strict=True)
    ]
    return Detail(
        TestSummary(series.test, judge(history, series), measure(history, series)),
        group_messages(attempt for result in results for attempt in result.attempts),
        red_runs(history, series),
        results,
    )
