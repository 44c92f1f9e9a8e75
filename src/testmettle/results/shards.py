"""Splits a run's mutations among machines, the same way on each. Pure."""

import hashlib
import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass

from testmettle.model.subjects import Mutation

# Each shard checks a subject and its killers for itself, which favours long pieces. A subject's mutations cost alike,
# which favours short ones.
LONGEST_PIECE = 8


@dataclass(frozen=True)
class Shard:
    number: int  # From 1.
    of: int

    @classmethod
    def parse(cls, text: str) -> "Shard":
        match = re.fullmatch(r"\s*([0-9]{1,6})\s*/\s*([0-9]{1,6})\s*", text)
        if not match or not 1 <= int(match[1]) <= int(match[2]):
            raise ValueError("write K/N with K from 1 to N, such as 2/4.")
        return cls(int(match[1]), int(match[2]))

    def __str__(self) -> str:
        return f"{self.number}/{self.of}"

    def take(self, mutations: Sequence[Mutation]) -> list[Mutation]:
        """Pick this shard's even share of the mutations. Nothing measured enters the choice, so machines agree."""
        pieces = sorted(_pieces(mutations), key=_lot)
        # Import-time code is the dearest, so each shard gets its share of that and of the rest.
        cheap = [mutation for piece in pieces for mutation in piece if mutation.subject.is_function]
        dear = [mutation for piece in pieces for mutation in piece if not mutation.subject.is_function]
        ours = {*self._part(dear, 0), *self._part(cheap, len(dear))}
        return [mutation for mutation in mutations if mutation in ours]

    def _part(self, mutations: Sequence[Mutation], dealt: int) -> Sequence[Mutation]:
        """Take as many as dealing them in turn would give us, after `dealt` others, but in one stretch."""
        holders = [turn % self.of + 1 for turn in range(dealt, dealt + len(mutations))]
        start = sum(holder < self.number for holder in holders)
        return mutations[start : start + holders.count(self.number)]

    def facts(self, mutations: Sequence[Mutation]) -> dict[str, object]:
        """Describe this shard of all these mutations. Shards belong together if their `split` and `of` are equal."""
        return {"number": self.number, "of": self.of, "split": _digest(mutations)}


def _pieces(mutations: Sequence[Mutation]) -> list[list[Mutation]]:
    subjects = [list(group) for _, group in itertools.groupby(mutations, lambda mutation: mutation.subject)]
    return [group[start : start + LONGEST_PIECE] for group in subjects for start in range(0, len(group), LONGEST_PIECE)]


def _lot(piece: Sequence[Mutation]) -> bytes:
    """Hash a piece without its line numbers, so that an edit moves few pieces from the shard that cached them."""
    return hashlib.sha256(f"{piece[0].subject.expression}:{piece[0].code}".encode(errors="replace")).digest()


def _digest(mutations: Sequence[Mutation]) -> str:
    names = "\n".join(mutation.identification for mutation in mutations)
    return hashlib.sha256(names.encode(errors="replace")).hexdigest()[:16]
