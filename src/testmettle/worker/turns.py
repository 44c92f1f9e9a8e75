"""A worker decides one mutation at a time, but one whose trial only waits lets the next go ahead."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

# Each costs a sleeping process. More than this many waiting at once would be a suite that mostly waits.
MOST_WAITING = 8


class Turn:
    """The right to use a worker's sandbox and its processes."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._waiting: set[int] = set()  # Threads.
        self.on_giving_up = threading.local()

    @contextmanager
    def held(self) -> Iterator[None]:
        with self._lock:
            yield

    def give_up(self) -> None:
        """Let another thread have the turn, if this one was started to allow that."""
        thread, notify = threading.get_ident(), getattr(self.on_giving_up, "notify", None)
        if notify and thread not in self._waiting and len(self._waiting) < MOST_WAITING:
            self._waiting.add(thread)
            notify()
            self._lock.release()

    def take_back(self) -> None:
        if (thread := threading.get_ident()) in self._waiting:
            self._lock.acquire()
            self._waiting.remove(thread)
