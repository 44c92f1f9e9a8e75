"""What the three runners that give each trial a process of its own have in common."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace

from ... import protocol
from ...model.baseline import Record
from ...model.trials import Route, Trial, TrialRequest
from .base import Context, Insertion, Items
from .observations import Observation
from .processes import Process


@dataclass(frozen=True)
class Started:
    """A process that is ready to run tests. Without one, or without items, the observation says why."""

    process: Process | None = None
    items: Items | None = None
    swaps: bytes = b""
    may_park: bool = False  # It needs nothing of the sandbox's, so other trials can run while it waits.
    route: Route | None = None


class NewProcessRunner(ABC):
    route: Route
    has_probes = True

    def __init__(self, context: Context) -> None:
        self.context, self.baseline = context, context.baseline
        self._is_fit: dict[int, bool] = {}

    @abstractmethod
    def start(self, request: TrialRequest, insertion: Insertion, order: Sequence[int], seen: Observation) -> Started:
        """Get a process ready to run these tests, with the mutation inserted if the request has one."""

    def run(self, request: TrialRequest, insertion: Insertion) -> Trial:
        seen = Observation(has_probes=self.has_probes)
        trial = self._try(request, insertion, seen)
        if not request.tests or not self.has_probes or request.judges_flaky or request.is_alone:
            return trial
        # A test only counts if it starts as it does in the suite. For a killer, that shows in its control.
        if not request.is_mutated:
            killer, records = request.tests[-1], dict(zip(seen.order, seen.tests, strict=False))
            is_doubted = trial.is_clean and killer in records and not self._is_as_usual(killer, records[killer])
            return replace(trial, left_out=(killer,)) if is_doubted and self._unfit([killer], insertion) else trial
        if request.is_guess:
            return trial
        unfit = self._unfit(trial.cleared, insertion)
        cleared = tuple(test for test in trial.cleared if test not in unfit)
        return replace(trial, cleared=cleared, left_out=tuple(sorted({*trial.left_out, *unfit})))

    def _is_as_usual(self, test: int, record: Record) -> bool:
        """Setting up a test's package or importing its modules may run again what the baseline ran at its start."""
        usual, sites = set(self.baseline.tests[test].record.site_numbers), set(record.site_numbers)
        return usual <= sites and not (sites - usual).difference(self.baseline.startup.site_numbers)

    def _unfit(self, tests: Sequence[int], insertion: Insertion) -> set[int]:
        """Find the tests that run other code here, unmutated, than in the baseline, and do so twice alike."""
        doubted = [test for test in tests if test not in self._is_fit and test not in self.context.repeatable]
        earlier: dict[int | None, Record] = {}
        while doubted:
            seen = Observation()
            self._try(TrialRequest("fork", tuple(doubted), is_mutated=False, tolerates_all=True), insertion, seen)
            records = dict(zip(seen.order, seen.tests, strict=False))
            for test in doubted:
                usual, record = self.baseline.tests[test].record, records.get(test)
                if not record or record.outcome != usual.outcome:
                    self._is_fit[test] = False
                elif self._is_as_usual(test, record) or len(seen.steps[seen.order.index(test)].items) > 1:
                    self._is_fit[test] = True
                elif test in earlier:  # Threads and clocks can vary what it runs, wherever it runs.
                    self._is_fit[test] = record.sites != earlier[test].sites
            doubted, earlier = [test for test in doubted if test not in self._is_fit], records
        return {test for test in tests if not self._is_fit.get(test, True)}

    def _try(self, request: TrialRequest, insertion: Insertion, seen: Observation) -> Trial:
        context, baseline = self.context, self.baseline
        skipped = {*request.skipped, *(baseline.opaque if self.has_probes else ())}
        order = [test for test in self.order_of(request) if test not in skipped]
        with context.sole_use(order):
            started = self.start(request, insertion, order, seen)
            try:
                if started.process and started.items and not request.compares:
                    self._run_tests(started, request, insertion, order, skipped, seen)
            finally:
                if started.process:
                    started.process.end()
                    context.sandbox.doubt_files()
        return context.trial(started.route or self.route, request, insertion, seen)

    def order_of(self, request: TrialRequest) -> Sequence[int]:
        """Give the tests that are to run, with their prerequisites."""
        if request.tests is None:
            return range(len(self.baseline.tests))
        return request.tests if request.is_alone else self.baseline.with_prerequisites(request.tests)

    def steps_of(self, request: TrialRequest, order: Sequence[int], items: Items) -> list[protocol.RunStep]:
        watched = set(request.tests or () if request.is_mutated else ())
        return [
            protocol.RunStep(
                self.baseline.tests[test].case.key,
                items.of(test),
                is_tolerated=self.context.tolerated(request, test),
                is_watched=test in watched,
            )
            for test in order
        ]

    def _run_tests(
        self,
        started: Started,
        request: TrialRequest,
        insertion: Insertion,
        order: list[int],
        skipped: set[int],
        seen: Observation,
    ) -> None:
        context, process, items = self.context, started.process, started.items
        assert process and items
        if request.tests is None:
            places = items.places(skipped)
            seen.order = [place for _, place in places]
            seen.ids = {step: items.cases[item].id for step, (item, _) in enumerate(places)}
            seen.steps = [
                protocol.RunStep(
                    items.cases[item].key, (item,), is_tolerated=context.tolerated(request, place), is_watched=False
                )
                for item, place in places
            ]
        else:
            seen.left_out.update(test for test in request.tests if not items.of(test) and test not in skipped)
            seen.order = order = [test for test in order if items.of(test)]
            seen.steps = self.steps_of(request, order, items)
            seen.has_new_cases = insertion.runs_at_import and items.has_others(order)
        path = insertion.mutant.subject.path if insertion.mutant else ""
        run = protocol.Run(
            seen.steps,
            started.swaps,
            describes=not request.is_guess,
            streams=request.tolerates_all
            or any(step.is_tolerated for step in seen.steps),  # They must outlast a crash.
            fresh_chance=request.judges_flaky,
            database=insertion.database,
            edited=str(context.sandbox.layout.project / path),
            lightening=context.lightening(request, insertion, seen.order) if self.has_probes else b"",
        )
        seen.is_lightened, has_parked = bool(run.lightening), False

        def on_waiting(step: int) -> None:
            nonlocal has_parked
            if started.may_park and not any(self.baseline.tests[test].uses_files for test in order[step:]):
                has_parked = True
                context.turn.give_up()

        watch = context.watch(
            seen.order,
            has_infection_probes=bool(request.infection_probes),
            is_hasty=request.is_hasty,
            may_interrupt=self.has_probes,
            on_waiting=on_waiting,
        )
        try:
            ran = context.observe(process, run, watch, seen)
        finally:
            context.turn.take_back()
        if isinstance(ran, protocol.Ran) and request.tests is not None and not has_parked:
            context.sandbox.doubt_files()
            seen.changed_files = context.sandbox.changed_files()
        has_failed = any(
            record.outcome == "failed" and not step.is_tolerated
            for record, step in zip(seen.tests, seen.steps, strict=False)
        )
        needs_ending = request.tests is None or not self.has_probes
        if isinstance(ran, protocol.Ran) and needs_ending and not has_failed:
            context.observe(process, protocol.End(), context.watch((), may_interrupt=False), seen)

    def collection_for(self, request: TrialRequest, order: Sequence[int]) -> protocol.Collect:
        is_whole = request.tests is None
        return protocol.Collect(
            keys=None if is_whole else [self.baseline.tests[test].case.key for test in order],
            tracks_state=False,
            ends_normally=is_whole,
            stops_at_failure=not self.baseline.left_out,
        )

    def collect(
        self, process: Process, collect: protocol.Collect, seen: Observation, is_hasty: bool = False
    ) -> Items | None:
        """Have a process that waits before the import go on, and give what it collects. None if that fails."""
        # A loop cannot be inspected while the imports are being followed, so another trial must judge it.
        may_interrupt = self.has_probes and not collect.graph
        watch = self.context.watch((), may_interrupt=may_interrupt, is_hasty=is_hasty)
        collection = self.context.observe(process, collect, watch, seen)
        if not isinstance(collection, protocol.Collection):
            return None
        has_failed = any(
            record.kind == "collector" and record.key not in self.baseline.left_out for record in seen.records
        )
        return None if has_failed else Items(self.baseline, collection.cases)
