"""Test processes that are started while `--watch` waits, and have loaded their framework by the next save."""

import sys
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import PurePath
from typing import Literal

from ... import protocol
from ..sandbox.sandbox import Sandbox
from .processes import Process, Processes
from .servers import COLLECTING
from .supervising import Watch

# Code, prose, logs and editors' drafts: a process that has imported none of the project has read none of these.
UNREAD = (".py", ".md", ".rst", ".log", ".swp", "~")


@dataclass(frozen=True)
class _Ready:
    process: Process
    terms: object  # All that it was started with.
    notes: bytes  # What it has been seen to use so far.


class Standby:
    def __init__(self, sandbox: Sandbox, processes: Processes) -> None:
        self._sandbox, self._processes = sandbox, processes
        self._ready: dict[str, _Ready] = {}
        processes.take_ready = self._take

    def start(self, has_baseline: bool) -> None:
        """Start the process that a baseline would, and the one that trials are forked from."""
        self._ready.clear()
        if sys.platform == "win32":  # There a process would keep its counters from being cleared.
            return
        self._start(self._processes.job("trial"), "guard")
        if has_baseline:
            self._start(self._processes.job("baseline", saves_template=True), "observe")

    def _start(self, job: protocol.Job, audit: Literal["observe", "guard"]) -> None:
        sandbox = self._sandbox
        sandbox.watch(audit, has_probes=True)
        sandbox.reset(sandbox.pristine)
        sandbox.clear_observations()
        process = self._processes.spawn(job)
        paused = process.ask(job, Watch(lambda step: (COLLECTING, COLLECTING), may_interrupt=False))
        sandbox.doubt_files()
        self._processes.settle(process, "standby")
        # What it has run of the source, or written, would be wiped before it is taken.
        if isinstance(paused, protocol.Paused) and process.files == sandbox.pristine and not paused.loaded:
            process.paused = paused
            self._ready[job.role] = _Ready(process, self._terms(job), sandbox.layout.notes.read_bytes())
        else:
            process.end()

    def take_in(self, changed: Collection[str]) -> None:
        """End the processes if these files of the copy may have had a part in their start, as settings do."""
        if any(not name.endswith(UNREAD) and ".git" not in PurePath(name).parts for name in changed):
            while self._ready:
                self._ready.popitem()[1].process.end()

    def _terms(self, job: protocol.Job) -> object:
        sandbox = self._sandbox
        return replace(job, board=""), sandbox.start_state, sandbox.test_environment, sandbox.site_count

    def _take(self, job: protocol.Job) -> Process | None:
        if not (ready := self._ready.pop(job.role, None)):
            return None
        if ready.terms != self._terms(job) or ready.process.has_ended():
            ready.process.end()
            return None
        ready.process.files = self._sandbox.pristine
        if job.role == "baseline":
            self._sandbox.layout.notes.write_bytes(ready.notes)
        return ready.process
