"""The order in which a run with a budget tries mutations, and what its results say of the whole. Pure."""

import math
import random
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from testmettle.core.subjects import Mutation, Subject

Z_95 = 1.96


def spread(mutations: Sequence[Mutation], chance: random.Random) -> list[Mutation]:
    """An order in which any stretch is a fair sample, with each subject in proportion to its size."""
    by_subject: defaultdict[Subject, list[Mutation]] = defaultdict(list)
    for mutation in mutations:
        by_subject[mutation.subject].append(mutation)
    turns: dict[Mutation, float] = {}
    for group in by_subject.values():
        chance.shuffle(group)
        offset = chance.random()
        turns.update((mutation, (place + offset) / len(group)) for place, mutation in enumerate(group))
    return sorted(mutations, key=turns.__getitem__)


@dataclass(frozen=True)
class Estimate:
    """Of the score that the finished run would have, in percent, with its 95% interval."""

    score: float
    low: float
    high: float
    drawn: int
    untried: int


@dataclass(frozen=True)
class Sample:
    is_caught: Mapping[str, bool]  # By identification, for every caught or alive mutation, drawn or reused.
    drawn: frozenset[str]  # Tried in a random order. Reused results are exact, but say nothing of the untried.
    untried: int

    def estimate(self, accepted: Collection[str] = ()) -> Estimate | None:
        """None when no drawn mutation counts towards the score."""
        counting = {name: is_caught for name, is_caught in self.is_caught.items() if name not in accepted}
        drawn = [is_caught for name, is_caught in counting.items() if name in self.drawn]
        if not drawn:
            return None
        rest = self.untried * len(drawn) / len(self.drawn)  # As many of the untried will not count either.
        share = sum(drawn) / len(drawn)
        # The error in the share among the rest is that of two samples.
        low, high = _wilson(share, len(drawn) * rest / (len(drawn) + rest))
        caught = sum(counting.values())
        score, low, high = (100 * (caught + rest * one) / (len(counting) + rest) for one in (share, low, high))
        return Estimate(score, low, high, len(self.drawn), self.untried)


def _wilson(share: float, size: float) -> tuple[float, float]:
    middle = share * size + Z_95**2 / 2
    reach = Z_95 * math.sqrt(share * (1 - share) * size + Z_95**2 / 4)
    low, high = (middle - reach) / (size + Z_95**2), (middle + reach) / (size + Z_95**2)
    return max(0.0, min(low, share)), min(1.0, max(high, share))
