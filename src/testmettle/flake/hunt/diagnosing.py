"""Names the cause of a test's ending two ways, by changing one thing at a time."""

import math
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from testmettle.flake.hunt.rounds import usual_zones
from testmettle.flake.hunt.runs import Runner
from testmettle.flake.hunt.shrinking import smallest
from testmettle.flake.hunt.sightings import Sightings
from testmettle.flake.hunt.suite import HASH_SEED, TIMEZONE, Conditions, Outcome
from testmettle.model.findings import Cause

# A cause stands once this many pairs of runs, with it and without, differ. Chance does that once in 4 ** PAIRS at most.
PAIRS = 6
FIRST_LOOK = 8
RATE_RUNS, RARE_RUNS, PLAIN_RUNS = 100, 400, 20
RATE_SECONDS = 15.0  # For each series of runs beyond the first few.
WITNESSES_TRIED = 3
SHORT = 16  # So few tests are cheap to narrow down, even on a false lead.
OPPOSITE: dict[Outcome, Outcome] = {"passed": "failed", "failed": "passed"}


@dataclass(frozen=True)
class Diagnosis:
    test: int
    cause: Cause
    failing: Conditions
    passing: Conditions
    runs: int  # Under `failing`.
    failures: int
    message: str


class Detective:
    """One test's case. It runs one thing at a time, so that no other worker can be the cause."""

    def __init__(self, runner: Runner, test: int, hash_seed: str, leads: list[tuple[int, ...]]) -> None:
        """`leads` are the culprits found for other tests, and are added to."""
        self._runner, self._test, self._hash_seed, self._leads = runner, test, hash_seed, leads
        self._seen: dict[Conditions, Counter[Outcome]] = {}
        self._tried: set[Conditions] = set()

    def solve(self, seen: Sightings, thoroughly: bool) -> Diagnosis | None:
        """For a test that has been seen both to pass and to fail."""
        alone = Conditions()
        if self._varies(alone, FIRST_LOOK if self._runner.is_warm else 3):
            return self._random(alone)
        unusual: Outcome = "passed" if self._seen[alone]["failed"] else "failed"
        witnesses = sorted(seen.of(self._test, unusual), key=lambda one: (len(one.variables), len(one.after)))
        for witness in [one for one in witnesses if one not in self._tried][:WITNESSES_TRIED]:
            self._tried.add(witness)
            if found := self._steady_cause(witness, unusual):
                return found
            if self._runner.is_warm and self._varies(alone, RATE_RUNS):  # Quicker than the next witness.
                return self._random(alone)
        return self._by_chance(witnesses, unusual) if thoroughly else None

    def _steady_cause(self, witness: Conditions, unusual: Outcome) -> Diagnosis | None:
        """The fewest changes from running it alone that give the unusual outcome every time."""
        for changed in self._steps_towards(witness):
            if not self._always(changed, unusual, 1 if 0 < len(changed.after) <= SHORT else 2):
                continue
            found = None
            if not changed.after:
                found = self._by_variable(changed, unusual) if changed.variables else self._by_import(unusual)
            elif culprits := self._culprits(changed, unusual):
                changed = replace(changed, after=culprits)
                found = self._confirmed("order", changed, replace(changed, after=()), unusual)
            if found:
                return found
        return None

    def _steps_towards(self, witness: Conditions) -> Iterator[Conditions]:
        if witness.after:
            yield from (Conditions(lead) for lead in self._leads[-3:] if self._test not in lead)
            yield Conditions(witness.after)
        if witness.plain:
            yield Conditions(plain=True)
        yield from (Conditions(variables=(pair,), plain=True) for pair in witness.variables)
        if len(witness.variables) > 1:
            yield Conditions(variables=witness.variables, plain=True)
        if witness.after and witness.variables:
            yield from (Conditions(witness.after, (pair,)) for pair in witness.variables)
            yield witness

    def _culprits(self, changed: Conditions, unusual: Outcome, tries: int = 1) -> tuple[int, ...] | None:
        def is_enough(tests: tuple[int, ...]) -> bool:
            return any(self._run(replace(changed, after=tests)) == unusual for _ in range(tries))

        return smallest(changed.after, is_enough)

    def _by_variable(self, changed: Conditions, unusual: Outcome) -> Diagnosis | None:
        """Where it takes both variables, the time zone is the one that is varied."""
        *others, (name, _) = changed.variables
        for value in usual_zones() if name == TIMEZONE else [self._hash_seed]:
            control = replace(changed, variables=(*others, (name, value)))
            if self._always(control, OPPOSITE[unusual], 1):
                return self._confirmed("hash_seed" if name == HASH_SEED else "timezone", changed, control, unusual)
        return None

    def _by_import(self, plain: Outcome) -> Diagnosis | None:
        """It ends one way when pytest is given just this test, and the other once the whole suite is imported."""
        tests, alone = self._runner.suite.tests, Conditions(plain=True)
        files = {test.file: place for place, test in enumerate(tests) if test.file != tests[self._test].file}

        def is_enough(imports: tuple[int, ...]) -> bool:
            return self._run(replace(alone, imports=imports)) == OPPOSITE[plain]

        everything = tuple(files.values())
        imports = smallest(everything, is_enough) if files and is_enough(everything) else None
        return self._confirmed("order", replace(alone, imports=imports), alone, OPPOSITE[plain]) if imports else None

    def _confirmed(self, cause: Cause, changed: Conditions, control: Conditions, unusual: Outcome) -> Diagnosis | None:
        failing, passing = (changed, control) if unusual == "failed" else (control, changed)
        plain_failing, plain_passing = replace(failing, plain=True), replace(passing, plain=True)
        # Forks are quick, but they share whatever was drawn at import, and they import more than the command will.
        in_forks = self._runner.is_warm and not (
            changed.plain or changed.variables or self._runner.suite.has_generators
        )
        pair = (failing, passing) if in_forks else (plain_failing, plain_passing)
        if in_forks and not self._always(plain_failing, "failed", 1):
            return None
        self._seen.pop(pair[0], None)  # The runs that led here are no test of it.
        for count in range(1, PAIRS + 1):
            if not (self._always(pair[0], "failed", count) and self._always(pair[1], "passed", count)):
                return None
        if changed.after and changed.after not in self._leads:
            self._leads.append(changed.after)
        return Diagnosis(self._test, cause, failing, passing, PAIRS, PAIRS, self._message)

    def _by_chance(self, witnesses: Sequence[Conditions], unusual: Outcome) -> Diagnosis | None:
        alone, plain = Conditions(), Conditions(plain=True)
        if self._runner.is_warm and self._varies(alone, RARE_RUNS):
            return self._random(alone)
        if not witnesses:
            return None
        if self._varies(plain, 2 * PLAIN_RUNS):
            return self._random(plain)
        if self._runner.is_warm and self._always(plain, unusual, PAIRS) and (found := self._by_import(unusual)):
            return found
        witness = min(witnesses, key=lambda one: len(one.after))
        for changed in dict.fromkeys([Conditions(witness.after), witness]):
            if changed not in (alone, plain) and self._varies(changed, PLAIN_RUNS):
                return self._sometimes(changed, unusual)
        return None

    def _sometimes(self, changed: Conditions, unusual: Outcome) -> Diagnosis | None:
        """It varies after other tests, and never has by itself."""
        counts = self._counts(changed, PLAIN_RUNS)
        rate = max(counts[unusual] / counts.total(), 0.15)
        fewer = replace(changed, after=self._culprits(changed, unusual, math.ceil(4 / rate)) or changed.after)
        self._seen.pop(fewer, None)
        found = self._random(fewer if self._varies(fewer, PLAIN_RUNS) else changed)
        alone, counts = self._counts(Conditions(), 1), self._seen[found.failing]
        is_beyond_luck = (1 - counts[unusual] / counts.total()) ** alone.total() < 4**-PAIRS
        if unusual == "failed" and found.failing.after and not found.failing.variables and is_beyond_luck:
            return replace(found, cause="order", passing=Conditions())
        return found

    def _random(self, conditions: Conditions) -> Diagnosis:
        is_quick = self._runner.is_warm and not (conditions.plain or conditions.variables)
        counts = self._counts(conditions, RATE_RUNS if is_quick else PLAIN_RUNS)
        if is_quick and counts["failed"] < 5:
            counts = self._counts(conditions, RARE_RUNS)
        runs = counts["passed"] + counts["failed"]
        return Diagnosis(self._test, "random", conditions, conditions, runs, counts["failed"], self._message)

    @property
    def _message(self) -> str:
        return self._runner.messages.get(self._test, "")

    def _run(self, conditions: Conditions) -> Outcome:
        outcome = self._runner.outcome(self._test, conditions)
        self._seen.setdefault(conditions, Counter())[outcome] += 1
        return outcome

    def _series(self, conditions: Conditions, runs: int) -> Iterator[Counter[Outcome]]:
        """The counts so far, and again after each new run. A slow test gets fewer."""
        counts, deadline = self._seen.setdefault(conditions, Counter()), time.monotonic() + RATE_SECONDS
        yield counts
        while counts.total() < runs and (counts.total() < FIRST_LOOK or time.monotonic() < deadline):
            self._run(conditions)
            yield counts

    def _counts(self, conditions: Conditions, runs: int) -> Counter[Outcome]:
        return list(self._series(conditions, runs))[-1]

    def _varies(self, conditions: Conditions, runs: int) -> bool:
        return any(counts["passed"] and counts["failed"] for counts in self._series(conditions, runs))

    def _always(self, conditions: Conditions, outcome: Outcome, runs: int) -> bool:
        return all(counts[outcome] == counts.total() for counts in self._series(conditions, runs))
