"""The worker's end of its test processes: it starts them, asks them things, and leaves none behind."""

import itertools
import os
import queue
import signal
import subprocess
import threading
import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

from ... import protocol
from ...model.errors import UserError
from ...model.trials import HarnessError
from .. import debug
from ..board import Board, Interrupt
from ..channel import Channel, ForkInbox, Inbox
from ..sandbox import linux
from ..sandbox.groups import end_group, start_group
from ..sandbox.sandbox import Files, Sandbox
from .supervising import TICK, Allowance, Supervisor, Watch

# The working folder leaves the path while our own modules load, in case the project shadows one of Python's.
LAUNCH = "import sys; sys.path[:] = filter(None, sys.path); from _mettle.worker.{} import main; main()"
REFERENCE_PLUGIN = "_mettle.worker.frameworks.pytest_reference"
# A process that is told to go tears down what its conftests set up.
LEAVING_SECONDS = 2.0
# Its messages are in the pipe by then. This only ends the wait if a child of it holds the pipe open.
LAST_WORDS_SECONDS = 0.5
# A regular expression that fewer processes have compiled may be a mutant's. Python remembers only 512.
COMMON_PATTERN, MOST_PATTERNS = 4, 400
SERVER_LOST = "the fork server has died"


class Stopped(Exception):
    """The coordinator is gone, or wants no more."""


class Process:
    def __init__(self, owner: "Processes", channel: Channel, board: Board, pid: int, parent: Any) -> None:
        """`parent` is the `Popen` that started it, or the process that forked it."""
        self.pid, self.board, self._owner, self._channel, self._parent = pid, board, owner, channel, parent
        self._inbox = ForkInbox(channel) if self.is_forked else Inbox(channel)
        self._asking = threading.Lock()
        self.files: Files = owner.sandbox.pristine  # What it expects to find.
        self.status: int | None = None  # Once it has ended. Death by signal N is 128 + N.
        self._returned: int | None = None
        self.paused: protocol.Paused | None = None  # Its answer, if it was sent its job ahead of time.
        self.patterns_sent = 0
        self.is_lost = False  # Its parent has died, so nobody can say how it ended.

    @property
    def is_forked(self) -> bool:
        return isinstance(self._parent, Process)

    def ask(self, request: protocol.Request[Any], watch: Watch | None = None) -> Any:
        """Give the answer, or `Finished`, or None if the process has ended without either."""
        if self.paused and isinstance(request, protocol.Job):
            return self.paused
        debug.log(f"to process {self.pid}", request)
        with self._asking:
            self.board.interrupt = Interrupt.NONE
            if self.status is not None:
                return None
            with suppress(OSError):
                self._channel.send(request)
            answer = self._await(watch or Watch())
        debug.log(f"from process {self.pid}", answer)
        if isinstance(answer, protocol.Refused):
            raise UserError(answer.problem, answer.remedy, answer.detail)
        return answer

    def _await(self, watch: Watch) -> Any:
        supervisor = Supervisor(self.pid, self.board, watch)
        is_connected = True
        while self.status is None:
            try:
                message = self._inbox.receive(supervisor.tick) if is_connected else self._pause()
            except EOFError:  # It may live on, as when a thread keeps its interpreter from ending.
                is_connected = False
            except queue.Empty:
                if self._owner.stop.is_set() and not watch.outlasts_stop:
                    raise Stopped from None
                # Its children may hold its pipe open, so the end of that is no sure sign.
                if supervisor.wants_it_ended() or ((supervisor.is_quiet or not is_connected) and self.has_ended()):
                    self.end()
            else:
                if isinstance(message, protocol.Broke):
                    watch.error = message.error
                elif isinstance(message, protocol.Variables):
                    self._owner.sandbox.suites_variables = message.values
                elif isinstance(message, protocol.Compiled):
                    self._owner.note_patterns(message.patterns)
                elif isinstance(message, protocol.Event):
                    supervisor.take(message)
                else:
                    return message
        if not watch.exceeded:
            watch.step = self.board.step
        if self.is_lost:
            watch.error = HarnessError("ForkServerLost", "The trial's parent process died.")
        answer = self._last_words(supervisor)
        if self._has_left_no_trace() and not watch.exceeded:
            watch.error = HarnessError("NeverStarted", f"An interpreter ended at once, with status {self.status}.")
        return answer

    def _has_left_no_trace(self) -> bool:
        """A mutant that runs before mettle's own code does, as in a library of pytest's, fails with a traceback."""
        is_silent = isinstance(self._inbox, Inbox) and not self._inbox.has_greeted
        return is_silent and not os.path.getsize(self._owner.sandbox.layout.log)

    def _pause(self) -> Any:
        time.sleep(TICK / 10)
        raise queue.Empty

    def _last_words(self, supervisor: Supervisor) -> Any:
        """Take what it sent just before it ended."""
        with suppress(EOFError, queue.Empty):
            while isinstance(message := self._inbox.receive(LAST_WORDS_SECONDS), protocol.Event):
                supervisor.take(message)
            return message if isinstance(message, protocol.Finished | protocol.Refused) else None
        return None

    def has_ended(self, waits: bool = False) -> bool:
        if self._returned is None:
            if isinstance(self._parent, Process):
                self._returned = self._parent.ask(protocol.Poll(self.pid, waits), Watch(outlasts_stop=True))
                self.is_lost = self._returned is None and self._parent.status is not None
            else:
                self._returned = self._parent.wait() if waits else self._parent.poll()
        return self._returned is not None or self.is_lost

    def leave(self) -> None:
        """Let it end as its framework does, if that takes no time."""
        if self.status is None:
            brief = Allowance(LEAVING_SECONDS, LEAVING_SECONDS)
            with suppress(UserError):
                self.ask(protocol.End(), Watch(lambda step: (brief, brief), may_interrupt=False, outlasts_stop=True))
        self.end()

    def end(self) -> None:
        """Kill it, with its process group, and any that have left the group."""
        if self.status is not None:
            return
        end_group(self.pid, is_running=self._returned is None and not self.is_lost)
        self.has_ended(waits=True)
        returned = self._returned or 0
        self.status = 128 - returned if returned < 0 else returned
        with suppress(OSError):
            os.close(self._channel.writing)
        self._owner.forget(self)


class Processes:
    """All the test processes of one worker."""

    def __init__(self, sandbox: Sandbox, stop: threading.Event) -> None:
        self.sandbox, self.stop = sandbox, stop
        self._live: dict[Process, set[int]] = {}  # With the daemons that each started as it got ready.
        self._numbers = itertools.count()
        self._compilers: Counter[protocol.Pattern] = Counter()  # How many processes have compiled each.
        self._common: list[protocol.Pattern] = []
        self.take_ready: Callable[[protocol.Job], Process | None] = lambda job: None
        # A process dies with the thread that started it, so one lasting thread starts all.
        self._starter = ThreadPoolExecutor(1)

    def spawn(
        self,
        job: protocol.Job,
        is_plain: bool = False,
        variables: Mapping[str, str] = {},
        plugin: str = REFERENCE_PLUGIN,
    ) -> Process:
        """Start an interpreter: the user's own command, or one that mettle drives. It is yet to be sent `job`."""
        if not (is_plain or variables) and (ready := self.take_ready(job)):
            return ready
        sandbox = self.sandbox
        command = ["-c", LAUNCH.format("testing.main")]
        if is_plain and sandbox.setup.framework != "pytest":
            command = ["-c", LAUNCH.format("frameworks.unittest_reference")]
        elif is_plain and not sandbox.setup.command:
            cache = f"cache_dir={sandbox.layout.temporary / 'pytest-cache'}"
            command = ["-m", "pytest", "-p", plugin, *job.arguments, "-o", cache]
        (its_reading, our_writing), (our_reading, its_writing) = os.pipe(), os.pipe()
        environment = sandbox.test_environment | dict(variables)
        command, memory = [str(sandbox.python), *command], job.confinement.memory
        popen = self.start(command, sandbox.layout.project, environment, memory, stdin=its_reading, stdout=its_writing)
        Channel(its_reading, its_writing).close()
        return self._adopt(Channel(our_reading, our_writing), Board(job.board), popen.pid, popen)

    def start(
        self, command: Sequence[str], folder: Path, environment: Mapping[str, str], memory: int = 0, **streams: int
    ) -> "subprocess.Popen[bytes]":
        log = self.sandbox.layout.log
        return self._starter.submit(start_group, command, log, memory, cwd=folder, env=environment, **streams).result()

    def job(self, role: Any, **details: Any) -> protocol.Job:
        details.setdefault("arguments", self.sandbox.pytest_args)
        return protocol.Job(self.sandbox.setup, role, self._new_board(), **details)

    def fork(self, server: Process, confinement: protocol.Confinement, shares_counters: bool) -> Process | str:
        """Give a child of a fork server, or the reason why there can be none."""
        if not hasattr(os, "fork"):
            return "this system cannot fork"
        if self._live.get(server):
            return "a child process is running"
        board = self._new_board()
        requests, answers = f"{board}-requests", f"{board}-answers"
        os.mkfifo(requests)
        os.mkfifo(answers)
        # Opened in these ways, neither end waits for the other.
        channel = Channel(os.open(answers, os.O_RDONLY | os.O_NONBLOCK), os.open(requests, os.O_RDWR))
        os.set_blocking(channel.reading, True)
        patterns, server.patterns_sent = self._common[server.patterns_sent :], len(self._common)
        forked = server.ask(protocol.Fork(requests, answers, board, confinement, shares_counters, patterns))
        os.unlink(requests)
        os.unlink(answers)
        if not isinstance(forked, protocol.Forked) or forked.refusal:
            channel.close()
            return forked.refusal if isinstance(forked, protocol.Forked) else SERVER_LOST
        child = self._adopt(channel, Board(board), forked.pid, server)
        child.files = server.files
        return child

    def note_patterns(self, patterns: Sequence[protocol.Pattern]) -> None:
        """Have the fork servers compile the regular expressions that their children keep compiling."""
        self._compilers.update(patterns)
        self._common += (pattern for pattern in patterns if self._compilers[pattern] == COMMON_PATTERN)
        del self._common[MOST_PATTERNS:]

    def settle(self, process: Process, name: str) -> None:
        """Keep the files and the daemons that a lasting process has made by now."""
        self._live[process] = set(self._strays())
        process.files = self.sandbox.keep_changes(name)

    def forget(self, process: Process) -> None:
        self._live.pop(process, None)
        with suppress(OSError):
            process.board.remove()
        self.end_strays()

    def end_strays(self) -> None:
        while strays := self._strays():
            for pid in strays:
                with suppress(ProcessLookupError, ChildProcessError):
                    os.kill(pid, signal.SIGKILL)
                    os.waitpid(pid, 0)

    def close(self) -> None:
        """End the children first, and let each process that was not forked run its framework's ending."""
        for process in reversed(list(self._live)):
            process.end() if process.is_forked else process.leave()
        self.end_strays()

    def _strays(self) -> list[int]:
        """Find the processes that this one has adopted, which left their trial's group."""
        known = {pid for process, daemons in list(self._live.items()) for pid in (process.pid, *daemons)}
        return [pid for pid in linux.children(os.getpid()) if pid not in known]

    def _new_board(self) -> str:
        path = self.sandbox.layout.control / f"board-{next(self._numbers)}"
        Board.create(path)
        return str(path)

    def _adopt(self, channel: Channel, board: Board, pid: int, parent: Any) -> Process:
        self._live[process := Process(self, channel, board, pid, parent)] = set()
        return process
