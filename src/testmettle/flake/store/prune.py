"""Forgets old runs."""

from collections.abc import Iterable
from dataclasses import dataclass

from sqlalchemy import Connection, bindparam, delete, select

from testmettle.flake.store import tables
from testmettle.flake.store.rows import Writer, read_note, write_note

_PRUNED_BEFORE = "pruned before"


@dataclass(frozen=True)
class Pruned:
    runs_removed: int = 0
    tests_removed: int = 0
    runs_kept: int = 0


def remove_old_runs(connection: Connection, before: float) -> Pruned:
    """Remove the runs that happened before this time, and the tests that only they knew."""
    writer = Writer(connection)
    old = [number for number, run in writer.runs.items() if run.happened_at < before]
    write_note(connection, _PRUNED_BEFORE, before)
    writer.remove_runs(old)
    candidates = connection.scalars(select(tables.tests.c.key)).all() if old else ()
    return Pruned(len(old), remove_unused_tests(connection, candidates), len(writer.runs))


def remove_unused_tests(connection: Connection, candidates: Iterable[int]) -> int:
    """Remove those of these tests that have no result in any run, and return how many."""
    if not (unused := set(candidates)):
        return 0
    for keys in connection.scalars(select(tables.results.c.tests).execution_options(yield_per=16)):
        unused.difference_update(tables.unpacked("q", keys))
    if unused:
        rows = [{"row": key} for key in unused]
        connection.execute(delete(tables.tests).where(tables.tests.c.key == bindparam("row")), rows)
    return len(unused)


def pruned_before(connection: Connection) -> float:
    """Read the last prune's limit. Pulling respects it, or each pull would bring back what was pruned."""
    return float(read_note(connection, _PRUNED_BEFORE, 0))
