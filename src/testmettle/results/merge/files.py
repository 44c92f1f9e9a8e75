"""Reads the sessions to be merged, and writes the merged one with its journal."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from testmettle.model.errors import UserError
from testmettle.project.settings import Settings
from testmettle.results.entries import NO_DETAILS, Entries
from testmettle.results.files import results_folder
from testmettle.results.ids import new_session_id
from testmettle.results.journal import Journal
from testmettle.results.merge.checks import require_mergeable
from testmettle.results.merge.merger import Merger, Part
from testmettle.results.review import Review
from testmettle.results.session_file.exporter import write_session
from testmettle.results.store import load_entries, review_of


@dataclass(frozen=True)
class Merged:
    review: Review
    path: Path
    warnings: list[str]


def merge_sessions(root: Path, settings: Settings, files: Sequence[Path]) -> Merged:
    """Write a new session, and leave the given ones as they are."""
    parts = [_read(root, file) for file in files]
    parts = list({part.entries.session_id.lower(): part for part in parts}.values())
    require_mergeable(parts)
    merged = Merger(parts).entries(new_session_id(), os.getpid())
    review, folder = review_of(root, merged), results_folder(root, settings)
    journal = _journal_of(root, merged) if any(part.entries.journal for part in parts) else None
    merged.journal = journal.path if journal else None
    path = write_session(folder, merged)
    if journal:
        journal.end("complete" if review.tally.complete else "stopped", merged.samples)
    return Merged(review, path, _warnings(parts))


def _journal_of(root: Path, merged: Entries) -> Journal:
    journal = Journal(root, merged.session_id, "", merged.tests, **merged.facts)
    places = {test: place for place, test in enumerate(merged.tests)}
    for subject in merged.subjects.values():
        journal.add_subject(subject, subject.mutations, [places[test] for test in subject.tests if test in places])
    for name, result in merged.results.items():
        details = merged.details.get(name, NO_DETAILS)
        is_only_imported = name in merged.imported and not (result.trial or details.operator)
        if not is_only_imported:
            journal.add(result, details)
    return journal


def _read(root: Path, file: Path) -> Part:
    remedy = "Give the session files that `mettle run --shard K/N` wrote: .mutant/results/*.json."
    if not os.path.exists(file):
        raise UserError(f"There is no file {file}.", remedy)
    if file.is_dir() or file.suffix == ".jsonl":
        raise UserError(f"{file} is a {'folder' if file.is_dir() else 'journal'}, not a session.", remedy)
    return Part(str(file), load_entries(root, file))


def _warnings(parts: Sequence[Part]) -> list[str]:
    warnings = []
    if bare := [part.name for part in parts if part.entries.run.is_ours and not part.entries.journal]:
        more = f" and {len(bare) - 1} more" if len(bare) > 1 else ""
        warnings.append(f"No journal was found for {bare[0]}{more}, so a missing shard could go unnoticed.")
    versions = sorted({f"{part.entries.run.tool} on {part.entries.run.language}" for part in parts})
    if len(versions) > 1:
        warnings.append(f"These sessions come from different versions: {'; '.join(versions)}.")
    if len({part.entries.run.criteria for part in parts if part.entries.exported_size}) > 1:
        warnings.append("These sessions differ in `coverage-criteria`, so only what all of them count is caught.")
    return warnings
