"""A test's judgement together with its measures, as `list` and `show` give them."""

from collections.abc import Iterable
from dataclasses import dataclass

from testmettle.flake.history import AttemptsByColumn, Column, History, Series
from testmettle.flake.judging.measures import Measures, MessageGroup, group_messages, measure, red_runs
from testmettle.flake.judging.status import BY_URGENCY, Judgement, judge
from testmettle.flake.model import Attempt, Test


@dataclass(frozen=True)
class Standing:
    test: Test
    judgement: Judgement
    measures: Measures


@dataclass(frozen=True)
class Appearance:
    column: Column
    outcome: int
    milliseconds: int
    attempts: list[Attempt]  # Empty when the outcome says it all.


@dataclass(frozen=True)
class Detail:
    standing: Standing
    messages: list[MessageGroup]
    red_runs: list[str]
    appearances: list[Appearance]  # Oldest first.


def ranked(history: History, judged: Iterable[tuple[Series, Judgement]]) -> list[Standing]:
    """Tests that need attention come first, and among them those that alone turned the most runs red."""

    def rank(standing: Standing) -> tuple[int, int, int, int]:
        urgency, measures = BY_URGENCY.index(standing.judgement.status), standing.measures
        return max(urgency, 1), -measures.turned_red, -measures.failed_runs, urgency

    return sorted(
        (Standing(series.test, judgement, measure(history, series)) for series, judgement in judged), key=rank
    )


def detail(history: History, series: Series, attempts: AttemptsByColumn) -> Detail:
    appearances = [
        Appearance(history.columns[number], outcome, taken, attempts.get(number, []))
        for number, outcome, taken in zip(series.columns, series.outcomes, series.milliseconds, strict=True)
    ]
    return Detail(
        Standing(series.test, judge(history, series), measure(history, series)),
        group_messages(attempt for appearance in appearances for attempt in appearance.attempts),
        red_runs(history, series),
        appearances,
    )
