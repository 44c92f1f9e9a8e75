"""Finds what only some tests catch, at a fraction of the cost of a whole kill matrix."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import closing

from testmettle.engine.inventory import Inventory
from testmettle.engine.judging import Judge
from testmettle.engine.plan import Planner
from testmettle.engine.schedule import stream
from testmettle.engine.workers import Worker
from testmettle.model.results import Result
from testmettle.model.subjects import Mutation
from testmettle.worker.messages import Edit, Order


def reached_by(tests: Collection[int], inventory: Inventory, planner: Planner) -> list[Mutation]:
    plans = ((mutation, planner.plan(mutation)) for mutation in inventory.mutations)
    return [
        mutation
        for mutation, plan in plans
        if plan and (plan.whole or any(test in plan.tests or test in plan.readers for test in tests))
    ]


def at_stake(
    tests: Collection[int],
    mutations: Sequence[Mutation],
    inventory: Inventory,
    planner: Planner,
    workers: Sequence[Worker],
    judge_of: Callable[[bool], Judge],
) -> list[tuple[Mutation, Result]]:
    """With all its killers, each mutation that these suspects may catch and that no steady test does.

    `judge_of` makes a judge, that is to name every killer or not.
    """
    quick, thorough = judge_of(False), judge_of(True)
    quick.begin(workers)

    def evil(judge: Judge, worker: Worker, mutation: Mutation) -> Result:
        result = [*judge.results(worker, mutation)][-1]
        return result if isinstance(result, Result) else result.result()

    def try_one(worker: Worker, mutation: Mutation) -> Iterator[Result]:
        if _may_catch(tests, worker, mutation, inventory, planner, quick):
            # Suspects go last, so one of them decides only what no other test catches.
            trial = evil(quick, worker, mutation).trial
            if trial and trial.killer is not None and quick.is_suspect(trial.killer):
                yield evil(thorough, worker, mutation)

    by_name = {mutation.identification: mutation for mutation in mutations}
    with closing(stream(workers, mutations, try_one)) as results:
        return [(by_name[result.identification], result) for result in results if result.verdict.is_caught]


def _may_catch(
    tests: Collection[int], worker: Worker, mutation: Mutation, inventory: Inventory, planner: Planner, judge: Judge
) -> bool:
    """Most mutations that run at import are nothing to these tests, and each would cost a run of the whole suite."""
    plan = planner.plan(mutation)
    if not plan or plan.reached_by is not None or planner.is_small:
        return True
    edit = Edit(mutation.subject.path, inventory.places[mutation.subject], mutation.source)
    order = Order(plan.route, planner.prepared(tests), edit, True, plan.database, tolerated=[])
    trial = judge.bench.run(worker, order)
    return bool(trial.refusal or trial.error or (trial.started and not trial.passed))
