"""The contract of the runners: tiny projects on which mutation tools go wrong, and the verdicts of plain pytest.

A trap's expect.tsv has a row for each mutation: its file, the text before and after, and `killed` or `alive`.
The engine is driven directly, so that one baseline serves all runners, and no second look hides a wrong verdict.
"""

import os
from contextlib import contextmanager
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from unittest import mock

import pytest
from harness import PLUGINS, clean_environment
from verdicts import source_of

from testmettle import protocol
from testmettle.model.plan import REFERENCE, Plan
from testmettle.run.engine import open_engine
from testmettle.run.project import open_project

TRAPS = sorted(path.name for path in (Path(__file__).parent.parent / "traps").iterdir())
PLUGINS_NEEDED = {"busy_addopts": ["xdist", "pytest_cov"], "literal_found_by_hypothesis": ["hypothesis"]}
OLDEST_PYTEST = {"too_many_warnings": (9, 1)}
# These lean most on how pytest sets tests up and tears them down.
MARKS = dict.fromkeys(
    ["class_and_module_setup", "doctest_and_unittest", "phases_of_a_test", "wide_fixture"], pytest.mark.each_pytest
)
# Only to keep this quick. A trap that is about the limits, or about two workers at once, has settings of its own.
HURRIED = {"jobs": 1, "timeout": 0.3, "memory_limit": 400}
SETTINGS = {"slow_but_passing": {"jobs": 1}, "one_scratch_file": HURRIED | {"jobs": 2}}

# How to change a mutation's plan so that it starts at each runner. One that is not sound there must pass it on.
PLANS = {
    "in place": lambda plan: plan,
    "fork": lambda plan: replace(plan, runner="fork") if plan.runner == "in place" else plan,
    "fresh import": lambda plan: Plan("fresh import", opaque=plan.opaque, needs_whole_suite=True, database="migrate"),
    "subprocess": lambda plan: REFERENCE,
}


@contextmanager
def engine_for(project, **variables):
    trap = project.root.name
    environment = clean_environment(**variables, **(PLUGINS if trap in PLUGINS_NEEDED else {}))
    with (
        mock.patch.dict(os.environ, environment, clear=True),
        open_engine(open_project(project.root, (), **SETTINGS.get(trap, HURRIED))) as engine,
    ):
        yield engine


def expectations(project, mutations):
    """Say of each mutation in expect.tsv whether it is caught."""
    by_text = {}
    for mutation in mutations:
        subject = mutation.subject
        lines = source_of(project.root / subject.path).split("\n")
        lines[subject.first_line - 1 : subject.last_line] = [mutation.source]
        by_text[subject.path, "\n".join(lines)] = mutation
    expected = {}
    for row in (project.root / "expect.tsv").read_text("utf-8").splitlines():
        path, before, after, verdict = row.split("\t")
        text = source_of(project.root / path)
        assert text.count(before) == 1, row
        expected[by_text[path, text.replace(before, after)]] = verdict == "killed"
    return expected


def decide(engine, executor, mutations, runner, spares=False):
    """Give what was decided of each mutation, once all controls have passed. `spares` uninfected tests."""
    tasks = [engine.task(mutation, PLANS[runner](engine.plan_of(mutation))) for mutation in mutations]
    if spares:
        found = executor.workers[0].ask(protocol.FindInfections(tasks))
        tasks = [replace(task, infection=one) for task, one in zip(tasks, found, strict=True) if one and one.spared]
    decided = {one.result.identification: one for one in executor.decide(tasks)}
    assert [one.result for one in decided.values() if one.result.kind != "evil" and not one.result.trial.passed] == []
    return {task.mutation: decided[task.mutation.identification] for task in tasks}


def decide_by_each_runner(project, without_fork, is_thorough=False):
    """Give the right verdicts, and by runner what was decided.

    Starting Python is most of the cost. So the reference gets one row and its control, and the system without fork
    only those that begin in place. If thorough, every runner gets every mutation, and must agree with the reference.
    """
    with engine_for(project) as engine:
        engine.mutate_and_record()
        expected, executor = expectations(project, engine.inventory.mutations), engine.executor(set())
        mutations = by_reference = in_place = engine.inventory.mutations
        if not is_thorough:
            mutations = list(expected)
            by_reference = [max(mutations, key=expected.get)]
            in_place = [mutation for mutation in mutations if begins_in_place(engine, mutation)]
        decided = {
            runner: decide(engine, executor, by_reference if runner == "subprocess" else mutations, runner)
            for runner in PLANS
        }
        decided["infected tests"] = decide(engine, executor, mutations, "in place", spares=True)
        assert executor.flaky == set()
    if in_place:
        with engine_for(project, **without_fork) as other:
            other.recording = engine.recording
            other.mutate_and_record()
            decided["in place, without fork"] = decide(other, other.executor(set()), in_place, "in place")
    references = {mutation: one.result.verdict.is_caught for mutation, one in decided["subprocess"].items()}
    return references | expected, decided


def begins_in_place(engine, mutation):
    plan = engine.plan_of(mutation)
    return plan.runner == "in place" and any(engine.baseline.tests[test].may_run_in_place for test in plan.tests)


@pytest.mark.parametrize("trap", [pytest.param(trap, marks=MARKS.get(trap, ())) for trap in TRAPS])
def test_every_runner_gives_the_verdicts_of_plain_pytest(copy_project, without_fork, pytestconfig, trap):
    if missing := [name for name in PLUGINS_NEEDED.get(trap, ()) if not find_spec(name)]:
        pytest.skip(f"{missing[0]} is not installed")
    if pytest.version_tuple < OLDEST_PYTEST.get(trap, ()):
        pytest.skip("this pytest is too old")
    project = copy_project(trap)

    expected, decided = decide_by_each_runner(project, without_fork, pytestconfig.getoption("thorough"))

    wrong = [
        f"{runner}: {one.result.verdict.value} by {one.runner}, {mutation.subject.path}:{mutation.line} {mutation.edit}"
        for runner, by_mutation in decided.items()
        for mutation, one in by_mutation.items()
        if one.result.verdict == "inconclusive" or one.result.verdict.is_caught != expected[mutation]
    ]
    assert not wrong, "\n".join(wrong)
    assert project.changed_files() == []


@pytest.mark.each_pytest
def test_each_runner_really_decides_where_nothing_is_in_its_way(copy_project, without_fork):
    _, decided = decide_by_each_runner(copy_project("untested_limit"), without_fork)

    used = {runner: {one.runner for one in by_mutation.values()} - {None} for runner, by_mutation in decided.items()}
    others = dict.fromkeys(["in place, without fork", "infected tests"], {"in place"})  # noqa: RUF024
    assert used == {runner: {runner} for runner in PLANS} | others
