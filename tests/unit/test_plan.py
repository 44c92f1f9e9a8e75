"""Which tests and which runner a mutation needs, by what the baseline shows."""

from dataclasses import replace

import pytest
from unit.simulation import REACH, SITE, effect, record, recording_of

from testmettle.model.baseline import ENDING
from testmettle.model.plan import REFERENCE, Plan, Planner
from testmettle.run.recording import baseline_from

RUNS = {"sites": [SITE]}
READS = {"notes": [("read", REACH.path)]}
WRITES = {"notes": [("wrote", "out/a.txt")]}
DECIDES = [("decides-status", "")]
USUAL = Plan("in place", (1, 2), reached_by=(1, 2))
WHOLE = replace(USUAL, needs_whole_suite=True)
AT_IMPORT = Plan(
    "fresh import", (1, 2), hints=tuple(range(8)), needs_whole_suite=True, runs_at_import=True, database="check"
)


def planner_for(tests=(), **facts):
    return Planner(baseline_from(recording_of({1: RUNS, 2: RUNS} | dict(tests), **facts)))


def in_fixture(key, **facts):
    """Only a fixture runs the site, which is alive during tests 1 and 2."""
    return {"tests": {test: {"fixtures": (key,)} for test in (1, 2)}, "fixtures": {key: RUNS | facts}}


def ending(**facts):
    return {"ending": record(ENDING, kind="outside", **facts)}


PLANS = {
    "nothing special": ({}, USUAL),
    "facts about other code": (
        {"startup": {"sites": [SITE + 1], "notes": [("read", "b.py"), ("uninspectable", "LOCK")]}},
        USUAL,
    ),
    "no test reaches it": ({"tests": {1: {}, 2: {}}}, Plan("in place", reached_by=())),
    "it runs at import": ({"startup": RUNS}, replace(AT_IMPORT, after_import=USUAL)),
    "it runs at import, and the ending decides": ({"startup": RUNS} | ending(notes=DECIDES), AT_IMPORT),
    "its file is read at import": ({"startup": READS}, AT_IMPORT),
    "it runs only at import": (
        {"startup": RUNS, "tests": {1: {}, 2: {}}},
        replace(AT_IMPORT, tests=(), after_import=Plan("in place", reached_by=())),
    ),
    "it runs at the end": (ending(**RUNS), WHOLE),
    "its file is read at the end": (ending(**READS), WHOLE),
    "the ending decides": (ending(notes=DECIDES), WHOLE),
    "a test reads its file": ({"tests": {6: READS}}, replace(USUAL, tests=(1, 2, 6))),
    "only a reader sees it": ({"tests": {1: {}, 2: {}, 6: READS}}, Plan("in place", (6,), reached_by=())),
    "a test hides its reach": ({"opaque": {"t2#", "t6#"}}, replace(USUAL, tests=(1,), opaque=(2, 6))),
    "one of its tests changes state": ({"tests": {2: RUNS | {"effect": effect({1})}}}, replace(USUAL, first_writer=2)),
    "later tests use what one of its tests writes, and what those write": (
        {
            "tests": {
                0: {"notes": [("data", "out/a.txt")]},
                2: RUNS | WRITES,
                4: {"notes": [("lists", "out"), ("wrote", "b.txt")]},
                6: {"notes": [("data", "b.txt")]},
            }
        },
        replace(USUAL, tests=(1, 2, 4, 6), first_writer=2),
    ),
    "it names something that cannot be inspected": (
        {"startup": {"notes": [("uninspectable", "CONNECTION")]}},
        replace(WHOLE, runner="fork"),
    ),
    "it names a library's table, but not the library": (
        {"startup": {"notes": [("uninspectable", "library.CONNECTION")]}},
        USUAL,
    ),
    "it runs in a module's fixture": (in_fixture("module m"), USUAL),
    "in one that changes state": (in_fixture("module m", effect=effect({1})), replace(WHOLE, first_writer=1)),
    "in a session's fixture": (in_fixture("session s"), replace(USUAL, runner="fork")),
    "in a migration": (
        in_fixture("session s", notes=[("migrates", "")]),
        replace(USUAL, runner="fork", database="migrate"),
    ),
    "in a migration and at import": (
        in_fixture("session s", notes=[("migrates", "")]) | {"startup": RUNS},
        replace(AT_IMPORT, database="migrate"),
    ),
    "the suite only runs without probes": ({"is_blind": True}, REFERENCE),
}


@pytest.mark.parametrize(("facts", "plan"), PLANS.values(), ids=PLANS)
def test_the_plan_follows_from_the_baseline(facts, plan):
    assert planner_for(**facts).plan(replace(REACH, names=frozenset({"CONNECTION"}))) == plan


@pytest.mark.parametrize(("changes_literals", "tests"), [(True, (2,)), (False, ())])
def test_a_test_that_tries_the_sources_literals_needs_a_fresh_import_for_a_changed_one(changes_literals, tests):
    trying = {"notes": [("tries-literals", "")]}
    planner = planner_for({2: RUNS | trying, 6: trying})

    assert planner.plan(replace(REACH, changes_literals=changes_literals)).needs_fresh_import == tests


def test_the_reference_is_the_whole_suite_even_for_unreached_code():
    plan = Planner(baseline_from(recording_of({})), is_reference=True).plan(REACH)

    assert (plan.runner, plan.needs_whole_suite, plan.is_reached) == ("subprocess", True, True)


def test_mutations_with_the_same_reach_share_a_plan():
    planner = planner_for()

    assert planner.plan(replace(REACH)) is planner.plan(REACH)


def test_a_narrowed_plan_has_only_the_given_tests():
    plan = Plan("fork", (1, 2, 3), opaque=(6, 7), needs_whole_suite=True, needs_fresh_import=(1, 2))

    assert plan.narrowed({2, 4, 7}) == Plan("fork", (2, 4), opaque=(7,), needs_fresh_import=(2,))
    assert REFERENCE.narrowed({2}).needs_whole_suite
