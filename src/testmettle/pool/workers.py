"""The coordinator's end of its workers."""

import errno
import os
import signal
import subprocess
import tempfile
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from testmettle import protocol
from testmettle.model.errors import UserError
from testmettle.model.trials import HarnessError
from testmettle.worker import debug
from testmettle.worker.channel import Channel
from testmettle.worker.sandbox import linux

Item = TypeVar("Item")
Answer = TypeVar("Answer")
OnEvent = Callable[[Any], None]

# The worker's code gets a name of its own, so that it can test a project that is or uses `testmettle`.
BOOT = """
import sys
sys.path[:] = filter(None, sys.path)
if sys.version_info < (3, 10):
    sys.exit("This is Python %d.%d, and mettle needs 3.10 or later." % sys.version_info[:2])
package = sys.modules["_mettle"] = type(sys)("_mettle")
package.__path__ = [sys.argv[1]]
from _mettle.worker.service import main
main()
"""
PACKAGE = str(Path(__file__).parent.parent)
TAG = "_METTLE_STARTED_BY"  # Finds the daemons that the trials of a dead worker left.
# A worker that dies this often over one request is being killed by it.
TRIES = 3
# Longer than a worker allows for dropping its test databases.
CLOSING_SECONDS = 40
# Git sets these for a hook. They would lead a test that runs git from its copy to the user's own repository.
_OF_GIT_HOOKS = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX")


class WorkerFailed(UserError):
    def __init__(self, error: HarnessError) -> None:
        super().__init__(
            f"A worker failed with {error.kind}: {error.message}",
            "Run the same command to try again. If it fails again, this is a fault in mettle: please report it.",
            "".join(error.backtrace),
        )
        self.error = error


class Closed(Exception):
    """The run is ending."""


class Worker(ABC):
    """Answers the protocol's requests, wherever it runs."""

    def __init__(self, python: str, number: int) -> None:
        self.python, self.number = python, number
        self.standing: list[protocol.Request[Any]] = []

    def set_up(self, request: protocol.Request[Answer]) -> Answer:
        """Send a request that a replacement must be sent too."""
        answer = self.ask(request)
        self.standing.append(request)
        return answer

    @abstractmethod
    def ask(self, request: protocol.Request[Answer], on_event: OnEvent = lambda event: None) -> Answer:
        """A worker that dies is replaced, and asked again. `WorkerFailed` says that there is no answer."""

    @abstractmethod
    def close(self) -> None:
        """From any thread. Whoever waits for an answer, or asks later, gets `Closed`."""


class LocalWorker(Worker):
    """A process on this machine."""

    def __init__(self, python: str, number: int, environment: Mapping[str, str] = os.environ) -> None:
        super().__init__(python, number)
        self._environment = {name: value for name, value in environment.items() if name not in _OF_GIT_HOOKS}
        self._backlog: list[protocol.Request[Any]] = []
        self._tag = os.urandom(8).hex()
        self._asking, self._writing = threading.Lock(), threading.Lock()
        self._is_closed = False
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115
        self._start()

    def _start(self) -> None:
        try:
            self._process = subprocess.Popen(
                [self.python, "-c", BOOT, PACKAGE],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._errors,
                env={**self._environment, TAG: self._tag},
                # Out of reach of the terminal's Ctrl-C: a worker ends, and clears up, when its input closes.
                start_new_session=True,
                creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
            )
        except OSError as error:
            raise UserError(f"Cannot start {self.python}: {error.strerror}.", "Check `--python`.") from error
        assert self._process.stdin and self._process.stdout
        self._channel = Channel(self._process.stdout.fileno(), self._process.stdin.fileno())
        self._has_greeted = False

    def ask(self, request: protocol.Request[Answer], on_event: OnEvent = lambda event: None) -> Answer:
        with self._asking:
            for _ in range(TRIES):
                try:
                    while self._backlog:
                        self._exchange(self._backlog.pop(0), on_event)
                    return self._exchange(request, on_event)
                except (EOFError, OSError):
                    self._replace()
        self._errors.seek(0)
        last_words = self._errors.read().decode(errors="replace").splitlines(keepends=True)[-8:]
        raise WorkerFailed(HarnessError("WorkerLost", "its process died each time.", tuple(dict.fromkeys(last_words))))

    def _exchange(self, request: protocol.Request[Answer], on_event: OnEvent) -> Answer:
        debug.log(f"to worker {self.number}", request)
        with self._writing:
            if self._is_closed:
                raise Closed
            self._channel.send(request)
        if not self._has_greeted:
            self._channel.skip_to_greeting()
            self._has_greeted = True
        while isinstance(message := self._channel.receive(), protocol.Event):
            debug.log(f"from worker {self.number}", message)
            on_event(message)
        return unwrapped(message)  # type: ignore[no-any-return]

    def _replace(self) -> None:
        with self._writing:
            if self._is_closed:
                raise Closed
            self._end()
            self._start()
            self._backlog = list(self.standing)

    def _end(self) -> None:
        self._process.kill()
        self._process.wait()
        if self._process.returncode == 0:
            return
        for pid in {*linux.session_members(self._process.pid), *linux.processes_with(f"{TAG}={self._tag}")}:
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)

    def close(self) -> None:
        with self._writing, suppress(OSError):
            self._is_closed = True
            assert self._process.stdin
            self._process.stdin.close()

    def join(self) -> None:
        # What it still sends is thrown away, so that it never waits for room in the pipe.
        threading.Thread(target=self._discard_output, daemon=True).start()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(CLOSING_SECONDS)
        self._end()
        self._errors.close()

    def _discard_output(self) -> None:
        assert self._process.stdout
        with self._asking, suppress(OSError), self._process.stdout as output:
            output.read()


def unwrapped(message: Any) -> Any:
    """Give an answer, or raise the error that stands in its place."""
    if isinstance(message, protocol.Refused):
        raise UserError(message.problem, message.remedy, message.detail)
    if isinstance(message, protocol.Broke):
        is_full = message.errno in (errno.ENOSPC, errno.EDQUOT)
        raise disk_full(tempfile.gettempdir()) if is_full else WorkerFailed(message.error)
    return message


def disk_full(folder: object) -> UserError:
    return UserError(
        f"The disk that holds {folder} is full.",
        "Free some space, or point TMPDIR at another disk. The same command then carries on where this one stopped.",
    )


def share_out(workers: Sequence[Worker], items: Sequence[Item], do: Callable[[Worker, Item], Answer]) -> list[Answer]:
    """Give each item to the next free worker. The answers are in the items' order."""
    pending, answers = iter(list(enumerate(items))), dict[int, Answer]()

    def work(worker: Worker) -> None:
        for place, item in pending:
            answers[place] = do(worker, item)

    on_each(workers, work)
    return [answers[place] for place in range(len(items))]


def on_each(workers: Sequence[Worker], do: Callable[[Worker], Answer]) -> list[Answer]:
    pool = ThreadPoolExecutor(len(workers) or 1)
    try:
        return list(pool.map(do, workers))
    finally:
        pool.shutdown(wait=False)  # After Ctrl-C the threads end when their workers are closed.
