"""The fork runner: each trial is a fork of a process that has collected the tests and run none."""

from collections.abc import Sequence

from ...model.trials import TrialRequest
from .base import Context, Insertion, Items
from .new_process import NewProcessRunner, Started
from .observations import Observation
from .servers import CollectedServer


class ForkRunner(NewProcessRunner):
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
        child = self._server.fork(context.confinement(order, insertion), shares_counters=needs_disk)
        if isinstance(child, str):
            seen.refusal = child
            return Started()
        if mutant and needs_disk:
            context.save_mutant(mutant, has_probes=True)
        if not self._items or self._items.cases is not self._server.cases:
            self._items = Items(self.baseline, self._server.cases)
        may_park = not (needs_disk or any(test.is_exclusive for test in tests))
        return Started(child, self._items, swaps, may_park)
