"""A run's journal: a line of JSON for each result, written as it arrives. All else is made from it."""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from io import FileIO
from pathlib import Path
from typing import Any

import msgspec

from testmettle.model.errors import UserError
from testmettle.model.results import Result
from testmettle.model.subjects import Edit, Mutation, Subject
from testmettle.model.trials import TestId, Verdict
from testmettle.project.root import hidden_folder
from testmettle.results.entries import NO_DETAILS, NO_EDIT, Details, Entries, SubjectEntry
from testmettle.results.journal_lines import FORMAT, Header, Line, StoredExport, StoredResult, StoredSubject
from testmettle.results.sampling import Sample
from testmettle.results.versions import NewerFormat

Places = Sequence[int]
"""Of tests, in the suite."""

_ENCODER = json.JSONEncoder(separators=(",", ":"))  # Unlike msgspec's, it can write half a surrogate pair.
_DECODER = msgspec.json.Decoder(Line)


def journals_path(root: Path) -> Path:
    return root / ".mettle" / "sessions"


class Journal:
    """Writes a journal, and keeps `entries` the same as the file. A list of places must not change once it is given."""

    def __init__(self, root: Path, session_id: str, fingerprint: str, tests: Sequence[TestId], **facts: Any) -> None:
        self.path = hidden_folder(root, ".mettle", "sessions") / f"{session_id}.jsonl"
        self.entries = Entries(session_id, fingerprint, list(tests), facts, journal=self.path)
        self._reaches: dict[tuple[int, ...], tuple[int, tuple[int, ...]]] = {}
        self._last_given: dict[int, Places] = {}  # By reach.
        self._by_id: dict[int, tuple[int, tuple[int, ...]]] = {}  # Of those, which spares reading a long list again.
        with _writing(self.path):
            self._file = FileIO(self.path, "a")
        self._append(Header(FORMAT, session_id, fingerprint, facts))
        self._append(Line(tests=list(tests)))

    def add_subject(self, subject: Subject | SubjectEntry, mutations: int, tests: Places | None) -> None:
        """Plan so many mutations of a subject, besides its neutral. For `tests`, None is the whole suite."""
        stored = StoredSubject(subject.identification, subject.expression, subject.path, subject.source, mutations)
        reach, places = self._reach(tests)
        self._append(Line(subject=stored, reach=reach))
        _add_subject(self.entries, stored, places)

    def record(self, result: Result, mutation: Mutation | None, reached_by: Places | None = None) -> None:
        """Store a result, in place of any earlier one for the same mutation. A control has no `mutation`."""
        if mutation is None:
            self.add(result, NO_DETAILS)
        else:
            span = mutation.start, mutation.end
            self.add(result, Details(mutation.edit, mutation.operator, mutation.line, span, reached_by))

    def add(self, result: Result, details: Details) -> None:
        """Store a result whose mutation is known only by its details."""
        line = Line(result=StoredResult.of(result), verdict=result.verdict)
        line.reach, places = self._reach(details.reached_by)
        if details is not NO_DETAILS:
            line.operator, line.line, line.span = details.operator, details.line, details.span
            line.edit = details.edit.offset, details.edit.removed, details.edit.inserted
        self._append(line)
        _add_result(self.entries, result, line, places)

    def end(self, ending: str, samples: Sequence[Sample] = (), account: dict[str, Any] | None = None) -> None:
        """Note how the run ended, and close the file. `account` says where the time went."""
        self.entries.ending, self.entries.samples = ending, list(samples)
        with self._file:
            if samples:
                self._append(Line(samples=list(samples)))
            self._append(Line(ending=ending, account=account or None))

    def _reach(self, places: Places | None) -> tuple[int, tuple[int, ...]] | tuple[None, None]:
        """Give the number and the shared copy of a list of places, and write it if it is new."""
        if places is None:
            return None, None
        if id(places) not in self._by_id:
            if (shared := tuple(places)) not in self._reaches:
                self._append(Line(reach=len(self._reaches), places=shared))
                self._reaches[shared] = len(self._reaches), shared
            reach, _ = self._by_id[id(places)] = self._reaches[shared]
            self._by_id.pop(id(self._last_given.get(reach)), None)
            self._last_given[reach] = places
        return self._by_id[id(places)]

    def _append(self, line: Header | Line) -> None:
        with _writing(self.path):
            _write(self._file, line)


def note_export(entries: Entries, size: int) -> None:
    """Add to the run's journal what only its session file had, so that no reader needs that file."""
    if entries.journal and not entries.imported:
        with _writing(entries.journal), FileIO(entries.journal, "a") as file:
            _write(file, Line(export=StoredExport.of(entries.run, size)))
        entries.exported_size = size


def _write(file: FileIO, line: Header | Line) -> None:
    left = _ENCODER.encode(msgspec.to_builtins(line)).encode() + b"\n"
    while left:  # A disk that is filling up takes a part, and reports the error at the next write.
        left = left[file.write(left) :]


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UserError(
            f"Cannot write to the journal {path}: {error.strerror}.",
            "Free some disk space. The same command then carries on from the results that are stored.",
        ) from error


def read_header(path: Path) -> Header | None:
    """Read only the first line. Give None if it is no journal's, and raise if a later version wrote it."""
    try:
        with path.open("rb") as file:
            first = json.loads(file.readline())
        if isinstance(written := first["format"], int) and written > FORMAT:
            raise NewerFormat(path, written, FORMAT)
        return msgspec.convert(first, Header) if written == FORMAT else None
    except (OSError, ValueError, LookupError, TypeError, RecursionError, msgspec.ValidationError):
        return None


def read_journal(path: Path) -> Entries | None:
    """Read a journal, passing over any line that a crash or a full disk tore. Give None if it is no journal."""
    if not (header := read_header(path)):
        return None
    entries = Entries(header.session_id, header.fingerprint, facts=header.facts, journal=path)
    try:
        with path.open("rb") as file:
            file.readline()
            _replay(entries, map(_decoded, file))
    except OSError:
        return None
    return entries


def _decoded(raw: bytes) -> Line | None:
    with suppress(ValueError, RecursionError, msgspec.DecodeError):
        return _DECODER.decode(raw)
    with suppress(ValueError, RecursionError, msgspec.DecodeError):  # It may only hold half a surrogate pair.
        return msgspec.convert(json.loads(raw), Line)
    return None


def _replay(entries: Entries, lines: Iterable[Line | None]) -> None:
    reaches: dict[int | None, tuple[int, ...]] = {}
    is_whole = True
    for line in lines:
        if line is None:
            is_whole = False
        elif line.result and line.verdict:
            _add_result(entries, line.result.restored(line.verdict), line, reaches.get(line.reach))
        elif line.subject:
            _add_subject(entries, line.subject, reaches.get(line.reach))
        elif line.places is not None and line.reach is not None:
            reaches[line.reach] = line.places
        elif line.tests is not None:
            entries.tests = line.tests
        elif line.export:
            entries.run = line.export.restored()
            entries.exported_size = line.export.size if is_whole else None
        elif line.samples is not None:
            entries.samples = line.samples
        elif line.ending is not None:
            entries.ending = line.ending


def _add_subject(entries: Entries, stored: StoredSubject, places: Places | None) -> None:
    tests = entries.tests if places is None else entries.tests_at(places)
    name = stored.identification
    entries.subjects[name] = SubjectEntry(name, stored.expression, stored.path, stored.source, tests, stored.mutations)


def _add_result(entries: Entries, result: Result, line: Line, places: Places | None) -> None:
    name = result.identification
    if line.edit or line.operator:
        edit = Edit(*line.edit) if line.edit else NO_EDIT
        entries.details[name] = Details(edit, line.operator, line.line, line.span, places)
    entries.results[name] = result  # Last, so that Ctrl-C cannot leave a result without its edit.
    entries.exported_size = None


def past_headers(root: Path) -> Iterator[tuple[Path, Header]]:
    """Find the project's journals, newest first. One of a later version is left out: nobody asked for it."""
    for path in sorted(journals_path(root).glob("*.jsonl"), reverse=True):
        with suppress(NewerFormat):
            if header := read_header(path):
                yield path, header


def unfinished_results(root: Path, fingerprint: str) -> dict[str, Result]:
    """Gather what the same command, on the same files, found since it last ran to its end."""
    results: dict[str, Result] = {}
    for path, header in past_headers(root):
        if header.fingerprint == fingerprint and (entries := read_journal(path)):
            if entries.ending in ("complete", "stopped"):
                break
            results = entries.results | results
    return {name: result for name, result in results.items() if result.verdict is not Verdict.INCONCLUSIVE}
