"""The pytest plugin of a hunt: runs tests unmutated in the order given, and records how each one ends."""

import gc
import json
import os
import random
import sys
import time
from contextlib import suppress
from typing import Any

import pytest

from . import forking, masks
from .driver import (
    Driver,
    Wrapper,
    caching_bytecode,
    capture_descriptors,
    failure_line,
    failure_message,
    is_failure,
    report_briefly,
)
from .layout import Layout
from .messages import Setup
from .progress import open_for_appending
from .trimming import seldom_collecting_garbage
from .vocabulary import Vocabulary
from .wire import Wire

LONGEST_MESSAGE = 1000
LIBRARIES_WITH_GENERATORS = ("numpy.random", "torch")


class Hunter(Driver):
    """With a wire it is a host, and each of its forks is a run. Without one it is the run."""

    def __init__(self, setup: Setup, layout: Layout, job: dict[str, Any]) -> None:
        super().__init__(setup, layout)
        self._given: list[str] = job["arguments"]
        # With no request it only describes the suite.
        self._request: forking.Request | None = job.get("request")
        self._wire = Wire(*job["wire"]) if "wire" in job else None
        self._records = open_for_appending(layout.records)
        self._ours = forking.descriptors() if self._wire else set()
        # Tests freeze the clocks and mock the modules.
        self._clock, self._encode, self._getpid = time.perf_counter, json.JSONEncoder().encode, os.getpid
        self._pid = os.getpid()
        self._uncollectable: dict[str, str] = {}
        self._turns: dict[pytest.Item, int] = {}  # Its first place in the request.
        self._outcome = self._message = ""

    def _record(self, *event: object) -> None:
        if self._getpid() == self._pid:
            self._records.write(self._encode(event).encode() + b"\n")

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> Wrapper:
        self._arguments = [*masks.reusable_arguments(config, self._given), *masks.stop_shuffling(config)]
        yield from super().pytest_cmdline_main(config)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection(self) -> Wrapper:
        with caching_bytecode(self.layout.project), seldom_collecting_garbage():
            yield

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self._uncollectable[self.id_of(report.nodeid)] = failure_message(report)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Wrapper:
        vars(session.config.option).update(continue_on_collection_errors=True, no_summary=True)
        self._arguments += masks.stop_retrying(session)
        names = {item: (self.id_of(item.nodeid), self.key_of(item)) for item in session.items}
        # In another process, parameters may have other places or other ids.
        items: dict[object, pytest.Item] = {way: item for item, name in names.items() for way in (name, *name)}
        if not self._request:
            self._describe(names)
        if self._wire:
            self._serve(session.config, self._wire)
        self._collected, session.items = session.items, []  # Freeing them in a fork would copy all their pages.
        if request := self._request:
            for turn, (id, key) in enumerate(request["tests"]):
                if item := items.get((id, key)) or items.get(id) or items.get(key):
                    self._turns.setdefault(item, turn)
                    session.items.append(item)
            if request["arguments"] is not None:  # They choose the tests and their order.
                session.items = self._collected
            if request["saves_template"]:
                self.databases.saves_template, self.databases.on_migrate = True, lambda: None
        with self.running_tests(session.config):
            yield
        self.reporter.tell("outside")
        if self._wire and self._request:  # Pytest's own ending would undo what the host set up for all runs.
            with suppress(BaseException):
                session._setupstate.teardown_exact(None)
            os._exit(0)

    def _describe(self, names: dict[pytest.Item, tuple[str, str]]) -> None:
        vocabulary = Vocabulary(str(self.layout.project))
        suite = {
            "tests": [(*name, self.file_of(item), vocabulary.of(item)) for item, name in names.items()],
            "uncollectable": self._uncollectable,
            "arguments": list(map(self.id_of, self._arguments)),
            "has_generators": _has_generators(),
        }
        self._record("suite", suite)

    def _serve(self, config: pytest.Config, wire: Wire) -> None:
        """Returns in each fork with its request, and at last in the host without one."""
        self.databases.disconnect()
        self._request = forking.serve(wire, self._ours | capture_descriptors(config), lambda _: "")
        self._pid = os.getpid()
        self.reporter.take_over()

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Wrapper:
        assert self._request
        turn, self._outcome, self._message = self._turns.get(item), "passed", ""
        report_briefly(item)
        self.prepare(item, None)
        core: Any = sys.modules.get("hypothesis.core")
        if core:  # Hypothesis draws other examples in each plain run.
            getattr(core, "threadlocal", core)._hypothesis_global_random = random.Random()
        self.reporter.tell("test", None, "")
        self._record("began", turn)
        started = self._clock()
        yield
        self._record("ended", self._outcome, self._clock() - started, self._message)
        if self._outcome == "failed" and turn in self._request["stop_at"]:
            item.session.shouldstop = "The test that was being watched has failed."

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if is_failure(report) and self._outcome != "failed":
            self._outcome, self._message = "failed", self.id_of(failure_line(report))[:LONGEST_MESSAGE]
        elif report.skipped and type(report) is pytest.TestReport and self._outcome == "passed":
            self._outcome = "passed" if report.when == "call" and hasattr(report, "wasxfail") else "skipped"


def _has_generators() -> bool:
    """Whether something holds random numbers that were seeded at import, and so are the same in every fork."""
    shared = random.random.__self__  # type: ignore[attr-defined]
    kinds = {random.Random, *random.Random.__subclasses__()} - {random.SystemRandom}
    names = getattr(sys.modules.get("tempfile"), "_name_sequence", None)  # It reseeds in a fork.
    known = (id(shared), id(getattr(names, "_rng", None)))
    has_own = any(type(thing) in kinds and id(thing) not in known for thing in gc.get_objects())
    return has_own or not sys.modules.keys().isdisjoint(LIBRARIES_WITH_GENERATORS)
