"""`mettle session merge`."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from testmettle.model.errors import UserError
from testmettle.project.settings import Settings
from testmettle.results.files import new_session_id, read_session, results_folder, write_session
from testmettle.results.journal import Journal
from testmettle.results.mergeable import require_mergeable
from testmettle.results.merging import Merger, Part
from testmettle.results.review import Review
from testmettle.results.reviewing import review_of
from testmettle.results.tally import tally


@dataclass(frozen=True)
class Merged:
    review: Review
    path: Path
    warnings: list[str]


def merge_sessions(root: Path, settings: Settings, files: Sequence[Path]) -> Merged:
    """Writes a new session, and leaves the given ones as they are."""
    parts = [_read(root, file) for file in files]
    parts = list({part.session.session_id.lower(): part for part in parts}.values())
    require_mergeable(parts)
    merger = Merger(parts)
    session = merger.session(new_session_id(), os.getpid())
    path = write_session(results_folder(root, settings), session)
    if any(part.journal for part in parts):
        journal = Journal(root, session.session_id, "", merger.tests, **merger.facts())
        for result, details in merger.journal_lines():
            journal.add(result, details)
        journal.end("complete" if tally(session).complete else "stopped", merger.samples())
    return Merged(review_of(root, session), path, _warnings(parts))


def _read(root: Path, file: Path) -> Part:
    remedy = "Give the session files that `mettle run --shard K/N` wrote: .mutant/results/*.json."
    if not os.path.exists(file):
        raise UserError(f"There is no file {file}.", remedy)
    if file.is_dir() or file.suffix == ".jsonl":
        raise UserError(f"{file} is a {'folder' if file.is_dir() else 'journal'}, not a session.", remedy)
    session = read_session(file)
    return Part(str(file), session, review_of(root, session, beside=file).journal)


def _warnings(parts: Sequence[Part]) -> list[str]:
    warnings = []
    if bare := [part.name for part in parts if part.session.is_ours and not part.journal]:
        more = f" and {len(bare) - 1} more" if len(bare) > 1 else ""
        warnings.append(f"No journal was found for {bare[0]}{more}, so a missing shard could go unnoticed.")
    versions = sorted({f"{part.session.mutant_version} on {part.session.ruby_version}" for part in parts})
    if len(versions) > 1:
        warnings.append(f"These sessions come from different versions: {'; '.join(versions)}.")
    return warnings
