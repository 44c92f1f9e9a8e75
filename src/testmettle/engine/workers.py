"""The engine's end of its workers."""

import errno
import json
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

from testmettle.model.errors import UserError
from testmettle.model.trials import HarnessError
from testmettle.worker import linux

Item = TypeVar("Item")
Answer = TypeVar("Answer")
Request = tuple[str, dict[str, Any]]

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
TRIES = 3
CLOSING_PATIENCE = 40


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
    """Answers the requests of `worker/service.py`, wherever it runs."""

    def __init__(self, python: str, number: int) -> None:
        self.python, self.number = python, number
        self.standing: list[Request] = []

    def set_up(self, name: str, **arguments: Any) -> None:
        """A request that a replacement must be sent too."""
        self.ask(name, **arguments)
        self.standing.append((name, arguments))

    @abstractmethod
    def ask(self, name: str, **arguments: Any) -> Any:
        """A worker that dies is replaced, and asked again. `WorkerFailed` says that there is no answer."""

    @abstractmethod
    def give_up(self) -> None:
        """End the pass that is running."""

    @abstractmethod
    def close(self) -> None:
        """From any thread. Whoever waits for an answer, or asks later, gets `Closed`."""

    def can_have_spares(self) -> bool:
        return False

    def spare(self) -> "Worker":
        """One more like this, with a copy of its own. It ends when this one does."""
        raise NotImplementedError


class LocalWorker(Worker):
    """A process on this machine."""

    def __init__(self, python: str, number: int, environment: Mapping[str, str] = os.environ) -> None:
        super().__init__(python, number)
        self._environment = environment
        self._backlog: list[Request] = []
        self._tag = os.urandom(8).hex()
        self._writing = threading.Lock()
        self._is_closed = False
        self._spares: list[LocalWorker] = []
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115
        self._process = self._start()

    def _start(self) -> subprocess.Popen[bytes]:
        try:
            return subprocess.Popen(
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

    def ask(self, name: str, **arguments: Any) -> Any:
        for _ in range(TRIES):
            try:
                while self._backlog:
                    self._exchange(*self._backlog.pop(0))
                return self._exchange(name, arguments)
            except (EOFError, BrokenPipeError):
                self._replace()
        self._errors.seek(0)
        last_words = self._errors.read().decode(errors="replace").splitlines(keepends=True)[-8:]
        raise WorkerFailed(HarnessError("WorkerLost", "its process died each time.", tuple(dict.fromkeys(last_words))))

    def can_have_spares(self) -> bool:
        return not self.ask("extensions")["fingerprint"]  # A plugin may tie something to a worker's number.

    def spare(self) -> Worker:
        with self._writing:
            if self._is_closed:
                raise Closed
            self._spares.append(spare := LocalWorker(self.python, self.number, self._environment))
            own = {"spare": len(self._spares)}
        for name, arguments in self.standing:
            spare.set_up(name, **{"setup": arguments["setup"] | own} if name == "prepare" else arguments)
        return spare

    def give_up(self) -> None:
        with suppress(BrokenPipeError, Closed):
            self._send("give up", {})

    def _send(self, name: str, arguments: dict[str, Any]) -> None:
        with self._writing:
            if self._is_closed:
                raise Closed
            assert self._process.stdin
            self._process.stdin.write(json.dumps({"name": name, "arguments": arguments}).encode() + b"\n")
            self._process.stdin.flush()

    def _exchange(self, name: str, arguments: dict[str, Any]) -> Any:
        self._send(name, arguments)
        assert self._process.stdout
        # What the environment printed while it started comes before the answers.
        while not (line := self._process.stdout.readline()).startswith((b'{"result": ', b'{"error": ')):
            if not line:
                raise EOFError
        if not line.endswith(b"\n"):
            raise EOFError
        answer = json.loads(line)
        if answer.get("errno") in (errno.ENOSPC, errno.EDQUOT):
            raise disk_full(tempfile.gettempdir())
        if answer.get("is_users"):
            raise UserError(*answer["error"])
        if "error" in answer:
            kind, message, backtrace = answer["error"]
            raise WorkerFailed(HarnessError(kind, message, tuple(backtrace)))
        return answer["result"]

    def _replace(self) -> None:
        with self._writing:
            if self._is_closed:
                raise Closed
            self._end()
            self._process, self._backlog = self._start(), list(self.standing)

    def _end(self) -> None:
        self._process.kill()
        self._process.wait()
        if self._process.returncode == 0:
            return
        for pid in {*linux.session_members(self._process.pid), *linux.processes_with(f"{TAG}={self._tag}")}:
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)

    def close(self) -> None:
        with self._writing, suppress(BrokenPipeError):
            self._is_closed = True
            assert self._process.stdin
            self._process.stdin.close()
        for spare in self._spares:
            spare.close()

    def join(self) -> None:
        for spare in self._spares:
            spare.join()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(CLOSING_PATIENCE)
        self._end()
        self._errors.close()


def disk_full(folder: object) -> UserError:
    return UserError(
        f"The disk that holds {folder} is full.",
        "Free some space, or point TMPDIR at another disk. The same command then carries on where this one stopped.",
    )


def share_out(workers: Sequence[Worker], items: Sequence[Item], do: Callable[[Worker, Item], Answer]) -> list[Answer]:
    """Each item goes to the next free worker. The answers are in the items' order."""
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
