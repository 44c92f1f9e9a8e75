"""What the quarantine of a test costs: the mutations that only it catches."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from testmettle import protocol
from testmettle.flake.quarantine.entries import Entry, is_node_id
from testmettle.flake.quarantine.file import read_quarantine
from testmettle.model.errors import UserError
from testmettle.model.results import Result
from testmettle.model.subjects import Mutation
from testmettle.model.wording import counted
from testmettle.results.ids import started_at
from testmettle.results.matrix import Catch, Loss, Matrix, loss_without
from testmettle.results.store import latest_matrix
from testmettle.run.engine import Engine, open_engine
from testmettle.run.project import open_project


def cost_of(root: Path, entry: Entry, may_try: bool, tell: Callable[[str], None], **flags: Any) -> Loss | None:
    """From the latest matrix if that still holds, else by trials. None for a test that is not pytest's."""
    matrix, entries = latest_matrix(root), read_quarantine(root)

    def loss(catches: Sequence[Catch], tests: Sequence[str]) -> Loss:
        given_up = [test for test in tests if any(other.names_node(test) for other in entries)]
        return loss_without(catches, list(filter(entry.names_node, tests)), given_up)

    known = loss(matrix.catches, matrix.tests) if matrix and any(map(entry.names_node, matrix.tests)) else None
    if not may_try or entry.is_glob or not _may_be_pytests(root, entry.test):
        return known
    project = open_project(root, (), **flags, skip_failing=True)
    with open_engine(project) as engine:
        engine.add_mutations()
        if known and matrix and _still_holds(matrix, engine):
            return known
        tell("Trying mutations, to learn what only this test catches. The entry is saved, and --no-cost skips this.")
        return loss(*_by_trials(engine, entry, tell))


def _may_be_pytests(root: Path, test: str) -> bool:
    """In the history, pytest's classnames start with a file's path."""
    if is_node_id(test) and (root / test.partition("::")[0]).is_file() and ".py::" in test:
        return True
    parts = (test.split("::")[1:2] or [""])[0].split(".")
    return any(root.joinpath("/".join(parts[: count + 1]).lstrip("/") + ".py").is_file() for count in range(len(parts)))


def _still_holds(matrix: Matrix, engine: Engine) -> bool:
    """It tried every mutation that there is now, and no test has been edited since."""
    began = started_at(matrix.session_id)
    edited = max((path.lstat().st_mtime for path in engine.original.project.rglob("*.py")), default=0)
    is_whole = matrix.tried.issuperset(mutation.identification for mutation in engine.inventory.mutations)
    return is_whole and began is not None and edited <= began.timestamp()


def _by_trials(engine: Engine, entry: Entry, tell: Callable[[str], None]) -> tuple[list[Catch], list[str]]:
    """Find each mutation that the entry's tests catch and no steady test does, with all its killers."""
    ids = [test.case.id for test in engine.baseline.tests]
    if not (own := {place for place, test in enumerate(ids) if entry.names_node(test)}):
        is_failing = any(map(entry.names_node, engine.baseline.left_out.values()))
        cause = "It fails in the unmutated suite here." if is_failing else "pytest does not collect it here."
        raise UserError(cause, "`mettle test` shows the suite as mettle runs it.")
    plans = {mutation: engine.plan_of(mutation) for mutation in engine.inventory.mutations}
    reached = [
        one for one, plan in plans.items() if plan.needs_whole_suite or own.intersection([*plan.tests, *plan.opaque])
    ]
    tell(f"It may reach {len(reached):,} of {counted(len(plans), 'mutation')}.")
    executor = engine.executor(set(engine.flaky_reasons))

    def caught(tasks: Sequence[protocol.Task]) -> dict[Mutation, Result]:
        results = {decided.result.identification: decided.result for decided in executor.decide(tasks)}
        pairs = ((task.mutation, results[task.mutation.identification]) for task in tasks)
        return {mutation: result for mutation, result in pairs if result.verdict.is_caught}

    # Most mutations that run at import are nothing to these tests, and each would cost a run of the whole suite.
    at_import = [engine.task(one, plans[one].narrowed(own)) for one in reached if plans[one].runs_at_import]
    reached = [*(one for one in reached if not plans[one].runs_at_import), *caught(at_import)]
    # Flaky tests have the last say, so one of them decides only what no other test catches.
    first = caught([engine.task(one) for one in reached])
    executor.finds_all_killers = True
    at_stake = caught(
        [engine.task(one) for one, result in first.items() if result.trial and result.trial.killer in executor.flaky]
    )
    catches = [
        Catch(result.identification, one.subject.path, one.line, frozenset(ids[test] for test in result.killers or ()))
        for one, result in at_stake.items()
    ]
    return sorted(catches, key=lambda catch: (catch.path, catch.line or 0, catch.mutation)), ids
