"""The project's past sessions: loads them, finds them by id, and deletes old ones."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from testmettle.model.errors import UserError
from testmettle.project.settings import Settings
from testmettle.results.accepted import read_accepted
from testmettle.results.entries import Entries
from testmettle.results.files import OnDamage, SessionFile, results_path, session_files
from testmettle.results.journal import journals_path, past_headers, read_journal
from testmettle.results.matrix import Matrix, matrix_of
from testmettle.results.observations import StoredObservations
from testmettle.results.review import Review
from testmettle.results.session_file.importer import DamagedSession, import_session, peek_session_id, read_session
from testmettle.results.versions import NewerFormat


@dataclass(frozen=True)
class Collected:
    """Session ids, newest first."""

    kept: list[str]
    deleted: list[str]


def review_of(root: Path, entries: Entries) -> Review:
    """Join an exported or loaded session's entries with the project's accepted list, and what was observed."""
    return Review(entries, read_accepted(root), StoredObservations(root))


def load_review(root: Path, settings: Settings, which: str | Path | None, on_damage: OnDamage) -> Review:
    """Load a session by its file, its id or the start of that. None asks for the newest that can be read."""
    if which is None:
        for entries in past_sessions(root, settings, on_damage):
            return review_of(root, entries)
        raise UserError(f"There is no readable session in {results_path(root, settings)}.", "`mettle run` records one.")
    is_id = isinstance(which, str) and not _names_file(which)
    path = _file_of(str(which), results_path(root, settings), on_damage) if is_id else Path(which)
    if not os.path.exists(path):
        raise UserError(f"There is no file {path}.", "Give a session's file, or an id from `mettle session list`.")
    return review_of(root, load_entries(root, path))


def load_entries(root: Path, path: Path) -> Entries:
    """Load the session in a file: from its journal alone, if that holds it all and the file is as it was written."""
    session_id = peek_session_id(path)
    journal = _journal_of(root, path, session_id) if session_id else None
    if journal and journal.exported_size == path.stat().st_size:
        return journal
    session = read_session(path)
    if session.session_id.lower() != session_id:
        journal = _journal_of(root, path, session.session_id.lower())
    return import_session(session, journal)


def past_sessions(root: Path, settings: Settings, on_damage: OnDamage) -> Iterator[Entries]:
    """Load the sessions one at a time, newest first."""
    return (entries for _, entries in _readable(root, settings, on_damage))


def latest_matrix(root: Path) -> Matrix | None:
    """Find the kill matrix of the newest run with `--matrix` that got to its end."""
    for path, header in past_headers(root):
        entries = read_journal(path) if header.facts.get("matrix") else None
        if entries and (matrix := matrix_of(entries)) and matrix.is_complete:
            return matrix
    return None


def collect_garbage(root: Path, settings: Settings, keep: int, on_damage: OnDamage) -> Collected:
    """Delete all but the newest `keep` sessions. A damaged or renamed file is neither counted nor deleted."""
    files = [file for file, _ in _readable(root, settings, on_damage) if not file.is_renamed]
    for file in reversed(files[keep:]):
        # The journal goes first: left on its own, it would look like a run that never ended.
        _delete(journals_path(root) / f"{file.session_id}.jsonl")
        _delete(file.path)
    ids = [file.session_id for file in files]
    return Collected(kept=ids[:keep], deleted=ids[keep:])


def _readable(root: Path, settings: Settings, on_damage: OnDamage) -> Iterator[tuple[SessionFile, Entries]]:
    for file in session_files(results_path(root, settings), on_damage):
        try:
            yield file, load_entries(root, file.path)
        except (DamagedSession, NewerFormat) as damage:
            on_damage(damage)


def _journal_of(root: Path, path: Path, session_id: str) -> Entries | None:
    """Read the journal that the project has, or that came with a session's file from elsewhere."""
    name, folder = f"{session_id}.jsonl", path.absolute().parent
    places = journals_path(root) / name, folder / name, path.with_suffix(".jsonl")
    journals = map(read_journal, (*places, journals_path(folder.parent.parent) / name))
    return next((journal for journal in journals if journal and journal.session_id == session_id), None)


def _file_of(start: str, folder: Path, on_damage: OnDamage) -> Path:
    files = session_files(folder, on_damage)
    paths = {file.session_id: file.path for file in files if file.session_id.startswith(start.lower())}
    if not paths or not start:
        raise UserError(f"There is no session `{start}` in {folder}.", "`mettle session list` shows the ids.")
    if len(paths) > 1:
        raise UserError(
            f"{len(paths)} sessions have an id that begins with `{start}`.",
            "Give more of it; `mettle session list` shows the ids.",
        )
    return paths.popitem()[1]


def _names_file(text: str) -> bool:
    could_be_id = set(text.lower()) <= set("0123456789abcdef-")
    return not could_be_id and (os.path.exists(text) or any(mark in text for mark in "./\\"))


def _delete(path: Path) -> None:
    try:
        path.unlink(missing_ok=True)
    except OSError as error:
        raise UserError(
            f"Cannot delete {path}: {error.strerror}.", "Make its folder writable, and run `mettle session gc` again."
        ) from error
