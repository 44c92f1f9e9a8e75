"""The test process that has collected the suite and runs nothing. The warm runners fork it."""

import os

from ... import protocol
from ...model.baseline import Case
from ..sandbox.sandbox import Sandbox
from .processes import SERVER_LOST, Process, Processes
from .supervising import Allowance, Watch

# Far more than any suite takes to import. The baseline has shown by now that it can.
COLLECTING = Allowance(cpu=1800, wall=600)


class CollectedServer:
    def __init__(self, sandbox: Sandbox, processes: Processes) -> None:
        self._sandbox, self._processes = sandbox, processes
        self._process: Process | None = None
        self.cases: list[Case] = []
        self.refusal = "" if hasattr(os, "fork") else "this system cannot fork"

    def start(self) -> None:
        if not self.refusal and (not self._process or self._process.status is not None):
            self._process = self.spawn(protocol.Confinement(), "collected")
            self.refusal = "" if self._process else "the tests cannot be collected in a second process"

    def spawn(self, confinement: protocol.Confinement, name: str) -> Process | None:
        """Start a new interpreter, and have it collect. Gives None if that fails."""
        self._sandbox.watch("guard", has_probes=True)
        self._sandbox.reset(self._sandbox.pristine)
        job = self._processes.job("trial", confinement=confinement)
        process = self._processes.spawn(job)
        for request in (job, protocol.Collect()):
            answer = process.ask(request, Watch(lambda step: (COLLECTING, COLLECTING), may_interrupt=False))
        if not isinstance(answer, protocol.Collection):
            process.end()
            return None
        self.cases = list(answer.cases)
        self._sandbox.doubt_files()
        self._processes.settle(process, name)
        self._sandbox.take_log()
        return process

    def fork(self, confinement: protocol.Confinement, shares_counters: bool) -> Process | str:
        """Give a child, with the sandbox's files as it expects them, or the reason why there can be none."""
        for _ in range(2):  # The last trial may have killed the server.
            self.start()
            if self.refusal or not self._process:
                break
            self._sandbox.reset(self._process.files)
            child = self._processes.fork(self._process, confinement, shares_counters)
            if isinstance(child, Process):
                return child
            if child != SERVER_LOST:
                self.refusal = f"{child} once the tests are imported"
                self._process.leave()
        return self.refusal or SERVER_LOST
