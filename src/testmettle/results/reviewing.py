"""Loads a session together with its journal and the accepted list."""

import os
from contextlib import suppress
from importlib.util import decode_source
from pathlib import Path

from testmettle.model.errors import UserError
from testmettle.project.settings import Settings
from testmettle.results.accepted import read_accepted
from testmettle.results.files import OnDamage, read_session
from testmettle.results.journal import read_journal
from testmettle.results.past_sessions import find_session
from testmettle.results.review import Review
from testmettle.results.schema import Session

LARGEST_SOURCE = 2 << 20


def load_review(root: Path, settings: Settings, which: str | Path | None, on_damage: OnDamage) -> Review:
    """`which` is a session's file, its id or the start of that, or None for the newest."""
    if which is None or (isinstance(which, str) and not _names_file(which)):
        return review_of(root, find_session(root, settings, which, on_damage))
    path = Path(which)
    if not os.path.exists(path):
        raise UserError(f"There is no file {path}.", "Give a session's file, or an id from `mettle session list`.")
    return review_of(root, read_session(path), beside=path)


def review_of(root: Path, session: Session, beside: Path | None = None) -> Review:
    """The journal is the project's, or lies with a session's file that was brought from elsewhere."""
    name = f"{session.session_id.lower()}.jsonl"
    paths = [root / ".mettle" / "sessions" / name]
    if beside:
        folder = beside.absolute().parent
        paths += [folder / name, beside.with_suffix(".jsonl"), folder.parent.parent / ".mettle" / "sessions" / name]
    journals = (read_journal(path) for path in paths if session.is_ours)
    journal = next((one for one in journals if one and one.session_id == session.session_id.lower()), None)
    return Review(session, journal, read_accepted(root))


def current_source(root: Path, name: str) -> str | None:
    """A session may come from elsewhere, so it can bring nothing into a report but the project's own Python."""
    with suppress(OSError, ValueError, SyntaxError, LookupError, RuntimeError):
        path = (root / name).resolve()
        is_ours = path.is_relative_to(root.resolve()) and path.suffix == ".py" and path.is_file()
        if is_ours and path.stat().st_size <= LARGEST_SOURCE:
            return decode_source(path.read_bytes())
    return None


def _names_file(text: str) -> bool:
    could_be_id = set(text.lower()) <= set("0123456789abcdef-")
    return not could_be_id and (os.path.exists(text) or any(mark in text for mark in "./\\"))
