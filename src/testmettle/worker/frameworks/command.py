"""Runs a `test-command` in place of pytest. To the engine it is a suite of one test."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from ...model.baseline import Case, Outcome, Record
from ...model.secrets import Secrets
from ...model.trials import COMMAND_TEST
from ...protocol import HuntedSuite
from ..plugins import set_up_trial
from ..testing.process import TestProcess

MESSAGE_CAP = 4000


def run_command(process: TestProcess) -> int:
    suite = CommandSuite(process)
    process.at_start()
    process.after_collection(suite)
    return suite.status


class CommandSuite:
    def __init__(self, process: TestProcess) -> None:
        self._process, self._setup, self._layout = process, process.job.setup, process.layout
        self.cases = [Case(f"{COMMAND_TEST}#", COMMAND_TEST, "")]
        self.failures: list[Record] = []
        self.status = 0
        words = [word.replace(self._setup.root, str(self._layout.project)) for word in self._setup.command]
        # A script's first line may name an interpreter whose imports do not lead to the copy.
        words = ["python", *words] if words[0].endswith(".py") else words
        # Windows looks beside the base interpreter before it looks on the path.
        self._words = [sys.executable, *words[1:]] if words[0] == "python" else words

    def parameters(self, item: int) -> object:
        return None

    def is_internal(self, thing: object) -> bool:
        return False

    def describe(self) -> HuntedSuite:
        raise NotImplementedError("a hunt runs pytest")

    @contextmanager
    def running(self) -> Iterator[None]:
        set_up_trial(self._setup.number, self._layout.project)
        yield

    def run(self, item: int, following: int | None, is_tolerated: bool) -> tuple[Outcome, str]:
        try:
            status = subprocess.call(self._words)
        except OSError as error:
            return "failed", f"Cannot start `{self._words[0]}`: {error.strerror}."
        if status < 0 and not is_tolerated and self._process.job.role != "baseline":
            os._exit(128 - status)  # A signal ended the command, which is a crash and no failure.
        self.status = int(bool(status) and not is_tolerated)
        return ("failed", self._failure(status)) if status else ("passed", "")

    def tear_down(self, keeps_session: bool) -> bool:
        return True

    def _failure(self, status: int) -> str:
        with self._layout.log.open("rb") as log:
            log.seek(max(0, log.seek(0, os.SEEK_END) - 2 * MESSAGE_CAP))
            printed = self._layout.outside(log.read().decode(errors="replace"))
        ending = Secrets.of(os.environ).mask(printed)[-MESSAGE_CAP:]
        return f"{ending.rstrip()}\nThe command exited with status {status}.".lstrip()
