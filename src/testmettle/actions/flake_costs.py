"""What the quarantine of a test costs: the mutations that only it catches."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from testmettle.actions.opening import Project, open_project
from testmettle.actions.preparing import Copied, copied
from testmettle.engine.bench import Bench
from testmettle.engine.briefing import brief, fastest_route, unfit_workers
from testmettle.engine.judging import Judge
from testmettle.engine.needs import find_needs
from testmettle.engine.plan import Planner
from testmettle.engine.worth import at_stake, reached_by
from testmettle.flake.quarantine.entries import Entry, is_node_id
from testmettle.flake.quarantine.file import read_quarantine
from testmettle.model.errors import UserError
from testmettle.model.wording import counted
from testmettle.results.ids import started_at
from testmettle.results.matrix import Catch, Loss, Matrix, loss_without
from testmettle.results.store import latest_matrix


def cost_of(root: Path, entry: Entry, may_try: bool, tell: Callable[[str], None], **flags: Any) -> Loss | None:
    """From the latest matrix if that still holds, else by trials. None for a test that is not pytest's."""
    matrix, entries = latest_matrix(root), read_quarantine(root)

    def loss(catches: Sequence[Catch], tests: Sequence[str]) -> Loss:
        given_up = [test for test in tests if any(other.names_node(test) for other in entries)]
        return loss_without(catches, list(filter(entry.names_node, tests)), given_up)

    known = loss(matrix.catches, matrix.tests) if matrix and any(map(entry.names_node, matrix.tests)) else None
    if not may_try or not _may_be_pytests(root, entry.test):
        return known
    project = open_project(root, (), **flags, skip_failing=True)
    with copied(project) as copies:
        copies.add_mutations()
        if known and matrix and _still_holds(matrix, copies):
            return known
        tell("Trying mutations, to learn what only this test catches. The entry is saved, and --no-cost skips this.")
        return loss(*_by_trials(project, copies, entry, tell))


def _may_be_pytests(root: Path, test: str) -> bool:
    """In the history, pytest's classnames start with a file's path."""
    if is_node_id(test) and (root / test.partition("::")[0]).is_file() and ".py::" in test:
        return True
    parts = (test.split("::")[1:2] or [""])[0].split(".")
    return any(root.joinpath("/".join(parts[: count + 1]).lstrip("/") + ".py").is_file() for count in range(len(parts)))


def _still_holds(matrix: Matrix, copies: Copied) -> bool:
    """It tried every mutation that there is now, and no test has been edited since."""
    began = started_at(matrix.session_id)
    edited = max((path.lstat().st_mtime for path in copies.master.project.rglob("*.py")), default=0)
    is_whole = matrix.tried.issuperset(mutation.identification for mutation in copies.inventory.mutations)
    return is_whole and began is not None and edited <= began.timestamp()


def _by_trials(
    project: Project, copies: Copied, entry: Entry, tell: Callable[[str], None]
) -> tuple[list[Catch], list[str]]:
    survey, inventory = copies.survey(), copies.inventory
    ids = [test.id for test in survey.tests]
    if not (own := [place for place, test in enumerate(ids) if entry.names_node(test)]):
        is_failing = any(entry.names_node(record.id) for record in copies.surveyor.skipped)
        cause = "It fails in the unmutated suite here." if is_failing else "pytest does not collect it here."
        raise UserError(cause, "`mettle test` shows the suite as mettle runs it.")
    brief(copies.workshop, survey, copies.surveyor.skipped, project.settings)
    is_reference, bench, workers = project.settings.isolation == "process", Bench(), list(copies.surveyor.workers)
    route = "process" if is_reference else fastest_route(workers)[0]
    unfit = unfit_workers(workers, survey, bench, route)
    workers = [worker for worker in workers if worker not in unfit]
    if not is_reference:
        find_needs(survey, workers, bench, route)
    planner = Planner(survey, inventory, route, is_reference)
    mutations = reached_by(own, inventory, planner)
    tell(f"It may reach {len(mutations):,} of {counted(len(inventory.mutations), 'mutation')}.")

    def judge_of(matrix: bool) -> Judge:
        return Judge(survey, inventory, planner, bench, copies.surveyor.suspects, matrix)

    catches = [
        Catch(
            result.identification,
            mutation.subject.path,
            mutation.line,
            frozenset(ids[one] for one in result.killers or ()),
        )
        for mutation, result in at_stake(own, mutations, inventory, planner, workers, judge_of)
    ]
    return sorted(catches, key=lambda catch: (catch.path, catch.line or 0, catch.mutation)), ids
