"""The file through which a trial tells its supervisor how far it is. What is there survives the trial's death."""

import json
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

HIGH_DESCRIPTOR = 220
LONGEST = 1 << 20


def open_for_appending(path: Path) -> Any:
    """Away from the low descriptors, which tests close and reuse."""
    fd = os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT | getattr(os, "O_BINARY", 0), 0o600)
    for high in range(HIGH_DESCRIPTOR, HIGH_DESCRIPTOR + 20):
        try:
            os.fstat(high)
        except OSError:
            os.dup2(fd, high, inheritable=False)
            os.close(fd)
            fd = high
            break
    return open(fd, "ab", buffering=0, closefd=False)


class Reporter:
    def __init__(self, path: Path) -> None:
        self._write = open_for_appending(path).write
        self._encode = json.JSONEncoder().encode
        self._getpid = os.getpid
        self.take_over()

    def take_over(self) -> None:
        self._pid = self._getpid()

    def tell(self, *event: object) -> None:
        # A mutant may fork and let its child run on through the tests.
        if self._getpid() == self._pid:
            self._write(self._encode(event).encode() + b"\n")


@dataclass
class Progress:
    path: Path
    started: int = 0
    place: int | None = None  # The running test's, if the survey knows it.
    running: str = ""
    waiting: bool = False
    failures: list[tuple[int | None, str, str]] = field(default_factory=list)  # Place, node id, message.
    tolerated: list[int] = field(default_factory=list)  # The places of failed tests that did not end it.
    finished: bool = False
    spun: bool = False
    doubt: str = ""
    error: list[Any] | None = None
    _read: int = 0

    def __post_init__(self) -> None:
        # Seldom emptied, since ext4 takes that as a sign to write the file out, and makes the next trial wait for it.
        if (size := os.path.getsize(self.path)) > LONGEST:
            os.truncate(self.path, size := 0)
        self._read = size

    def update(self) -> bool:
        """Whether anything happened since the last call."""
        with self.path.open("rb", buffering=0) as file:
            file.seek(self._read)
            news = file.readall().rpartition(b"\n")[0]
        if not news:
            return False
        self._read += len(news) + 1
        for kind, *details in json.loads(b"[" + news.replace(b"\n", b",") + b"]"):
            self.waiting = kind == "waiting"
            if kind == "test":
                self.started += 1
                self.place, self.running = details
            elif kind == "outside":
                self.place, self.running = None, ""
            elif kind == "failure":
                self.failures.append((self.place, details[0], details[1]))
            elif kind == "tolerated":
                self.tolerated += details
            elif kind == "finished":
                self.finished = True
            elif kind == "spin":
                self.spun = True
            elif kind == "doubt":
                [self.doubt] = details
            elif kind == "error":
                self.error = details
        return True
