"""Forgets old runs."""

from dataclasses import dataclass

from sqlalchemy import Connection, bindparam, delete, select

from testmettle.flake.store import tables
from testmettle.flake.store.rows import read_note, read_runs, write_note

_PRUNED_BEFORE = "pruned before"


@dataclass(frozen=True)
class Pruned:
    runs_removed: int = 0
    tests_removed: int = 0
    runs_kept: int = 0


def remove_old_runs(connection: Connection, before: float) -> Pruned:
    """Remove the runs that happened before this time, and the tests that only they knew."""
    runs = read_runs(connection)
    old = [{"row": number} for number, run in runs.items() if run.happened_at < before]
    write_note(connection, _PRUNED_BEFORE, before)
    if not old:
        return Pruned(runs_kept=len(runs))
    connection.execute(delete(tables.runs).where(tables.runs.c.id == bindparam("row")), old)
    unused = set(connection.scalars(select(tables.tests.c.key)))
    for keys in connection.scalars(select(tables.results.c.tests).execution_options(yield_per=16)):
        unused.difference_update(tables.unpacked("q", keys))
    if unused:
        row = [{"row": key} for key in unused]
        connection.execute(delete(tables.tests).where(tables.tests.c.key == bindparam("row")), row)
    return Pruned(len(old), len(unused), len(runs) - len(old))


def pruned_before(connection: Connection) -> float:
    """Read the last prune's limit. Pulling respects it, or each pull would bring back what was pruned."""
    return float(read_note(connection, _PRUNED_BEFORE, 0))
