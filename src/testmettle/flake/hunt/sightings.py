"""Which ways each test has been seen to end, and under what conditions. Pure."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import get_args

from testmettle.flake.hunt.suite import Conditions, Outcome

KEPT = 12  # For each test and outcome.


class Sightings:
    def __init__(self) -> None:
        # A run's order is shared by all its tests: what ran before each would take the square of the suite's size.
        self._seen: defaultdict[tuple[int, Outcome], list[tuple[Conditions, int]]] = defaultdict(list)

    def note_run(self, run: Conditions, outcomes: Sequence[Outcome]) -> None:
        """`run.after` has all the tests that ran."""
        for turn, (test, outcome) in enumerate(zip(run.after, outcomes, strict=True)):
            self._note(test, outcome, run, turn)

    def note(self, test: int, outcome: Outcome, conditions: Conditions) -> None:
        self._note(test, outcome, conditions, len(conditions.after))

    def _note(self, test: int, outcome: Outcome, run: Conditions, turn: int) -> None:
        seen = self._seen[test, outcome]
        if len(seen) < KEPT and not any(turn == earlier and run == other for other, earlier in seen):
            seen.append((run, turn))

    def has(self, test: int, outcome: Outcome) -> bool:
        return bool(self._seen.get((test, outcome)))

    def has_any(self, test: int) -> bool:
        return any(self.has(test, outcome) for outcome in get_args(Outcome))

    def of(self, test: int, outcome: Outcome) -> list[Conditions]:
        return [replace(run, after=run.after[:turn]) for run, turn in self._seen.get((test, outcome), ())]
