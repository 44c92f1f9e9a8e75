"""A test's judgement together with its measures, as `list` and `show` give them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from testmettle.flake.history import AttemptsByColumn, Column, History, Series
from testmettle.flake.model import Attempt, Test
from testmettle.flake.status.measures import Measures, MessageGroup, group_messages, measure, red_runs
from testmettle.flake.status.rules import BY_URGENCY, Judgement, judge
from testmettle.flake.status.together import groups


@dataclass(frozen=True)
class TestSummary:
    test: Test
    judgement: Judgement
    measures: Measures
    group: Sequence[str] = ()  # The ids of the tests that fail together, its own among them.

    @property
    def fails_with(self) -> tuple[str, ...]:
        return tuple(other for other in self.group if other != self.test.test_id)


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

    judged = list(judged)
    group_of = {test_id: group for group in groups(history, judged) for test_id in group}
    summaries = (
        TestSummary(series.test, judgement, measure(history, series), group_of.get(series.test.test_id, ()))
        for series, judgement in judged
    )
    return sorted(summaries, key=rank)


def as_findings(summaries: Iterable[TestSummary]) -> list[list[TestSummary]]:
    """Gather the tests that fail together, at the place of the first."""
    findings: dict[str, list[TestSummary]] = {}
    for summary in summaries:
        findings.setdefault(summary.group[0] if summary.group else summary.test.test_id, []).append(summary)
    return list(findings.values())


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
