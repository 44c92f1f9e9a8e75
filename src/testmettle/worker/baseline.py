"""Runs the unmutated suite in a worker's sandbox: for the baseline, or as plain pytest for `mettle test`."""

import os
import re
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from .. import protocol
from ..model.baseline import ENDING, Record
from ..model.trials import USAGE_ERROR
from .runners.processes import Process, Processes, Stopped
from .runners.supervising import TICK, Allowance, Watch
from .sandbox.groups import end_group
from .sandbox.sandbox import Sandbox

# `python -m pytest`, in a process group of its own.
PLAIN = "import os, runpy; getattr(os, 'setpgrp', int)(); runpy.run_module('pytest', None, '__main__', True)"
# Python, with the arguments that follow, in a process group of its own.
PYTHON = (
    "import os, subprocess, sys; getattr(os, 'setpgrp', int)(); "
    "sys.exit(subprocess.call([sys.executable, *sys.argv[1:]]))"
)
SUMMARY_LINE = re.compile(r"(?:FAILED|ERROR|SUBFAILED[(\[].*[)\]]) (\S.*)")


class BaselineRun:
    """One process, which collects, waits to be told which tests to run, and ends as the framework does."""

    def __init__(self, sandbox: Sandbox, processes: Processes, request: protocol.StartBaseline) -> None:
        self._sandbox, self._is_plain = sandbox, request.is_plain
        sandbox.is_serial = request.is_serial
        sandbox.watch(None if request.is_plain else "observe", has_probes=not request.is_plain)
        sandbox.reset(sandbox.pristine)
        sandbox.clear_observations()
        job = processes.job("baseline", saves_template=request.saves_template)
        self._process: Process = processes.spawn(job, request.is_plain)
        watch = Watch()
        collect = protocol.Collect(request.keys, describes_state=request.keys is None, ends_normally=True)
        answer = self._process.ask(job, watch)
        answer = self._process.ask(collect, watch) if isinstance(answer, protocol.Paused) else answer
        self.collection = answer if isinstance(answer, protocol.Collection) else self._end(answer, watch, "")

    def finish(self, request: protocol.FinishBaseline, send: Callable[[object], None]) -> protocol.Ending:
        assert isinstance(self.collection, protocol.Collection)
        cases = self.collection.cases
        items = {case.key: item for item, case in enumerate(cases)}
        keys = [key for key in request.keys if key in items]
        tolerated = set(keys if request.tolerated is None else request.tolerated)
        steps = [protocol.RunStep(key, (items[key],), is_tolerated=key in tolerated) for key in keys]
        allowance = Allowance(*[request.patience] * 2) if request.patience else Allowance()

        def send_record(record: Record) -> None:
            send(protocol.Recorded(record))

        watch = Watch(lambda step: (allowance, allowance), may_interrupt=False, on_record=send_record)
        run = protocol.Run(steps, streams=True, fresh_chance=request.fresh_chance, database="migrate")
        answer = self._process.ask(run, watch)
        if isinstance(answer, protocol.Ran):
            answer = self._process.ask(protocol.End(), watch)
        if isinstance(answer, protocol.Finished):
            send_record(answer.record)
        return self._end(answer, watch, cases[items[keys[watch.step]]].id if watch.step >= 0 else "")

    def _end(self, answer: object, watch: Watch, stuck_in: str) -> protocol.Ending:
        self._process.end()
        self._sandbox.doubt_files()
        self._sandbox.require_space()
        log = self._sandbox.take_log()
        if watch.error:
            log += "".join([*watch.error.backtrace, f"{watch.error.kind}: {watch.error.message}"])
        if isinstance(answer, protocol.Finished):
            return protocol.Ending(answer.status, True, "", log)
        is_finished = any(record.key == ENDING for record in watch.records)
        return protocol.Ending(self._process.status or 0, is_finished, stuck_in, log)


def plain_pytest(
    sandbox: Sandbox, processes: Processes, in_users_folder: bool, flags: Sequence[str]
) -> protocol.PlainRun:
    """Run the user's command with nothing of ours in it. In their own folder it leaves no caches or reports."""
    layout = sandbox.layout
    sandbox.watch(None, has_probes=False)
    sandbox.reset(sandbox.pristine)
    sandbox.take_log()
    quiet = ["-rfE", "--tb=no", "--color=no", "-o", f"cache_dir={layout.temporary / 'pytest-cache'}"]
    if sandbox.setup.framework != "pytest":
        status = _run_unittest(sandbox, processes, in_users_folder)
    elif in_users_folder:
        status = _run_in_users_folder(sandbox, processes, quiet)
    else:
        command = [str(sandbox.python), "-c", PLAIN, *flags, *sandbox.pytest_args, *quiet]
        status = _wait(processes, command, layout.project, sandbox.environment)
    sandbox.doubt_files()
    log = sandbox.shown(layout.log.read_text("utf-8", "replace"))
    summary = log.rpartition("short test summary info")[2] if status else ""  # Tests may print such lines too.
    failures = [found[1] for line in summary.splitlines() if (found := SUMMARY_LINE.match(line))]
    return protocol.PlainRun(status, failures, "\n".join(log.splitlines()[-5:]))


def _run_unittest(sandbox: Sandbox, processes: Processes, in_users_folder: bool) -> int:
    if in_users_folder:
        command = [sys.executable, "-c", PYTHON, *sandbox.setup.pytest_args]
        return _wait(processes, command, Path(sandbox.setup.root), os.environ | {"PYTHONDONTWRITEBYTECODE": "1"})
    command = [str(sandbox.python), "-c", PYTHON, *sandbox.pytest_args]
    return _wait(processes, command, sandbox.layout.project, sandbox.environment)


def _run_in_users_folder(sandbox: Sandbox, processes: Processes, quiet: Sequence[str]) -> int:
    layout = sandbox.layout
    command = [
        sys.executable,
        "-c",
        PLAIN,
        *sandbox.setup.pytest_args,
        *quiet,
        f"--basetemp={layout.temporary / 'base'}",
    ]
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "1", "HYPOTHESIS_STORAGE_DIRECTORY": str(layout.hypothesis)}
    tidy = ["--cov-reset", f"--junitxml={layout.temporary / 'junit.xml'}", f"--html={layout.temporary / 'report.html'}"]
    status = _wait(processes, [*command, *tidy], Path(sandbox.setup.root), environment)
    # An installed plugin may be turned off, so only pytest can say which of these it takes.
    if status == USAGE_ERROR and (refused := sandbox.take_log().partition("unrecognized arguments:")[2]):
        taken = [flag for flag in tidy if flag not in refused]
        return _wait(processes, [*command, *taken], Path(sandbox.setup.root), environment)
    return status


def _wait(processes: Processes, command: Sequence[str], folder: Path, environment: Mapping[str, str]) -> int:
    popen = processes.start(command, folder, environment, stdin=subprocess.DEVNULL)
    try:
        while popen.poll() is None:
            if processes.stop.wait(TICK):
                raise Stopped
    finally:
        end_group(popen.pid, is_running=popen.returncode is None)
        popen.wait()
        processes.end_strays()
    return popen.returncode
