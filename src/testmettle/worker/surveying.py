"""The pytest plugin of a survey: runs the unmutated suite, and records who reached, used and cost what."""

import json
import linecache
import os
import random
import sys
import time
from collections import Counter
from contextlib import nullcontext
from dataclasses import dataclass, field
from typing import Any

import pytest

from . import linux, startup
from .connections import Connections
from .driver import Driver, Wrapper, caching_bytecode, failure_message, is_failure, report_briefly
from .freezing import hasten_freezegun
from .globals import Globals
from .layout import Layout
from .messages import Setup
from .modules import namespaces
from .probes import Counters
from .progress import open_for_appending
from .trimming import collect_garbage_briefly, seldom_collecting_garbage, trim


@dataclass
class Account:
    kind: str
    key: str
    hits: Counter[int] = field(default_factory=Counter)
    notes: set[tuple[str, str]] = field(default_factory=set)
    cpu: float = 0.0
    wall: float = 0.0
    details: dict[str, Any] = field(default_factory=dict)
    uses: set[str] = field(default_factory=set)  # Only its first user sees what a fixture asks for by name.


class Surveyor(Driver):
    def __init__(self, setup: Setup, layout: Layout, job: dict[str, Any]) -> None:
        super().__init__(setup, layout)
        self._job = job
        if (files := job.get("files")) is not None:
            self._collect_only(files)
        self._counters = Counters(layout.counters)
        self._notes = open(layout.notes, "rb", buffering=0)  # noqa: SIM115
        self._records = open_for_appending(layout.records)
        # Tests freeze the clocks and mock the modules.
        self._clocks, self._encode = (time.process_time, time.perf_counter), json.JSONEncoder().encode
        self._since = 0.0, self._clocks[1]()
        self._outside = Account("outside", "")
        self._open = [self._outside]
        self._test: Account | None = None
        self._fixtures: dict[Any, Account] = {}
        self._sources = [os.path.join(layout.project, path) for path in startup.state["sources"]]
        self._globals = None if job["reverse"] else Globals(frozenset(self._sources))
        self._random_state = random.getstate
        self._connections = Connections(lambda resource: self._open[-1].notes.add(("claim", resource)))
        self.databases.saves_template = not job["reverse"]
        self.databases.reuse = "migrate"
        self.databases.on_migrate = self._note_migration

    def _book(self) -> None:
        """Charge what happened since the last call to the innermost open account."""
        account, now = self._open[-1], (self._clocks[0](), self._clocks[1]())
        account.hits.update(self._counters.take())
        for line in self._notes.readall().splitlines():
            kind, _, text = line.decode("unicode_escape").partition(" ")
            account.notes.add((kind, text))
        account.cpu += now[0] - self._since[0]
        account.wall += now[1] - self._since[1]
        self._since = now

    def _enter(self, account: Account) -> None:
        self._book()
        self._open.append(account)

    def _leave(self, account: Account) -> None:
        self._book()
        self._open = [other for other in self._open if other is not account]

    def _save(self, account: Account) -> None:
        sites = sorted(account.hits)
        record = {"sites": sites, "counts": [account.hits[site] for site in sites], "notes": sorted(account.notes)}
        record |= {"kind": account.kind, "key": account.key, "cpu": account.cpu, "wall": account.wall}
        self._records.write(self._encode(record | account.details).encode() + b"\n")

    def _chance(self) -> str:
        """Stands for the state of the global random generators."""
        numpy = getattr(sys.modules.get("numpy.random.mtrand"), "_rand", None)
        state = numpy and numpy.get_state()
        numpys = hash((*state[1].tolist(), state[2])) if type(state) is tuple else "-"
        return f"{hash(self._random_state()[1])} {numpys}"

    def _note_migration(self) -> None:
        self._book()
        self._open[-1].notes.add(("migrates", ""))

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection(self) -> Wrapper:
        with (
            caching_bytecode(self.layout.project),
            seldom_collecting_garbage() if self._job["trims"] else nullcontext(),
        ):
            yield

    @pytest.hookimpl(hookwrapper=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Wrapper:
        if isinstance(collector, pytest.File):
            self._outside.notes.add(("collects", self.file_of(collector).replace(os.sep, "/")))
        outcome = yield
        if not outcome.excinfo and (report := outcome.get_result()).skipped:
            self._outside.notes.add(("skipped", collector.nodeid))
        elif not outcome.excinfo and report.failed:
            details = {"id": collector.nodeid, "file": self.file_of(collector), "message": failure_message(report)}
            self._save(Account("collector", collector.nodeid, details=details | {"outcome": "failed"}))

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Wrapper:
        self._note_libraries()
        self._outside.notes.add(("chance-after", self._chance()))
        session.config.option.continue_on_collection_errors = True
        if self._wanted is not None:  # Pytest collects the files in its arguments whatever a plugin says.
            session.items = [item for item in session.items if item.path in self._wanted]
            found = [(self.key_of(item), self.id_of(item.nodeid), self.file_of(item)) for item in session.items]
            self._outside.notes.add(("collected", self._encode(found)))
        skipped = set(self._job["skipped"])
        session.items = [item for item in session.items if self.key_of(item) not in skipped]
        if self._job["only"]:
            session.items = [item for item in session.items if self.key_of(item) in self._job["only"]]
        if self._job["reverse"]:
            session.items.reverse()
        if self._job["trims"]:
            trim(session, str(self.layout.code))
            hasten_freezegun(will_fork=False)
        if self._globals:
            self._globals.changed()
        with self.running_tests(session.config):
            yield
        self.reporter.tell("outside")
        for plugin in session.config.hook.pytest_sessionfinish.get_hookimpls():
            code = getattr(plugin.function, "__code__", None)
            if code and code.co_filename.startswith(str(self.layout.code)) and _decides_status(code):
                self._outside.notes.add(("decides-status", ""))

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if self._job["trims"]:
            collect_garbage_briefly(session.config, 2)

    def _note_libraries(self) -> None:
        """The modules that a cold host can load ahead."""
        safe = set(startup.state.get("before_putenv", sys.modules))
        names = [
            name
            for name, space in namespaces().items()
            if (name in safe or name.partition(".")[0] in sys.stdlib_module_names)
            and isinstance(file := space.get("__file__"), str)
            and not file.startswith(self.setup.scratch)
            and getattr(space.get("__spec__"), "name", None) == name
        ]
        self._outside.notes.add(("libraries", " ".join(names)))

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Wrapper:
        details = {"id": self.id_of(item.nodeid), "file": self.file_of(item), "outcome": "passed", "fixtures": []}
        self._test = test = Account("test", self.key_of(item), details=details)
        if self._job["trims"]:  # A failure is only shown from a pass without probes.
            report_briefly(item)
        self.reporter.tell("test", None, details["id"])
        for path in linecache.cache.keys() & self._sources:  # So that each test's reading of source shows.
            del linecache.cache[path]
        # The passes differ, so that what is picked at random is not taken for fixed.
        self.prepare(item, self._job["salt"] + test.key)
        self._connections.watch_loaded_drivers()
        chance = self._chance()
        self._enter(test)
        yield
        self._leave(test)
        if (left := self._chance()) != chance:
            test.notes.update([("chance-before", chance), ("chance-after", left)])
        if self._globals:
            test.notes.update(("writes", name) for name in self._globals.changed())
            self._since = self._clocks[0](), self._clocks[1]()
        self._save(test)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_teardown(self, item: Any) -> Wrapper:
        # The request also knows the fixtures that were asked for by name while the test ran.
        names = set(getattr(getattr(item, "_request", None) or item, "fixturenames", ()))
        names.update(*(account.uses for fixture, account in self._fixtures.items() if fixture.argname in names))
        if self._test:
            used = [account.key for fixture, account in self._fixtures.items() if fixture.argname in names]
            self._test.details["fixtures"] += used
        yield

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if not self._test or self._test.details["outcome"] == "failed":
            return
        if is_failure(report):
            self._test.details |= {"outcome": "failed", "message": failure_message(report)}
        elif report.skipped and type(report) is pytest.TestReport and not _ran_and_xfailed(report):
            self._test.details["outcome"] = "skipped"

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_fixture_setup(self, fixturedef: Any, request: Any) -> Wrapper:
        if fixturedef.scope == "function":
            yield
            return
        key = f"{request.node.nodeid}::{fixturedef.baseid}::{fixturedef.argname}#{getattr(request, 'param_index', 0)}"
        self._fixtures[fixturedef] = account = Account("fixture", key)
        if self._test:
            self._test.details["fixtures"].append(key)
        self._enter(account)
        yield
        self._leave(account)
        account.uses.update(getattr(request, "_fixture_defs", ()))
        fixturedef.addfinalizer(lambda: self._enter(account))  # The last added runs first.

    def pytest_fixture_post_finalizer(self, fixturedef: Any) -> None:
        if account := self._fixtures.pop(fixturedef, None):
            self._leave(account)
            self._save(account)

    def finish(self) -> None:
        """At exit, after the project's own exit handlers."""
        self._open = [self._outside]
        self._book()
        spaces = namespaces()
        for name in set(startup.state["sources"].values()) & spaces.keys():
            file = spaces[name].get("__file__")
            if isinstance(file, str) and not os.path.realpath(file).startswith(str(self.layout.project)):
                self._outside.notes.add(("twin", f"{name} {file}"))
        for space in spaces.values():  # Loading one of these opens no file that an audit hook sees.
            file = space.get("__file__")
            if isinstance(file, str) and file.endswith((".so", ".pyd")) and "lib-dynload" not in file:
                self._outside.notes.update([] if file.startswith(self.setup.scratch) else [("outside", file)])
        kilobytes = linux.status_field("self", "VmPeak").partition(" ")[0]
        self._outside.notes.add(("memory", str(int(kilobytes or 0) * 1024)))
        for account in (*self._fixtures.values(), self._outside):
            self._save(account)


def _ran_and_xfailed(report: pytest.TestReport) -> bool:
    return report.when == "call" and hasattr(report, "wasxfail")


def _decides_status(code: Any) -> bool:
    return not {"exitstatus", "exit", "_exit", "fail", "AssertionError"}.isdisjoint(code.co_names)
