"""Talks to a Dask scheduler, in waits that end when a worker is lost or the run stops."""

import threading
import time
from collections.abc import Callable, Collection
from concurrent.futures import CancelledError
from concurrent.futures import TimeoutError as StillRunning
from contextlib import suppress
from typing import Any

from distributed import Client, KilledWorker

from testmettle.model.errors import UserError
from testmettle.pool.workers import Closed

CLOSING_PATIENCE = 10
POLL = 0.25
ROLL_CALL_AGE = 1.0
TIMEOUTS = (StillRunning, TimeoutError)


class Lost(Exception):
    """The Dask worker that had the task has left the cluster."""


class Connection:
    def __init__(self, address: str, stopped: threading.Event) -> None:
        self.address, self._stopped = address, stopped
        try:
            if not address.strip():  # Dask would start a cluster of its own.
                raise ValueError("the address is empty")
            self._client = Client(address.strip(), set_as_default=False, name="mettle")
        except (OSError, ValueError, TypeError, RuntimeError, AssertionError) as error:
            raise UserError(
                f"Cannot reach a Dask scheduler at `{address}`: {str(error).rstrip('.')}.",
                "Give the address that `dask scheduler` prints, such as tcp://10.0.0.5:8786.",
            ) from error
        self._calling_roll = threading.Lock()
        self._roll: dict[str, int] = {}
        self._roll_time = -ROLL_CALL_AGE

    def threads(self, afresh: bool = False) -> dict[str, int]:
        """Of each Dask worker, by its address."""
        with self._calling_roll:
            if afresh or time.monotonic() - self._roll_time > ROLL_CALL_AGE:
                self._roll, self._roll_time = self._guarded(self._client.nthreads), time.monotonic()
            return self._roll

    def on_all(self, hosts: Collection[str], function: Callable[..., Any], *arguments: Any) -> dict[str, Any]:
        """Beside Dask's tasks. A worker's answer may be an exception."""
        if not hosts:
            return {}
        return dict(self._guarded(self._client.run, function, *arguments, workers=list(hosts), on_error="return"))

    def send(self, host: str, value: object) -> Any:
        """A future of the value, which is kept out of the scheduler's own memory."""
        try:
            return self._guarded(self._client.scatter, value, workers=[host], hash=False, direct=False, timeout=1)
        except UserError:
            if host not in self.threads(afresh=True):
                raise Lost from None
            raise

    def submit(self, host: str, function: Callable[..., Any], *arguments: Any, key: str | None = None) -> Any:
        return self._guarded(self._client.submit, function, *arguments, workers=[host], pure=False, key=key)

    def result(self, host: str, future: Any) -> Any:
        """A task that is tied to a lost worker waits for ever, so the roll is called while it runs."""
        done = threading.Event()
        future.add_done_callback(lambda _: done.set())
        while True:
            is_done = done.wait(POLL)
            if self._stopped.is_set():
                raise Closed
            try:
                if is_done:
                    with suppress(*TIMEOUTS):
                        return future.result(POLL)
            except (CancelledError, KilledWorker, OSError):
                self.threads(afresh=True)
                raise Lost from None
            if host not in self.threads():
                raise Lost

    def close(self) -> None:
        with suppress(OSError, *TIMEOUTS):
            self._client.close(CLOSING_PATIENCE)

    def _guarded(self, call: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
        try:
            return call(*arguments, **options)
        except Exception as error:  # Dask has many ways to say this, a bare `Exception` among them.
            if self._stopped.is_set():
                raise Closed from error
            raise UserError(
                f"Lost the Dask scheduler at `{self.address}`: {type(error).__name__}: {error}",
                "Once it is back, the same command carries on from here.",
            ) from error
