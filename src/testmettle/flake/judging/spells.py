"""Spells of failure on the main branch."""

from collections import defaultdict
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, field
from math import inf

from testmettle.flake.history import Column
from testmettle.flake.judging.proofs import Place, Result
from testmettle.flake.model import EVER_PASSED, FAILED_EVERY_RETRY


@dataclass
class Streak:
    """Commits in a row at which every run failed, in one context."""

    last_good: Column | None
    failures: list[Result] = field(default_factory=list)
    next_good: Column | None = None

    @property
    def context(self) -> int:
        return self.failures[0][0].context


@dataclass
class Spell:
    """Streaks, in one context or several, that a single regression would explain. Numbers are commits' positions."""

    streaks: list[Streak]
    after: float  # The last good commit.
    first: float
    last: float
    before: float  # The first good commit afterwards.

    @property
    def failures(self) -> list[Result]:
        return [failure for streak in self.streaks for failure in streak.failures]

    @property
    def commits(self) -> int:
        return len({column.position for column, _ in self.failures})

    @property
    def is_open(self) -> bool:
        """A pass in any of its contexts closes it, since the others may not have run since the repair."""
        return self.before == inf

    @property
    def flip_weight(self) -> float:
        """1 for a lone failure between passes, halved by each thing that makes a regression likelier."""
        failures, commits = self.failures, self.commits
        repeats = len(failures) > commits or any(outcome == FAILED_EVERY_RETRY for _, outcome in failures)
        return 0.5 ** (commits - 1 + repeats + self.is_open + (self.after == -inf))


def find_spells(results: Sequence[Result], unlabelled: Container[Place]) -> list[Spell]:
    """Oldest first."""
    failing = {column.context for column, outcome in results if outcome and outcome not in EVER_PASSED}
    timelines: defaultdict[int, defaultdict[int, list[Result]]] = defaultdict(lambda: defaultdict(list))
    for result in results:
        column = result[0]
        if column.position is not None and column.context in failing:
            timelines[column.context][column.position].append(result)
    streaks = [streak for timeline in timelines.values() for streak in _streaks(timeline, unlabelled)]
    spells: list[Spell] = []
    growing: list[Spell] = []
    for spell in sorted(map(_spell, streaks), key=lambda spell: spell.first):
        growing = [earlier for earlier in growing if earlier.before > spell.first]
        if not any(_absorbs(earlier, spell) for earlier in growing):
            spells.append(spell)
            growing.append(spell)
    return spells


def _streaks(timeline: dict[int, list[Result]], unlabelled: Container[Place]) -> Iterator[Streak]:
    last_good: Column | None = None
    failures: list[Result] = []
    for position in sorted(timeline):
        at_commit = timeline[position]
        for column, outcome in at_commit:
            if outcome in EVER_PASSED:
                if failures:
                    yield Streak(last_good, failures, column)
                    failures = []
                if len(at_commit) == 1 or (column.commit, column.context) not in unlabelled:
                    last_good = column
                break
        else:
            failures += [result for result in at_commit if not result[0].excused]
    if failures:
        yield Streak(last_good, failures)


def _spell(streak: Streak) -> Spell:
    def position(column: Column | None, otherwise: float) -> float:
        return otherwise if column is None or column.position is None else column.position

    first, last = position(streak.failures[0][0], 0), position(streak.failures[-1][0], 0)
    return Spell([streak], position(streak.last_good, -inf), first, last, position(streak.next_good, inf))


def _absorbs(earlier: Spell, spell: Spell) -> bool:
    after, before = max(earlier.after, spell.after), min(earlier.before, spell.before)
    last = max(earlier.last, spell.last)
    if not (after < earlier.first and last < before):
        return False
    earlier.streaks += spell.streaks
    earlier.after, earlier.last, earlier.before = after, last, before
    return True
