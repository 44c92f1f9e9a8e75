"""The fork runner: each trial is a fork of a process that has collected the tests."""

from collections.abc import Sequence
from dataclasses import replace

from ... import protocol
from ...model.baseline import Effect
from ...model.trials import Trial, TrialRequest
from .base import Context, Insertion, Items
from .new_process import NewProcessRunner, Started
from .observations import Observation
from .prepared import PreparedServer
from .processes import Process
from .servers import CollectedServer

# Prerequisites that take less than this are simply run. Proving that a test can do without them costs a fork.
QUICK_PREREQUISITES = 0.01


class ForkRunner(NewProcessRunner):
    """Its server has run no test, so each trial runs its tests' prerequisites."""

    route = "warm"

    def __init__(self, context: Context, server: CollectedServer) -> None:
        super().__init__(context)
        self._server = server
        self._items: Items | None = None

    def start(self, request: TrialRequest, insertion: Insertion, order: Sequence[int], seen: Observation) -> Started:
        context, tests = self.context, [self.baseline.tests[test] for test in order]
        mutant = insertion.mutant if request.is_mutated else None
        seen.counts_calls = bool(mutant) and not request.is_guess
        if (swaps := context.swaps(insertion, seen.counts_calls) if mutant else b"") is None:
            seen.refusal = "the mutated function cannot be found"
            return Started()
        needs_disk = any(
            test.needs_on_disk(insertion.mutant.subject.path if insertion.mutant else "") for test in tests
        )
        context.sandbox.watch("guard", has_probes=True)
        child = self._fork(context.confinement(order, insertion), shares_counters=needs_disk)
        if isinstance(child, str):
            seen.refusal = child
            return Started()
        if mutant and needs_disk:
            context.save_mutant(mutant, has_probes=True)
        if not self._items or self._items.cases is not self._server.cases:
            self._items = Items(self.baseline, self._server.cases)
        may_park = not (needs_disk or any(test.is_exclusive for test in tests))
        return Started(child, self._items, swaps, may_park)

    def _fork(self, confinement: protocol.Confinement, shares_counters: bool) -> Process | str:
        return self._server.fork(confinement, shares_counters)


class PreparedForkRunner(ForkRunner):
    """Its server has run the prerequisites already. It takes the trials that need nothing else of a new process."""

    def __init__(self, context: Context, server: CollectedServer, prepared: PreparedServer) -> None:
        super().__init__(context, server)
        self._prepared, self._otherwise = prepared, ForkRunner(context, server)
        self._effects: dict[int, Effect | None] = {}  # What each test that is fit leaves here, unmutated.

    def run(self, request: TrialRequest, insertion: Insertion) -> Trial:
        is_allowed = request.may_be_prepared and not request.skipped
        if not (is_allowed and request.tests and self._can_run(request.tests, insertion)):
            return self._otherwise.run(request, insertion)
        trial = self._try(request, insertion, Observation(expected=self._effects))
        return replace(trial, was_prepared=True) if self._prepared.may_fork else self._otherwise.run(request, insertion)

    def _can_run(self, tests: Sequence[int], insertion: Insertion) -> bool:
        context, baseline = self.context, self.baseline
        is_allowed = insertion.may_reuse and self._prepared.may_fork and not (insertion.writable or context.unconfined)
        if not is_allowed or not all(baseline.tests[test].may_start_prepared for test in tests):
            return False
        if baseline.seconds_of_prerequisites(tests) < QUICK_PREREQUISITES or context.flaky.intersection(tests):
            return False
        self._prove([test for test in tests if test not in self._is_fit])
        return all(self._is_fit[test] for test in tests)

    def _prove(self, tests: Sequence[int]) -> None:
        """Find out which of these tests pass here, unmutated, and run the code that they do in the baseline."""
        if not tests:
            return
        request = TrialRequest("fork", tuple(tests), is_mutated=False, tolerates_all=True)
        self._try(request, Insertion(), seen := Observation())
        records = dict(zip(seen.order, seen.tests, strict=False))
        for test in tests:
            record, usual = records.get(test), self.baseline.tests[test].record
            self._is_fit[test] = bool(record and record.outcome == usual.outcome and self._is_as_usual(test, record))
            self._is_fit[test] &= self._prepared.may_fork and self._prepared.items.is_exact(test)
            self._effects[test] = record.effect if record else None

    def order_of(self, request: TrialRequest) -> Sequence[int]:
        return [step.test for step in self.baseline.steps(sorted(request.tests or ()))]

    def steps_of(self, request: TrialRequest, order: Sequence[int], items: Items) -> list[protocol.RunStep]:
        return self._prepared.run_steps(self.baseline.steps(sorted(request.tests or ())), request)

    def _fork(self, confinement: protocol.Confinement, shares_counters: bool) -> Process | str:
        return self._prepared.fork(confinement, shares_counters) or "the prepared process cannot fork"
