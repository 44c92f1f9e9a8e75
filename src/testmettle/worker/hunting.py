"""Runs unmutated tests for a hunt, in the order given."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from .. import protocol
from ..model.baseline import Case
from .runners.processes import Process, Processes
from .runners.servers import COLLECTING
from .runners.supervising import Allowance, Watch
from .sandbox.sandbox import Sandbox


class Hunter:
    def __init__(self, sandbox: Sandbox, processes: Processes) -> None:
        self._sandbox, self._processes = sandbox, processes
        self._server: Process | None = None
        self._cases: Sequence[Case] = ()
        sandbox.watch(None, has_probes=False)

    def start(self, request: protocol.StartHunt) -> protocol.HuntedSuite | protocol.Ending:
        process, answer = self._collect({}, None, request.saves_template)
        if not isinstance(answer, protocol.Collection):
            process.end()
            status = answer.status if isinstance(answer, protocol.Finished) else process.status
            return protocol.Ending(status or 0, False, "", self._sandbox.take_log())
        suite: protocol.HuntedSuite = process.ask(protocol.DescribeSuite())
        self._processes.settle(process, "hunt")
        child = self._processes.fork(process, protocol.Confinement(), shares_counters=False) if request.may_fork else ""
        if isinstance(child, Process):
            child.end()
            self._server, self._cases = process, answer.cases
        else:
            process.leave()
        return replace(suite, can_fork=bool(self._server))

    def run(self, request: protocol.Hunt) -> protocol.HuntRun:
        process, cases = self._process_for(request)
        by_key = {case.key: item for item, case in enumerate(cases)}
        by_id = {case.id: item for item, case in enumerate(cases)}
        found = [(case.key, by_key.get(case.key, by_id.get(case.id))) for case in request.cases]
        if request.arguments is not None:  # They choose the tests and their order.
            keys = {item: key for key, item in found}
            found = [(keys.get(item, ""), item) for item in range(len(cases))]
        steps = [
            protocol.RunStep(key, (item,), is_tolerated=key not in request.stop_at)
            for key, item in found
            if item is not None
        ]
        allowance = Allowance(request.limit, request.limit)
        watch = Watch(
            lambda step: (allowance, allowance) if step >= 0 else (COLLECTING, COLLECTING), may_interrupt=False
        )
        answer = process.ask(protocol.Run(steps, streams=True, fresh_chance=True), watch)
        process.end() if process.is_forked else process.leave()
        self._sandbox.doubt_files()
        self._sandbox.take_log()
        self._sandbox.require_space()
        records = [record for record in watch.records if record.kind == "test"]
        if isinstance(answer, protocol.Ran) or not 0 <= watch.step == len(records):
            return protocol.HuntRun(records)
        how = "It hangs." if watch.exceeded else f"It ends the process, with status {process.status}."
        return protocol.HuntRun(records, (steps[watch.step].key, how))

    def _process_for(self, request: protocol.Hunt) -> tuple[Process, Sequence[Case]]:
        if self._server and not request.variables and request.arguments is None:
            self._sandbox.reset(self._server.files)
            child = self._processes.fork(self._server, protocol.Confinement(), shares_counters=False)
            if isinstance(child, Process):
                return child, self._cases
            self._server = None  # A test has killed it.
        process, answer = self._collect(request.variables, request.arguments, saves_template=False)
        return process, answer.cases if isinstance(answer, protocol.Collection) else ()

    def _collect(
        self, variables: Mapping[str, str], arguments: Sequence[str] | None, saves_template: bool
    ) -> tuple[Process, object]:
        sandbox = self._sandbox
        sandbox.reset(sandbox.pristine)
        root, copy = sandbox.setup.root, str(sandbox.layout.project)
        given = sandbox.pytest_args if arguments is None else [word.replace(root, copy) for word in arguments]
        job = self._processes.job("hunt", arguments=given, saves_template=saves_template)
        process = self._processes.spawn(job, is_plain=arguments is not None, variables=variables)
        watch = Watch(lambda step: (COLLECTING, COLLECTING), may_interrupt=False)
        answer = process.ask(job, watch)
        if isinstance(answer, protocol.Paused):
            answer = process.ask(protocol.Collect(tracks_state=False), watch)
        sandbox.doubt_files()
        return process, answer
