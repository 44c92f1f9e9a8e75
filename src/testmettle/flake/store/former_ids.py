"""Carries results that release 0.1 stored over to their tests' present ids.

No migration of the tables could: only a new report shows a test's file and outer suites. So this follows each write,
for as long as the history has runs of that release.
"""

import os
from collections import defaultdict

from sqlalchemy import select

from testmettle.flake.model import ID_FORMAT, key_of
from testmettle.flake.store import tables
from testmettle.flake.store.moves import move_results
from testmettle.flake.store.prune import remove_unused_tests
from testmettle.flake.store.rows import Writer, read_keys
from testmettle.model.secrets import Secrets
from testmettle.model.test_ids import is_former_id, without_addresses


def carry_over_former_ids(writer: Writer) -> None:
    """Move each former id's results to the one test that had it. Those that several tests shared stay as they are."""
    old_runs = [number for number, run in writer.runs.items() if run.id_format < ID_FORMAT]
    if old_runs:
        _mask_ids(writer, old_runs)
    if not old_runs or not (successors := _successors(writer)):
        return
    current: set[int] = set()
    for number in writer.runs.keys() - old_runs:
        current.update(read_keys(writer.connection, number))
    heirs = {old: current.intersection(new) for old, new in successors.items() if old not in current}
    moves = {old: new.pop() for old, new in heirs.items() if len(new) == 1}
    move_results(writer, moves, old_runs)
    remove_unused_tests(writer.connection, moves)


def _mask_ids(writer: Writer, old_runs: list[int]) -> None:
    """Move the results of each test whose id holds a secret to the masked id."""
    mask, tests = Secrets.of(os.environ).mask, tables.tests.c
    query = select(tests.key, tests.test_id, tests.suite, tests.module, tests.name)
    moves = {}
    for key, test_id, suite, module, name in writer.connection.execute(query).all():
        if (masked := mask(test_id)) != test_id:
            moves[key] = key_of(masked)
            writer.add_tests([(moves[key], masked, suite and mask(suite), module and mask(module), mask(name), None)])
    move_results(writer, moves, old_runs)
    remove_unused_tests(writer.connection, [*moves, *moves.values()])


def _successors(writer: Writer) -> dict[int, list[int]]:
    """Map each test to those of which its id may be the former one."""
    tests = tables.tests.c
    alike: defaultdict[tuple[str | None, str], dict[int, str]] = defaultdict(dict)
    for row in writer.connection.execute(select(tests.key, tests.test_id, tests.module, tests.name)):
        alike[row.module, without_addresses(row.name)][row.key] = row.test_id
    successors = {}
    for ids in (ids for ids in alike.values() if len(ids) > 1):
        # With a new address in each run, one test may have thousands of former ids.
        present = {key: test_id for key, test_id in ids.items() if without_addresses(test_id) == test_id}
        for old, old_id in ids.items():
            if new := [key for key, test_id in present.items() if is_former_id(old_id, test_id)]:
                successors[old] = new
    return successors
