"""Reads the history into memory."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from sqlalchemy import Connection, bindparam, select

from testmettle.flake.history import AttemptsByColumn, Column, History, Series
from testmettle.flake.model import Attempt, Test
from testmettle.flake.store import tables
from testmettle.flake.store.rows import read_contexts, read_runs
from testmettle.flake.store.tables import decoded
from testmettle.flake.store.transpose import Transposer

_TESTS_PER_QUERY = 100  # Few queries, and only a small part of the attempts in memory.


class Loader:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._columns: dict[tuple[int, int], int] = {}  # By run and context.

    def tests(self) -> dict[int, Test]:
        """Read the tests by key, in the order of their ids."""
        columns = tables.tests.c
        rows = self._connection.execute(
            select(columns.key, columns.test_id, columns.suite, columns.module, columns.name)
        )
        return {key: Test(*fields) for key, *fields in sorted(rows, key=lambda row: row[1])}

    def history(self, tests: dict[int, Test], main_branch: str | None, window_days: int) -> History:
        """Read every run, and the series of these tests."""
        transposer = Transposer(tests)
        runs, results = read_runs(self._connection), tables.results.c
        query = select(results.context, results.tests, results.outcomes, results.milliseconds)
        query = query.where(results.run == bindparam("run")).order_by(results.id)
        columns: list[Column] = []
        for row, run in runs.items():
            for context, keys, outcomes, milliseconds in self._connection.execute(query, {"run": row}):
                number = self._columns.setdefault((row, context), len(columns))
                if number == len(columns):
                    columns.append(Column(run, context))
                columns[number].count(outcomes)
                transposer.add(number, keys, outcomes, milliseconds)
        contexts = read_contexts(self._connection)
        return History(list(runs.values()), contexts, columns, transposer.series(), main_branch, window_days)

    def attempts(self, series: Sequence[Series]) -> Iterator[AttemptsByColumn]:
        """Yield, for each series of the history that was just read, its results that failed or were retried."""
        for start in range(0, len(series), _TESTS_PER_QUERY):
            keys = [one.key for one in series[start : start + _TESTS_PER_QUERY]]
            found: defaultdict[int, AttemptsByColumn] = defaultdict(dict)
            query = select(tables.attempts).where(tables.attempts.c.test.in_(keys))
            for run, context, test, document in self._connection.execute(query):
                found[test][self._columns[run, context]] = decoded(document, list[Attempt])
            yield from (found[key] for key in keys)
