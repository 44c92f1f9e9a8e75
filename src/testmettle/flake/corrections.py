"""`mettle flake forget` and `mettle flake rename`: how people correct the history."""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from testmettle.flake.model import Correction, Run, Test
from testmettle.flake.quarantine import commands
from testmettle.flake.quarantine.entries import Entry
from testmettle.flake.quarantine.file import read_quarantine
from testmettle.flake.queries import find_test
from testmettle.flake.renames import renamed_by_part, renamed_test
from testmettle.flake.store.corrections import add_corrections, read_corrections
from testmettle.flake.store.load import Loader
from testmettle.flake.store.rows import Writer
from testmettle.flake.workspace import Workspace
from testmettle.model.errors import UserError


@dataclass(frozen=True)
class Forgotten:
    run_ids: list[str]
    test_ids: list[str]


@dataclass(frozen=True)
class Renamed:
    tests: Mapping[Test, Test]  # New by old.
    entries: list[Entry]  # Of the quarantine, as they are now.


def forget(workspace: Workspace, run_ids: Sequence[str], names: Sequence[str]) -> Forgotten:
    """Remove runs, and all that the history has of some tests so far. An unknown name changes nothing."""
    with _writer(workspace) as writer:
        runs = list({run.key: run for run in (_find_run(writer, run_id) for run_id in run_ids)}.values())
        stored = Loader(writer.connection).tests()
        tests = list(dict.fromkeys(stored[find_test(stored, name)].test_id for name in names))
        now = _now(writer)
        corrections = [Correction(now, run=run.key) for run in runs] + [Correction(now, test=test) for test in tests]
        add_corrections(writer, corrections)
    return Forgotten([run.run_id for run in runs], tests)


def rename(workspace: Workspace, old: str, new: str, is_part: bool) -> Renamed:
    """Give a test's history and quarantine to its new name, or those of every test that has `old` in its id."""
    read_quarantine(workspace.root)  # A damaged list must stop the command before the history is changed.
    with _writer(workspace) as writer:
        stored = Loader(writer.connection).tests()
        tests = renamed_by_part(stored, old, new) if is_part else renamed_test(stored, old, new)
        now = _now(writer)
        add_corrections(writer, [Correction(now, test=before.test_id, new=after) for before, after in tests.items()])
        others = [test.test_id for test in stored.values() if test not in tests]
        ids = {before.test_id: after.test_id for before, after in tests.items()}
        entries = commands.rename(workspace.root, ids, others, old, new)
    return Renamed(tests, entries)


@contextmanager
def _writer(workspace: Workspace) -> Iterator[Writer]:
    if not workspace.address.may_exist:
        raise UserError("There is no history here.", "Fetch it first, with `mettle flake pull` or `flake ingest`.")
    with workspace.writing() as connection:
        yield Writer(connection)


def _find_run(writer: Writer, run_id: str) -> Run:
    for run in writer.runs.values():
        if run.run_id == run_id:
            return run
    raise UserError(f"The history has no run `{run_id}`.", "`mettle flake show TEST --json` gives a test's run ids.")


def _now(writer: Writer) -> float:
    """Date a correction after all that the history has, though this machine's clock may be behind."""
    times = [run.uploaded_at for run in writer.runs.values()]
    times += [correction.made_at + 0.001 for correction in read_corrections(writer.connection)]
    return max([time.time(), *times])
