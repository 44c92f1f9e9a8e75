"""A history in memory: a grid of tests by columns, and what is true of each column whatever the test. Pure."""

import re
from array import array
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, compress, groupby
from statistics import median

from testmettle.flake.commits import positions_of
from testmettle.flake.model import DAY, ENDED_RED, EVER_FAILED, SKIPPED, Attempt, Context, Run, Test, count_of

AttemptsByColumn = dict[int, list[Attempt]]

_RUNS_FOR_A_NORM = 5  # The fewest whose median survives two odd runs.
_FEWEST_OUTAGE_FAILURES = 5  # In a small run, fewer are a majority by chance.
_FEWEST_OUTAGE_RETRIES = 10  # Flakes that retries cure are commoner, so it takes more of them.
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
    milliseconds: int = 0  # The tests' own times, added up. Only for a run that does not say how long it took.
    # The rest is worked out by `History`.
    commit: str | None = None
    position: int | None = None  # Of its commit on the main branch. None elsewhere, and without a clean revision.
    on_main: bool = False
    is_recent: bool = False
    red_in_run: int = 0  # In all its contexts.
    outage: bool = False
    is_regression: bool = False  # An outage that went on for so many commits that the code must be the cause.

    @property
    def alone(self) -> bool:
        """Whether just one test turned the run red."""
        return self.red_in_run == 1

    @property
    def seconds(self) -> float:
        return self.run.duration_seconds or self.milliseconds / 1000

    def unmarked(self) -> "Column":
        """Copy it for another history, which works out marks such as an outage's anew."""
        return Column(self.run, self.context, self.ran, self.failed, self.red, self.milliseconds)

    @property
    def is_ignored(self) -> bool:
        """Whether its failures say nothing about the tests."""
        return self.outage and not self.is_regression

    def is_rerun_of(self, other: "Column") -> bool:
        """Tell whether this is the same job running again only what failed in the other, as far as counts can show."""
        is_same_job = (self.run.execution, self.run.job) == (other.run.execution, other.run.job)
        return is_same_job and self.run.happened_at >= other.run.happened_at and self.ran <= other.red < other.ran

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

    def renumbered(self, numbers: Mapping[int, int]) -> "Series":
        """Keep the results in these columns, under their new numbers."""
        is_kept = list(map(numbers.__contains__, self.columns))
        return Series(
            self.key,
            self.test,
            array("I", map(numbers.__getitem__, compress(self.columns, is_kept))),
            bytearray(compress(self.outcomes, is_kept)),
            array("i", compress(self.milliseconds, is_kept)),
        )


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
        """Runs and columns are oldest first. Without `main_branch`, the runs that name no branch are the main one."""
        self.runs = runs
        self.contexts = contexts
        self.columns = columns
        self.series = series
        self.main_branch = main_branch
        self.window_days = window_days
        self.positions = positions_of([run for run in runs if (run.branch or None) == main_branch])
        self._commits: defaultdict[int, dict[int, list[Column]]] = defaultdict(dict)
        red: Counter[str] = Counter()
        for column in columns:
            red[column.run.key] += column.red
        for column in columns:
            run = column.run
            column.commit = run.commit or None
            column.is_recent = run.happened_at >= runs[-1].happened_at - window_days * DAY
            column.red_in_run = red[run.key]
            column.on_main = (run.branch or None) == main_branch
            if column.on_main and column.commit:
                column.position = self.positions[column.commit]
                self._commits[column.context].setdefault(column.position, []).append(column)
        _mark_outages(columns)

    @property
    def last_position(self) -> int:
        return len(self.positions) - 1

    def commits_in(self, context: int) -> dict[int, list[Column]]:
        """Give the main branch's columns in a context, by the position of their commit."""
        return self._commits[context]

    def only(self, is_kept: Callable[[Run], bool], series: Iterable[Series]) -> "History":
        """Make the history that some of the runs would give these tests."""
        kept = [number for number, column in enumerate(self.columns) if is_kept(column.run)]
        numbers = {old: new for new, old in enumerate(kept)}
        return History(
            list(filter(is_kept, self.runs)),
            self.contexts,
            [self.columns[number].unmarked() for number in kept],
            [one.renumbered(numbers) for one in series],
            self.main_branch,
            self.window_days,
        )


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
    is_nearly_all = column.red >= max(3, 0.8 * column.ran)
    if column.red > most and (column.red >= _FEWEST_OUTAGE_FAILURES or is_nearly_all):
        return True
    return column.failed > most and column.failed >= _FEWEST_OUTAGE_RETRIES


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
