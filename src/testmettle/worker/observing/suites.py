"""The worker's end of the test processes of observing."""

import marshal
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ... import protocol
from ...model.errors import CannotJudge
from ..runners.processes import Process, Processes
from ..runners.servers import COLLECTING
from ..runners.supervising import Allowance, Watch
from ..sandbox.sandbox import Sandbox
from . import messages

PLUGIN = "_mettle.worker.observing.plugin"
LOG_LINES = 25


@dataclass(frozen=True)
class Insertion:
    """A mutation, in both the forms that a process may need."""

    path: str
    file: bytes
    swaps: dict[tuple[int, str], Any] | None  # None if it needs an import.


def ask(process: Process | None, request: protocol.Request[Any], allowance: Allowance) -> Any:
    """Give None if there is no process, or if it ends, or a test of it exceeds the allowance."""
    watch = Watch(lambda step: (allowance, allowance), may_interrupt=False)
    return process.ask(request, watch) if process else None


class Suite:
    """A collected suite. It gives new processes to run tests in: forks, where it can."""

    def __init__(
        self,
        processes: Processes,
        job: protocol.Job,
        name: str,
        files: frozenset[str] | None,
        variables: Mapping[str, str] = {},
        edited: Mapping[str, bytes] = {},
    ) -> None:
        self._processes, self._job, self._variables, self.edited = processes, job, variables, edited
        self.is_whole = files is None
        self._sandbox: Sandbox = processes.sandbox
        sandbox = self._sandbox
        sandbox.reset(sandbox.pristine)
        for path, content in edited.items():
            (sandbox.layout.project / path).unlink()
            (sandbox.layout.project / path).write_bytes(content)
        self._cold: Process | None = self._spawn()
        if not (warm := self._fork(self._cold)):
            warm, self._cold = self._cold, None
        tests = ask(warm, messages.Collect(files), COLLECTING)
        log = sandbox.take_log().encode("latin-1").decode(errors="replace")
        if not (warm and isinstance(tests, list)):
            detail = "\n".join(log.splitlines()[-LOG_LINES:])
            raise CannotJudge("pytest stops before it has collected the tests.", "Make `pytest` start first.", detail)
        self.tests: dict[str, messages.Test] = {test.id: test for test in tests}
        sandbox.doubt_files()
        processes.settle(warm, name)
        self._warm: Process | None = warm
        self._files = warm.files

    def process(self, tests: Sequence[str], insertion: Insertion | None = None) -> Process | None:
        """Get a process that has collected these tests. None if the mutation keeps it from that."""
        sandbox = self._sandbox
        sandbox.doubt_files()
        sandbox.take_log()
        sandbox.reset(self._files)
        if self._warm and not (insertion and insertion.swaps is None):
            if not (child := self._fork(self._warm)):
                self._warm.leave()
                self._warm = None
            elif not insertion or child.ask(messages.Swap(insertion.path, marshal.dumps(insertion.swaps))) is True:
                return child
            else:
                child.end()
        if insertion:
            sandbox.edit(insertion.path, insertion.file, None)
        process = self._fork(self._cold) or self._spawn()
        if isinstance(ask(process, messages.Collect(files_of(tests)), COLLECTING), list):
            return process
        process.end()
        return None

    def close(self) -> None:
        for process in filter(None, (self._warm, self._cold)):
            process.leave()

    def _fork(self, server: Process | None) -> Process | None:
        child = self._processes.fork(server, self._job.confinement, shares_counters=False) if server else None
        return child if isinstance(child, Process) else None

    def _spawn(self) -> Process:
        job = replace(self._job, board=self._processes.job("trial").board)
        process = self._processes.spawn(job, is_plain=True, variables=self._variables, plugin=PLUGIN)
        ask(process, job, COLLECTING)
        return process


def files_of(tests: Sequence[str]) -> frozenset[str]:
    return frozenset(test.partition("::")[0] for test in tests)
