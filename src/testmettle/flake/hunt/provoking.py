"""Runs tests in many ways until one ends differently, and hands each such test to a detective."""

import itertools
import math
import time
from collections.abc import Callable, Collection, Sequence
from functools import partial

from testmettle.flake.hunt import rounds, scanning
from testmettle.flake.hunt.diagnosing import Detective, Diagnosis
from testmettle.flake.hunt.runs import Runner
from testmettle.flake.hunt.sightings import Sightings
from testmettle.flake.hunt.suite import Conditions, Variables
from testmettle.pool.workers import Worker, share_out

ROUNDS, MOST_ROUNDS = 20, 100
SPARE_SECONDS = 20.0  # For what is only worth doing in a quick suite.
FEW = 5
MOST_VICTIMS = 20  # More would name the same polluters again.


class Hunt:
    def __init__(
        self, runner: Runner, tests: Sequence[int], hash_seed: str, pinned: Collection[str], tell: Callable[[str], None]
    ) -> None:
        """`tests` are those to watch. `pinned` are variables that the project's settings fix."""
        self._runner, self._workers, self._pinned, self._tell = runner, runner.workers, pinned, tell
        self._all = list(range(len(runner.suite.tests)))
        self._detective = partial(Detective, runner, hash_seed=hash_seed, leads=[])
        self._open = {test: self._detective(test) for test in tests}
        self._seen = Sightings()
        self.diagnoses: list[Diagnosis] = []
        self.rounds = 0
        self.not_alone = 0  # Tests that there was no time to run by themselves.
        self.went_serial = False

    def unsolved(self, passed: bool, failed: bool) -> list[int]:
        """The tests without a diagnosis that were seen to end in just these ways."""
        has = self._seen.has
        return [test for test in self._open if (has(test, "passed"), has(test, "failed")) == (passed, failed)]

    def whole_suite(self, count: int | None) -> None:
        started, first = time.monotonic(), min(count or ROUNDS, 2)
        self._rounds(range(first))
        self._check_for_contention()
        self._rounds(range(self.rounds, count or ROUNDS))
        spent = time.monotonic() - started
        self.not_alone = self._alone(list(self._open), max(spent, SPARE_SECONDS) if self._runner.is_warm else spent / 2)
        while not count and self._runner.is_warm and self.rounds < MOST_ROUNDS and spent < SPARE_SECONDS:
            started = time.monotonic()
            self._rounds(range(self.rounds, self.rounds + ROUNDS // 2), vary=False)
            spent += time.monotonic() - started
        self._alone(self.unsolved(passed=False, failed=True), max(spent, SPARE_SECONDS), plain=True)
        self._solve(thoroughly=True)

    def named_tests(self, count: int | None) -> None:
        """The likeliest and cheapest first, and no more once each test has its cause."""
        count = count or ROUNDS
        steps: list[Callable[[], object]] = [
            lambda: self._alone(list(self._open), math.inf if self._runner.is_warm else SPARE_SECONDS),
            lambda: self._scan(scanning.WINDOW),
            lambda: self._after_the_rest(self._all),
            lambda: self._repeat(count),
            lambda: self._by_themselves(count),
            lambda: self._repeat(9 * count),
            lambda: self._after_the_rest(self._all[::-1]),
            lambda: self._scan(1),
            lambda: self._rounds(range(2, 2 + count // 2)),
        ]
        self._take(steps)
        self._solve(thoroughly=True)

    def new_tests(self, count: int | None) -> None:
        """First all that needs no run of the whole suite, which a budget may not allow."""
        tests, count = tuple(self._open), count or ROUNDS
        self._take(
            [
                lambda: self._alone(tests, math.inf if self._runner.is_warm else SPARE_SECONDS),
                lambda: self._repeat(count),
                lambda: self._by_themselves(count),
            ]
        )
        self._find_victims(tests)
        self._take(
            [
                lambda: self._after_the_rest(self._all),
                lambda: self._repeat(9 * count),
                lambda: self._scan(scanning.WINDOW),
                lambda: self._after_the_rest(self._all[::-1]),
                lambda: self._scan(1),
            ]
        )
        self._solve(thoroughly=True)

    def has_run(self, test: int) -> bool:
        return self._seen.has_any(test)

    def _take(self, steps: Sequence[Callable[[], object]]) -> None:
        for step in steps:
            if self._open:
                step()
                self._solve(thoroughly=False)

    def _find_victims(self, tests: tuple[int, ...]) -> None:
        """Find the other tests that these pollute. One that is flaky for any other reason is not their doing."""
        self._tell("Running the rest of the suite after them")
        endings = self._runner.run(self._workers[0], list(dict.fromkeys([*tests, *self._all])))
        failed = [ending.test for ending in endings if ending.outcome == "failed" and ending.test not in tests]
        for victim in failed[:MOST_VICTIMS]:
            if self._runner.outcome(victim, Conditions(tests)) == "failed":
                seen = Sightings()
                seen.note(victim, "failed", Conditions(tests))
                found = self._detective(victim).solve(seen, thoroughly=False)
                self.diagnoses += [found] if found and found.cause == "order" and found.failing.after else []

    def replay(self, test: int, conditions: Conditions, times: int) -> bool:
        """Whether it passes each time under the conditions of an earlier finding."""
        for _ in range(times):
            outcome = self._runner.outcome(test, conditions)
            self._seen.note(test, outcome, conditions)
            if outcome != "passed":
                return False
        return True

    def _rounds(self, numbers: Sequence[int], vary: bool = True) -> None:
        """The suite's order, its reverse, and then shuffles. All but the first have another hash seed and time zone."""

        def run(worker: Worker, number: int) -> None:
            order = self._all[:: -1 if number else 1]
            if number > 1:
                order = rounds.shuffled(self._runner.suite, order, number)
            self._through(worker, order, rounds.variables(number - 1, self._pinned) if vary and number else ())
            self._tell(f"Round {next(done)}")

        done = itertools.count(self.rounds + 1)
        share_out(self._workers, numbers, run)
        self.rounds += len(numbers)

    def _check_for_contention(self) -> None:
        """Where workers share a database or a port, tests fail for a reason that is the hunt's own."""
        failed = [test for test in self._open if any(not one.variables for one in self._seen.of(test, "failed"))]
        if len(self._workers) > 1 and len(failed) >= FEW:
            beside_another, self._seen = self._seen, Sightings()
            self._through(self._workers[0], self._all)
            if sum(self._seen.has(test, "passed") for test in failed) >= FEW:
                self._workers, self.went_serial, self.rounds = self._workers[:1], True, 1
            else:
                self._seen = beside_another

    def _through(self, worker: Worker, order: Sequence[int], variables: Variables = (), plain: bool = False) -> None:
        """A test that ends the process does not cost the others their turn."""
        while watched := [turn for turn, test in enumerate(order) if test in self._open]:
            order = order[: watched[-1] + 1]
            endings = (self._runner.run_plainly if plain else self._runner.run)(worker, order, variables)
            run = Conditions(tuple(ending.test for ending in endings), variables, plain)
            self._seen.note_run(run, [ending.outcome for ending in endings])
            order = order[order.index(endings[-1].test) + 1 :] if endings and endings[-1].was_fatal else []

    def _alone(self, tests: Sequence[int], seconds: float, plain: bool = False) -> int:
        """Only this shows a test that any one of many others can set up. Returns how many there was no time for."""
        deadline = time.monotonic() + seconds

        def is_too_late(worker: Worker, test: int) -> bool:
            if not (is_late := time.monotonic() > deadline):
                self._through(worker, [test], plain=plain)
            return is_late

        self._tell("Running tests by themselves")
        return sum(share_out(self._workers if len(tests) > FEW else self._workers[:1], tests, is_too_late))

    def _by_themselves(self, count: int) -> None:
        """Other hash seeds and time zones, a few at a time, since the first ones usually show it."""

        def run(worker: Worker, number: int) -> None:
            self._through(worker, list(self._open), rounds.variables(number, self._pinned), plain=True)

        size = max(4, len(self._workers))
        for start in range(0, count, size):
            self._tell("Trying other hash seeds and time zones")
            share_out(self._workers, range(start, min(start + size, count)), run)
            self._solve(thoroughly=False)

    def _repeat(self, count: int) -> None:
        self._tell("Repeating")
        deadline = time.monotonic() + SPARE_SECONDS
        for number in range(count if self._runner.is_warm else 0):
            if number >= FEW and time.monotonic() > deadline:
                break
            self._through(self._workers[0], list(self._open))

    def _after_the_rest(self, order: Sequence[int]) -> None:
        """After all the others, and where it stands among them."""
        self._tell("Running the rest of the suite first")
        last = sorted(order, key=self._open.__contains__)
        share_out(self._workers, list(dict.fromkeys([tuple(order), tuple(last)])), self._through)

    def _scan(self, window: int) -> None:
        for test in self.unsolved(passed=True, failed=False) if len(self._open) <= FEW else ():
            affordable = math.ceil(self._runner.seconds(test) * len(self._all) / SPARE_SECONDS)
            if affordable <= window or window > 1:
                self._tell("Looking for a polluter")
                self._scan_for(test, max(window, affordable))

    def _scan_for(self, test: int, window: int) -> None:
        for conditions in map(Conditions, scanning.leads(self._runner, self._workers, test, window)):
            if self._runner.outcome(test, conditions) == "failed":
                self._seen.note(test, "failed", conditions)
                return

    def _solve(self, thoroughly: bool) -> None:
        for test in self.unsolved(passed=True, failed=True):
            self._tell(f"Looking into {self._runner.suite.tests[test].id}")
            if diagnosis := self._open[test].solve(self._seen, thoroughly):
                self.diagnoses.append(diagnosis)
                del self._open[test]
