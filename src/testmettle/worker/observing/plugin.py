"""The test process of observing: `python -m pytest -p` this module. It can fork at its start, and once collected."""

import builtins
import gc
import inspect
import marshal
import os
import sys
import time
import traceback
import unittest
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from types import CodeType, FunctionType
from typing import Any

import pytest

from ... import protocol
from ..board import NO_STEP, Board
from ..channel import Channel, moved_high
from ..compat.importing import in_file
from ..frameworks.pytest_options import SandboxOptions, Wrapper, outcome_of
from ..integrations import freezegun, hypothesis, xdist
from ..integrations.django import Databases
from ..plugins import set_up_trial
from ..sandbox import linux, startup
from ..sandbox.limits import confine
from ..sandbox.locks import wait_for_lock
from ..testing import forking
from . import messages
from .instrumenting import AFTER, SEE
from .making import Live
from .names import Names
from .recording import Recorder
from .replaying import Replayer
from .scripts import Script, Step
from .tracing import Tracer, real_path

_clock = time.perf_counter  # Tests freeze the clocks.


class Watcher(SandboxOptions):
    def __init__(self, channel: Channel, job: protocol.Job) -> None:
        super().__init__(job.setup)
        self._channel, self._board = channel, Board(job.board)
        self._project: str = real_path(self.layout.project)
        self._databases = Databases(self.layout, job.setup.number, (lambda: None) if job.saves_template else None)
        self._ours: set[int] = set()
        self._files: frozenset[str] | None = None
        self._items: dict[str, tuple[pytest.Item, messages.Test]] = {}
        self._names: dict[str, Names] = {}
        self._watched = messages.Watched()
        self._tracer: Tracer | None = None
        self._recorder: Recorder | None = None
        self._lock: int | None = None
        self._is_testing = False

    # Starting and collecting.

    @pytest.hookimpl(tryfirst=True)
    def pytest_load_initial_conftests(self) -> None:
        if reruns := sys.modules.get("pytest_rerunfailures"):  # Or it starts a thread, which rules out forking.
            reruns.HAS_PYTEST_HANDLECRASHITEM = False  # type: ignore[attr-defined]
        self._ours = forking.descriptors() if hasattr(os, "fork") else set()
        request = self._serve(protocol.Paused())
        if not isinstance(request, messages.Collect):
            os._exit(0)
        self._files = request.files

    @pytest.hookimpl(tryfirst=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> pytest.CollectReport | None:
        collector.repr_failure = lambda *arguments: ""  # type: ignore[method-assign]
        is_file = isinstance(collector, pytest.File) and not isinstance(collector, pytest.Package)
        if is_file and self._files is not None and collector.nodeid not in self._files:
            return pytest.CollectReport(collector.nodeid, "passed", None, [])
        return None

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        self._items = {test.id: (item, test) for item in session.items for test in [self._describe(item)]}
        self._live = self._find_live()
        self._databases.disconnect()
        freezegun.hasten()
        freezegun.walk_ahead()
        sys.addaudithook(self._take_turns)
        answer: object = [test for _, test in self._items.values()]
        with xdist.as_worker(session.config, self.setup):
            while not isinstance(request := self._serve(answer), protocol.End):
                answer = self._answer(request)
        return True

    def _describe(self, item: pytest.Item) -> messages.Test:
        test = messages.Test(self.shown(item.nodeid), self.file_of(item.path))
        function = _function_of(item)
        if not (function and real_path(function.__code__.co_filename).startswith(self._project)):
            return replace(test, line=(item.location[1] or 0) + 1)
        assert isinstance(item, pytest.Function)
        code = function.__code__
        path = self._relative(code.co_filename)
        for file, namespace in ((path, function.__globals__), (test.file, vars(item.module))):
            self._names[file] = self._names.get(file) or Names(namespace)
        holder, is_unittest = getattr(item.cls, "__name__", ""), issubclass(item.cls or object, unittest.TestCase)
        return messages.Test(test.id, test.file, code.co_firstlineno, (path, code.co_name), holder, is_unittest)

    def _relative(self, file: str) -> str:
        return Path(os.path.relpath(real_path(file), self._project)).as_posix()

    def _find_live(self) -> Live:
        functions = (thing for thing in gc.get_objects() if type(thing) is FunctionType)
        self._functions = [
            one for one in functions if real_path(str(one.__globals__.get("__file__", "/"))).startswith(self._project)
        ]
        sources = frozenset(real_path(self.layout.project / path) for path in startup.state["sources"])
        packages = frozenset(str(one.__globals__.get("__name__")).partition(".")[0] for one in self._functions)
        return Live({id(one.__code__): one for one in self._functions}, sources, packages)

    # Serving.

    def _serve(self, answer: object) -> object:
        """Send an answer, and fork as often as asked. Gives the first other request, perhaps in a child."""
        server = None
        self._channel.send(answer)
        while True:
            try:
                request = self._channel.receive()
            except EOFError:
                return protocol.End()
            if isinstance(request, protocol.Poll):
                pid, status = os.waitpid(request.pid, 0 if request.waits else os.WNOHANG)
                self._channel.send(os.waitstatus_to_exitcode(status) if pid else None)
            elif isinstance(request, protocol.Fork):
                ours = {*self._ours, self._channel.reading, self._channel.writing}
                server = server or forking.ForkServer(ours, self.layout.control)
                self._fork(server, request)
            else:
                return request

    def _fork(self, server: forking.ForkServer, request: protocol.Fork) -> None:
        if server.refusal:
            self._channel.send(protocol.Forked(refusal=server.refusal))
            return
        pipes = Channel(os.open(request.requests, os.O_RDONLY), os.open(request.answers, os.O_WRONLY))
        if pid := server.fork():
            self._channel.send(protocol.Forked(pid))
        else:
            self._channel.close()
            self._channel = Channel(moved_high(pipes.reading), moved_high(pipes.writing))
            before = forking.descriptors()
            self._board = Board(request.board)
            self._ours |= forking.descriptors() - before
        pipes.close()

    def _answer(self, request: object) -> object:
        if isinstance(request, messages.Swap):
            return self._swap(request)
        if isinstance(request, messages.Run):
            return self._run(request)
        assert isinstance(request, messages.Replay)
        return self._replayer.replay(request), self._imports()

    @cached_property
    def _replayer(self) -> Replayer:
        return Replayer(self._names, self._live)

    def _imports(self) -> messages.Imports:
        return {file: names.imports for file, names in self._names.items() if names.imports}

    def _swap(self, request: messages.Swap) -> bool:
        swaps: dict[tuple[int, str], CodeType | None] = marshal.loads(request.swaps)
        for function in self._functions:
            old = function.__code__
            if (key := (old.co_firstlineno, old.co_name)) in swaps and self._relative(old.co_filename) == request.path:
                if not (new := swaps[key]) or new.co_freevars != old.co_freevars:
                    return False
                function.__code__ = in_file(new, old.co_filename)
        return True

    # Running tests.

    def _run(self, request: messages.Run) -> messages.Ran:
        self._databases.use("template", "")
        set_up_trial(self.setup.number, self.layout.project)
        chosen = [(step, *self._items[name]) for step, name in enumerate(request.tests) if name in self._items]
        codes = marshal.loads(request.instrumented) if request.instrumented else {}
        tests, hints = {}, messages.Hints()
        for place, (step, item, test) in enumerate(chosen):
            self._board.step = step
            self._watched = tests[test.id] = messages.Watched()
            self._prepare(request, item, test, codes.get((test.function, test.line)))
            began, self._is_testing = _clock(), True
            following = chosen[place + 1][1] if place + 1 < len(chosen) else None
            item.config.hook.pytest_runtest_protocol(item=item, nextitem=following)
            self._watched.seconds, self._is_testing = _clock() - began, False
            if self._recorder:
                hints.add(self._recorder.hinter.hints)
            self._tracer = self._recorder = None
            if request.stops_at_failure and self._watched.outcome == "failed":
                break
        self._board.step = NO_STEP
        if self._lock is not None:
            os.close(self._lock)
        if request.records and request.focus and not request.focus.is_function:
            next(iter(tests.values()), self._watched).scripts[:0] = self._reading(request.focus, request.home)
        return messages.Ran(tests, self._imports(), hints)

    def _prepare(self, request: messages.Run, item: pytest.Item, test: messages.Test, code: CodeType | None) -> None:
        item.repr_failure = lambda *arguments, **options: ""  # type: ignore[method-assign]
        hypothesis.prepare(item, is_repeatable=True)
        if not request.focus:
            return
        function = _function_of(item)
        if code and function and code.co_freevars == function.__code__.co_freevars:
            function.__code__ = in_file(code, function.__code__.co_filename)
        if request.probes:
            vars(builtins).update({SEE: lambda point, value: value, AFTER: partial(self._probe, request, test)})
            return
        names = self._names[test.function[0]] if test.function else Names({})
        self._tracer = Tracer(request.focus, names, self._live.packages, self._watched)
        if request.records:
            file = test.file if test.function else request.home
            names = self._names.get(file) or Names({})
            self._recorder = Recorder(request.focus, self._live, names, file, test.id, self._watched)
            if function and test.function and test.function[0] == file:
                self._recorder.test_code, self._tracer.on_point = function.__code__, self._recorder.reach

    def _probe(
        self, request: messages.Run, test: messages.Test, point: int, variables: dict[str, object], is_last: bool
    ) -> None:
        assert request.focus and test.function
        if here := [one for one in request.probes if one.point == point and one.file == test.function[0]]:
            replay = messages.Replay(here, request.imports, request.focus, True, () if request.is_mutated else None)
            self._watched.probed |= self._replayer.probe(replay, variables)

    def _reading(self, focus: messages.Focus, file: str) -> list[Script]:
        """Make a script that only reads what a statement binds."""
        with suppress(KeyError, AttributeError):
            module = startup.state["sources"][self._relative(focus.path)]
            owner, _, name = focus.name.rpartition(".")
            holder = getattr(sys.modules[module], owner) if owner else None
            if text := self._names[file].of(holder) if holder else None:
                return [Script(file, (Step(f"{text}.{name}", form="{}"),))]
            if not owner and (text := self._names[file].constant(module, name)):
                return [Script(file, (Step(text, form="{}"),))]
        return []

    def _take_turns(self, event: str, arguments: object) -> None:
        """Workers may share a port or a server, so the first use of the network waits for the others."""
        if self._is_testing and self._lock is None and event in ("socket.bind", "socket.connect"):
            self._lock = wait_for_lock(self.setup.lock)

    @contextmanager
    def _watching(self) -> Iterator[None]:
        if self._tracer:
            sys.settrace(self._tracer.trace)
            sys.setprofile(self._recorder.profile if self._recorder else None)
        yield
        sys.setprofile(None)
        sys.settrace(None)

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtest_setup(self) -> Wrapper:
        with self._watching():
            yield

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtest_call(self) -> Wrapper:
        with self._watching():
            yield

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, call: Any) -> Wrapper:
        yield
        if call.excinfo:
            frames = traceback.walk_tb(call.excinfo.tb)
            inside = [(one.f_code.co_filename, line) for one, line in frames if self._is_inside(one.f_code)]
            self._watched.lines |= {(self._relative(file), line) for file, line in inside}

    def _is_inside(self, code: CodeType) -> bool:
        return bool(real_path(code.co_filename).startswith(self._project))

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> Wrapper:
        outcome = "skipped" if hasattr(report, "wasxfail") else outcome_of(report)
        if outcome != "passed" and self._watched.outcome != "failed":
            self._watched.outcome = outcome
        yield


def _function_of(item: pytest.Item) -> FunctionType | None:
    function = inspect.unwrap(item.function) if isinstance(item, pytest.Function) else None
    return function if isinstance(function, FunctionType) else None


def _connect() -> Watcher:
    """Do this as the plugin is imported, before pytest captures the standard streams."""
    if hasattr(os, "setpgid"):
        os.setpgid(0, 0)
    linux.die_with_parent()
    channel = Channel.from_standard_streams()
    job = channel.receive()
    confine(job.confinement)
    return Watcher(channel, job)


_watcher = _connect()


def pytest_addoption(pluginmanager: pytest.PytestPluginManager) -> None:
    pluginmanager.register(_watcher, "mettle-watcher")
