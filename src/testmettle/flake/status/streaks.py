"""Streaks of failure on the main branch."""

from collections import defaultdict
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, replace
from math import inf

from testmettle.flake.model import EVER_PASSED, FAILED_EVERY_RETRY
from testmettle.flake.status.proofs import Place, Result


@dataclass
class Streak:
    """Commits in a row at which every run failed, in contexts where a single regression would explain it.

    Numbers are commits' positions.
    """

    contexts: list[int]
    failures: list[Result]
    last_good: str | None
    after: float  # The last good commit.
    first: int
    last: int
    before: float = inf  # The first good commit afterwards.

    @property
    def commits(self) -> int:
        return len({column.position for column, _ in self.failures})

    @property
    def is_open(self) -> bool:
        """Whether no pass has ended it. One in any of its contexts does, since the others may not have run since."""
        return self.before == inf

    @property
    def flip_weight(self) -> float:
        """Weigh it: 1 for a lone failure between passes, halved by each thing that makes a regression likelier."""
        failures, commits = self.failures, self.commits
        repeats = len(failures) > commits or any(outcome == FAILED_EVERY_RETRY for _, outcome in failures)
        return 0.5 ** (commits - 1 + repeats + self.is_open + (self.after == -inf))


def find_streaks(results: Sequence[Result], unlabelled: Container[Place]) -> list[Streak]:
    """Find a test's streaks of failure, oldest first."""
    failing = {column.context for column, outcome in results if outcome not in EVER_PASSED}
    timelines: defaultdict[int, defaultdict[int, list[Result]]] = defaultdict(lambda: defaultdict(list))
    for result in results:
        column = result[0]
        if column.position is not None and column.context in failing:
            timelines[column.context][column.position].append(result)
    apart = [streak for timeline in timelines.values() for streak in _in_one_context(timeline, unlabelled)]
    streaks: list[Streak] = []
    growing: list[Streak] = []
    for streak in sorted(apart, key=lambda streak: streak.first):
        growing = [earlier for earlier in growing if earlier.before > streak.first]  # Or the work would be quadratic.
        if not any(_absorbs(earlier, streak) for earlier in growing):
            streaks.append(streak)
            growing.append(streak)
    return streaks


def _in_one_context(timeline: dict[int, list[Result]], unlabelled: Container[Place]) -> Iterator[Streak]:
    streak: Streak | None = None
    last_good, after = None, -inf
    for position in sorted(timeline):
        for column, outcome in timeline[position]:
            if outcome in EVER_PASSED:
                if streak:
                    yield replace(streak, before=position)
                    streak = None
                if (column.commit, column.context) not in unlabelled:
                    last_good, after = column.commit, position
                break
        else:
            if failures := [result for result in timeline[position] if not result[0].is_ignored]:
                streak = streak or Streak([column.context], [], last_good, after, position, position)
                streak.failures += failures
                streak.last = position
    if streak:
        yield streak


def _absorbs(earlier: Streak, streak: Streak) -> bool:
    """Merge a streak into an earlier one of other contexts, if a single regression would explain both."""
    before, last = min(earlier.before, streak.before), max(earlier.last, streak.last)
    if not (streak.after < earlier.first and last < before):
        return False
    earlier.contexts += streak.contexts
    earlier.failures += streak.failures
    earlier.last, earlier.before = last, before
    if streak.after > earlier.after:
        earlier.after, earlier.last_good = streak.after, streak.last_good
    return True
