"""Runs the user's test command, and sees which files it writes."""

import os
import re
import shutil
import signal
import subprocess
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from testmettle.flake.readers.files import all_files, find_files
from testmettle.model.errors import UserError
from testmettle.model.secrets import Secrets
from testmettle.model.wording import without_commands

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
_LONGEST_LINE = 2**22  # Bytes. More than that is passed on without waiting for its end.
_DRAIN_SECONDS = 2  # A daemon that the command started may keep its output open for good.


@dataclass(frozen=True)
class Finished:
    exit_code: int  # Negative after a signal.
    was_cancelled: bool  # The signal was sent to us.
    complaints: list[str]  # Of failures that are in no report, in the runner's own words.
    written: set[Path]  # Among the named files.
    written_beside: list[Path]  # Of the same kind in the same folders, but not named.


def run_command(command: Sequence[str], names: Sequence[str], stdout: Echo, stderr: Echo, secrets: Secrets) -> Finished:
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
        threading.Thread(target=_relay, args=(pipe, echo, complaints, secrets), daemon=True)
        for pipe, echo in ((process.stdout, stdout), (process.stderr, stderr))
    ]
    for relay in relays:
        relay.start()
    exit_code, was_cancelled = _wait(process)
    for relay in relays:
        relay.join(_DRAIN_SECONDS)
    named = all_files(names)
    changed = {file for file in (*named, *_neighbours(names)) if _state(file) != before.get(file)}
    said = list(dict.fromkeys(complaints))
    return Finished(exit_code, was_cancelled, said, changed & set(named), sorted(changed - set(named)))


def written_reports(names: Sequence[str], finished: Finished) -> list[Path]:
    """Find the files to read. Each name must stand for one that the command wrote."""
    for name in names:
        if finished.written.isdisjoint(find_files([name])):
            raise UserError(f"The command did not write {name}: what is there is from before.", "")
    return [file for file in find_files(names) if file in finished.written]


def _wait(process: "subprocess.Popen[bytes]") -> tuple[int, bool]:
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
    return -received[0] if received else exit_code, bool(received)


def _relay(pipe: IO[bytes], echo: Echo, complaints: list[str], secrets: Secrets) -> None:
    """Pass the output on, without secrets or commands for the CI: it has the tests' names and messages too."""
    with pipe:
        for lines in _whole_lines(pipe):
            complaints += (phrase.decode() for phrase in _UNREPORTED.findall(lines))
            text = without_commands(secrets.mask(lines.decode(errors="surrogateescape")))
            with suppress(OSError):  # Nobody reads our output any more, but the tests should still get to their end.
                echo(text.encode(errors="surrogateescape"))


def _whole_lines(pipe: IO[bytes]) -> Iterator[bytes]:
    """Yield the output as it comes, cut only between lines, so that no read splits a secret or a phrase."""
    rest = b""
    while data := pipe.read(2**16):
        rest += data
        if end := len(rest) if len(rest) > _LONGEST_LINE else max(rest.rfind(b"\n"), rest.rfind(b"\r")) + 1:
            yield rest[:end]
            rest = rest[end:]
    yield rest + b"\n" if rest else b""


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
