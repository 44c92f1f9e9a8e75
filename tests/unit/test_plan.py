"""Which tests and which route a mutation needs, by what the survey shows."""

from dataclasses import replace

import pytest
from engine.simulation import SIZE, SUBJECT, World
from testmettle.engine.plan import Plan, Planner, slower

REACH = [0, 1, 2]
USUAL = Plan("warm", REACH, REACH, [], None, "template", REACH, is_stateless=True)
WHOLE = replace(USUAL, whole="warm", is_stateless=False)
AT_IMPORT = Plan("cold", REACH, (), (), "cold", "check", None, is_stateless=False)
SMALL = Plan("warm", (), (), (), "warm", "template", REACH, is_stateless=False)
PLANS = {
    "nothing special": ({}, USUAL),
    "facts about other code": (
        {"at_import": {5}, "stateful": {5}, "migrating": {5}, "read_at_import": {"b.py"}},
        USUAL,
    ),
    "no test reaches it": ({"reach": []}, None),
    "no fork": ({"fastest": "process"}, replace(USUAL, route="process")),
    "it runs at import": ({"at_import": {0}}, AT_IMPORT),
    "its file is read at import": ({"read_at_import": {"ages.py"}}, AT_IMPORT),
    "at import, with no fork": (
        {"at_import": {0}, "fastest": "process"},
        replace(AT_IMPORT, route="process", whole="process"),
    ),
    "it runs in a migration": ({"migrating": {0}}, replace(USUAL, database="migrate")),
    "in a migration and at import": ({"migrating": {0}, "at_import": {0}}, replace(AT_IMPORT, database="migrate")),
    "tests read it or hide their reach": (
        {"readers": {"ages.py": {8}, "b.py": {7}}, "opaque": {8, 9}, "priors": {9: {4}}},
        replace(USUAL, readers=[4, 8, 9]),
    ),
    "only a reader sees it": (
        {"reach": [], "readers": {"ages.py": {8}}},
        replace(USUAL, candidates=[], tests=[], reached_by=[], readers=[8]),
    ),
    "it keeps state": ({"stateful": {0}}, WHOLE),
    "it names a global that tests change": ({"writers": {"SEEN": [9], "LAST": [9]}, "mentions": {"SEEN": [0]}}, WHOLE),
    "it names one that they leave alone": ({"mentions": {"SEEN": [0]}}, USUAL),
    "pytest's ending decides": ({"ending_decides": True, "stateful": {0}}, replace(WHOLE, whole="cold")),
    "a test needs another": (
        {"reach": [1, 2], "needs": {2: frozenset({0})}},
        replace(USUAL, candidates=[1], reached_by=[1, 2]),
    ),
    "another test needs one of its own": (
        {"needs": {9: frozenset({2, 5}), 8: frozenset({7})}, "priors": {5: {4}}},
        replace(USUAL, tests=[0, 1, 2, 4, 5, 9]),
    ),
    "a small suite": ({"size": 25, "wall": 1 / 32}, SMALL),
    "a suite of one second": ({"size": 4, "wall": 0.25}, SMALL),
    "one test too many": ({"size": 26, "wall": 0.001}, USUAL),
    "few but slow tests": ({"size": 4, "wall": 0.26}, USUAL),
    "small, at import": ({"size": 3, "at_import": {0}}, replace(AT_IMPORT, candidates=())),
    "small, with a reader": ({"size": 4, "opaque": {3}}, replace(SMALL, route="cold", whole="cold")),
    "small, and its ending decides": ({"size": 3, "ending_decides": True}, replace(SMALL, route="cold", whole="cold")),
    "small, in a migration": ({"size": 3, "migrating": {0}}, replace(SMALL, database="migrate")),
}


@pytest.mark.parametrize(("facts", "plan"), PLANS.values(), ids=PLANS)
def test_the_plan_follows_from_the_survey(facts, plan):
    world = World(**facts)

    assert world.planner.plan(world.mutation) == plan
    assert world.planner.reached_by(world.mutation) == (plan.reached_by if plan else ())


def test_the_reference_is_the_whole_suite_in_a_fresh_interpreter_even_for_unreached_code():
    world = World(reach=[])

    planner = Planner(world.survey, world.inventory, "warm", reference=True)

    assert planner.plan(world.mutation) == Plan("process", (), (), (), "process", "migrate")
    assert planner.is_exact


def test_sites_are_numbered_from_the_files_first():
    world = World()
    other = world.add_mutation(2, [], replace(SUBJECT, path="b.py"))
    world.survey.first_sites["b.py"], world.survey.reach[12] = 10, [5]

    assert world.planner.plan(other).tests == [5]


def test_mutations_at_one_site_share_a_plan():
    world = World()

    assert world.planner.plan(world.add_mutation(0, REACH)) is world.planner.plan(world.mutation)


@pytest.mark.parametrize(
    ("mentions", "neighbours_reach", "candidates"),
    [
        pytest.param({"LIMIT": [5]}, [3, 4, 9], [3, 4], id="tests that run code which names it"),
        pytest.param({}, [3, 4, 9], [3, 4, 7], id="else those that run its file"),
    ],
)
def test_for_a_constant_the_candidates_are(mentions, neighbours_reach, candidates):
    constant = replace(SUBJECT, name="Ages.Rules.LIMIT", is_function=False)
    world = World(subject=constant, reach=[], at_import={0}, mentions=mentions, needs={9: frozenset({1})})
    world.add_mutation(5, neighbours_reach, SUBJECT)
    world.add_mutation(6, [7], replace(SUBJECT, name="is_child"))
    world.add_mutation(7, [8], replace(SUBJECT, path="b.py"))
    world.inventory.places[replace(SUBJECT, path="unsurveyed.py")] = 0

    assert world.planner.plan(world.mutation).candidates == candidates


def test_failing_those_every_test_is_one():
    world = World(reach=[], at_import={0})

    assert world.planner.plan(world.mutation).candidates == list(range(SIZE))


def test_a_narrowed_plan_has_only_the_given_tests_and_what_they_need():
    world = World(stateful={0}, readers={"ages.py": {8, 9}}, priors={2: {1}, 8: {7}})

    plan = world.planner.narrowed(world.planner.plan(world.mutation), {2, 8})

    assert (list(plan.candidates), plan.tests, plan.readers, plan.whole) == ([], [1, 2, 7, 8], [7, 8], None)


def test_a_test_is_prepared_by_those_it_needs_and_those_that_write_what_it_reads():
    planner = World(needs={9: frozenset({5})}, priors={9: {3}, 8: {2}}).planner

    assert planner.prepared([9, 1]) == [1, 3, 5, 9]


def test_only_quick_tests_with_no_tie_to_another_are_self_contained():
    ties = {"sensitive": {1, 2}, "sharing": {3}, "opaque": {2, 4}, "wavering": {4, 5, 6}, "needs": {6: {7}, 16: {7}}}
    ties |= {"writers": {"SEEN": [8]}, "readers": {"b.py": {9}}, "priors": {10: {0}}}
    tests = {11: {"claims": True}, 12: {"exclusive": True}, 13: {"wall": 0.03}, 14: {"wall": 0.029}}

    assert World(size=17, wall=0.001, tests=tests, **ties).planner.self_contained == {0, 14, 15}


@pytest.mark.parametrize(("size", "in_loop", "share"), [(SIZE, True, 0.2), (SIZE, False, 1), (3, True, 1)])
def test_a_loop_that_counts_nothing_gets_less_time_except_in_a_small_suite(size, in_loop, share):
    world = World(size=size)
    world.inventory.in_uncounted_loops.update([world.mutation] * in_loop)

    assert world.planner.cpu_share(world.mutation) == share


def test_the_tests_of_several_mutations_are_joined_unless_one_needs_them_all():
    world = World(readers={"b.py": {8}}, stateful={3})
    unreached, stateful = world.add_mutation(1, []), world.add_mutation(3, [0])
    other = world.add_mutation(2, [2, 5], replace(SUBJECT, path="b.py"))

    assert world.planner.tests_of([other, unreached, world.mutation]) == [0, 1, 2, 5, 8]
    assert world.planner.tests_of([world.mutation, stateful]) is None


@pytest.mark.parametrize(
    ("facts", "seconds"),
    [
        ({"reach": []}, 0),
        ({"tests": {1: {"wall": 0.02}}}, 0.008 + 0.02 + 0.2 * 0.12),
        ({"fastest": "process"}, 2 + 0.05 + 0.2 * 0.15),
        ({"at_import": {0}}, 0.46 + 0.05 + 0.2 * (1.5 + 0.46)),
        ({"size": 6}, 0.008 + 0.3 / 3 + 0.2 * (0.3 + 0.008)),
    ],
)
def test_an_estimate_is_the_start_one_test_and_a_fifth_of_a_survivors_tests(facts, seconds):
    world = World(startup=2, **facts)

    assert world.planner.estimate(world.mutation) == pytest.approx(seconds)


def test_warm_is_faster_than_cold_and_cold_than_process():
    assert [slower("warm", "cold"), slower("cold", "warm"), slower("cold", "process")] == ["cold", "cold", "process"]
