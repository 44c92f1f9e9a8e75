"""Keeps people's corrections to the history, and applies them.

They travel with the bundle, so that a copy of the history from before a correction cannot undo it.
"""

from collections.abc import Collection, Sequence
from itertools import groupby

import msgspec
from sqlalchemy import Connection, select, update

from testmettle.flake.model import DAY, Correction, Run, key_of
from testmettle.flake.store import tables
from testmettle.flake.store.moves import move_results
from testmettle.flake.store.prune import remove_unused_tests
from testmettle.flake.store.rows import Writer, read_keys, read_note, write_note

_NOTE = "corrections"
_RENAME_LASTS = 30 * DAY  # Older branches go on reporting the old name for a while. Later, it may be a new test's.


def read_corrections(connection: Connection) -> list[Correction]:
    """Read them oldest first."""
    return msgspec.convert(read_note(connection, _NOTE, []), list[Correction])


def add_corrections(writer: Writer, corrections: Sequence[Correction]) -> None:
    """Keep the corrections that the history lacks, and apply them to all its runs."""
    known = read_corrections(writer.connection)
    if new := set(corrections).difference(known):
        every = sorted(dict.fromkeys([*known, *corrections]), key=lambda correction: correction.made_at)
        write_note(writer.connection, _NOTE, every)
        apply_corrections(writer, list(writer.runs), applied=set(every) - new)


def apply_corrections(writer: Writer, runs: Collection[int], applied: Collection[Correction] = ()) -> None:
    """Apply the history's corrections to these runs, except those that have been `applied` to them already."""
    every = read_corrections(writer.connection)
    pending = [correction for correction in every if correction not in applied]
    forgotten = [number for number in runs if is_forgotten(writer.runs[number], pending)]
    touched = {key for number in forgotten for key in read_keys(writer.connection, number)}
    writer.remove_runs(forgotten)
    kept = [number for number in runs if number in writer.runs]
    for _, together in groupby(pending, key=lambda correction: correction.made_at):
        touched |= _correct_tests(writer, list(together), every, kept)
    remove_unused_tests(writer.connection, touched)


def is_forgotten(run: Run, corrections: Sequence[Correction]) -> bool:
    """Tell whether a run has been forgotten. Ingesting its reports again afterwards brings it back."""
    return any(one.run == run.key and run.uploaded_at <= one.made_at for one in corrections)


def _correct_tests(
    writer: Writer, corrections: Sequence[Correction], every: Sequence[Correction], runs: Sequence[int]
) -> set[int]:
    """Apply one command's corrections of tests, and return the keys of the tests that they concern."""
    by_key = {key_of(one.test): one for one in corrections if one.test is not None}
    stored = {key: one for key, one in by_key.items() if _add_renamed_test(writer, key, one)}
    until = min((_last_upload(one, every) for one in stored.values()), default=0)
    moves = {key: key_of(one.new.test_id) if one.new else None for key, one in stored.items()}
    move_results(writer, moves, [number for number in runs if writer.runs[number].uploaded_at <= until])
    return {*moves, *(key for key in moves.values() if key is not None)}


def _add_renamed_test(writer: Writer, key: int, correction: Correction) -> bool:
    """Tell whether the history has the corrected test. If it has, make sure of a row for its new name."""
    tests = tables.tests
    old = writer.connection.execute(select(tests.c.extra).where(tests.c.key == key)).first()
    if old and (new := correction.new):
        new_key = key_of(new.test_id)
        writer.add_tests([(new_key, new.test_id, new.suite, new.module, new.name, None)])
        has_no_extra = (tests.c.key == new_key) & tests.c.extra.is_(None)
        writer.connection.execute(update(tests).where(has_no_extra).values(extra=old.extra))
    return old is not None


def _last_upload(correction: Correction, every: Sequence[Correction]) -> float:
    """Find the time up to which runs are corrected. A rename ends early if another gives its old name to a test."""
    if not correction.new:
        return correction.made_at
    later = (one for one in every if one.made_at > correction.made_at)
    reuses = [one.made_at for one in later if one.new and one.new.test_id == correction.test]
    return min([correction.made_at + _RENAME_LASTS, *reuses])
