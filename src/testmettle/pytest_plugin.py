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
from typing import Any

import pytest

# Unlike `-m`, this does not let a module in the project's folder stand in for one of our libraries.
_METTLE = "import sys; sys.path[:] = filter(None, sys.path); from testmettle.cli.main import main; main()"
_LONGEST_MESSAGE = 4_000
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
    is_wanted = config.option.mettle_record or _is_gated(config)
    if not is_wanted or hasattr(config, "workerinput"):  # xdist's controller hears every report.
        return
    for label in config.option.mettle_context:
        if "=" not in label.strip()[1:]:
            raise pytest.UsageError(f"--mettle-context: {label!r} is not KEY=VALUE, as in os=linux.")
    if not any(getattr(config.option, name, None) for name in _RUNS_NO_TEST):
        config.pluginmanager.register(Recorder(config), "mettle-recorder")


def _is_gated(config: pytest.Config) -> bool:
    return bool(config.option.mettle_gate or config.option.mettle_expect is not None)


class Recorder:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._environment = dict(os.environ)  # Tests may leave it changed.
        self._labels = [f"--context={label}" for label in config.option.mettle_context]
        self._started = time.time()
        self._attempts: dict[str, list[dict[str, Any]]] = {}
        self._current: dict[tuple[str, object], dict[str, Any]] = {}  # By test and xdist worker.
        self._ended = 0  # Executions of a test that were not followed by a rerun.
        self._collection_failed = False
        self._failed_reports = 0
        self._remarks: list[str] = []
        self._catches_sigterm = False
        if threading.current_thread() is threading.main_thread() and signal.getsignal(signal.SIGTERM) == signal.SIG_DFL:
            self._catches_sigterm = True
            signal.signal(signal.SIGTERM, self._terminated)
            if hasattr(os, "register_at_fork"):
                os.register_at_fork(after_in_child=self._release_sigterm)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        place = (report.nodeid, getattr(report, "worker_id", None))
        if report.when == "setup" or place not in self._current:
            self._current[place] = {"status": None, "duration": 0.0}
            self._attempts.setdefault(report.nodeid, []).append(self._current[place])
        attempt = self._current[place]
        self._failed_reports += report.failed
        is_subtest = hasattr(report, "context")
        attempt["duration"] += 0 if is_subtest else report.duration * 1000
        if report.outcome not in ("passed", "skipped"):  # pytest-rerunfailures calls an early failure "rerun".
            attempt["status"] = "failed"
            attempt.setdefault("message", _message(report))
        elif not attempt["status"] and not is_subtest and (report.skipped or report.when == "call"):
            attempt["status"] = report.outcome
        attempt["rerun"] = attempt.get("rerun") or str(report.outcome) == "rerun"
        if report.when not in ("setup", "call"):  # Its teardown, or the crash of its worker.
            self._ended += not self._current.pop(place).pop("rerun")

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        self._collection_failed |= report.failed
        if not report.passed:
            self._attempts[report.nodeid] = [{"status": report.outcome, "message": _message(report)}]

    @pytest.hookimpl(tryfirst=True)  # What other plugins then make of the exit status stands.
    def pytest_sessionfinish(self, session: pytest.Session, exitstatus: int) -> None:
        self._release_sigterm()
        stopped = exitstatus not in _RAN_TO_THE_END and exitstatus in tuple(pytest.ExitCode)
        is_partial = self._collection_failed or self._ended < session.testscollected
        status = "interrupted" if stopped or is_partial else "complete"
        self._record(status)
        if _is_gated(self._config) and exitstatus in _RAN_TO_THE_END:
            self._gate(session, status)

    @pytest.hookimpl(trylast=True)
    def pytest_unconfigure(self) -> None:
        self._release_sigterm()
        terminal = self._config.pluginmanager.get_plugin("terminalreporter")
        for remark in self._remarks:
            if terminal:
                terminal.write_line(f"mettle: {remark}")

    def _terminated(self, *_: object) -> None:
        """CI cancels a job this way. Record what there is, and then die of the signal as pytest would have."""
        self._release_sigterm()
        try:
            self._record("interrupted")
        finally:
            signal.raise_signal(signal.SIGTERM)

    def _release_sigterm(self) -> None:
        if self._catches_sigterm and signal.getsignal(signal.SIGTERM) == self._terminated:
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
        self._catches_sigterm = False

    def _record(self, status: str) -> None:
        """Never changes pytest's exit status: the tests' result stands even when the history is out of reach."""
        if self._config.option.mettle_record and (report := self._report(status))["results"]["tests"]:
            is_done, path = self._mettle(["ingest"], report)
            if is_done:
                os.unlink(path)
            else:
                again = shlex.join(["mettle", "flake", "ingest", *self._labels, path])
                self._remarks.append("The run was not recorded." + (path and f" To try again: {again}"))

    def _gate(self, session: pytest.Session, status: str) -> None:
        expected = self._config.option.mettle_expect
        is_open, path = self._mettle(["gate", *([f"--expect={expected}"] if expected else [])], self._report(status))
        if path:
            os.unlink(path)
            self._remarks = [remark.replace(path, "The report") for remark in self._remarks]
        if not is_open:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED
        elif session.testsfailed > self._failed_reports:  # As pytest-cov does for too little coverage.
            self._remarks.append("The run still fails, for a reason that is no test's.")
        elif self._failed_reports:
            session.exitstatus = pytest.ExitCode.OK

    def _mettle(self, command: list[str], report: dict[str, Any]) -> tuple[bool, str]:
        """Whether it succeeded, and the report's file if that could be written."""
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

        option, tests = self._config.option, []
        for node_id, attempts in self._attempts.items():
            if ended := [attempt for attempt in attempts if attempt["status"]]:
                classname, name = junit_names(node_id)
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


def _message(report: pytest.TestReport | pytest.CollectReport) -> str:
    crash = getattr(report.longrepr, "reprcrash", None)
    return str(crash.message if crash else report.longrepr or "")[:_LONGEST_MESSAGE]
