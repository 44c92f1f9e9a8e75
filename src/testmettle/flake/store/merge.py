"""Merges a bundle into the history."""

from sqlalchemy import Connection, delete, func, select, update

from testmettle.flake.bundle.reader import Bundle
from testmettle.flake.model import Fields
from testmettle.flake.store import tables
from testmettle.flake.store.rows import Writer, read_note, write_note
from testmettle.flake.store.tables import decoded, encoded

BUNDLE_EXTRA = "bundle extra"


def merge(writer: Writer, bundle: Bundle, since: float = 0) -> int:
    """Add the runs from `since` on, and return how many were new. A known run is replaced only by a fuller one."""
    connection, results = writer.connection, tables.results
    sizes = connection.execute(select(results.c.run, func.sum(func.length(results.c.outcomes))).group_by(results.c.run))
    stored = {row[0]: row[1] for row in sizes}
    added, cited = 0, set[int]()
    runs = [run for run in bundle.runs if run.happened_at >= since]
    for run in runs:
        cells = [(context, by_run[run.run_id]) for context, by_run in bundle.results.items() if run.run_id in by_run]
        number = writer.numbers.get(run.key)
        if number is None:
            number = writer.add_run(run)
            added += 1
        elif sum(len(found.tests) for _, found in cells) > stored.get(number, 0):
            writer.replace_run(number, run)
            for table in (results, tables.attempts):
                connection.execute(delete(table).where(table.c.run == number))
        else:
            continue
        for context, found in cells:
            writer.add_results(number, context, found)
            if len(runs) < len(bundle.runs):
                cited.update(found.tests)
    writer.add_tests(row for row in bundle.tests if len(runs) == len(bundle.runs) or row[0] in cited)
    _keep_unknown_fields(writer, bundle)
    return added


def _keep_unknown_fields(writer: Writer, bundle: Bundle) -> None:
    connection, tests = writer.connection, tables.tests
    known = read_note(connection, BUNDLE_EXTRA, {})
    if known | bundle.extra != known:
        write_note(connection, BUNDLE_EXTRA, known | bundle.extra)
    stored = read_test_extras(writer.connection) if bundle.test_extras else {}
    for key, extras in bundle.test_extras.items():
        before = stored.get(key, {})
        after = before | {part: before.get(part, {}) | fields for part, fields in extras.items()}
        if after != before:
            connection.execute(update(tests).where(tests.c.key == key).values(extra=encoded(after)))


def read_test_extras(connection: Connection) -> dict[int, Fields]:
    rows = connection.execute(select(tables.tests.c.key, tables.tests.c.extra).where(tables.tests.c.extra.is_not(None)))
    return {key: decoded(extra, Fields) for key, extra in rows}
