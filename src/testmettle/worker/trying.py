"""The pytest plugin of a trial: runs the ordered tests under limits, and stops at the first failure."""

import gc
import linecache
import os
import signal
import sys
import threading
import traceback
from collections.abc import Iterable
from contextlib import suppress
from typing import Any, NoReturn

import pytest

from . import forking, startup
from .driver import Driver, Wrapper, caching_bytecode, capture_descriptors, failure_message, is_failure, report_briefly
from .freezing import hasten_freezegun
from .globals import Globals
from .layout import Layout
from .locks import wait_for_lock
from .messages import Briefing, Setup, Test
from .outside import restore_outside
from .preloading import index_builtin_fixtures, loaded_from, preload
from .scouting import Scout
from .spins import SpinWatch
from .swapping import LiveCode
from .trimming import collect_garbage_briefly, drop_hooks, seldom_collecting_garbage, trim
from .tripwires import Tripwires
from .wire import Wire

try:
    import resource
except ImportError:
    resource = None  # type: ignore[assignment]

SPIN_DELAY = 0.03


class Trier(Driver):
    """With a wire it is a host, and each of its forks is a trial. Without one it is the trial."""

    def __init__(self, setup: Setup, layout: Layout, briefing: Briefing, job: dict[str, Any]) -> None:
        super().__init__(setup, layout)
        self.route, self.failed = job["route"], False
        self._briefing = briefing
        self._places = {test.key: place for place, test in enumerate(briefing.tests)}
        self._names = _names_above(briefing.tests)
        self._request: forking.Request = {"tests": None, "hasty": False, "cpu_share": 1}
        self._unwanted: set[str] = set()
        self._locked = False
        self._tolerated: set[int] = set()
        self._place: int | None = None
        self._tolerated_failure: pytest.TestReport | None = None
        self._set_timer = getattr(signal, "setitimer", None)
        self._spins: SpinWatch | None = None
        self._tripwires: Tripwires | None = startup.state.get("tripwires")
        if self._tripwires:
            self._tripwires.connect()
        self._wire = Wire(*job["wire"]) if "wire" in job else None
        self._ours = forking.descriptors() if self._wire else set()
        if not self._wire:
            self._begin(job["request"])
        elif self.route == "warm" and briefing.files:
            self._collect_only(briefing.files)

    def _begin(self, request: forking.Request) -> None:
        self._request, self._tolerated = request, set(request["tolerated"])
        self.reporter.take_over()
        self.databases.reuse, self.databases.edited = request["database"], request["path"]
        if resource and self._briefing.memory:
            for kind in (resource.RLIMIT_DATA, resource.RLIMIT_FSIZE):
                with suppress(ValueError, OSError):  # The limit in force is lower already.
                    resource.setrlimit(kind, (self._briefing.memory, resource.getrlimit(kind)[1]))
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        if request["tests"] is not None and self.route != "warm":
            self._collect_only({self._briefing.tests[place].file for place in request["tests"]})
            self._unwanted = self._names - _names_above(self._briefing.tests[place] for place in request["tests"])
        if self._set_timer:
            self._spins = SpinWatch(self._on_spin)
        if self._briefing.exclusive_startup:
            self._lock()
        self._limit(None)

    def _limit(self, place: int | None) -> None:
        if self._set_timer:
            # The signal's default action ends the process, so neither a C loop nor an `except` can outlast it.
            limit, _ = self._briefing.limits(place, self._request["hasty"], self._request["cpu_share"])
            self._set_timer(signal.ITIMER_PROF, limit)
        if self._spins:
            usual = self._briefing.startup if place is None else self._briefing.tests[place].cpu
            self._spins.arm(SPIN_DELAY + 2 * usual, self._briefing.limits(place, hasty=False)[1])

    def _on_spin(self) -> None:
        self.reporter.tell("spin")
        signal.raise_signal(signal.SIGPROF)

    def _lock(self) -> None:
        if not self._locked:
            self.reporter.tell("waiting")
            self._limit(None)
            wait_for_lock(self.setup.lock)
            self._locked = True
            restore_outside(self._briefing.kept)  # The last holder was a mutant.
            self.reporter.tell("outside")

    def before_conftests(self) -> None:
        if self.route == "cold" and self._wire:
            code = str(self.layout.code)
            preload(self._briefing.preload, code, self._ours)
            index_builtin_fixtures()
            loaded = loaded_from(code)
            refusal = "pytest imports the file as it starts"
            request = forking.serve(self._wire, self._ours, lambda asked: refusal if asked["path"] in loaded else "")
            if request is None:
                os._exit(0)
            self._begin(request)

    @pytest.hookimpl(trylast=True)
    def pytest_configure(self, config: pytest.Config) -> None:
        vars(config.option).update(maxfail=1, tbstyle="no", no_header=True, no_summary=True)
        drop_hooks(config, ["pytest_keyboard_interrupt"])  # It renders a traceback after each failed collection.

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        collect_garbage_briefly(session.config, 0 if self.failed else 2)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection(self) -> Wrapper:
        with caching_bytecode(self.layout.project), seldom_collecting_garbage():
            yield

    @pytest.hookimpl(tryfirst=True)
    def pytest_pycollect_makeitem(self, collector: pytest.Collector, name: str) -> list[pytest.Item] | None:
        return [] if f"{collector.nodeid}::{name}" in self._unwanted else None

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Wrapper:
        report_briefly(collector)
        outcome = yield
        if not outcome.excinfo and (report := outcome.get_result()).failed:
            if collector.nodeid in self._briefing.uncollectable:
                outcome.force_result(pytest.CollectReport(collector.nodeid, "passed", None, []))
            else:
                self._fail(report)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Wrapper:
        skipped = set(self._briefing.skipped)
        session.items = [item for item in session.items if self.key_of(item) not in skipped]
        # Kept, as the index of live code is: freeing them in a fork would touch, and so copy, all their pages.
        self._collected = session.items
        by_place = {self._places.get(self.key_of(item)): item for item in session.items}
        trim(session, str(self.layout.code))
        hasten_freezegun(will_fork=self.route == "warm")
        if self.route == "warm" and not self._serve_warm(session):
            session.items = []
            yield
            return
        if self._request["tests"] is not None:
            session.items = [by_place[place] for place in self._request["tests"] if place in by_place]
            if len(session.items) < len(self._request["tests"]) or not session.testscollected:
                self.reporter.tell("doubt", "some tests were not collected")
                session.testscollected += 1  # Or pytest would call it a failure.
        if self._tripwires:
            self._tripwires.settle(self._briefing.expected_at_import)
        with self.running_tests(session.config):
            if "scout" in self._request:
                self._scout(by_place)
            if len(set(session.items)) < len(session.items):
                _run_repeats(session)
            outcome = yield
        self.reporter.tell("outside")
        self._limit(None)
        if self.route == "warm":
            self._end_warm(session, outcome.excinfo and outcome.excinfo[1])

    def _scout(self, items: dict[int | None, pytest.Item]) -> NoReturn:
        def failure_of(place: int) -> str | None:
            self._tolerated = {place}
            items[place].config.hook.pytest_runtest_protocol(item=items[place], nextitem=None)
            items[place]._report_sections.clear()
            return None if self._tolerated_failure is None else failure_message(self._tolerated_failure, briefly=True)

        Scout(str(self.layout.project), self._live, self._state, failure_of).serve(Wire(*self._request["scout"]))

    def _serve_warm(self, session: pytest.Session) -> bool:
        """True in each fork, with the mutation inserted."""
        assert self._wire
        if session.testsfailed:
            self._wire.send("collection fails")
            return False
        self.databases.disconnect()
        captures = capture_descriptors(session.config)
        self._live = live = LiveCode(str(self.layout.project))
        self._state = Globals({os.path.join(self.layout.project, path) for path in startup.state["sources"]})
        self._state.changed()
        request = forking.serve(
            self._wire, self._ours | captures, lambda asked: live.refusal(asked["path"], asked["swaps"])
        )
        if request is None:
            return False
        try:
            self._begin(request)
            for fd in captures:  # The last trial may have died with its output unread.
                with suppress(OSError):
                    os.ftruncate(fd, 0)
                    os.lseek(fd, 0, os.SEEK_SET)
            live.swap(request["path"], request["swaps"])
            linecache.cache.pop(request["path"], None)
        except Exception as error:
            self.reporter.tell("error", type(error).__name__, str(error), traceback.format_tb(error.__traceback__))
            os._exit(1)
        return True

    def _end_warm(self, session: Any, error: BaseException | None) -> NoReturn:
        """Leave without pytest's own ending, which would undo what the host set up for all trials."""
        status = 1 if session.testsfailed else 0
        if error and not isinstance(error, session.Failed):
            traceback.print_exception(error)
            status = getattr(error, "returncode", 2 if isinstance(error, KeyboardInterrupt) else 3)
            status = 2 if status is None else int(status)
        try:
            session._setupstate.teardown_exact(None)
            if not error and (unraisable := getattr(_plugin(session, "unraisableexception"), "collect_unraisable", 0)):
                gc.collect()
                unraisable(session.config)  # type: ignore[operator]
        except BaseException:
            self.reporter.tell("doubt", "pytest's ending may fail")
        self.leave(status)

    def stop_watching(self) -> None:
        """The interpreter drops its signal handlers as it ends."""
        if self._spins:
            self._spins.arm(0, 0)

    def leave(self, status: int) -> NoReturn:
        """End a fork as the interpreter would, without its slow clearing up."""
        if status == 0:
            threading._shutdown()  # type: ignore[attr-defined]  # A thread that never ends hangs plain pytest too.
        if self.route == "cold":
            sys.modules["atexit"]._run_exitfuncs()
        for stream in (sys.__stdout__, sys.__stderr__):
            with suppress(Exception):
                stream.flush()  # type: ignore[union-attr]
        self.reporter.tell("finished")
        os._exit(status)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Wrapper:
        self._place = place = self._places.get(self.key_of(item))
        self._tolerated_failure = None
        if place is not None and self._briefing.tests[place].exclusive:
            self._lock()
        report_briefly(item)
        if hasattr(item, "failfast") and not item.get_closest_marker("xfail"):
            item.failfast = True  # unittest then skips the subtests after a failing one.
        # With one seed, all workers would pick the same "random" port or file.
        is_fresh = self._request["fresh_chance"] or (place is not None and self._briefing.tests[place].claims)
        self.prepare(item, None if is_fresh else self.key_of(item))
        self.reporter.tell("test", place, "")
        self._limit(place)
        yield
        if self._tripwires:
            self._tripwires.settle(() if place is None else self._briefing.expected[place])

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)  # Only a wrapper comes before the session's own count.
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> Wrapper:
        if is_failure(report) and self._place in self._tolerated:
            if self._tolerated_failure is None:
                self._tolerated_failure = report
                self.reporter.tell("tolerated", self._place)
            report.outcome = "passed"
        elif is_failure(report):
            self._fail(report)
        yield

    def _fail(self, report: pytest.TestReport | pytest.CollectReport) -> None:
        if not self.failed:
            self.failed = True
            message = failure_message(report, briefly=True)
            self.reporter.tell("failure", self.id_of(report.nodeid) or "collection", message)


def _names_above(tests: Iterable[Test]) -> set[str]:
    """The node ids of these tests' functions, and of their classes."""
    paths = (name.split("::") for name in {test.key.rpartition("#")[0] for test in tests})
    return {"::".join(parts[:depth]) for parts in paths for depth in range(2, len(parts) + 1)}


def _run_repeats(session: pytest.Session) -> None:
    """Pytest's own loop would not tear a test down before it runs again."""
    items, session.items = session.items, []
    for item, following in zip(items, [*items[1:], None], strict=True):
        item.config.hook.pytest_runtest_protocol(item=item, nextitem=item.parent if following is item else following)


def _plugin(session: pytest.Session, name: str) -> Any:
    return session.config.pluginmanager.get_plugin(name)
