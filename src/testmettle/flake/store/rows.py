"""The reads and writes that recording, importing and pruning share."""

import time
from collections.abc import Iterable, Sequence
from typing import Any

import msgspec
from sqlalchemy import Connection, Table, delete, insert, select, update

from testmettle.flake.model import Context, Results, Run, TestRow
from testmettle.flake.run_times import not_in_future
from testmettle.flake.store import tables
from testmettle.flake.store.tables import decoded, encoded, packed, unpacked


def read_runs(connection: Connection) -> dict[int, Run]:
    """Read the runs by row id, oldest first. Runs of the same moment stay in the order in which they were stored."""
    rows = connection.execute(select(tables.runs.c.id, tables.runs.c.document))
    now = time.time()
    runs = [(number, not_in_future(decoded(document, Run), now)) for number, document in rows]
    return dict(sorted(runs, key=lambda pair: (pair[1].happened_at, pair[0])))


def read_keys(connection: Connection, run: int) -> set[int]:
    """Read the keys of the tests that have a result in a run."""
    rows = connection.scalars(select(tables.results.c.tests).where(tables.results.c.run == run))
    return {key for keys in rows for key in unpacked("q", keys)}


def read_contexts(connection: Connection) -> dict[int, Context]:
    return {number: decoded(document, Context) for number, document in connection.execute(select(tables.contexts))}


def read_note(connection: Connection, name: str, otherwise: Any) -> Any:
    document = connection.scalar(select(tables.notes.c.document).where(tables.notes.c.name == name))
    return otherwise if document is None else decoded(document, object)


def write_note(connection: Connection, name: str, value: object) -> None:
    connection.execute(delete(tables.notes).where(tables.notes.c.name == name))
    connection.execute(insert(tables.notes).values(name=name, document=encoded(value)))


class Writer:
    """Adds to the history. It needs the writers' lock, so that what it has read stays true."""

    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self.runs = read_runs(connection)
        self.numbers = {run.key: number for number, run in self.runs.items()}
        self._run_ids = {run.run_id for run in self.runs.values()}
        self._contexts = {context.identity: (number, context) for number, context in read_contexts(connection).items()}

    def add_run(self, run: Run) -> int:
        """Add a run, and return its row. A run id that is taken gets a suffix, so no run ever replaces another."""
        while run.run_id in self._run_ids:
            run = msgspec.structs.replace(run, run_id=f"{run.run_id}-{run.key[:6]}")
        number = self._insert(tables.runs, key=run.key, document=encoded(run))
        self.runs[number], self.numbers[run.key] = run, number
        self._run_ids.add(run.run_id)
        return number

    def replace_run(self, number: int, run: Run) -> None:
        self.runs[number] = run = msgspec.structs.replace(run, run_id=self.runs[number].run_id)
        self.connection.execute(update(tables.runs).where(tables.runs.c.id == number).values(document=encoded(run)))

    def remove_runs(self, numbers: Iterable[int]) -> None:
        for number in numbers:
            run = self.runs.pop(number)
            del self.numbers[run.key]
            self._run_ids.remove(run.run_id)
            self.connection.execute(delete(tables.runs).where(tables.runs.c.id == number))

    def context_number(self, context: Context) -> int:
        if context.identity not in self._contexts:
            self._contexts[context.identity] = self._insert(tables.contexts, document=encoded(context)), context
        number, known = self._contexts[context.identity]
        if context.labels and not known.labels:
            row = update(tables.contexts).where(tables.contexts.c.id == number)
            self.connection.execute(row.values(document=encoded(context)))
            self._contexts[context.identity] = number, context
        return number

    def add_tests(self, rows: Iterable[TestRow]) -> None:
        """Add the tests that are new, and note where the others' files now are."""
        moved = "(key) DO UPDATE SET file = excluded.file WHERE excluded.file <> coalesce(mettle_tests.file, '')"
        self.insert_new(tables.tests, sorted(rows), on_conflict=moved)

    def add_results(self, run: int, context: Context, results: Results) -> None:
        number = self.context_number(context)
        self._insert(
            tables.results,
            run=run,
            context=number,
            outcomes=bytes(results.outcomes),
            tests=packed(results.tests),
            milliseconds=packed(results.milliseconds),
        )
        rows = [(run, number, test, encoded(attempts)) for test, attempts in results.attempts.items()]
        self.insert_new(tables.attempts, rows)

    def insert_new(self, table: Table, rows: Sequence[tuple[object, ...]], on_conflict: str = "DO NOTHING") -> None:
        """Insert the rows that are not there yet. They give the table's first columns.

        They go to the driver as they are, which is several times faster.
        """
        if rows:
            names = table.columns.keys()[: len(rows[0])]
            marks = ["?" if self.connection.dialect.paramstyle == "qmark" else "%s"] * len(names)
            self.connection.exec_driver_sql(
                f"INSERT INTO {table.name} ({', '.join(names)}) VALUES ({', '.join(marks)}) ON CONFLICT {on_conflict}",
                rows,
            )

    def _insert(self, table: Table, **values: object) -> int:
        inserted = self.connection.execute(insert(table), values).inserted_primary_key
        assert inserted is not None
        return int(inserted[0])
