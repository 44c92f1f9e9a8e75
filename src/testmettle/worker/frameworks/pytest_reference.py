"""The only part of mettle in the user's own command: `python -m pytest -p` this module.

It uses public hooks alone. Pytest runs its own loop, and makes its own reports.
"""

import os
import time
from collections.abc import Iterator

import pytest

from ... import protocol
from ...model.baseline import ENDING, STARTUP, Outcome, Record
from ...model.errors import UserError
from ..board import NO_STEP, Board
from ..channel import Channel
from ..integrations import hypothesis, xdist
from ..integrations.django import Databases
from ..plugins import set_up_trial
from ..sandbox import startup
from ..testing.connecting import connect
from .pytest_options import SandboxOptions, Wrapper, outcome_of

# Tests freeze the clocks.
_cpu_clock, _wall_clock = time.process_time, time.perf_counter


class Reference(SandboxOptions):
    def __init__(self, channel: Channel, job: protocol.Job) -> None:
        super().__init__(job.setup)
        self._channel, self._job, self._board = channel, job, Board(job.board)
        self._steps: dict[pytest.Item, tuple[int, protocol.RunStep]] = {}
        self._failures: list[Record] = []
        self._step = protocol.RunStep("", ())
        self._outcome: Outcome = "passed"
        self._message = ""
        self._began = _wall_clock()

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Wrapper:
        outcome = yield
        if not outcome.excinfo and (report := outcome.get_result()).failed:
            message = self.failure_message(report, is_brief=False)
            self._failures.append(Record("collector", collector.nodeid, "failed", message))
            outcome.force_result(pytest.CollectReport(collector.nodeid, "passed", None, []))

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Iterator[None]:
        startup = Record("outside", STARTUP, cpu=_cpu_clock(), wall=_wall_clock() - self._began)
        self._channel.send(protocol.Variables(dict(os.environ)))
        self._channel.send(protocol.Collection(self.cases_of(session.items), [startup, *self._failures]))
        try:
            request = self._channel.receive()
        except EOFError:
            request = None
        steps = request.steps if isinstance(request, protocol.Run) else []
        self._steps = {session.items[item]: (number, step) for number, step in enumerate(steps) for item in step.items}
        session.items = list(self._steps)
        Databases(self.layout, self.setup.number).use("migrate", "")
        try:
            set_up_trial(self.setup.number, self.layout.project)
        except UserError as error:  # A plugin's fault is never a kill.
            self._channel.send(protocol.Refused(error.problem, error.remedy, error.detail))
            os._exit(1)
        with xdist.as_worker(session.config, self.setup):
            yield
        self._board.step = NO_STEP

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Wrapper:
        self._board.step, self._step = self._steps[item]
        self._outcome, self._message = "passed", ""
        hypothesis.prepare(item, is_repeatable=self._job.role != "hunt")
        cpu, wall = _cpu_clock(), _wall_clock()
        yield
        record = Record("test", self._step.key, self._outcome, self._message, _cpu_clock() - cpu, _wall_clock() - wall)
        self._channel.send(protocol.Recorded(record))
        if record.outcome == "failed" and not self._step.is_tolerated:
            item.session.shouldfail = "stopping after 1 failure"

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)  # Only a wrapper comes before the session's own count.
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> Wrapper:
        outcome = outcome_of(report)
        if outcome != "passed" and self._outcome != "failed":
            self._outcome = outcome
            if outcome == "failed":
                self._message = self.failure_message(report, is_brief=self._job.role != "baseline")
                self._channel.send(protocol.Failing(self._step.key, self._message, startup.state["allowed"]))
        if outcome == "failed" and self._step.is_tolerated:
            report.outcome = "passed"
        yield

    def pytest_unconfigure(self) -> None:
        self._channel.send(protocol.Recorded(Record("outside", ENDING)))


def _connect() -> Reference:
    """Do this as the plugin is imported, before pytest captures the standard streams."""
    channel, job = connect()
    channel.send(protocol.Paused())
    channel.receive()
    return Reference(channel, job)


_reference = _connect()


def pytest_addoption(pluginmanager: pytest.PytestPluginManager) -> None:
    pluginmanager.register(_reference, "mettle-reference")
