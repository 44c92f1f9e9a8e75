"""A run's journal: a line of JSON for each result, written as it arrives. Resuming and the session file use it."""

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import msgspec

from testmettle.core.errors import UserError
from testmettle.core.results import Result
from testmettle.core.subjects import Mutation
from testmettle.core.trials import Verdict
from testmettle.project.root import hidden_folder

FORMAT = 1


@dataclass
class Entries:
    """What a journal holds."""

    session_id: str
    fingerprint: str  # Of all that verdicts depend on.
    results: dict[str, Result] = field(default_factory=dict)  # By identification. A later line replaces an earlier.
    ending: str | None = None  # "complete", "stopped" or "interrupted"; None after a kill, or while it runs.


class Journal:
    def __init__(self, root: Path, session_id: str, fingerprint: str) -> None:
        self.path = hidden_folder(root, ".mettle", "sessions") / f"{session_id}.jsonl"
        self.entries = Entries(session_id, fingerprint)
        self._append({"format": FORMAT, "session_id": session_id, "fingerprint": fingerprint})

    def record(self, result: Result, mutation: Mutation | None) -> None:
        line: dict[str, Any] = {"result": asdict(result), "verdict": result.verdict.value}
        if mutation:
            line |= {"operator": mutation.operator, "line": mutation.line, "span": [mutation.start, mutation.end]}
        self.entries.results[result.identification] = result
        self._append(line)

    def end(self, ending: str) -> None:
        self.entries.ending = ending
        self._append({"ending": ending})

    def _append(self, line: dict[str, Any]) -> None:
        try:
            with self.path.open("ab") as file:
                file.write(json.dumps(line, separators=(",", ":")).encode() + b"\n")
        except OSError as error:
            raise UserError(
                f"Cannot write to the journal {self.path}: {error.strerror}.",
                "Free some disk space. The same command then carries on from the results that are stored.",
            ) from error


def read_journal(path: Path, fingerprint: str | None = None) -> Entries | None:
    """None if it is not a journal that we can read, or not one with this fingerprint."""
    lines = _lines(path)
    header = next(lines, {})
    if header.get("format") != FORMAT or fingerprint not in (None, header.get("fingerprint")):
        return None
    entries = Entries(str(header.get("session_id")), str(header.get("fingerprint")))
    for line in lines:
        entries.ending = line.get("ending", entries.ending)
        with suppress(KeyError, msgspec.ValidationError, UnicodeError):
            result = msgspec.convert(line["result"], Result)
            entries.results[result.identification] = result
    return entries


def _lines(path: Path) -> Iterator[dict[str, Any]]:
    """A line that a crash or a full disk tore is passed over."""
    with suppress(OSError), path.open("rb") as file:
        for line in file:
            with suppress(ValueError, RecursionError):
                if isinstance(value := json.loads(line), dict):
                    yield value


def unfinished_results(root: Path, fingerprint: str) -> dict[str, Result]:
    """What the same command, on the same files, found since it last ran to its end."""
    folder, results = root / ".mettle" / "sessions", dict[str, Result]()
    for name in sorted(os.listdir(folder) if folder.is_dir() else (), reverse=True):
        if name.endswith(".jsonl") and (entries := read_journal(folder / name, fingerprint)):
            if entries.ending in ("complete", "stopped"):
                break
            results = entries.results | results
    return {name: result for name, result in results.items() if result.verdict is not Verdict.INCONCLUSIVE}
