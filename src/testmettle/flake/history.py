"""A history in memory: a grid of tests by columns, and what is true of each column whatever the test. Pure."""

import re
from array import array
from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import chain, groupby
from statistics import median

from testmettle.flake.model import DAY, ENDED_RED, EVER_FAILED, SKIPPED, Attempt, Context, Run, Test, count_of

AttemptsByColumn = dict[int, list[Attempt]]

_USUAL_MAIN = ("main", "master", "trunk")
_RUNS_FOR_A_NORM = 5  # The fewest whose median survives two odd runs.
_LONGEST_OUTAGE = 3  # Commits. A service that is down is usually back within a few, while bad code stays.
_ANY_FAILURE = re.compile(b"[%s]" % re.escape(bytes(sorted(EVER_FAILED))))


@dataclass(slots=True, eq=False)
class Column:
    """One run's results in one context."""

    run: Run
    context: int
    ran: int = 0
    failed: int = 0  # Tests with a failed attempt.
    red: int = 0  # Tests that ended by failing.
    # The rest is worked out by `History`.
    commit: str | None = None
    position: int | None = None  # Of its commit on the main branch. None elsewhere, and without a clean revision.
    later_commits: int = 0  # On the main branch, that the same job has run since.
    on_main: bool = False
    is_recent: bool = False
    alone: bool = False  # Just one test turned the run red.
    outage: bool = False
    is_regression: bool = False  # An outage that went on for so many commits that the code must be the cause.

    @property
    def is_ignored(self) -> bool:
        """Whether its failures say nothing about the tests."""
        return self.outage and not self.is_regression

    def count(self, outcomes: bytes | bytearray) -> None:
        self.ran += len(outcomes) - outcomes.count(SKIPPED)
        self.failed += count_of(outcomes, EVER_FAILED)
        self.red += count_of(outcomes, ENDED_RED)


@dataclass(slots=True)
class Series:
    """One test's results, oldest first, as parallel arrays."""

    key: int
    test: Test
    columns: "array[int]" = field(default_factory=lambda: array("I"))
    outcomes: bytearray = field(default_factory=bytearray)
    milliseconds: "array[int]" = field(default_factory=lambda: array("i"))

    def failures(self) -> list[int]:
        """List the places in the series at which an attempt failed."""
        return [match.start() for match in _ANY_FAILURE.finditer(self.outcomes)]


class History:
    def __init__(
        self,
        runs: Sequence[Run],
        contexts: dict[int, Context],
        columns: Sequence[Column],
        series: Sequence[Series],
        main_branch: str | None,
        window_days: int,
    ) -> None:
        """Runs and columns are oldest first. Without `main_branch`, the commonest is taken."""
        self.runs = runs
        self.contexts = contexts
        self.columns = columns
        self.series = series
        self.main_branch = main_branch or _commonest_branch(runs)
        self.window_days = window_days
        red: Counter[str] = Counter()
        for column in columns:
            red[column.run.key] += column.red
        # A commit stands where it was first seen, so running an old one again does not reorder the branch.
        positions: dict[str, int] = {}
        for column in columns:
            run = column.run
            column.commit = run.commit or None
            column.is_recent = run.happened_at >= runs[-1].happened_at - window_days * DAY
            column.alone = red[run.key] == 1
            column.on_main = (run.branch or None) == self.main_branch
            if column.on_main and column.commit:
                column.position = positions.setdefault(column.commit, len(positions))
        _mark_outages(columns)
        _count_later_commits(columns)


def _commonest_branch(runs: Iterable[Run]) -> str | None:
    counts = Counter(run.branch for run in runs if run.branch)
    return max(counts, key=lambda branch: (counts[branch], branch in _USUAL_MAIN), default=None)


def _mark_outages(columns: Iterable[Column]) -> None:
    """Mark the runs in which most tests fail, and far more than have been failing there anyway."""
    alike: defaultdict[tuple[str | None, int], list[Column]] = defaultdict(list)
    for column in columns:
        if column.ran:
            alike[column.run.suite, column.context].append(column)
    for group in alike.values():
        best = min(column.failed / column.ran for column in group) if len(group) >= _RUNS_FOR_A_NORM else 0
        recent = deque([best], maxlen=_RUNS_FOR_A_NORM)
        for column in group:
            norm = median(recent)
            column.outage = _is_outage(column, most=column.ran * max(1 / 2, norm + (1 - norm) / 3))
            if not column.outage:
                recent.append(column.failed / column.ran)
        _mark_regressions(group)


def _is_outage(column: Column, most: float) -> bool:
    """Tell whether more than `most` tests failed, and enough of them to rule out chance."""
    if column.red > most and (column.red >= 5 or (column.red >= 3 and column.red >= 0.8 * column.ran)):
        return True
    return column.failed > most and column.failed >= 10


def _count_later_commits(columns: Sequence[Column]) -> None:
    later: defaultdict[tuple[str | None, str | None, int], set[int]] = defaultdict(set)
    for column in reversed(columns):
        if column.position is not None:
            positions = later[column.run.suite, column.run.job, column.context]
            positions.add(column.position)
            column.later_commits = len(positions) - 1


def _mark_regressions(columns: Iterable[Column]) -> None:
    """Mark the outages that last for many commits, and that no rerun escapes, as regressions."""
    at_commit: defaultdict[int, list[Column]] = defaultdict(list)
    for column in columns:
        if column.position is not None:
            at_commit[column.position].append(column)
    commits = (at_commit[position] for position in sorted(at_commit))
    for all_failed, row in groupby(commits, key=lambda runs: all(column.outage for column in runs)):
        if all_failed and len(stretch := list(row)) > _LONGEST_OUTAGE:
            for column in chain.from_iterable(stretch):
                column.is_regression = True
