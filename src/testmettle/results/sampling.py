"""The order in which a run with a budget tries mutations, and what its results say of the whole. Pure."""

import math
import random
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated

import msgspec

from testmettle.model.subjects import Mutation, Subject

Z_95 = 1.96  # So many standard deviations on each side hold 95% of a normal distribution.


def spread(mutations: Sequence[Mutation], chance: random.Random) -> list[Mutation]:
    """Shuffle mutations so that any stretch is a fair sample, with each subject in proportion to its size."""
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
    """What a run, or one shard of it, had done when its budget ended."""

    drawn: tuple[str, ...]  # Tried in a random order. Reused results are exact, but say nothing of the untried.
    untried: Annotated[int, msgspec.Meta(ge=0, lt=1 << 53)]  # Checked when a journal is read.


def estimate(is_caught: Mapping[str, bool], samples: Sequence[Sample]) -> Estimate | None:
    """Estimate the whole run's score. `is_caught` has each mutation that counts towards it, drawn or reused."""
    if not is_caught or not samples:
        return None
    total, caught = float(len(is_caught)), float(sum(is_caught.values()))
    below, above = [], []
    known_share = caught / total
    for sample in samples:
        if drawn := [is_caught[name] for name in sample.drawn if name in is_caught]:
            rest = sample.untried * len(drawn) / len(sample.drawn)  # As many of the untried will not count either.
            share = sum(drawn) / len(drawn)
            # The error in the share among the rest is that of two samples.
            low, high = _wilson(share, len(drawn) * rest / (len(drawn) + rest))
        else:
            rest, share, low, high = sample.untried, known_share, 0, 1
        total, caught = total + rest, caught + rest * share
        below.append(rest * (share - low))
        above.append(rest * (high - share))
    # Shards are sampled apart, so their errors add as squares.
    score, low, high = (100 * (caught + error) / total for error in (0, -math.hypot(*below), math.hypot(*above)))
    tried, untried = sum(len(one.drawn) for one in samples), sum(one.untried for one in samples)
    return Estimate(score, max(low, 0), min(high, 100), tried, untried)


def _wilson(share: float, size: float) -> tuple[float, float]:
    middle = share * size + Z_95**2 / 2
    reach = Z_95 * math.sqrt(share * (1 - share) * size + Z_95**2 / 4)
    low, high = (middle - reach) / (size + Z_95**2), (middle + reach) / (size + Z_95**2)
    return min(low, share), max(high, share)  # Against rounding.
