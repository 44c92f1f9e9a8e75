"""Runs a `test-command` in place of pytest. To the engine it is a suite of one test."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import asdict
from functools import partial
from typing import Any

from ..model.errors import UserError
from ..model.trials import COMMAND_TEST
from .layout import Layout
from .locks import wait_for_lock
from .messages import Briefing, Record, Setup
from .outside import restore_outside
from .probes import Counters
from .progress import Reporter

MESSAGE_CAP = 4000


class Commander:
    def __init__(self, setup: Setup, layout: Layout) -> None:
        self._setup, self._layout = setup, layout
        self._reporter = Reporter(layout.progress)
        words = [word.replace(setup.root, str(layout.project)) for word in setup.command]
        # A script's first line may name an interpreter whose imports do not lead to the copy.
        self._words = [sys.executable, *words] if words[0].endswith(".py") else words

    def survey(self) -> int:
        self._set_up_plugins()
        self._reporter.tell("test", None, COMMAND_TEST)
        before, started = os.times(), time.perf_counter()
        try:
            status = subprocess.call(self._words)
            message = self._failure(status) if status else ""
        except OSError as error:
            message = f"Cannot start `{self._words[0]}`: {error.strerror}."
        wall, cpu = time.perf_counter() - started, sum(os.times()[2:4]) - sum(before[2:4])
        hits = Counters(self._layout.counters).take()
        lines = sorted(set(self._layout.notes.read_bytes().splitlines()))
        notes = [line.decode("unicode_escape").partition(" ")[::2] for line in lines]
        records = [
            Record(
                *("test", COMMAND_TEST, list(hits), list(hits.values()), list(map(list, notes)), cpu, wall),
                id=COMMAND_TEST,
                outcome="failed" if message else "passed",
                message=message,
            ),
            Record("outside", "", [], [], [], 0, 0),
        ]
        self._layout.records.write_text("".join(json.dumps(asdict(record)) + "\n" for record in records))
        return self._finished(bool(message))

    def trial(self, briefing: Briefing, request: dict[str, Any]) -> int:
        if briefing.tests[0].exclusive:
            self._reporter.tell("waiting")
            wait_for_lock(self._setup.lock)
            restore_outside(briefing.kept)
        self._set_up_plugins()
        cpu_limit, _ = briefing.limits(0, request["hasty"], request["cpu_share"])
        limit = partial(_limit, cpu_limit, briefing.memory) if os.name == "posix" else None
        for _ in [0] if request["tests"] is None else request["tests"]:
            self._reporter.tell("test", 0, "")
            try:
                status = subprocess.call(self._words, preexec_fn=limit)
            except OSError as error:
                self._reporter.tell("error", type(error).__name__, str(error), [])
                return 1
            if status and request["tolerated"]:
                self._reporter.tell("tolerated", 0)
            elif status < 0:  # The supervisor tells a timeout from a crash by the signal.
                if -status == signal.SIGPROF:
                    signal.raise_signal(signal.SIGPROF)
                return 128 - status
            elif status:
                self._reporter.tell("failure", COMMAND_TEST, self._failure(status))
                return self._finished(failed=True)
        return self._finished(failed=False)

    def _finished(self, failed: bool) -> int:
        self._reporter.tell("outside")
        self._reporter.tell("finished")
        return int(failed)

    def _failure(self, status: int) -> str:
        with self._layout.log.open("rb") as log:
            log.seek(max(0, log.seek(0, os.SEEK_END) - MESSAGE_CAP))
            ending = log.read(MESSAGE_CAP).decode(errors="replace").replace(str(self._layout.project), self._setup.root)
        return f"{ending.rstrip()}\nThe command exited with status {status}.".lstrip()

    def _set_up_plugins(self) -> None:
        from .plugins import set_up_trial

        try:
            set_up_trial(self._setup.number, self._layout.project)
        except UserError as error:  # A plugin's fault is never a kill.
            self._reporter.tell("error", "PluginFailed", error.problem, [error.detail])
            sys.exit(f"{error.problem}\n{error.detail}")


def _limit(cpu_seconds: float, memory: int) -> None:
    """Between fork and exec: a timer outlasts only the second."""
    import resource

    signal.setitimer(signal.ITIMER_PROF, cpu_seconds)
    for kind, limit in ((resource.RLIMIT_DATA, memory), (resource.RLIMIT_FSIZE, memory), (resource.RLIMIT_CORE, 0)):
        with suppress(ValueError, OSError):  # The limit in force is lower already.
            resource.setrlimit(kind, (limit, resource.getrlimit(kind)[1]))
