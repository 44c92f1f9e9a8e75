"""Runs the user's test command, and sees which files it writes."""

import os
import re
import shutil
import signal
import subprocess
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from testmettle.flake.readers.files import all_files
from testmettle.model.errors import UserError

Echo = Callable[[bytes], None]

# These runners fail for such reasons, and leave no trace of them in their reports.
_UNREPORTED = re.compile(
    rb"Vitest caught \d+ unhandled errors?"
    rb"|Test suite failed to run"  # Jest.
    rb"|\d+ errors? occurred outside of examples"  # RSpec.
    rb"|stopping after \d+ failures"  # pytest -x.
    rb"|Required test coverage of [\d.]+% not reached"
    rb"|coverage threshold for \w+ \([\d.]+%\) not met"
    rb"|Coverage for \w+ \([\d.]+%\) does not meet"
)
_OVERLAP = 100  # Bytes: the longest of those phrases, which two reads may split.
_DRAIN_SECONDS = 2  # A daemon that the command started may keep its output open for good.


@dataclass(frozen=True)
class Finished:
    exit_code: int  # Negative after a signal.
    complaints: list[str]  # Of failures that are in no report, in the runner's own words.
    written: set[Path]  # Among the named files.
    written_beside: list[Path]  # Of the same kind in the same folders, but not named.


def run_command(command: Sequence[str], names: Sequence[str], stdout: Echo, stderr: Echo) -> Finished:
    """Run the command, passing its output on. `names` are the files, folders and globs of its reports."""
    before = {file: _state(file) for file in (*all_files(names), *_neighbours(names))}
    complaints: list[str] = []
    with_path = [shutil.which(command[0]) or command[0], *command[1:]]  # Windows would not find `npm.cmd`.
    try:
        process = subprocess.Popen(with_path, stdout=subprocess.PIPE, stderr=subprocess.PIPE, bufsize=0)
    except OSError as error:
        raise UserError(
            f"Cannot run {command[0]}: {error.strerror}.",
            "Check its name. For a pipe or a redirection, give `-- sh -c '...'`.",
        ) from None
    relays = [
        threading.Thread(target=_relay, args=(pipe, echo, complaints), daemon=True)
        for pipe, echo in ((process.stdout, stdout), (process.stderr, stderr))
    ]
    for relay in relays:
        relay.start()
    exit_code = _wait(process)
    for relay in relays:
        relay.join(_DRAIN_SECONDS)
    named = all_files(names)
    changed = {file for file in (*named, *_neighbours(names)) if _state(file) != before.get(file)}
    return Finished(exit_code, list(dict.fromkeys(complaints)), changed & set(named), sorted(changed - set(named)))


def _wait(process: "subprocess.Popen[bytes]") -> int:
    """Wait for the command to end. If CI cancels the job, it is told too, and counts as killed however it ends."""
    received = []

    def pass_on(number: int, _frame: object) -> None:
        received.append(number)
        process.terminate()

    earlier = signal.signal(signal.SIGTERM, pass_on)
    try:
        exit_code = process.wait()
    except KeyboardInterrupt:
        process.terminate()
        process.wait()
        raise
    finally:
        signal.signal(signal.SIGTERM, earlier)
    return -received[0] if received else exit_code


def _relay(pipe: IO[bytes], echo: Echo, complaints: list[str]) -> None:
    tail = b""
    with pipe:
        while data := pipe.read(2**16):
            complaints += (phrase.decode() for phrase in _UNREPORTED.findall(tail + data))
            tail = (tail + data)[-_OVERLAP:]
            with suppress(OSError):  # Nobody reads our output any more, but the tests should still get to their end.
                echo(data)


def _neighbours(names: Sequence[str]) -> list[Path]:
    """List the files beside those named one by one. A shell expands `*.xml` before the command has written its own."""
    places = {(Path(name).parent, Path(name).suffix) for name in names if not os.path.isdir(name)}
    return [file for folder, suffix in places if suffix for file in folder.glob("*") if file.suffix == suffix]


def _state(file: Path) -> tuple[int, ...] | None:
    try:
        found = file.stat()
    except OSError:
        return None
    return found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns
