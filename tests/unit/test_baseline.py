"""What follows from the records of an unmutated run: prerequisites, and which tests may run in place."""

import random

import pytest
from unit.simulation import effect, record, recording_of

from testmettle.model.baseline import Effect
from testmettle.run.recording import baseline_from, merged_fixtures

CHANGES = {"effect": effect({1})}
LASTING = {"effect": Effect(frozenset({1}), is_lasting=True)}


def noting(kind, text=""):
    return {"notes": [(kind, text)]}


def baseline_of(tests, **facts):
    return baseline_from(recording_of(tests, **facts))


WRITERS = {
    "it changes state": ({2: CHANGES}, {}, [2]),
    "another test reads its file": ({2: noting("wrote", "a/b"), 4: noting("data", "a/b")}, {}, [2]),
    "another test lists the folder": ({2: noting("wrote", "a/b"), 4: noting("lists", "a")}, {}, [2]),
    "no other test uses its file": ({2: noting("wrote", "a/b"), 4: noting("data", "a/c")}, {}, []),
    "both use one database": (
        dict.fromkeys((2, 4), noting("claim", "database shop")),
        {"shared": {"database shop"}},
        [2, 4],
    ),
    "both use one port": (dict.fromkeys((2, 4), noting("claim", "port 80")), {"shared": {"port 80"}}, []),
    "it sets up a fixture that changes state": (
        {test: {"fixtures": ("module m",)} for test in (2, 3)},
        {"fixtures": {"module m": CHANGES}},
        [2],
    ),
}


@pytest.mark.parametrize(("tests", "facts", "writers"), WRITERS.values(), ids=WRITERS)
def test_a_test_is_a_prerequisite_of_later_ones_if(tests, facts, writers):
    baseline = baseline_of(tests, **facts)

    assert baseline.with_prerequisites([6, 1]) == [1, *writers, 6]
    assert baseline.with_prerequisites([1]) == [1]


NOT_IN_PLACE = {
    "it changes what a rollback undoes": ({2: CHANGES}, {}, []),
    "it changes what none undoes": ({5: LASTING}, {}, [5]),
    "it starts a program": ({2: noting("program"), 3: noting("child")}, {}, [2, 3]),
    "it takes source from the disk": ({2: noting("read", "a.py"), 3: noting("load", "a.py")}, {}, [2, 3]),
    "it writes outside the copy": ({2: noting("claim", "/var/a")}, {}, [2]),
    "it takes a fixed port": ({2: noting("claim", "port 80")}, {"shared": {"port 80"}}, [2]),
    "it takes a free port": ({2: noting("claim", "port 40000")}, {}, []),
    "it commits to the database": ({2: noting("commits")}, {}, [2]),
    "it fails with probes": ({}, {"opaque": {"t2#"}}, [2]),
    "it fails beside another worker": ({}, {"contended": {"t2#"}}, [2]),
    "its module's fixture starts a program": (
        {2: {"fixtures": ("module m",)}},
        {"fixtures": {"module m": noting("program")}},
        [2],
    ),
}


@pytest.mark.parametrize(("tests", "facts", "unfit"), NOT_IN_PLACE.values(), ids=NOT_IN_PLACE)
def test_whether_a_test_may_run_in_place(tests, facts, unfit):
    baseline = baseline_of(tests, **facts)

    assert [place for place, test in enumerate(baseline.tests) if not test.may_run_in_place] == unfit


def test_in_place_each_test_starts_as_it_does_in_the_suite_whatever_the_order():
    for seed in range(300):
        chance = random.Random(seed)
        writers = set(chance.sample(range(8), chance.randint(0, 4)))
        first, last = sorted(chance.sample(range(8), 2))
        tests = {
            test: (CHANGES if test in writers else {}) | {"fixtures": ("module m",) * (first <= test <= last)}
            for test in range(8)
        }
        baseline = baseline_of(tests, fixtures={"module m": CHANGES})
        wanted, state = chance.sample(range(8), chance.randint(1, 8)), None

        steps = baseline.steps(wanted)

        for step in steps:
            if step.state is not None:
                assert not first < step.state <= last, "a fixture's value cannot be put back without setting it up"
                state = {test for test in baseline.writers if test < step.state}
            assert state == {test for test in {*writers, first} if test < step.test}, seed
            state |= {step.test} & {*writers, first}
        assert set(wanted) <= {step.test for step in steps}


def test_a_test_pays_for_its_wide_fixtures():
    baseline = baseline_of({2: {"wall": 1, "fixtures": ("module m",)}}, fixtures={"module m": {"wall": 2}})

    assert (baseline.tests[2].wall, baseline.seconds) == (3, 3)


def test_a_fixtures_set_ups_and_teardowns_add_up():
    parts = [
        record("module m", [1, 2], "fixture", [("data", "a")], wall=1),
        record("module m", [2, 3], "fixture", [("data", "b")], wall=2, **LASTING),
        record("t0#", [9]),
    ]

    [whole] = merged_fixtures(parts).values()

    assert (whole.hits, whole.wall, sorted(whole.noted("data"))) == ({1: 1, 2: 2, 3: 1}, 3, ["a", "b"])
    assert whole.effect.is_lasting


def test_places_close_up_over_a_test_that_did_not_run():
    recording = recording_of({}, flaky={"t1#", "t5#"})
    del recording.tests["t1#"]

    baseline = baseline_from(recording)

    assert [baseline.tests[place].case.id for place in baseline.flaky] == ["t5"]
