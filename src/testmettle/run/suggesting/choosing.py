"""Chooses few suggestions that catch many survivors. Pure."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from testmettle.model.observations import Candidate


@dataclass(frozen=True)
class Block:
    """Checks that stand together: they have one place, and one opening."""

    checks: tuple[Candidate, ...]  # Each as `plain` gives it.
    catches: tuple[str, ...]

    @property
    def first(self) -> Candidate:
        return self.checks[0]


def plain(candidate: Candidate) -> Candidate:
    """Leave out what depends on the survivor that it was written for."""
    return replace(candidate, catches="", cost=0)


def choose(candidates: Iterable[Candidate]) -> list[Block]:
    """Take again and again the candidate that catches most for its cost."""
    catches: defaultdict[Candidate, set[str]] = defaultdict(set)
    costs: dict[Candidate, int] = {}
    for candidate in candidates:
        catches[plain(candidate)].add(candidate.catches)
        costs[plain(candidate)] = candidate.cost
    chosen: defaultdict[object, list[tuple[Candidate, set[str]]]] = defaultdict(list)

    def worth(one: Candidate) -> float:
        return len(catches[one]) / (len(one.check) + 1 if one.opening and _group(one) in chosen else costs[one])

    while catches:
        best = max(catches, key=worth)
        caught = catches[best]
        chosen[_group(best)].append((best, caught))
        catches = defaultdict(set, {one: left for one, ids in catches.items() if (left := ids - caught)})
    return [_block(members) for members in chosen.values()]


def _group(one: Candidate) -> object:
    """An opening that ends with the call can be shared. A check that makes the call itself cannot."""
    is_shared = one.opening and one.shares_opening
    return (one.kind, one.path, one.line, one.opening) if is_shared else one


def _block(members: Sequence[tuple[Candidate, set[str]]]) -> Block:
    return Block(tuple(one for one, _ in members), tuple(sorted(name for _, ids in members for name in ids)))
