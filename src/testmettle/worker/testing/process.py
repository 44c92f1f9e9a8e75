"""A test process: it answers its worker's requests at the points where its framework hands over control."""

import atexit
import linecache
import marshal
import os
import sys
import traceback
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NoReturn, Protocol

from ... import protocol
from ...model.baseline import ENDING, STARTUP, Case, Outcome, Record
from ...model.errors import UserError
from ...model.trials import HarnessError
from .. import compat
from ..board import NO_STEP, Board
from ..channel import Channel, moved_high
from ..codes import walk
from ..integrations.django import Databases
from ..probes import private_counters
from ..sandbox import linux, startup
from ..sandbox.layout import Layout
from ..sandbox.limits import confine
from ..sandbox.loading import count_into, map_file
from . import chance, forking
from .imports.importing import Imports
from .interrupts import Interrupts
from .masking import secrets_so_far
from .notes import Notes
from .pausing import pause_before_import
from .preloading import Patterns, loaded_from, preload
from .recording import Recorder
from .state.naming import digests_by_name
from .state.timeline import Timeline
from .state.tracking import State
from .swapping import LiveCode

if TYPE_CHECKING:
    from ..infection.probing import Probes

SESSION = -1
"""As the test that follows: tear down all fixtures but the session's."""


class Suite(Protocol):
    """The tests that a framework has collected."""

    cases: list[Case]
    failures: list[Record]  # Of the files that cannot be collected.

    def parameters(self, item: int) -> object: ...
    def is_internal(self, thing: object) -> bool: ...
    def describe(self) -> protocol.HuntedSuite: ...
    def running(self) -> AbstractContextManager[None]: ...

    def run(self, item: int, following: int | None, is_tolerated: bool) -> tuple[Outcome, str]:
        """Run a test, and tear down what the following one does not need. Gives its outcome and any message."""

    def tear_down(self, keeps_session: bool) -> bool:
        """Tear down what a failed test has left set up. Says whether that worked."""


class TestProcess:
    def __init__(self, channel: Channel, job: protocol.Job) -> None:
        self.channel, self.job, self.layout = channel, job, Layout(job.setup)
        self.status: int | None = None  # Once the framework has ended.
        self.wanted = protocol.Collect()
        self.notes = Notes(self.layout) if job.role == "baseline" else None
        counters = map_file(str(self.layout.counters))
        count_into(counters, job.setup.probe_name)
        self.imports = Imports(self.layout)
        self.recorder = Recorder(counters, self.notes.take if self.notes else self.imports.take_notes, STARTUP)
        on_migrate = self._note_migration if job.saves_template else None
        self.databases = Databases(self.layout, job.setup.number, on_migrate)
        self._interrupts = Interrupts(Board(job.board), lambda: self.channel.send(protocol.Spun()))
        self._live, self._patterns = LiveCode(), Patterns()
        self._server: forking.ForkServer | None = None
        self._ours: set[int] = set()
        self._children: set[int] = set()
        self._infection: Probes | None = None
        self._step = ""
        self._is_reused = False
        chance.watch_seeding()
        atexit.register(self._finish)  # The first to be registered runs last.

    def at_start(self) -> None:
        """Call this once the framework is loaded, and as little as possible of the project."""
        code = str(self.layout.code)
        if hasattr(os, "fork"):
            self._ours = forking.descriptors()
            preload(self.job.preload, code, self._ours)
        self._pause()

    def _pause(self) -> None:
        loaded = (os.path.relpath(path, self.layout.project) for path in loaded_from(str(self.layout.code)))
        request = self._serve(protocol.Paused(frozenset(path.replace(os.sep, "/") for path in loaded)))
        if isinstance(request, protocol.PauseBefore):
            pause_before_import(str(self.layout.project / request.path), self._pause)
        else:
            self.wanted = request
            self._interrupts.install()
            if request.infection_probes:
                self._use_infection_probes(request.infection_probes)
        self.imports.go_on(request)

    def _use_infection_probes(self, count: int) -> None:
        """Other processes have none. What they count is kept out, so a test that needs them shows as unusual."""
        from ..infection.probing import Probes

        self._infection = Probes(count, self.job.setup.probe_name)
        self.recorder.take_notes = self._infection.take
        startup.state["bytecode"].insert(0, str(self.layout.infection_bytecode))
        self._count_privately()

    def _count_privately(self) -> None:
        self.recorder.counters = private_counters(self.recorder.counters)
        count_into(self.recorder.counters, self.job.setup.probe_name)

    def after_collection(self, suite: Suite) -> None:
        """Answer requests until the worker wants the framework's own ending."""
        recorder = self.recorder
        if self.notes:
            self.notes.note_startup(recorder.current.notes)
        if self.wanted.graph and not (self.wanted.stops_at_failure and suite.failures):
            held = [(case.key, suite.parameters(item)) for item, case in enumerate(suite.cases)]
            self.imports.end(suite.is_internal, held)
            self.imports.charge(None)
        records = [recorder.end(), *suite.failures]
        self._interrupts.install()
        digests = {}
        if self.wanted.tracks_state:
            recorder.state = state = State(self.layout, suite.is_internal)
            state.track((f"<{case.key}>", suite.parameters(item)) for item, case in enumerate(suite.cases))
            state.settle()
            digests = digests_by_name(state) if self.wanted.describes_state else {}
        self.channel.send(protocol.Variables(dict(os.environ)))
        answer: object = protocol.Collection(suite.cases, records, digests, list(compat.fallbacks), self.imports.state)
        while not isinstance(request := self._serve(answer, self._before_forking), protocol.End):
            try:
                answer = self._run(suite, request) if isinstance(request, protocol.Run) else suite.describe()
            except UserError as error:  # A plugin's fault is never a kill.
                answer = protocol.Refused(error.problem, error.remedy, error.detail)
        recorder.state = recorder.state if self.notes else None
        recorder.begin("outside", ENDING)

    def report_failure(self, message: str) -> None:
        """Tell the worker at once, since the test's teardown may hang."""
        with suppress(Exception):  # The test's mocks are still in place. The answer will say the same.
            self.channel.send(protocol.Failing(self._step, message, startup.state["allowed"]))

    def _note_migration(self) -> None:
        self.recorder.current.notes.add(("migrates", ""))

    def _before_forking(self) -> None:
        if not self.recorder.timeline:  # Else a test has connected, and may count on that.
            self.databases.disconnect()
        self._live.look_for_more()

    def _serve(self, answer: object, before_forking: Callable[[], None] = lambda: None) -> Any:
        """Send an answer, and fork as often as asked. Gives the first other request, perhaps in a child."""
        if self.job.role == "trial" and not self._is_reused and (patterns := self._patterns.new()):
            self.channel.send(protocol.Compiled(patterns))
        self.channel.send(answer)
        while True:
            try:
                request = self.channel.receive()
            except EOFError:
                return protocol.End() if self.recorder.current.key != STARTUP else os._exit(0)
            if isinstance(request, protocol.Poll):
                pid, status = os.waitpid(request.pid, 0 if request.waits else os.WNOHANG)
                self.channel.send(os.waitstatus_to_exitcode(status) if pid else None)
            elif isinstance(request, protocol.Fork):
                if not self._server:
                    before_forking()
                    ours = {*self._ours, self.channel.reading, self.channel.writing}
                    self._server = forking.ForkServer(ours, self.layout.control)
                self._fork(self._server, request)
            else:
                return request

    def _fork(self, server: forking.ForkServer, request: protocol.Fork) -> None:
        if server.refusal:
            self.channel.send(protocol.Forked(refusal=server.refusal))
            return
        self._patterns.compile(request.patterns)
        # Opened here, so that they are open by the time that the worker hears of the child.
        pipes = Channel(os.open(request.requests, os.O_RDONLY), os.open(request.answers, os.O_WRONLY))
        if pid := server.fork():
            pipes.close()
            self.channel.send(protocol.Forked(pid))
            return
        self.channel.close()
        self.channel, self._server = Channel(moved_high(pipes.reading), moved_high(pipes.writing)), None
        pipes.close()
        before = forking.descriptors()
        self._interrupts.board = Board(request.board)
        self._ours |= forking.descriptors() - before  # Its memory map keeps one.
        if not request.shares_counters:  # It may go on waiting while other trials run.
            self._count_privately()
        confine(request.confinement)

    def _run(self, suite: Suite, request: protocol.Run) -> protocol.Ran:
        recorder, swaps = self.recorder, marshal.loads(request.swaps) if request.swaps else []
        self._is_reused = request.afterwards == "roll back"
        if request.afterwards == "keep":
            assert recorder.state
            recorder.timeline = Timeline(recorder.state)
        elif (swaps or request.lightening) and not self._live.is_searched:
            self._live.look_for_more()
        if refusal := self._live.refusal(swaps):
            return protocol.Ran(refusal=refusal)
        timeline, recorder.describes = recorder.timeline, request.describes
        if timeline:
            timeline.begin()
        linecache.cache.pop(request.edited, None)
        self.databases.use(request.database, request.edited)
        startup.state["allowed"].clear()
        self._interrupts.mutated = [code for _, _, new, _ in swaps if new for code in walk(new)]
        lightening = self._live.fitting(marshal.loads(request.lightening)) if request.lightening else []
        with self._live.swapped(lightening), self._live.swapped(swaps), suite.running():
            records, is_undone = self._run_steps(suite, request)
        if request.afterwards == "keep":
            self._live.look_for_more()
            self._children = set(linux.children(os.getpid()))
        elif timeline and request.afterwards == "roll back":
            is_undone &= timeline.roll_back() and self._children.issuperset(linux.children(os.getpid()))
        return protocol.Ran(records, is_spoilt=not is_undone, has_written=startup.state.pop("has_written", False))

    def _run_steps(self, suite: Suite, request: protocol.Run) -> tuple[list[Record], bool]:
        """Give the records, and whether nothing is left that should have been undone."""
        recorder, timeline, board = self.recorder, self.recorder.timeline, self._interrupts.board
        records: list[Record] = []
        is_undone = True
        last = None if request.afterwards == "end" else SESSION
        followers = [*(step.items[0] for step in request.steps[1:]), last]
        for number, (step, following) in enumerate(zip(request.steps, followers, strict=False)):
            if timeline and step.state is not None:
                is_undone &= timeline.move_to(step.state)
            board.step = number
            record = self._run_test(suite, step, SESSION if step.closes_fixtures else following, request)
            has_failed = record.outcome == "failed" and not step.is_tolerated
            if has_failed and following != last:
                is_undone &= suite.tear_down(keeps_session=last == SESSION)
            made, recorder.finished = [*recorder.finished, record], []
            for one in made:
                self.channel.send(protocol.Recorded(one)) if request.streams else records.append(one)
            if timeline and request.afterwards == "keep":
                timeline.keep()
            if has_failed:
                break
        board.step = NO_STEP
        return records, is_undone

    def _run_test(self, suite: Suite, step: protocol.RunStep, following: int | None, request: protocol.Run) -> Record:
        self._step = step.key
        chance.fix(None if request.fresh_chance else step.key)
        if self.notes:
            self.notes.before_test()
        self.recorder.begin("test", step.key, step.is_watched)
        outcomes = []
        for item, after in zip(step.items, [*step.items[1:], following], strict=True):
            outcomes.append(suite.run(item, after, step.is_tolerated))
        return self.recorder.end(*min(outcomes, key=lambda ending: ("failed", "passed", "skipped").index(ending[0])))

    def fail(self, error: BaseException) -> NoReturn:
        """End on a fault of mettle's, which says nothing about a mutant."""
        message = secrets_so_far().mask(str(error))
        backtrace = tuple(traceback.format_tb(error.__traceback__))
        self.channel.send(protocol.Broke(HarnessError(type(error).__name__, message, backtrace)))
        os._exit(1)

    def _finish(self) -> None:
        """Report the end, after the project's own exit handlers, and spare the interpreter its clearing up."""
        if self.status is None:
            return
        if self.notes:
            self.notes.note_ending(self.recorder.current.notes, self.recorder.state, startup.state["sources"])
        if self._infection:
            self.recorder.current.notes.update(self._infection.summary())
        record = replace(self.recorder.end(), effect=None)
        for stream in (sys.__stdout__, sys.__stderr__):
            with suppress(Exception):
                stream.flush()  # type: ignore[union-attr]
        with suppress(OSError):
            self.channel.send(protocol.Finished(self.status, record))
        os._exit(self.status)
