"""`pytest --mettle-record` records the run in the flake history, and `--mettle-gate` excuses quarantined failures.

pytest loads this in every run, so until it is asked for it only declares its options. It writes a CTRF report and has
`mettle flake` read it in another process, which keeps our libraries out of the tested project's interpreter.
"""

from __future__ import annotations

import json
import os
import shlex
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Generator
from dataclasses import dataclass
from typing import Any

import pytest

# Unlike `-m`, this does not let a module in the project's folder stand in for one of our libraries.
_METTLE = "import sys; sys.path[:] = filter(None, sys.path); from testmettle.cli.main import main; main()"
_LONGEST_MESSAGE = 4_000  # More than the history keeps, which it cuts to length after taking out colours and secrets.
_RAN_TO_THE_END = (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED)
_RUNS_NO_TEST = ("collectonly", "setuponly", "setupplan", "showfixtures", "show_fixtures_per_test", "cacheshow")


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("mettle", "flake history")
    group.addoption("--mettle-record", action="store_true", help="Record this run in mettle's flake history.")
    group.addoption("--mettle-gate", action="store_true", help="Exit with 0 if every failure is quarantined.")
    group.addoption("--mettle-expect", type=int, metavar="N", help="Gate the run, and fail it with fewer than N tests.")
    group.addoption(
        "--mettle-context", action="append", default=[], metavar="KEY=VALUE", help="A label, such as os=linux."
    )
    group.addoption("--mettle-suite", metavar="NAME", help="The suite's name. Default: junit_suite_name.")


def pytest_sessionstart(session: pytest.Session) -> None:
    config = session.config
    if not (config.option.mettle_record or _is_gated(config)):
        return
    for label in config.option.mettle_context:
        if "=" not in label.strip()[1:]:
            raise pytest.UsageError(f"--mettle-context: {label!r} is not KEY=VALUE, as in os=linux.")
    if any(getattr(config.option, name, None) for name in _RUNS_NO_TEST):
        return
    config.pluginmanager.register(HiddenFailures(), "mettle-hidden-failures")
    if not hasattr(config, "workerinput"):  # xdist's controller hears every report.
        config.pluginmanager.register(Recorder(config), "mettle-recorder")


def _is_gated(config: pytest.Config) -> bool:
    return bool(config.option.mettle_gate or config.option.mettle_expect is not None)


class HiddenFailures:
    """Finds failed attempts that a plugin such as flaky retries without logging them.

    Their messages ride on the test's later reports, which is how they get from an xdist worker to the controller.
    """

    def __init__(self) -> None:
        self._test = ""
        self._unlogged: list[pytest.TestReport] = []
        self._hidden: list[str] = []

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)  # To see a report as the other plugins leave it.
    def pytest_runtest_makereport(self) -> Generator[None, Any, None]:
        outcome = yield
        if outcome.excinfo:
            return
        report = outcome.get_result()
        if report.when == "setup":
            is_again = report.nodeid == self._test
            self._hidden = [*self._hidden, *map(_message, self._unlogged)] if is_again else []
            self._test = report.nodeid
            self._unlogged = []
        if self._hidden:
            report.mettle_hidden_failures = self._hidden
        if report.failed and report.when in ("setup", "call"):
            self._unlogged.append(report)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.outcome not in ("passed", "skipped"):  # This attempt's failure is out in the open.
            self._unlogged = []


@dataclass
class _Attempt:
    status: str = ""  # As CTRF words it. Empty until a report says.
    message: str = ""
    seconds: float = 0
    failed_reports: int = 0
    was_called: bool = False
    is_retried: bool = False

    def add(self, report: pytest.TestReport) -> None:
        is_subtest = _is_subtest(report)
        self.failed_reports += report.failed
        self.seconds += 0 if is_subtest else report.duration
        self.was_called |= report.when == "call" and not is_subtest
        # Retry plugins give a failure that they retry an outcome of their own, such as "rerun" or "retried".
        self.is_retried |= report.outcome not in ("passed", "failed", "skipped")
        if report.outcome not in ("passed", "skipped"):
            self.status = "failed"
            self.message = self.message or _message(report)
        elif not self.status and not is_subtest and (report.skipped or report.when == "call"):
            self.status = report.outcome

    @property
    def counted_failures(self) -> int:
        """How many of its reports make pytest fail the run."""
        return 0 if self.is_retried else self.failed_reports

    def as_ctrf(self) -> dict[str, Any]:
        return {"status": self.status, "message": self.message, "duration": self.seconds * 1000}


class Recorder:
    def __init__(self, config: pytest.Config) -> None:
        from .model.secrets import Secrets

        self._config = config
        self._mask = Secrets.of(os.environ).mask
        self._environment = dict(os.environ)  # Tests may leave it changed.
        self._labels = [f"--context={label}" for label in config.option.mettle_context]
        self._started = time.time()
        self._attempts: dict[str, list[_Attempt]] = {}
        self._hidden_failures: dict[str, list[str]] = {}
        self._current: dict[tuple[str, object], _Attempt] = {}  # By test and xdist worker.
        self._ended = 0  # Executions of a test that were not followed by a rerun.
        self._collection_failed = False
        self._remarks: list[str] = []
        self._catches_sigterm = False
        if threading.current_thread() is threading.main_thread() and signal.getsignal(signal.SIGTERM) == signal.SIG_DFL:
            self._catches_sigterm = True
            signal.signal(signal.SIGTERM, self._terminated)
            if hasattr(os, "register_at_fork"):
                os.register_at_fork(after_in_child=self._release_sigterm)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        """Add a report to its attempt. A setup does not start one: under reruns, subtests are logged before it."""
        place = (report.nodeid, getattr(report, "worker_id", None))
        attempt = self._current.get(place)
        # pytest-retry logs no teardown between two calls.
        if attempt is None or (attempt.was_called and report.when in ("setup", "call")):
            attempt = self._current[place] = _Attempt()
            self._attempts.setdefault(report.nodeid, []).append(attempt)
        attempt.add(report)
        if hidden := getattr(report, "mettle_hidden_failures", None):
            self._hidden_failures[report.nodeid] = hidden
        if report.when not in ("setup", "call"):  # Its teardown, or the crash of its worker.
            del self._current[place]
            self._ended += bool(attempt.status) and not attempt.is_retried

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        self._collection_failed |= report.failed
        if not report.passed:
            self._attempts[report.nodeid] = [_Attempt(report.outcome, _message(report), failed_reports=report.failed)]

    @pytest.hookimpl(tryfirst=True)  # What other plugins then make of the exit status stands.
    def pytest_sessionfinish(self, session: pytest.Session, exitstatus: int) -> None:
        self._release_sigterm()
        stopped = exitstatus not in _RAN_TO_THE_END and exitstatus in tuple(pytest.ExitCode)
        is_partial = self._collection_failed or self._ended < session.testscollected
        report = self._report("interrupted" if stopped or is_partial else "complete")
        self._record(report)
        if _is_gated(self._config) and exitstatus in _RAN_TO_THE_END:
            self._gate(session, exitstatus, report)

    @pytest.hookimpl(trylast=True)
    def pytest_unconfigure(self) -> None:
        from .model.wording import inert, printable

        self._release_sigterm()
        terminal = self._config.pluginmanager.get_plugin("terminalreporter")
        for remark in self._remarks:
            if terminal:
                terminal.write_line(inert(printable(f"mettle: {self._mask(remark)}")))

    def _terminated(self, *_: object) -> None:
        """Record what there is when CI cancels the job, and then die of the signal as pytest would have."""
        self._release_sigterm()
        try:
            self._record(self._report("interrupted"))
        finally:
            signal.raise_signal(signal.SIGTERM)

    def _release_sigterm(self) -> None:
        if self._catches_sigterm and signal.getsignal(signal.SIGTERM) == self._terminated:
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
        self._catches_sigterm = False

    def _record(self, report: dict[str, Any]) -> None:
        """Ingest the report. The tests' result stands even when the history is out of reach."""
        if self._config.option.mettle_record and report["results"]["tests"]:
            is_done, path = self._mettle(["ingest"], report)
            if is_done:
                os.unlink(path)
            else:
                again = shlex.join(["mettle", "flake", "ingest", *self._labels, path])
                self._remarks.append("The run was not recorded." + (path and f" To try again: {again}"))

    def _gate(self, session: pytest.Session, exit_code: int, report: dict[str, Any]) -> None:
        """Fail the run if the gate does. Pass it only if the gate has excused every failure that pytest counts."""
        # What pytest left out was deselected on purpose, or else the report says that the run was interrupted.
        command = ["gate", f"--exit-code={exit_code:d}", "--partial"]
        if expected := self._config.option.mettle_expect:
            command.append(f"--expect={expected}")
        passes, path = self._mettle(command, report)
        if path:
            os.unlink(path)
            self._remarks = [remark.replace(path, "The report") for remark in self._remarks]
        excused = sum(attempt.counted_failures for attempts in self._attempts.values() for attempt in attempts)
        if not passes:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED
        elif session.testsfailed > excused:  # As pytest-cov does for too little coverage.
            self._remarks.append("The run still fails, for a reason that is no test's.")
        elif excused:
            session.exitstatus = pytest.ExitCode.OK

    def _mettle(self, command: list[str], report: dict[str, Any]) -> tuple[bool, str]:
        """Run a flake command on the report. Return whether it succeeded, and the report's file if it was written."""
        path = ""
        try:
            with tempfile.NamedTemporaryFile("w", prefix="mettle-", suffix=".json", delete=False) as file:
                json.dump(report, file)
            path = file.name
            done = subprocess.run(
                [sys.executable, "-c", _METTLE, "flake", *command, *self._labels, path],
                cwd=self._config.invocation_params.dir,
                env=self._environment | {"PYTHONIOENCODING": "utf-8"},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                encoding="utf-8",
                errors="replace",
            )
        except OSError as error:
            self._remarks.append(f"Cannot run `mettle flake {command[0]}`: {error}.")
            return False, path
        self._remarks += (done.stderr + done.stdout).splitlines()
        return done.returncode == 0, path

    def _report(self, status: str) -> dict[str, Any]:
        from .model.test_ids import junit_names

        option = self._config.option
        tests = []
        for node_id, attempts in self._attempts.items():
            if ended := _ctrf_attempts(attempts, self._hidden_failures.get(node_id, [])):
                # The report is a file, and stays if it cannot be recorded.
                classname, name = map(self._mask, junit_names(node_id))
                ended = [attempt | {"message": self._mask(attempt["message"])} for attempt in ended]
                classname = ".".join(filter(None, (getattr(option, "junitprefix", None), classname)))
                retries = {"retries": len(ended) - 1, "retryAttempts": ended[:-1]}
                tests.append({"name": name, "suite": [classname], **ended[-1], **retries})
        has_junit = self._config.pluginmanager.has_plugin("junitxml")
        suite = option.mettle_suite or (self._config.getini("junit_suite_name") if has_junit else "pytest")
        results = {
            "tool": {"name": suite},
            "summary": {"start": self._started * 1000, "stop": time.time() * 1000},
            "extra": {"mettle": {"status": status}},
            "tests": tests,
        }
        return {"reportFormat": "CTRF", "specVersion": "1.0.0", "results": results}


def _ctrf_attempts(attempts: list[_Attempt], hidden_failures: list[str]) -> list[dict[str, Any]]:
    """List a test's attempts so that it ends by failing exactly if pytest counts a failure of it."""
    ended = sorted((one for one in attempts if one.status), key=lambda attempt: bool(attempt.counted_failures))
    if not ended or ended[-1].is_retried:  # The run stopped before the retry.
        return []
    return [attempt.as_ctrf() for attempt in (*(_Attempt("failed", message) for message in hidden_failures), *ended)]


def _is_subtest(report: pytest.TestReport) -> bool:
    return hasattr(report, "context")


def _message(report: pytest.TestReport | pytest.CollectReport) -> str:
    crash = getattr(report.longrepr, "reprcrash", None)
    return str(crash.message if crash else report.longrepr or "")[:_LONGEST_MESSAGE]
