"""Moves stored results from one test to another, or removes them."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from sqlalchemy import delete, select

from testmettle.flake.model import Attempt, Results, severity
from testmettle.flake.store import tables
from testmettle.flake.store.rows import Writer, read_contexts
from testmettle.flake.store.tables import decoded, unpacked

Moves = Mapping[int, int | None]  # New keys by old. None removes the results.
_Outcomes = dict[int, tuple[int, int]]  # With milliseconds, by test.


def move_results(writer: Writer, moves: Moves, runs: Iterable[int]) -> None:
    """Move results within these runs.

    A run that has both names keeps both, since there they are two tests. Of tests that get one name, the worst stays.
    """
    connection, results = writer.connection, tables.results.c
    contexts = read_contexts(connection)
    for run in runs if moves else ():
        query = select(results.context, results.tests, results.outcomes, results.milliseconds)
        rows = connection.execute(query.where(results.run == run).order_by(results.id)).all()
        if all(moves.keys().isdisjoint(unpacked("q", row.tests)) for row in rows):
            continue
        by_context: defaultdict[int, _Outcomes] = defaultdict(dict)
        for context, keys, outcomes, milliseconds in rows:
            values = zip(outcomes, unpacked("i", milliseconds), strict=True)
            by_context[context].update(zip(unpacked("q", keys), values, strict=True))
        attempts = _take_attempts(writer, run)
        connection.execute(delete(tables.results).where(results.run == run))
        for context, found in by_context.items():
            writer.add_results(run, contexts[context], _moved(found, attempts[context], moves))


def _take_attempts(writer: Writer, run: int) -> defaultdict[int, dict[int, list[Attempt]]]:
    """Remove a run's attempts from the history, and return them by context and test."""
    found: defaultdict[int, dict[int, list[Attempt]]] = defaultdict(dict)
    is_of_run = tables.attempts.c.run == run
    for _, context, test, document in writer.connection.execute(select(tables.attempts).where(is_of_run)):
        found[context][test] = decoded(document, list[Attempt])
    writer.connection.execute(delete(tables.attempts).where(is_of_run))
    return found


def _moved(found: _Outcomes, attempts: Mapping[int, list[Attempt]], moves: Moves) -> Results:
    sources = {test: test for test in found if test not in moves}
    for test in sorted(found.keys() & moves.keys(), key=lambda test: severity(found[test][0])):
        if (target := moves[test]) is not None:
            sources[test if target in found and target not in moves else target] = test
    results = Results()
    for target, source in sources.items():
        results.add(target, *found[source])
        if source in attempts:
            results.attempts[target] = attempts[source]
    return results
