"""Looking at past sessions, and deleting old ones."""

from collections.abc import Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

import msgspec

from testmettle.model.errors import UserError
from testmettle.project.selection import closest, did_you_mean
from testmettle.project.settings import Settings
from testmettle.results.files import OnDamage, read_session, read_sessions, results_path, session_files
from testmettle.results.schema import Session, SubjectResult

SEPARATORS = (".", ":", "#")  # Of Python's expressions and of Ruby's.


@dataclass(frozen=True)
class Collected:
    """Session ids, newest first."""

    kept: list[str]
    deleted: list[str]


def past_sessions(root: Path, settings: Settings, on_damage: OnDamage) -> Iterator[Session]:
    """Newest first."""
    return (session for _, session in read_sessions(results_path(root, settings), on_damage))


def find_session(root: Path, settings: Settings, session_id: str | None, on_damage: OnDamage) -> Session:
    """The session whose id begins with `session_id`, else the newest that can be read."""
    folder = results_path(root, settings)
    if session_id is None:
        for session in past_sessions(root, settings, on_damage):
            return session
        raise UserError(f"There is no readable session in {folder}.", "`mettle run` records one.")
    files = session_files(folder, on_damage)
    paths = {file.session_id: file.path for file in files if file.session_id.startswith(session_id.lower())}
    if not paths or not session_id:
        raise UserError(f"There is no session `{session_id}` in {folder}.", "`mettle session list` shows the ids.")
    if len(paths) > 1:
        raise UserError(
            f"{len(paths)} sessions have an id that begins with `{session_id}`.",
            "Give more of it; `mettle session list` shows the ids.",
        )
    return read_session(*paths.values())


def narrowed(session: Session, expression: str) -> Session:
    """The session with only the subjects that `expression` names."""
    subjects = session.subject_results
    # Ruby's `adult?` and `[]` are names, not globs.
    found = [subject for subject in subjects if expression in (subject.expression_syntax, subject.identification)]
    found = found or [subject for subject in subjects if _is_covered(subject, expression)]
    if not found:
        options = closest(expression, (subject.expression_syntax for subject in subjects))
        raise UserError(
            f"No subject of session {session.session_id} matches `{expression}`.",
            f"{did_you_mean(options)}`mettle session subject --session-id {session.session_id}` shows them all.",
        )
    return msgspec.structs.replace(session, subject_results=found)


def collect_garbage(root: Path, settings: Settings, keep: int, on_damage: OnDamage) -> Collected:
    """Delete all but the newest `keep` sessions. A damaged or renamed file is neither counted nor deleted."""
    files = [file for file, _ in read_sessions(results_path(root, settings), on_damage) if not file.is_renamed]
    for file in reversed(files[keep:]):
        # The journal goes first: left on its own, it would look like a run that never ended.
        _delete(root / ".mettle" / "sessions" / f"{file.session_id}.jsonl")
        _delete(file.path)
    ids = [file.session_id for file in files]
    return Collected(kept=ids[:keep], deleted=ids[keep:])


def _is_covered(subject: SubjectResult, expression: str) -> bool:
    patterns = [expression, *(f"{expression}{separator}*" for separator in SEPARATORS)]
    path = expression.removeprefix("./").rstrip("/")
    is_in_path = bool(path) and f"{subject.source_path}/".startswith(f"{path}/")
    return is_in_path or any(fnmatchcase(subject.expression_syntax, pattern) for pattern in patterns)


def _delete(path: Path) -> None:
    try:
        path.unlink(missing_ok=True)
    except OSError as error:
        raise UserError(
            f"Cannot delete {path}: {error.strerror}.", "Make its folder writable, and run `mettle session gc` again."
        ) from error
