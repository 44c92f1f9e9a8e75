"""What the flake page says of one test's record: the evidence for its status, its rates and its durations."""

from collections.abc import Container, Mapping, Sequence
from statistics import median_low
from typing import Any

from testmettle.flake.history import AttemptsByColumn, History, Series
from testmettle.flake.model import ENDED_RED, EVER_FAILED, EVER_PASSED, FAILED, PASSED, SKIPPED, UNTIMED, Attempt
from testmettle.flake.status.measures import Measures
from testmettle.flake.status.rules import Judgement, Pair, Regression
from testmettle.report.flake.text import label_words, rate_words, reason

_DURATIONS_SHOWN = 40  # As many as the small chart has room for.

Labels = Mapping[str, str]


class Evidence:
    """A test's judgement, with each run that it cites given as a column of the page."""

    def __init__(self, history: History, series: Series, places: Mapping[int | None, int]) -> None:
        self._history, self._series, self._places = history, series, places

    def of(self, judgement: Judgement) -> dict[str, object]:
        return {
            "reason": reason(judgement),
            "regressions": [self._regression(one) for one in judgement.regressions],
            "proofs": [self._pair(one) for one in judgement.latest_proofs],
            "missingLabel": judgement.missing_label and self._pair(judgement.missing_label),
        }

    def _regression(self, regression: Regression) -> dict[str, object]:
        def first_at(commit: str | None, outcomes: Container[int]) -> int | None:
            numbers = self._columns(regression.contexts, outcomes)
            on_main = (number for number in numbers if self._history.columns[number].on_main)
            return next((self._places[one] for one in on_main if self._history.columns[one].commit == commit), None)

        return {
            "firstBad": first_at(regression.first_bad, ENDED_RED),
            "lastGood": first_at(regression.last_good, EVER_PASSED) if regression.last_good else None,
            "where": "; ".join(filter(None, map(label_words, regression.contexts))),
            "failedRuns": regression.failed_runs,
        }

    def _pair(self, pair: Pair) -> dict[str, int]:
        def place_of(run_id: str, outcomes: Container[int]) -> int:
            numbers = self._columns([pair.context], outcomes)
            return next(self._places[one] for one in numbers if self._history.columns[one].run.run_id == run_id)

        return {
            "failed": place_of(pair.failed_run_id, EVER_FAILED),
            "passed": place_of(pair.passed_run_id, EVER_PASSED),
        }

    def _columns(self, contexts: Sequence[Labels], outcomes: Container[int]) -> list[int]:
        """Find the history's columns in which the test had one of these outcomes, in one of these contexts."""
        history, series = self._history, self._series
        wanted = {number for number, context in history.contexts.items() if context.readable in contexts}
        results = zip(series.columns, series.outcomes, strict=True)
        return [
            number for number, outcome in results if outcome in outcomes and history.columns[number].context in wanted
        ]


def rates(measures: Measures) -> dict[str, object]:
    by_context = measures.contexts if len(measures.contexts) > 1 else []
    return {
        "lately": rate_words(measures) if measures.runs else None,
        "contexts": [
            f"{rate.failed_runs:,} of {rate.runs:,} with {label_words(rate.context) or 'no labels'}"
            for rate in by_context
        ],
        "tiedTo": label_words(measures.tied_to),
    }


def durations(series: Series, attempts: AttemptsByColumn) -> dict[str, Any] | None:
    """Sum up the attempts' milliseconds. The median is of passes, if any: a failure may end early, or time out."""
    timed = [
        (one.milliseconds, one.outcome == FAILED)
        for number, outcome, taken in zip(series.columns, series.outcomes, series.milliseconds, strict=True)
        if outcome != SKIPPED
        for one in _timed_attempts(attempts.get(number, ()), outcome, taken)
    ]
    if not timed:
        return None
    passes = [taken for taken, has_failed in timed if not has_failed]
    longest, has_longest_failed = max(timed)
    return {
        "median": median_low(passes or [taken for taken, _ in timed]),
        "isOfPasses": 0 < len(passes) < len(timed),
        "longest": longest,
        "hasLongestFailed": has_longest_failed,
        "latest": [taken for taken, _ in timed[-_DURATIONS_SHOWN:]],
        "failed": [at for at, (_, has_failed) in enumerate(timed[-_DURATIONS_SHOWN:]) if has_failed],
    }


def _timed_attempts(attempts: Sequence[Attempt], outcome: int, milliseconds: int) -> list[Attempt]:
    """Where no attempt has a time of its own, the whole result stands for them."""
    own = [one for one in attempts if one.milliseconds != UNTIMED and one.outcome != SKIPPED]
    if own or milliseconds == UNTIMED:
        return own
    return [Attempt(FAILED if outcome in ENDED_RED else PASSED, milliseconds)]
