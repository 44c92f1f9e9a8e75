"""Controls, and the search for tests that waver."""

import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
from engine.simulation import SUBJECT, World, at_first, in_turn
from testmettle.engine.bench import holds
from testmettle.worker.messages import Edit, Order

from testmettle.model.trials import HarnessError
from testmettle.pool.workers import WorkerFailed

FAULT = HarnessError("OSError", "no memory")
NEUTRAL, OTHER_NEUTRAL = Edit("ages.py", 0, SUBJECT.source), Edit("ages.py", 1, "LIMIT = 3")


@pytest.mark.parametrize(("faults", "error"), [(0, None), (1, None), (2, FAULT)])
def test_a_harness_error_is_believed_the_second_time(faults, error):
    upsets = iter([{"error": FAULT}] * faults)
    world = World(upset=lambda order: next(upsets, None))

    trial = world.bench.run(world.suite, Order("warm", [0]))

    assert (trial.error, len(world.suite.orders)) == (error, min(faults + 1, 2))


def test_a_worker_without_an_answer_is_a_harness_error():
    def dies(order):
        raise WorkerFailed(FAULT)

    world = World(upset=dies)

    trial = world.bench.run(world.suite, Order("cold", [0], world.edit))

    assert (trial.route, trial.worker, trial.error) == ("cold", 7, FAULT)
    assert world.bench.take_strays(world.edit) == set()


@pytest.mark.parametrize(("tolerated", "failed", "culprits"), [(None, (), (1,)), ([], ("t1",), ())])
def test_suspects_end_no_trial_unless_the_order_says_so(tolerated, failed, culprits):
    world = World({}, {1: "fails"}, suspects=[1])

    trial = world.bench.run(world.suite, Order("warm", [0, 1], tolerated=tolerated))

    assert (trial.failed, trial.tolerated) == (failed, culprits)


@pytest.mark.parametrize(("seen", "strays"), [([[1], [2]], {1, 2}), ([[1], None], None), ([None, [2]], None)])
def test_strays_add_up_over_a_mutants_trials_if_each_shows_them(seen, strays):
    world = World()
    for world.suite.strays in seen:
        world.bench.run(world.suite, Order("warm", [0], world.edit))
    world.suite.strays = [9]
    world.bench.control(world.suite, "warm", [0], world.edit)

    assert [world.bench.take_strays(world.edit), world.bench.take_strays(world.edit)] == [strays, None]


def test_time_is_accounted_by_route_and_outcome(monkeypatch):
    monkeypatch.setattr("testmettle.engine.bench.time", SimpleNamespace(monotonic=iter(range(100, 200, 2)).__next__))
    world = World({1: "fails", 2: "spins"}, upset=lambda order: order.route == "process" and {"refusal": "no"})
    for route, test in [("warm", 0), ("warm", 0), ("warm", 1), ("cold", 2), ("process", 0)]:
        world.bench.run(world.suite, Order(route, [test], world.edit))
    world.bench.run(world.suite, Order("warm", [1], world.edit, scouts=True))
    world.bench.control(world.suite, "warm", [0])

    assert world.bench.seconds == 14
    assert world.bench.account() == [
        {"route": "warm", "purpose": "pass", "trials": 2, "seconds": 4},
        {"route": "warm", "purpose": "kill", "trials": 1, "seconds": 2},
        {"route": "cold", "purpose": "hang", "trials": 1, "seconds": 2},
        {"route": "process", "purpose": "pass", "trials": 1, "seconds": 2},
        {"route": "scout", "purpose": "kill", "trials": 1, "seconds": 2},
        {"route": "warm", "purpose": "control", "trials": 1, "seconds": 2},
    ]


def test_a_control_is_run_once_for_each_route_choice_of_tests_and_warm_neutral():
    world = World()
    asked = [("warm", [0]), ("warm", [1]), ("warm", None), ("cold", [0], NEUTRAL), ("warm", [0], NEUTRAL)]
    asked += [("warm", [0], OTHER_NEUTRAL), ("cold", [0], OTHER_NEUTRAL)]

    trials = [world.bench.control(world.suite, *control) for control in asked * 2]

    assert all(map(holds, trials))
    assert world.log == [
        "warm 0 unmutated",
        "warm 1 unmutated",
        "warm all unmutated",
        "cold 0 neutral",
        "warm 0 neutral",
        "warm 0 neutral",
    ]


def test_a_refusal_is_neither_repeated_nor_remembered():
    refusals = iter([{"refusal": "no fork"}])
    world = World(upset=lambda order: next(refusals, None))

    assert [holds(world.bench.control(world.suite, "warm", [0])) for _ in range(2)] == [False, True]


def test_a_test_that_fails_only_beside_other_trials_is_shaky():
    world = World({}, {1: at_first("fails")})

    assert holds(world.bench.control(world.suite, "warm", [0, 1]))
    assert (world.bench.shaky, world.bench.suspects) == ({1}, {})
    assert world.log == ["warm 0 1 unmutated", "warm 0 1 unmutated alone", *["warm 1 unmutated alone"] * 24]


def test_a_failure_outside_any_test_blames_none():
    upsets = iter([{"status": 3}])
    world = World(upset=lambda order: next(upsets, None))

    assert holds(world.bench.control(world.suite, "warm", [0]))
    assert (world.bench.shaky, len(world.log)) == (set(), 2)


@pytest.mark.parametrize("failure", [{"status": 2, "failed": ("test_a.py",)}, {"exceeded": "cpu", "killer": 0}])
def test_only_a_test_that_fails_is_looked_at(failure):
    world = World(upset=lambda order: failure)

    assert not holds(world.bench.control(world.suite, "warm", [0]))
    assert len(world.log) == 2


def test_a_test_that_always_fails_fails_the_control_and_is_no_suspect():
    world = World({}, {1: "fails"})

    assert world.bench.control(world.suite, "warm", [0, 1]).failed == ("t1",)
    assert (world.bench.shaky, world.bench.suspects) == (set(), {})


def test_tests_that_waver_by_themselves_become_suspects_and_the_control_holds():
    world = World({}, {1: in_turn("fails", "fails", "passes", "fails"), 2: in_turn("fails", "passes")})

    assert holds(world.bench.control(world.suite, "warm", [0, 1, 2]))
    assert world.bench.suspects == dict.fromkeys((1, 2), "both passed and failed in this run, with nothing mutated")
    assert world.log[-1] == "warm 0 1 2 unmutated alone"


def test_a_failed_control_is_run_again_once_its_culprit_is_a_suspect():
    world = World({}, {1: "fails"})
    world.bench.control(world.suite, "warm", [1])
    world.bench.suspects[1] = "is flaky"

    assert holds(world.bench.control(world.suite, "warm", [1]))


@pytest.mark.parametrize(("runtime", "looks"), [(0.1, 24), (0.5, 10), (60, 5)])
def test_a_steady_test_is_looked_at_once_and_less_often_if_it_is_slow(runtime, looks):
    world = World(upset=lambda order: {"status": 0, "finished": True, "runtime": runtime}, priors={3: {1}})

    assert [world.bench.look_for_wavering(world.suite, "cold", 3) for _ in range(2)] == [False, False]
    assert world.suite.orders == [Order("cold", [1, 3], fresh_chance=True, purpose="vetting")] * looks


def test_the_noop_is_the_whole_suite_in_a_fresh_interpreter_once():
    world = World()

    assert holds(world.bench.noop(world.suite)) and holds(world.bench.noop(world.suite))
    assert (world.log, world.suite.orders[0].purpose) == (["process all unmutated alone"], "control")


def test_trials_run_side_by_side_but_never_beside_one_that_must_be_alone():
    running, company, pair = set(), {}, threading.Barrier(2, timeout=20)

    def stays_a_moment(order):
        [test] = order.tests
        running.add(test)
        company[test] = set(running)
        if test < 2:
            pair.wait()
        threading.Event().wait(0.005)
        company[test] |= running
        running.remove(test)

    world = World(upset=stays_a_moment)

    def run(test):
        world.bench.run(world.suite, Order("warm", [test]), alone=test % 3 == 2)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(run, range(2)))
        list(pool.map(run, range(2, 14)))

    assert [company[test] for test in (2, 5, 8, 11)] == [{2}, {5}, {8}, {11}]
