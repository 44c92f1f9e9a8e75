"""Decides whether a run's failures are all known ones. Pure."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import Literal

from testmettle.flake.gate.background import Background, is_in_context
from testmettle.flake.model import Test
from testmettle.flake.quarantine.entries import Entry
from testmettle.flake.readers.formats import gotest
from testmettle.flake.report_set import Failure
from testmettle.flake.status.rules import Regression

Ruling = Literal["quarantined", "not_quarantined", "other_context", "expired", "other_failure", "broken"]
_FROM_BEST: tuple[Ruling, ...] = ("quarantined", "broken", "other_failure", "expired", "other_context")


@dataclass(frozen=True)
class Ruled:
    failure: Failure
    ruling: Ruling
    entry: Entry | None = None
    regression: Regression | None = None
    background: Background = field(default_factory=Background)


@dataclass(frozen=True)
class Gate:
    tests: int
    exit_code: int  # The runner's.
    failures: list[Ruled]
    faults: list[str]  # Why the run cannot be trusted, in sentences.
    expiring: list[Entry]  # Or expired.
    today: date
    skipped_files: dict[str, str]  # With the reason.
    old_files: list[Path]  # Left out, because the command did not write them.
    ambiguous: list[str]  # Ids that a failure and a pass share.
    knows_history: bool  # Or did not need it.
    history_fault: str  # Why it could not be read, where that changes no ruling.

    @property
    def passes(self) -> bool:
        return not self.faults and all(ruled.ruling == "quarantined" for ruled in self.failures)


def rule(
    failures: Iterable[Failure],
    entries: Sequence[Entry],
    labels: Mapping[str, str],
    today: date,
    regression_of: Callable[[Test], Regression | None],
) -> list[Ruled]:
    """Give each failure the best ruling that an entry allows."""

    def by(entry: Entry, failure: Failure) -> Ruled:
        if not entry.applies_in(labels):
            return Ruled(failure, "other_context", entry)
        if entry.stage(today) == "expired":
            return Ruled(failure, "expired", entry)
        if not entry.expects(failure.messages):
            return Ruled(failure, "other_failure", entry)
        regression = None if entry.even_if_broken else regression_of(failure.test)
        return Ruled(failure, "broken" if regression else "quarantined", entry, regression)

    def best(failure: Failure) -> Ruled:
        rulings = (by(entry, failure) for entry in entries if entry.names(failure.test.test_id))
        return min(rulings, key=lambda one: _FROM_BEST.index(one.ruling), default=Ruled(failure, "not_quarantined"))

    return list(map(best, _without_parents(sorted(failures, key=lambda failure: failure.test.test_id))))


def _without_parents(failures: Sequence[Failure]) -> list[Failure]:
    """Drop Go tests that failed only because a subtest did. One with a message of its own stays."""
    subtests = [failure.test for failure in failures if failure.test.suite == failure.test.module]
    parents = {test.test_id.rsplit("/", depth + 1)[0] for test in subtests for depth in range(test.name.count("/"))}

    def is_silent(failure: Failure) -> bool:
        lines = (line.strip() for message in failure.messages for line in message.split("\n"))
        return all(line in ("", "Failed") or line.startswith(gotest.FRAMING) for line in lines)

    return [failure for failure in failures if not (failure.test.test_id in parents and is_silent(failure))]


def lasting_regression(regressions: Iterable[Regression], labels: Mapping[str, str]) -> Regression | None:
    """Find a regression under these labels. A quarantined test is expected to fail a run, so it takes two."""
    for regression in regressions:
        is_here = any(is_in_context(context, labels) for context in regression.contexts)
        if is_here and regression.failed_runs > len(regression.contexts):
            return regression
    return None
