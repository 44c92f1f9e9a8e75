"""Carries the protocol's messages over a pair of pipes."""

import importlib
import io
import os
import pickle
import queue
import select
import threading
import weakref
from contextlib import suppress
from functools import cache
from typing import Any

PACKAGE = __name__.partition(".")[0]
# A process may print before mettle's code starts in it. The messages begin after this.
GREETING = b"\n\0mettle\0\n"
# Tests close and reuse the low descriptors.
HIGH_DESCRIPTOR = 220
HEADER_SIZE = 8
# Tests replace these.
_read, _write, _getpid = os.read, os.write, os.getpid


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        """Find our classes, whose package has another name in a worker, and nothing else."""
        return _our_class(module, name)


@cache
def _our_class(module: str, name: str) -> Any:
    package, _, inner = module.partition(".")
    if package not in ("testmettle", "_mettle"):
        raise pickle.UnpicklingError(f"{module}.{name} is no part of the protocol")
    return getattr(importlib.import_module(f"{PACKAGE}.{inner}"), name)


class Channel:
    def __init__(self, reading: int, writing: int) -> None:
        self.reading, self.writing = reading, writing
        self._pid = _getpid()
        self._sending = threading.Lock()

    @classmethod
    def from_standard_streams(cls) -> "Channel":
        """Take over standard input and output. What the process prints goes to standard error from now on."""
        channel = cls(moved_high(0), moved_high(1))
        with open(os.devnull, "rb") as nothing:
            os.dup2(nothing.fileno(), 0)
        os.dup2(2, 1)
        _write(channel.writing, GREETING)
        return channel

    def skip_to_greeting(self) -> None:
        seen = b""
        while seen != GREETING:
            seen = (seen + self._exactly(1))[-len(GREETING) :]

    def send(self, message: object) -> None:
        # A mutant may fork, and let its child run on through the tests.
        if _getpid() != self._pid:
            os._exit(0)
        body = pickle.dumps(message, 5)
        data = memoryview(len(body).to_bytes(HEADER_SIZE, "little") + body)
        with self._sending:
            while data:
                data = data[_write(self.writing, data) :]

    def receive(self) -> Any:
        size = int.from_bytes(self._exactly(HEADER_SIZE), "little")
        return _Unpickler(io.BytesIO(self._exactly(size))).load()

    def close(self) -> None:
        for descriptor in (self.reading, self.writing):
            with suppress(OSError):
                os.close(descriptor)

    def _exactly(self, size: int) -> bytes:
        parts = []
        while size:
            if not (part := _read(self.reading, min(size, 1 << 20))):
                raise EOFError("the other process is gone")
            parts.append(part)
            size -= len(part)
        return b"".join(parts)


class ForkInbox:
    """Receives from a fork. Most messages come from one, and a thread between would add a fifth to their cost."""

    def __init__(self, channel: Channel) -> None:
        self._channel, self._poll = channel, select.poll()
        self._poll.register(channel.reading, select.POLLIN)
        weakref.finalize(self, os.close, channel.reading)

    def receive(self, seconds: float) -> Any:
        """Raises `queue.Empty` when the time is up, and `EOFError` when the other process is gone."""
        if not self._poll.poll(1000 * seconds):
            raise queue.Empty
        return self._channel.receive()


class Inbox:
    """Receives from a new interpreter, on a thread, since Windows cannot wait for a pipe with a time limit."""

    def __init__(self, channel: Channel) -> None:
        self._messages: queue.SimpleQueue[tuple[Any] | None] = queue.SimpleQueue()
        self.has_greeted = False
        threading.Thread(target=self._listen, args=(channel,), daemon=True).start()

    def receive(self, seconds: float | None) -> Any:
        """Raises `queue.Empty` when the time is up, and `EOFError` when the other process is gone."""
        if (message := self._messages.get(timeout=seconds)) is None:
            self._messages.put(None)
            raise EOFError
        return message[0]

    def _listen(self, channel: Channel) -> None:
        try:
            with suppress(EOFError, OSError):
                channel.skip_to_greeting()
                self.has_greeted = True
                while True:
                    self._messages.put((channel.receive(),))
        finally:
            self._messages.put(None)
            os.close(channel.reading)


def moved_high(descriptor: int) -> int:
    """Give a copy of a descriptor that children do not inherit, in binary mode."""
    for high in range(HIGH_DESCRIPTOR, HIGH_DESCRIPTOR + 30):
        try:
            os.fstat(high)
        except OSError:
            os.dup2(descriptor, high, inheritable=False)
            return high
    return os.dup(descriptor)
