"""Reads the history into memory."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path

from sqlalchemy import Connection, bindparam, select

from testmettle.flake.commits import with_ancestry
from testmettle.flake.history import AttemptsByColumn, Column, History, Series
from testmettle.flake.main_branch import find_main_branch
from testmettle.flake.model import UNTIMED, Attempt, Run, Test
from testmettle.flake.store import tables
from testmettle.flake.store.rows import read_contexts, read_keys, read_runs
from testmettle.flake.store.tables import decoded, unpacked
from testmettle.flake.store.transpose import Transposer
from testmettle.flake.workspace import Workspace
from testmettle.model.secrets import Secrets
from testmettle.project.git import read_commits

_UNTESTED_COMMITS = 5_000  # Those between the tested ones that git is asked for. It reads them in a tenth of a second.
_MESSAGES_REMEMBERED = 1024  # A test mostly fails with the same few.
_TESTS_PER_QUERY = 100  # Few queries, and only a small part of the attempts in memory.


class Loader:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._columns: dict[tuple[int, int], int] = {}  # By run and context.
        self._rows: dict[str, int] = {}  # By the run's key.
        self._secrets = Secrets(())

    def tests(self) -> dict[int, Test]:
        """Read the tests by key, in the order of their ids."""
        columns = tables.tests.c
        rows = self._connection.execute(
            select(columns.key, columns.test_id, columns.suite, columns.module, columns.name, columns.file)
        )
        return {key: Test(*fields) for key, *fields in sorted(rows, key=lambda row: row[1])}

    def history(self, tests: dict[int, Test], workspace: Workspace) -> History:
        """Read every run, and the series of these tests."""
        self._secrets = workspace.secrets
        stored = read_runs(self._connection)
        main_branch = workspace.settings.main_branch or find_main_branch(list(stored.values()), workspace.checkout)
        runs = _in_gits_order(list(stored.values()), main_branch, workspace.checkout)
        self._rows = {run.key: row for row, run in stored.items()}
        transposer = Transposer(tests)
        results = tables.results.c
        query = select(results.context, results.tests, results.outcomes, results.milliseconds)
        query = query.where(results.run == bindparam("run")).order_by(results.id)
        columns: list[Column] = []
        for row, run in zip(stored, runs, strict=True):
            for context, keys, outcomes, milliseconds in self._connection.execute(query, {"run": row}):
                number = self._columns.setdefault((row, context), len(columns))
                if number == len(columns):
                    columns.append(Column(run, context))
                columns[number].count(outcomes)
                if not run.duration_seconds:
                    times = unpacked("i", milliseconds)
                    columns[number].milliseconds += sum(times) - UNTIMED * times.count(UNTIMED)
                transposer.add(number, keys, outcomes, milliseconds)
        contexts = read_contexts(self._connection)
        return History(runs, contexts, columns, transposer.series(), main_branch, workspace.settings.window_days)

    def keys_of(self, run: Run) -> set[int]:
        """Read the keys of the tests in a run of the history that was just read."""
        return read_keys(self._connection, self._rows[run.key])

    def attempts(self, series: Sequence[Series]) -> Iterator[AttemptsByColumn]:
        """Yield, for each series of the history that was just read, its results that failed or were retried."""
        mask = lru_cache(_MESSAGES_REMEMBERED)(self._secrets.mask)  # Release 0.1 stored most secrets as they were.
        for start in range(0, len(series), _TESTS_PER_QUERY):
            keys = [one.key for one in series[start : start + _TESTS_PER_QUERY]]
            found: defaultdict[int, AttemptsByColumn] = defaultdict(dict)
            query = select(tables.attempts).where(tables.attempts.c.test.in_(keys))
            for run, context, test, document in self._connection.execute(query):
                found[test][self._columns[run, context]] = [
                    Attempt(one.outcome, one.milliseconds, mask(one.message))
                    for one in decoded(document, list[Attempt])
                ]
            yield from (found[key] for key in keys)


def _in_gits_order(runs: list[Run], main_branch: str | None, checkout: Path | None) -> list[Run]:
    """Tell the main branch's runs what this clone knows of their order, which the jobs' clones may not have."""
    if checkout is None:
        return runs
    revisions = {run.commit for run in runs if run.commit and (run.branch or None) == main_branch}
    return with_ancestry(runs, revisions, read_commits(checkout, revisions, len(revisions) + _UNTESTED_COMMITS))
