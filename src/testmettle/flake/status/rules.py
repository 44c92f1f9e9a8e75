"""A test's status, and the evidence for it."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Literal

import msgspec

from testmettle.flake.history import History, Series
from testmettle.flake.model import ENDED_RED, PASSED, SKIPPED
from testmettle.flake.status.absence import is_gone
from testmettle.flake.status.probability import chance_of_failures, chance_of_passes
from testmettle.flake.status.proofs import Disagreement, Disagreements, Result, find_disagreements
from testmettle.flake.status.streaks import Streak, find_streaks

Status = Literal["flaky", "broken", "fixed", "stable"]
BY_URGENCY: tuple[Status, ...] = ("broken", "flaky", "fixed", "stable")

RECENT_FLIPS = 2  # In the units of `Streak.flip_weight`. One lone failure may be a bad commit that was reverted.
FLIPS_EVER = 3  # Older evidence is weaker, so it takes one more, together with a recent flip.
LONG_STREAK = 5  # Commits. Such a streak says nothing about how often a test flakes.
BURST_GAP = 5  # Runs. Flakes so close have one cause, such as a slow machine. Twice that found no more in simulation.
FEWEST_PASSES = 10  # Even a test that flaked in every other run passes so often only once in a thousand times.
UNLIKELY_PASSES = 0.01  # So one flaky test in a hundred is called "fixed" too early.
UNLIKELY_FAILURES = 0.001  # Stricter, because "broken" voids a quarantine and every run is a new chance to err.
_EXAMPLES = 3  # Enough to check the claim by hand.


class Pair(msgspec.Struct, frozen=True):
    """A failure and a pass on the same code. The runs are the same one for a retry."""

    revision: str | None
    context: dict[str, str]
    failed_run_id: str
    passed_run_id: str


class Regression(msgspec.Struct, frozen=True):
    first_bad: str | None
    last_good: str | None  # None if it has never passed there.
    contexts: list[dict[str, str]]
    failed_runs: int


class Judgement(msgspec.Struct, frozen=True, omit_defaults=True):
    """For a fixed test, the evidence is of what it was."""

    status: Status
    was: Literal["flaky", "broken"] | None = None
    passes_since: int = 0
    proofs: int = 0  # Times that it passed and failed on one commit in one context.
    latest_proofs: tuple[Pair, ...] = ()
    flips: int = 0  # Short streaks of failure on the main branch.
    regressions: tuple[Regression, ...] = ()
    missing_label: Pair | None = None


STABLE = Judgement("stable")


def judge(history: History, series: Series) -> Judgement:
    """Give a test its status."""
    if not _is_worth_a_look(history, series):
        return STABLE
    columns = history.columns
    results = [
        (columns[number], outcome)
        for number, outcome in zip(series.columns, series.outcomes, strict=True)
        if outcome != SKIPPED
    ]
    disagreements = find_disagreements(results, history.contexts)
    record = _Record(history, series, results, disagreements, find_streaks(results, disagreements.unlabelled))
    disputes = [pair for pair in disagreements.unlabelled.values() if pair.failed.is_recent]
    return msgspec.structs.replace(record.judgement(), missing_label=record.pair(disputes[-1]) if disputes else None)


def _is_worth_a_look(history: History, series: Series) -> bool:
    """Tell whether the test has failed outside outages. Most have not."""
    return not all(history.columns[series.columns[index]].is_ignored for index in series.failures())


class _Record:
    """One test's results, with the proofs and streaks among them."""

    def __init__(
        self,
        history: History,
        series: Series,
        results: Sequence[Result],
        disagreements: Disagreements,
        streaks: list[Streak],
    ) -> None:
        self._history = history
        self._series = series
        self._contexts = history.contexts
        self._results = results
        self._proofs = disagreements.proofs
        self._streaks = streaks
        # Where unlabelled jobs disagree, a flip may only be a change in which of them reported.
        disputed = {context for _, context in disagreements.unlabelled}
        self._flips = [
            streak
            for streak in streaks
            if streak.commits < LONG_STREAK
            and not streak.failures[0][0].outage
            and disputed.isdisjoint(streak.contexts)
        ]

    def judgement(self) -> Judgement:
        recent_proofs = [proof for proof in self._proofs if proof.failed.is_recent]
        recent_flips = [streak for streak in self._flips if streak.failures[-1][0].is_recent]
        was_flaky = bool(self._proofs) or _weight(self._flips) >= RECENT_FLIPS
        is_flaky_now = (
            bool(recent_proofs)
            or _weight(recent_flips) >= RECENT_FLIPS
            or (_weight(recent_flips) >= 0.5 and len(self._proofs) + _weight(self._flips) >= FLIPS_EVER)
        )
        failing = self._still_failing()
        if is_flaky_now:
            failing = [streak for streak in failing if self._is_beyond_bad_luck(streak)]
        if failing:
            return Judgement("broken", regressions=tuple(map(self._regression, failing)))
        if not was_flaky:
            return self._repaired()
        passes, chance = self._quiet_stretch()
        if is_flaky_now and (passes < FEWEST_PASSES or chance > UNLIKELY_PASSES):
            return self._with_flakes(Judgement("flaky"), recent_proofs, recent_flips)
        if passes >= FEWEST_PASSES:
            return self._with_flakes(Judgement("fixed", "flaky", passes), self._proofs, self._flips)
        return STABLE

    def _still_failing(self) -> list[Streak]:
        """Find the recent streaks that no pass has ended, less the contexts in which the test is no longer run.

        That covers a file that did not load, too: runners report it as a test, which is gone once it is repaired.
        """
        streaks = []
        for streak in self._streaks:
            if streak.is_open and any(column.is_recent for column, _ in streak.failures):
                contexts = [one for one in streak.contexts if not is_gone(self._history, self._series, one)]
                failures = [result for result in streak.failures if result[0].context in contexts]
                streaks += [replace(streak, contexts=contexts, failures=failures)] if contexts else []
        return streaks

    def _is_beyond_bad_luck(self, streak: Streak) -> bool:
        """Whether a flaky test's present failures are too many in a row for the rate at which it flakes."""
        own = {column for column, _ in streak.failures}
        trials = [outcome in ENDED_RED for column, outcome in self._trials() if column not in own]
        return chance_of_failures(len(own), sum(trials), len(trials) - sum(trials)) < UNLIKELY_FAILURES

    def _quiet_stretch(self) -> tuple[int, float]:
        """Count the passes since it last flaked, and give the chance of so many if it still flakes as it did."""
        failed = [outcome != PASSED for _, outcome in self._trials()]
        flakes = [place for place, has_failed in enumerate(failed) if has_failed]
        passes_since = len(failed) - 1 - flakes[-1]
        passes_before = len(failed) - len(flakes) - passes_since
        # The first flake is why the test is looked at, so it is no evidence of the rate.
        gaps = [after - before for before, after in pairwise(flakes)]
        if flakes[0] >= FEWEST_PASSES:  # It has been quiet before, so it may fail in bursts. Each counts once.
            gaps = [gap for gap in gaps if gap > BURST_GAP]
        return passes_since, chance_of_passes(passes_since, len(gaps), passes_before)

    def _trials(self) -> list[Result]:
        """Select the results that show how often it flakes: in the contexts where it has, less other failures."""
        flakes = {proof.failed for proof in self._proofs}
        flakes.update(column for streak in self._flips for column, _ in streak.failures)
        contexts = {column.context for column in flakes}
        return [
            (column, outcome)
            for column, outcome in self._results
            if column in flakes or (outcome == PASSED and column.context in contexts)
        ]

    def _repaired(self) -> Judgement:
        """Judge a test that is not failing and never flaked. It takes two failed runs to have been broken."""
        streaks = [streak for streak in self._streaks if len(streak.failures) > 1]
        if not streaks:
            return STABLE
        streak = max(streaks, key=lambda streak: streak.last)
        last = max(streak.last for streak in self._streaks)
        passes = sum(
            outcome == PASSED and column.context in streak.contexts and (column.position or 0) > last
            for column, outcome in self._results
        )
        if passes < FEWEST_PASSES:
            return STABLE
        return Judgement("fixed", "broken", passes, regressions=(self._regression(streak),))

    def _with_flakes(self, judgement: Judgement, proofs: list[Disagreement], flips: list[Streak]) -> Judgement:
        latest = tuple(map(self.pair, proofs[: -_EXAMPLES - 1 : -1]))
        latest = latest or ()  # Only this very tuple is omitted as the default, and Python 3.10 makes others.
        return msgspec.structs.replace(judgement, proofs=len(proofs), latest_proofs=latest, flips=len(flips))

    def _regression(self, streak: Streak) -> Regression:
        return Regression(
            first_bad=streak.failures[0][0].commit,
            last_good=streak.last_good,
            contexts=[self._contexts[number].readable for number in streak.contexts],
            failed_runs=len(streak.failures),
        )

    def pair(self, disagreement: Disagreement) -> Pair:
        failed, passed = disagreement.failed, disagreement.passed
        return Pair(failed.commit, self._contexts[failed.context].readable, failed.run.run_id, passed.run.run_id)


def _weight(streaks: list[Streak]) -> float:
    return sum(streak.flip_weight for streak in streaks)
