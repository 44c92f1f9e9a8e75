"""The fresh-import runner: each trial is a fork made just before the mutated file is imported."""

import os
from collections.abc import Sequence
from dataclasses import replace

from ... import protocol
from ...model.trials import Trial, TrialRequest
from .base import Context, Insertion
from .comparing import WATCHED, Comparer
from .new_process import NewProcessRunner, Started
from .observations import Observation
from .processes import SERVER_LOST, Process


class FreshImportRunner(NewProcessRunner):
    route = "cold"

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._early: Process | None = None  # It waits before the first conftest.
        self.loaded: frozenset[str] = frozenset()  # The source that it has imported even so.
        self._late: tuple[str, Process | None] = "", None  # It waits before the import of this file.
        self.comparer = Comparer(context, self._try)
        self.refusal = "" if hasattr(os, "fork") else "this system cannot fork"

    def run(self, request: TrialRequest, insertion: Insertion) -> Trial:
        if request.compares and request.is_mutated:
            return self.comparer.compare(request, insertion)
        return super().run(request, insertion)

    def observe(self, request: TrialRequest) -> Observation:
        """Run an unmutated trial, and give all that was seen."""
        self._try(request, Insertion(database="check"), seen := Observation())
        return seen

    def start(self, request: TrialRequest, insertion: Insertion, order: Sequence[int], seen: Observation) -> Started:
        context = self.context
        context.sandbox.watch("guard", has_probes=True)
        confinement = context.confinement(order, insertion)
        path = insertion.mutant.subject.path if insertion.mutant else ""
        # The framework's ending would undo, for all trials, what the late server's beginning has set up.
        may_be_late = request.tests is not None and ("read", path) not in self.baseline.startup.notes
        has_children = any(self.baseline.tests[test].starts_programs for test in order)
        is_shared = has_children or any(self.baseline.startup.noted("child", "program"))
        process = self._fork(path, may_be_late, confinement, is_shared)
        if not process:
            context.sandbox.reset(context.sandbox.pristine)
        if insertion.mutant and request.is_mutated:
            context.save_mutant(insertion.mutant, has_probes=True)
        is_forked = process is not None
        if not process:
            job = context.processes.job("trial", confinement=confinement)
            process = context.processes.spawn(job)
            paused = context.observe(process, job, context.watch((), may_interrupt=False), seen)
            if not isinstance(paused, protocol.Paused):
                return Started(process, route="process")
            self.loaded = paused.loaded
        if request.compares and path in self.loaded:
            seen.refusal = "the file is imported before the tests are"
            return Started(process)
        items = self.collect(process, self._collection_for(request, order), seen, request.is_hasty or request.compares)
        return Started(process, items, route="cold" if is_forked else "process")

    def _collection_for(self, request: TrialRequest, order: Sequence[int]) -> protocol.Collect:
        collect = self.collection_for(request, order)
        if request.compares:
            return replace(collect, graph="only", names=self.comparer.names)
        if request.infection_probes:
            return replace(collect, infection_probes=request.infection_probes)
        if request is WATCHED:
            return replace(collect, graph="watched", names=self.comparer.names)
        # A pass must show what the test leaves, beside all that it could have met in the suite.
        tracks_state = request.tests is not None and request.is_mutated and not request.is_alone
        return replace(collect, tracks_state=tracks_state, imports_all=not (request.is_guess or request.tests is None))

    def _fork(
        self, path: str, may_be_late: bool, confinement: protocol.Confinement, shares_counters: bool
    ) -> Process | None:
        """Give None where only a new interpreter will do."""
        context = self.context
        for _ in range(2):  # The last trial may have killed a server.
            if not (early := self._early_server()) or path in self.loaded:
                return None
            server = (self._late_server(early, path) if may_be_late and path else None) or early
            context.sandbox.reset(server.files)
            child = context.processes.fork(server, confinement, shares_counters)
            if isinstance(child, Process):
                return child
            server.end()
            if server is not early:
                self._late = path, None
            elif child != SERVER_LOST:
                self.refusal = child
        return None

    def _early_server(self) -> Process | None:
        context = self.context
        if not self.refusal and (not self._early or self._early.status is not None):
            context.sandbox.reset(context.sandbox.pristine)
            libraries = " ".join(self.baseline.startup.noted("libraries")).split()
            job = context.processes.job("trial", preload=libraries)
            self._early, self._late = context.processes.spawn(job), ("", None)
            if isinstance(paused := self._early.ask(job, context.watch((), may_interrupt=False)), protocol.Paused):
                self.loaded = paused.loaded
                context.processes.settle(self._early, "early")
                context.sandbox.clear_counters()
            else:
                self.refusal = "pytest does not start in a second process"
        return None if self.refusal else self._early

    def _late_server(self, early: Process, path: str) -> Process | None:
        """Give None if the file is not imported by its name before the tests run, or no fork can be made there."""
        context = self.context
        if self._late[0] == path or self.baseline.has_exclusive_startup:
            return self._late[1]
        if self._late[1]:
            self._late[1].end()
        self._late = path, None
        context.sandbox.reset(early.files)
        server = context.processes.fork(
            early, protocol.Confinement(claims=context.sandbox.claims), shares_counters=True
        )
        if isinstance(server, Process):
            paused = server.ask(protocol.PauseBefore(path), context.watch((), may_interrupt=False))
            context.sandbox.doubt_files()
            if isinstance(paused, protocol.Paused) and path not in paused.loaded:
                context.processes.settle(server, "late")
                context.sandbox.clear_counters()
                self._late = path, server
            else:
                server.end()
        return self._late[1]
