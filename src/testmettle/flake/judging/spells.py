"""Spells of failure on the main branch."""

from collections import defaultdict
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, replace
from math import inf

from testmettle.flake.judging.proofs import Place, Result
from testmettle.flake.model import EVER_PASSED, FAILED_EVERY_RETRY


@dataclass
class Spell:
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
    failing = {column.context for column, outcome in results if outcome not in EVER_PASSED}
    timelines: defaultdict[int, defaultdict[int, list[Result]]] = defaultdict(lambda: defaultdict(list))
    for result in results:
        column = result[0]
        if column.position is not None and column.context in failing:
            timelines[column.context][column.position].append(result)
    apart = [spell for timeline in timelines.values() for spell in _in_one_context(timeline, unlabelled)]
    spells: list[Spell] = []
    growing: list[Spell] = []
    for spell in sorted(apart, key=lambda spell: spell.first):
        growing = [earlier for earlier in growing if earlier.before > spell.first]  # Or the work would be quadratic.
        if not any(_absorbs(earlier, spell) for earlier in growing):
            spells.append(spell)
            growing.append(spell)
    return spells


def _in_one_context(timeline: dict[int, list[Result]], unlabelled: Container[Place]) -> Iterator[Spell]:
    spell: Spell | None = None
    last_good, after = None, -inf
    for position in sorted(timeline):
        for column, outcome in timeline[position]:
            if outcome in EVER_PASSED:
                if spell:
                    yield replace(spell, before=position)
                    spell = None
                if (column.commit, column.context) not in unlabelled:
                    last_good, after = column.commit, position
                break
        else:
            if failures := [result for result in timeline[position] if not result[0].excused]:
                spell = spell or Spell([column.context], [], last_good, after, position, position)
                spell.failures += failures
                spell.last = position
    if spell:
        yield spell


def _absorbs(earlier: Spell, spell: Spell) -> bool:
    before, last = min(earlier.before, spell.before), max(earlier.last, spell.last)
    if not (spell.after < earlier.first and last < before):
        return False
    earlier.contexts += spell.contexts
    earlier.failures += spell.failures
    earlier.last, earlier.before = last, before
    if spell.after > earlier.after:
        earlier.after, earlier.last_good = spell.after, spell.last_good
    return True
