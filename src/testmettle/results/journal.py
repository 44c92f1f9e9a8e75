"""A run's journal: a line of JSON for each result, written as it arrives. Resuming and the session file use it."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, TypedDict

import msgspec

from testmettle.model.errors import UserError
from testmettle.model.results import Result
from testmettle.model.subjects import Mutation, Position
from testmettle.model.trials import TestId, Verdict
from testmettle.project.root import hidden_folder
from testmettle.results.formats import NewerFormat
from testmettle.results.sampling import Sample

FORMAT = 1


@dataclass(frozen=True)
class Details:
    """What a session file has no key for, about an evil mutation."""

    operator: str
    line: int
    span: tuple[Position, Position]  # Of the node that the operator changed.
    reached_by: Sequence[int] | None = None  # The places of the tests that run it. None is all, or not known.


@dataclass
class Entries:
    """What a journal holds."""

    session_id: str
    fingerprint: str  # Of all that verdicts depend on.
    results: dict[str, Result] = field(default_factory=dict)  # By identification. A later line replaces an earlier.
    details: dict[str, Details] = field(default_factory=dict)  # By identification.
    tests: list[TestId] = field(default_factory=list)  # The suite in its order: a place is an index here.
    facts: dict[str, Any] = field(default_factory=dict)  # About the run as a whole, such as its hash seed.
    samples: list[Sample] = field(default_factory=list)  # If a budget left mutations untried: one for each shard.
    ending: str | None = None  # "complete", "stopped", "out of time" or "interrupted"; None until then.


class _Facts(TypedDict, total=False):
    """Those whose shape a reader relies on. There may be others."""

    sources: dict[str, str]
    gone: list[str]


class _Header(msgspec.Struct):
    session_id: str
    fingerprint: str
    facts: dict[str, Any] = {}

    def __post_init__(self) -> None:
        msgspec.convert(self.facts, _Facts)


class Journal:
    def __init__(self, root: Path, session_id: str, fingerprint: str, tests: list[TestId], **facts: Any) -> None:
        self.path = hidden_folder(root, ".mettle", "sessions") / f"{session_id}.jsonl"
        self.entries = Entries(session_id, fingerprint, tests=tests, facts=facts)
        self._reaches: dict[tuple[int, ...], int] = {}
        self._append({"format": FORMAT, "session_id": session_id, "fingerprint": fingerprint, "facts": facts})
        self._append({"tests": tests})

    def record(self, result: Result, mutation: Mutation | None, reached_by: Sequence[int] | None = None) -> None:
        if mutation:
            self.add(result, Details(mutation.operator, mutation.line, (mutation.start, mutation.end), reached_by))
        else:
            self.add(result, None)

    def add(self, result: Result, details: Details | None) -> None:
        line: dict[str, Any] = {"result": msgspec.to_builtins(result), "verdict": result.verdict.value}
        if details:
            line |= {"operator": details.operator, "line": details.line, "span": details.span}
            self.entries.details[result.identification] = details
        if details and details.reached_by is not None:  # Written once for all the mutations that share it.
            if (reach := tuple(details.reached_by)) not in self._reaches:
                self._reaches[reach] = len(self._reaches)
                self._append({"reach": self._reaches[reach], "places": reach})
            line["reach"] = self._reaches[reach]
        self.entries.results[result.identification] = result
        self._append(line)

    def end(self, ending: str, samples: Sequence[Sample] = (), account: dict[str, Any] | None = None) -> None:
        """`account` says where the time went."""
        self.entries.ending, self.entries.samples = ending, list(samples)
        if samples:
            self._append({"samples": list(map(asdict, samples))})
        self._append({"ending": ending} | ({"account": account} if account else {}))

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
    """None if it is no journal, or not one with this fingerprint. One that a later version wrote is an error."""
    lines = _lines(path)
    first = next(lines, {})
    if fingerprint not in (None, first.get("fingerprint")):
        return None
    if isinstance(written := first.get("format"), int) and written > FORMAT:
        raise NewerFormat(path, written, FORMAT)
    try:
        header = msgspec.convert(first, _Header)
    except (msgspec.ValidationError, UnicodeError):
        return None
    if written != FORMAT:
        return None
    entries = Entries(header.session_id, header.fingerprint, facts=header.facts)
    reaches: dict[int | None, list[int]] = {}
    for line in lines:
        with suppress(KeyError, TypeError, msgspec.ValidationError, UnicodeError):
            if "ending" in line:
                entries.ending = msgspec.convert(line["ending"], str)
            elif "tests" in line:
                entries.tests = msgspec.convert(line["tests"], list[TestId])
            elif "samples" in line:
                entries.samples = msgspec.convert(line["samples"], list[Sample])
            elif "places" in line:
                reaches[line["reach"]] = msgspec.convert(line["places"], list[int])
            else:
                result = msgspec.convert(line["result"], Result)
                entries.results[result.identification] = result
                details = msgspec.convert(line, Details)
                entries.details[result.identification] = replace(details, reached_by=reaches.get(line.get("reach")))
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
    results: dict[str, Result] = {}
    for path in sorted((root / ".mettle" / "sessions").glob("*.jsonl"), reverse=True):
        with suppress(NewerFormat):  # Nobody asked for that one, and the run can do without it.
            if entries := read_journal(path, fingerprint):
                if entries.ending in ("complete", "stopped"):
                    break
                results = entries.results | results
    return {name: result for name, result in results.items() if result.verdict is not Verdict.INCONCLUSIVE}
