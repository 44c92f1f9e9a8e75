"""The user's own unittest or Django command. `unittest.TestSuite` runs its own loop, and mettle only listens."""

import os
import sys
import time
import unittest
from collections.abc import Iterator, Sequence
from typing import Any

from ... import protocol
from ...model.baseline import ENDING, STARTUP, Outcome, Record
from ...model.errors import UserError
from ..board import NO_STEP, Board
from ..channel import Channel
from ..integrations.django import Databases
from ..integrations.django_runner import DjangoRunner
from ..plugins import set_up_trial
from ..sandbox import startup
from ..sandbox.layout import Layout
from ..testing.connecting import connect
from .unittest_cases import Collected, Listener, in_brief, in_full, prepare_hypothesis, run_command

# Tests freeze the clocks.
_cpu_clock, _wall_clock = time.process_time, time.perf_counter


def main() -> None:
    channel, job = connect()
    sys.path.insert(0, os.getcwd())  # As `python -m` does.
    channel.send(protocol.Paused())
    channel.receive()
    reference = Reference(channel, job)
    if job.setup.framework == "django":
        databases = Databases(Layout(job.setup), job.setup.number)
        DjangoRunner(lambda: databases.use("migrate", ""), defers_databases=False)
    try:
        run_command(job.arguments, reference.take_over)
    except SystemExit:
        reference.report_ending()
        raise
    reference.report_ending()


class LazySuite(unittest.TestSuite):
    """A suite that is told each test as it needs it."""

    def __init__(self, tests: Iterator[Any]) -> None:
        super().__init__()
        self._lazy = tests

    def __iter__(self) -> Iterator[Any]:
        return self._lazy

    def _removeTestAtIndex(self, index: int) -> None:
        """Keep no list. unittest's documentation names this method for subclasses."""


class Reference:
    def __init__(self, channel: Channel, job: protocol.Job) -> None:
        self._channel, self._job, self._board = channel, job, Board(job.board)
        self._began = _wall_clock()
        self._key = ""
        self._has_run = False

    def take_over(self, suite: unittest.TestSuite, result: Any) -> None:
        setup = self._job.setup
        collected = Collected(suite, setup)
        start = Record("outside", STARTUP, cpu=_cpu_clock(), wall=_wall_clock() - self._began)
        self._channel.send(protocol.Variables(dict(os.environ)))
        self._channel.send(protocol.Collection(collected.cases, [start, *collected.failures]))
        try:
            request = self._channel.receive()
        except EOFError:
            request = None
        try:
            set_up_trial(setup.number, Layout(setup).project)
        except UserError as error:  # A plugin's fault is never a kill.
            self._channel.send(protocol.Refused(error.problem, error.remedy, error.detail))
            os._exit(1)
        describe = in_full if self._job.role == "baseline" else in_brief
        listener = Listener(result, lambda error: collected.shown(describe(error)), self._report_failure)
        steps = request.steps if isinstance(request, protocol.Run) else []
        LazySuite(self._tests(steps, collected.tests, listener)).run(result)
        self._board.step = NO_STEP
        self._has_run = True

    def report_ending(self) -> None:
        if self._has_run:
            self._channel.send(protocol.Recorded(Record("outside", ENDING)))

    def _report_failure(self, message: str) -> None:
        self._channel.send(protocol.Failing(self._key, message, startup.state["allowed"]))

    def _tests(self, steps: Sequence[protocol.RunStep], tests: Sequence[Any], listener: Listener) -> Iterator[Any]:
        """Give unittest the tests of each step, and report the step when it asks for more."""
        order = iter([*(tests[item] for step in steps for item in step.items), None][1:])
        earlier: tuple[Outcome, str] = "passed", ""
        for number, step in enumerate(steps):
            self._board.step, self._key = number, step.key
            listener.begin(keeps_failures=not step.is_tolerated)
            cpu, wall = _cpu_clock(), _wall_clock()
            for item in step.items:
                prepare_hypothesis(tests[item])
                yield tests[item]
                has_failed = listener.outcome == "failed" and not step.is_tolerated
                yield from _closers(tests[item], None if has_failed else next(order))
            # unittest says nothing of the later tests of a class or a module that could not be set up.
            earlier = (listener.outcome, listener.message) if listener.outcome else earlier
            record = Record("test", step.key, *earlier, _cpu_clock() - cpu, _wall_clock() - wall)
            self._channel.send(protocol.Recorded(record))
            if record.outcome == "failed" and not step.is_tolerated:
                return


def _closers(test: Any, following: Any) -> Iterator[Any]:
    """Give an empty test that makes unittest tear down now what the following test does not need."""
    if type(test) is not type(following):
        is_same_module = type(test).__module__ == type(following).__module__
        module = type(test).__module__ if is_same_module else __name__
        yield type("Empty", (), {"__module__": module, "__call__": lambda self, result: None})()
