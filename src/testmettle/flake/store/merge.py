"""Merges a bundle into the history."""

from sqlalchemy import Connection, delete, func, select, update

from testmettle.flake.bundle.reader import Bundle
from testmettle.flake.model import Fields, Run
from testmettle.flake.store import tables
from testmettle.flake.store.corrections import add_corrections, apply_corrections, is_forgotten, read_corrections
from testmettle.flake.store.former_ids import carry_over_former_ids
from testmettle.flake.store.rows import Writer, read_note, write_note
from testmettle.flake.store.tables import decoded, encoded

BUNDLE_EXTRA = "bundle extra"


def merge(writer: Writer, bundle: Bundle, since: float = 0) -> int:
    """Add the runs from `since` on, and return how many were new. Each side gets the other's corrections."""
    add_corrections(writer, bundle.corrections)
    corrections = read_corrections(writer.connection)
    before = len(writer.runs)
    wanted = [run for run in bundle.runs if run.happened_at >= since and not is_forgotten(run, corrections)]
    imported = _import_runs(writer, bundle, wanted)
    _import_tests(writer, bundle, list(imported.values()))
    _keep_unknown_fields(writer, bundle)
    apply_corrections(writer, imported, applied=set(bundle.corrections))
    carry_over_former_ids(writer)
    return len(writer.runs) - before


def read_test_extras(connection: Connection) -> dict[int, Fields]:
    rows = connection.execute(select(tables.tests.c.key, tables.tests.c.extra).where(tables.tests.c.extra.is_not(None)))
    return {key: decoded(extra, Fields) for key, extra in rows}


def _import_runs(writer: Writer, bundle: Bundle, runs: list[Run]) -> dict[int, Run]:
    """Store the runs that are new, or fuller than the history's copy, and return them by row."""
    connection, results = writer.connection, tables.results
    sizes = connection.execute(select(results.c.run, func.sum(func.length(results.c.outcomes))).group_by(results.c.run))
    stored = {row[0]: row[1] for row in sizes}
    imported = {}
    for run in runs:
        cells = bundle.results_of(run)
        number = writer.numbers.get(run.key)
        if number is None:
            number = writer.add_run(run)
        elif sum(len(found.tests) for found in cells.values()) > stored.get(number, 0):
            writer.replace_run(number, run)
            for table in (results, tables.attempts):
                connection.execute(delete(table).where(table.c.run == number))
        else:
            continue
        for context, found in cells.items():
            writer.add_results(number, context, found)
        imported[number] = run
    return imported


def _import_tests(writer: Writer, bundle: Bundle, runs: list[Run]) -> None:
    """Store the tests of these runs, and those that have no result at all."""
    if len(runs) == len(bundle.runs):
        writer.add_tests(bundle.tests)
        return
    wanted = set(bundle.never_run)
    for run in runs:
        wanted.update(*(found.tests for found in bundle.results_of(run).values()))
    writer.add_tests(row for row in bundle.tests if row[0] in wanted)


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
