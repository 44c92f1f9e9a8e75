"""The verdict that a mutation's trials add up to. Their order is free."""

import random
from dataclasses import replace

import pytest
from unit.simulation import REACH, Suite, at_first, dawdles, given_mark, in_turn, on, record

from testmettle.model.baseline import ENDING
from testmettle.model.plan import REFERENCE, Planner
from testmettle.model.trials import RUNNERS, HarnessError, TrialRequest

DIRT = 99
FAULTS = [{"refusal": "no fork"}, {"error": HarnessError("OSError", "no memory")}]
READS = [("read", REACH.path)]


def when_mutated(**ending):
    return lambda request: request.is_mutated and ending


def random_suite(chance):
    """Make a suite that passes, in which tests may need earlier ones, and a mutant may spoil or mend later ones."""

    def some(tests, most):
        return chance.sample(list(tests), min(chance.randint(0, most), len(tests)))

    reach = sorted(chance.sample(range(8), chance.randint(1, 6)))
    leaves = {test: {test} for test in some(range(7), 2)}
    original = {test: given_mark(DIRT, "fails") for test in some(range(8), 2)}
    for writer in leaves:
        original |= {test: given_mark(writer, "passes", otherwise="fails") for test in some(range(writer + 1, 8), 1)}
    endings = ["fails", "spins", "waits", "deadlocks", "crashes", dawdles, dawdles]
    mutant = {test: chance.choice(endings) for test in some(reach, 2)}
    mutant_leaves = {test: chance.choice([set(), {DIRT}, {DIRT, *leaves.get(test, ())}]) for test in some(reach, 2)}
    for test, marks in mutant_leaves.items():
        if DIRT in marks and chance.random() < 0.5:  # As a cache does whose first caller gets a wrong answer.
            mutant[test] = given_mark(DIRT, "passes", otherwise="fails")
    refusing = some(RUNNERS[:3], 1)
    at_import = chance.random() < 0.3
    readers = tuple(sorted(some(range(8), 2))) if at_import else ()
    for test in some(readers, 1):
        mutant.setdefault(test, lambda request, state: "fails" if request.runner in RUNNERS[2:] else "passes")
    return Suite(
        mutant,
        original,
        reach=reach,
        leaves=leaves,
        mutant_leaves=mutant_leaves,
        notes={test: [("child", "")] for test in some(range(8), 2)},
        at_import=at_import,
        readers=chance.choice([readers, readers, None]),
        upset=lambda request: request.runner in refusing and {"refusal": "not here"},
    )


def test_a_mutation_is_caught_if_and_only_if_the_whole_suite_catches_it():
    wrong, survivors = [], 0
    for seed in (*range(1500), 11170, 24579):
        chance = random.Random(seed)
        suite = random_suite(chance)
        survives = suite.run(TrialRequest("subprocess", None)).passed
        survivors += survives

        ranked = chance.sample(suite.plan.tests, len(suite.plan.tests))
        verdict = suite.decide(ranked=ranked, favourite=chance.choice([None, *range(8)]))

        if verdict == "inconclusive" or (verdict == "survived") != survives:
            wrong.append(seed)
    assert wrong == []
    assert 300 < survivors < 1200


@pytest.mark.parametrize("at_import", [False, True])
@pytest.mark.parametrize(
    ("habit", "verdict"),
    [
        ("passes", "survived"),
        (dawdles, "survived"),
        ("fails", "killed"),
        ("spins", "timed out"),
        ("waits", "timed out"),
        ("deadlocks", "timed out"),
        ("crashes", "crashed"),
    ],
)
def test_the_verdict_says_how_the_test_ended(habit, verdict, at_import):
    suite = Suite({1: habit}, at_import=at_import)

    assert suite.decide() == verdict
    assert suite.judgement.trial.killer == (None if verdict == "survived" else 1)


def test_an_import_that_hangs_gets_one_short_try_before_its_full_limit():
    hang = {"status": 137, "exceeded": "cpu"}
    suite = Suite(at_import=True, upset=lambda one: hang if one.runner == "fresh import" and one.is_mutated else None)

    assert suite.decide() == "timed out"
    assert [one.tests for one in suite.requests if one.runner == "fresh import" and one.is_mutated] == [(), None]


def test_an_unreached_mutation_has_no_trial():
    suite = Suite(reach=[])

    assert (suite.decide(), suite.judgement.trial, suite.requests) == ("unreached", None, [])


def test_the_reference_runs_the_whole_suite_by_the_users_command_and_gives_it_all_its_time():
    suite = Suite({7: "fails"})

    assert (suite.decide(), suite.decide(plan=REFERENCE)) == ("survived", "killed")
    assert suite.requests[-2:] == [TrialRequest("subprocess", None), TrialRequest("subprocess", None, is_mutated=False)]


class TestOtherTests:
    def test_a_mutant_that_only_pollutes_is_caught_by_a_test_that_never_runs_it(self):
        suite = Suite({}, {7: given_mark(DIRT, "fails")}, mutant_leaves={2: {DIRT}})

        assert (suite.decide(), suite.judgement.trial.failed) == ("killed", ("t7",))

    def test_so_is_one_that_leaves_out_what_a_later_test_needs(self):
        needy = {7: given_mark(1, "passes", otherwise="fails")}

        assert Suite({}, needy, leaves={1: {1}}, mutant_leaves={1: set()}).decide() == "killed"

    def test_a_test_that_needs_an_earlier_one_kills_nothing_by_that(self):
        suite = Suite({}, {5: given_mark(4, "passes", otherwise="fails")}, reach=[5], leaves={4: {4}})

        assert suite.decide() == "survived"

    def test_a_failure_that_an_earlier_test_prevents_is_no_kill(self):
        first_caller = {2: given_mark(DIRT, "passes", otherwise="fails")}
        suite = Suite(first_caller, mutant_leaves={0: {DIRT}, 2: {DIRT}})

        assert suite.decide(ranked=[2, 1, 0]) == "survived"

    def test_a_test_that_reads_the_source_has_a_say(self):
        suite = Suite({7: "fails"}, notes={7: READS})

        assert (suite.decide(), suite.judgement.trial.failed) == ("killed", ("t7",))

    def test_so_has_one_that_fails_with_probes(self):
        suite = Suite({7: on("subprocess", "fails")}, opaque={"t7#"})

        assert (suite.decide(), suite.judgement.trial.route) == ("killed", "process")

    def test_a_test_that_tries_the_literals_of_the_source_gets_to_see_the_mutated_ones(self):
        suite = Suite({1: on("fresh import", "fails")}, notes={1: [("tries-literals", "")]})
        plan = Planner(suite.baseline).plan(replace(REACH, changes_literals=True))

        assert suite.decide(plan=plan) == "killed"

    def test_a_suite_whose_ending_decides_is_run_to_its_end(self):
        suite = Suite(
            ending=record(ENDING, kind="outside", notes=[("decides-status", "")]),
            upset=lambda request: request.is_mutated and request.tests is None and {"status": 1, "finished": True},
        )

        assert suite.decide() == "killed"

    @pytest.mark.parametrize(("earlier", "verdict"), [("passes", "survived"), ("fails", "killed")])
    @pytest.mark.parametrize("at_import", [False, True])
    def test_leaving_early_is_a_pass_unless_an_earlier_test_fails(self, earlier, verdict, at_import):
        suite = Suite({1: earlier, 5: "exits"}, reach=[1, 5], at_import=at_import)

        assert suite.decide(ranked=[5, 1]) == verdict


class TestImport:
    def test_a_failure_where_the_import_was_not_mutated_is_only_a_hint(self):
        assert Suite({1: on("in place", "fails")}, at_import=True).decide() == "survived"

    @pytest.mark.parametrize(
        ("ending", "verdict"),
        [
            pytest.param({"status": 137, "exceeded": "cpu"}, "timed out", id="a hang before any test"),
            pytest.param({"status": 2, "finished": True, "failed": ("test_a.py",)}, "killed", id="no collection"),
            pytest.param({"status": 1, "finished": True, "started": 3}, "killed", id="a failure after the last test"),
        ],
    )
    def test_a_mutant_can_be_caught_outside_any_test(self, ending, verdict):
        assert Suite(upset=when_mutated(**ending), at_import=True).decide() == verdict


class TestHangs:
    @pytest.mark.parametrize("hang", ["spins", "waits"])
    def test_a_hang_is_not_waited_out_if_another_test_fails(self, hang):
        suite = Suite({1: hang, 2: "fails"})

        assert suite.decide() == "killed"
        assert all(request.is_hasty for request in suite.requests if request.is_mutated)

    @pytest.mark.parametrize("hang", ["spins", "waits"])
    def test_the_full_limit_is_waited_out_once(self, hang):
        suite = Suite(dict.fromkeys(range(6), hang), reach=range(6))

        assert suite.decide() == "timed out"
        assert sum(request.is_mutated and not request.is_hasty for request in suite.requests) == 1

    def test_a_test_that_reads_the_source_may_hang_too(self):
        assert Suite({7: "spins"}, notes={7: READS}).decide() == "timed out"

    def test_a_test_that_hangs_unmutated_too_catches_nothing(self):
        assert Suite({}, {1: "spins"}).decide() == "inconclusive"


class TestDoubtfulKills:
    @pytest.mark.parametrize("ending", ["crashes", "fails"])
    def test_what_happens_only_once_catches_nothing(self, ending):
        assert Suite({0: at_first(ending)}).decide() == "survived"

    @pytest.mark.parametrize("runner", RUNNERS[:3])
    def test_a_runner_on_which_a_test_fails_unmutated_kills_nothing(self, runner):
        faster = RUNNERS[: RUNNERS.index(runner)]
        suite = Suite({}, {0: on(runner, "fails")}, upset=lambda request: request.runner in faster and FAULTS[0])

        assert suite.decide() == "survived"

    def test_where_it_fails_on_every_runner_there_is_no_verdict(self):
        suite = Suite({}, {0: "fails"})

        assert (suite.decide(finds_all_killers=True), suite.judgement.killers) == ("inconclusive", ())

    @pytest.mark.parametrize("fault", FAULTS)
    @pytest.mark.parametrize(("habit", "verdict"), [("passes", "survived"), ("fails", "killed")])
    @pytest.mark.parametrize(("refusing", "route"), [(1, "warm"), (2, "cold"), (3, "process")])
    def test_a_runner_that_runs_nothing_is_left_for_the_next(self, fault, habit, verdict, refusing, route):
        suite = Suite({0: habit}, upset=lambda request: request.runner in RUNNERS[:refusing] and fault)

        assert (suite.decide(), suite.judgement.trial.route) == (verdict, route)

    @pytest.mark.parametrize("fault", FAULTS)
    def test_if_none_runs_anything_there_is_no_verdict(self, fault):
        assert Suite(upset=when_mutated(**fault)).decide() == "inconclusive"


class TestFlakyTests:
    def test_a_steady_tests_kill_spares_the_repeats(self):
        suite = Suite({0: "fails", 2: "fails"}, flaky=[0])

        assert (suite.decide(), suite.judgement.trial.failed, suite.judgement.controls) == ("killed", ("t2",), ())

    @pytest.mark.parametrize("at_import", [False, True])
    def test_a_flaky_tests_kill_counts_with_its_evidence(self, at_import):
        suite = Suite({1: "fails"}, flaky=[1], at_import=at_import)

        assert (suite.decide(), suite.judgement.trial.failed) == ("killed", ("t1",))
        assert [(control.test, control.confirmed) for control in suite.judgement.controls] == [("t1", True)]

    @pytest.mark.parametrize("habit", [at_first("fails"), at_first("fails", "fails", "fails"), at_first("crashes")])
    def test_one_pass_with_the_mutation_shows_that_it_was_luck(self, habit):
        suite = Suite({1: habit}, flaky=[1])

        assert (suite.decide(), suite.judgement.trial.passed) == ("survived", True)

    def test_a_flaky_test_that_fails_either_way_leaves_it_inconclusive(self):
        suite = Suite({2: at_first("fails")}, {1: "fails"}, flaky=[1, 2])

        assert (suite.decide(), suite.judgement.trial.failed) == ("inconclusive", ("t1",))

    def test_another_flaky_test_may_still_settle_it(self):
        suite = Suite({2: "fails"}, {1: "fails"}, flaky=[1, 2])

        assert (suite.decide(), suite.judgement.trial.failed) == ("killed", ("t2",))

    def test_the_deciding_trial_is_one_with_the_mutation(self):
        assert Suite({1: "spins"}, {1: in_turn("fails", "passes")}, flaky=[1]).decide() == "timed out"

    def test_a_pair_tells_nothing_if_its_prerequisite_fails_unmutated(self):
        def fails_in_pairs(request, state):
            return "fails" if request.judges_flaky else "passes"

        suite = Suite({0: "passes", 1: "fails"}, {0: fails_in_pairs}, flaky=[1], leaves={0: {0}})

        assert suite.decide() == "inconclusive"

    def test_it_is_tried_after_its_prerequisites(self):
        assert Suite({2: given_mark(1, "fails")}, flaky=[2], leaves={1: {1}}).decide() == "killed"

    def test_it_may_notice_what_a_mutant_leaves_in_an_earlier_test(self):
        suite = Suite({}, {7: given_mark(DIRT, "fails")}, flaky=[7], mutant_leaves={1: {DIRT}})

        assert suite.decide() == "killed"

    def test_it_is_repeated_by_the_runner_on_which_it_failed(self):
        suite = Suite({7: on("subprocess", "fails")}, flaky=[7], opaque={"t7#"})

        assert (suite.decide(), suite.judgement.trial.route) == ("killed", "process")

    @pytest.mark.parametrize("at_import", [False, True])
    def test_the_tests_after_one_that_crashes_still_run(self, at_import):
        suite = Suite({0: "crashes", 7: "fails"}, reach=[0, 7], flaky=[0], leaves={0: {0}}, at_import=at_import)

        assert (suite.decide(), suite.judgement.trial.failed) == ("killed", ("t7",))

    @pytest.mark.parametrize("fault", FAULTS)
    def test_repeats_that_cannot_run_give_no_verdict(self, fault):
        suite = Suite({1: "fails"}, upset=lambda request: request.judges_flaky and fault, flaky=[1])

        assert suite.decide() == "inconclusive"


class TestAllKillers:
    def killers(self, *habits, **facts):
        suite = Suite(*habits, **facts)
        suite.decide(finds_all_killers=True)
        return suite.judgement.killers

    @pytest.mark.parametrize("reach", [[], [0]])
    def test_an_alive_mutation_has_none(self, reach):
        assert self.killers(reach=reach) == ()

    def test_each_test_that_fails_hangs_or_crashes_is_one(self):
        assert self.killers({0: "fails", 1: "spins", 3: "fails", 4: "crashes"}, reach=range(6)) == (0, 1, 3, 4)

    def test_a_test_that_fails_unmutated_in_that_company_is_none(self):
        assert self.killers({0: "fails", 1: "fails"}, {2: on("fork", "fails")}) == (0, 1)

    def test_so_may_a_test_be_that_reads_the_source(self):
        assert self.killers({1: "fails", 7: "fails"}, notes={7: READS}) == (1, 7)

    def test_where_the_whole_suite_decides_any_test_may_be_one(self):
        assert self.killers({0: "fails", 7: "fails"}, at_import=True) == (0, 7)

    def test_they_are_found_without_fork(self):
        without_fork = {"upset": lambda request: request.runner == "fork" and FAULTS[0]}

        assert self.killers({0: "fails", 2: "fails"}, **without_fork) == (0, 2)

    def test_a_flaky_test_must_fail_in_pairs(self):
        assert self.killers({0: "fails", 1: "fails", 2: at_first("fails")}, flaky=[1, 2]) == (0, 1)

    def test_and_is_none_if_its_pairs_cannot_run(self):
        without_pairs = {"upset": lambda request: request.judges_flaky and FAULTS[0]}

        assert self.killers({0: "fails", 1: "fails"}, flaky=[1], **without_pairs) == (0,)

    def test_a_mutant_that_breaks_collection_has_none(self):
        assert self.killers(upset=when_mutated(status=2, finished=True), at_import=True) == ()
