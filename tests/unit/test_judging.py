"""From mutations to results: neutrals, detours to a slower route, and kills that are judged again."""

from dataclasses import replace

import pytest
from engine.simulation import SUBJECT, World, after, at_first, in_turn, is_mutated, on
from testmettle.engine.judging import Judge, suspect_remarks

from testmettle.model.results import Result
from testmettle.model.trials import Trial, Verdict

QUICK = 0.001


class Run(World):
    def start(self, known=(), matrix=False, workers=1):
        self.judge = Judge(self.survey, self.inventory, self.planner, self.bench, dict(known).get, matrix)
        self.judge.begin([self.suite] * workers)
        return self

    def results(self, mutation=None):
        return list(self.judge.results(self.suite, mutation or self.mutation))

    def verdicts(self, mutation=None):
        results = self.results(mutation)
        return [(one.kind, one.verdict.value, one.trial and one.trial.route) for one in results]

    def to_judge_again(self, results):
        return self.judge.to_judge_again([self.suite], results)


def test_a_subjects_neutral_comes_once_before_its_first_mutation():
    run = Run({0: "fails"})
    second = run.add_mutation(1, [4, 5])
    run.start()

    [neutral, first], [last] = run.results(), run.results(second)

    name = "ages:is_adult:ages.py:1"
    assert (neutral.kind, neutral.subject, neutral.verdict, neutral.runtime) == ("neutral", name, "survived", 0.1)
    assert (first.identification, first.verdict, first.killers) == (f"evil:{name}:c0de", "killed", None)
    assert (last.identification, last.verdict) == (f"evil:{name}:site1", "survived")
    assert [line for line in run.log if "neutral" in line] == ["warm 0 4 neutral"]
    assert 0 < first.runtime < 60
    assert run.edit in [order.edit for order in run.suite.orders]


def test_a_neutrals_code_is_the_start_of_its_sources_sha256():
    [neutral, _] = Run(subject=replace(SUBJECT, source="abc")).start().results()

    assert neutral.code == "ba7816"


@pytest.mark.parametrize("fastest", ["warm", "cold"])
def test_an_unreached_mutation_has_no_trial(fastest):
    run = Run(reach=[], fastest=fastest).start()

    [neutral, result] = run.results()

    assert result == Result("evil", SUBJECT.identification, "c0de", Verdict.UNREACHED, None)
    assert (neutral.trial.route, run.log) == (fastest, ["warm 0 neutral" if fastest == "warm" else "cold 0 unmutated"])


@pytest.mark.parametrize(
    ("facts", "neutral"),
    [
        pytest.param({"tests": {1: {"wall": 0.04}}, "priors": {1: {0}}}, "warm 0 1 neutral", id="the quickest"),
        pytest.param({"suspects": [0]}, "warm 1 neutral", id="not a suspect"),
        pytest.param({"tests": {0: {"wall": QUICK}, 2: {"wall": 0.02}}, "sharing": {0}}, "scout 2 neutral hasty"),
        pytest.param({"at_import": {0}, "tests": {9: {"wall": QUICK}}}, "cold 9 unmutated", id="any, when cold"),
        pytest.param({"size": 3}, "warm all neutral", id="all of a small suite"),
        pytest.param({"size": 3, "reach": []}, "warm all unmutated", id="shared if nothing is swapped"),
    ],
)
def test_a_neutral_runs_few_tests(facts, neutral):
    run = Run(**facts).start()

    run.results()

    assert run.log[0] == neutral


def test_a_neutral_takes_the_fastest_route_that_a_mutation_of_its_subject_takes():
    run = Run(at_import={0}, reach=[7])
    run.add_mutation(1, [4])

    assert run.start().verdicts() == [("neutral", "survived", "warm"), ("evil", "survived", "cold")]
    assert run.log[0] == "warm 4 neutral"


@pytest.mark.parametrize("ending", [{"status": 0, "finished": True}, {"status": 1, "started": 1}])
def test_a_neutral_that_a_scout_does_not_pass_gets_a_fork(ending):
    run = Run(upset=lambda order: order.scouts and ending, wall=QUICK).start()

    assert run.verdicts()[0] == ("neutral", "survived", "warm")
    assert run.log[:2] == ["scout 0 neutral hasty", "warm 0 neutral"]
    assert (run.suite.orders[0].tolerated, run.suite.orders[0].purpose) == ([], "control")


def test_a_neutral_whose_test_needs_others_gets_the_whole_suite():
    run = Run({}, {1: after(0, "passes", otherwise="fails")}, reach=[1]).start()

    assert run.verdicts() == [("neutral", "survived", "warm"), ("evil", "survived", "warm")]
    assert "warm all neutral" in run.log


@pytest.mark.parametrize("wall", [QUICK, 0.05])
def test_a_refused_route_is_left_for_the_next(wall):
    run = Run({0: "fails"}, {}, lambda order: order.route == "warm" and {"refusal": "threads"}, wall=wall).start()

    assert run.verdicts() == [("neutral", "survived", "cold"), ("evil", "killed", "cold")]
    assert run.judge.detours == {"threads": 1}
    assert sum("neutral" in line for line in run.log) == 1


def test_so_is_a_route_that_refuses_only_the_mutation():
    run = Run(upset=lambda order: order.route == "warm" and is_mutated(order) and {"refusal": "no swap"}).start()

    assert run.verdicts() == [("neutral", "survived", "warm"), ("evil", "survived", "cold")]
    assert run.judge.detours == {"no swap": 1}


def test_a_route_on_which_tests_fail_unmutated_kills_nothing():
    run = Run({}, {0: on("warm", "fails")}).start()

    assert run.verdicts() == [("neutral", "survived", "cold"), ("evil", "survived", "cold")]
    assert run.judge.detours == {"the warm route failed its check": 1}


def test_nor_does_one_on_which_only_the_neutral_fails():
    run = Run({0: on("warm", "fails")}, {}, lambda order: order.edit and not is_mutated(order) and {"status": 1})
    second = run.add_mutation(1, [0])

    assert run.start().verdicts()[-1] == run.verdicts(second)[-1] == ("evil", "survived", "cold")
    assert run.judge.detours == {"the warm route failed its check": 2}


def test_nor_one_that_is_faster_than_the_plan_allows():
    run = Run({0: on("warm", "fails")}, at_import={0}).start()

    assert run.verdicts()[-1] == ("evil", "survived", "cold")


def test_where_no_route_passes_there_is_a_noop_and_no_verdict():
    run = Run({}, {0: "fails"}).start(matrix=True)

    neutral, noop, result = run.results()

    assert (neutral.verdict, neutral.trial.route) == ("killed", "process")
    assert noop == replace(neutral, kind="noop")
    assert (result.verdict, result.killers) == ("inconclusive", ())


def test_a_replay_is_the_whole_suite_in_a_fresh_interpreter_with_all_its_time():
    run = Run({20: "fails"}).start()
    run.inventory.in_uncounted_loops.add(run.mutation)

    [_, chosen] = run.results()
    shares = {order.cpu_share for order in run.suite.orders if is_mutated(order)}
    replayed = run.judge.replay(run.suite, run.mutation)

    assert (chosen.verdict, shares) == ("survived", {0.2})
    assert (replayed.verdict, run.log[-2], run.suite.orders[-2].cpu_share) == ("killed", "process all", 1)


@pytest.mark.parametrize(
    ("mutant", "upset", "killers"),
    [
        ({}, None, ()),
        ({0: "fails", 2: "fails"}, None, (0, 2)),
        ({0: "fails", 1: "fails"}, {"refusal": "no fork"}, (0,)),
    ],
)
def test_the_matrix_has_every_killer_that_can_be_confirmed(mutant, upset, killers):
    run = Run(mutant, {}, lambda order: order.purpose == "suspect" and upset).start({"t1": "is flaky"}, matrix=True)

    assert run.results()[-1].killers == killers


def test_hints_and_narrowed_plans_are_used():
    run = Run()
    narrowed, unreached = run.add_mutation(1, [4, 5]), run.add_mutation(2, [])
    run.start().judge.hint(run.mutation, 2)
    run.judge.narrow(narrowed, [5])
    run.judge.narrow(unreached, [5])

    run.results(), run.results(narrowed), run.results(unreached)

    assert (run.log[1], run.log[-2:]) == ("warm 2 hasty", ["warm 0 1 2 hasty", "warm 5 hasty"])


@pytest.mark.parametrize(("seen", "strays"), [([4], (4,)), (None, None)])
def test_strays_are_kept_for_each_mutation(seen, strays):
    run = Run().start()
    run.suite.strays = seen

    run.results()

    assert run.judge.strays == {run.mutation: strays}


def test_a_mutant_that_waits_does_so_on_a_spare():
    run, spare = Run({0: "waits"}).start(workers=2), World({0: "waits"}).suite
    spare.number, spare.spares, run.suite.spares = 8, [None], [spare]

    result = run.results()[-1].result(timeout=20)

    assert (result.verdict, result.trial.worker) == ("timed out", 8)


def test_known_suspects_are_named_and_their_kills_come_with_evidence():
    run = Run({1: "fails"}).start({"t9": "is quarantined", "t1": "is flaky"})

    results = run.results()

    assert [(control.test, control.confirmed) for control in results[-1].controls] == [("t1", True)]
    assert run.to_judge_again(results) == []
    assert run.judge.remarks() == [
        "Flaky test: t1 is flaky.",
        "Flaky test: t9 is quarantined.",
        "A flaky test's kill counted only once repeats put luck at under 1 in a million.",
    ]


def test_a_suspect_is_known_before_the_run_begins():
    run = Run(suspects=[2])

    judge = Judge(run.survey, run.inventory, run.planner, run.bench, {"t1": "is flaky"}.get, matrix=False)

    assert [judge.is_suspect(test) for test in range(3)] == [False, True, True]


@pytest.mark.parametrize(("count", "rest"), [(5, []), (6, ["And 1 more."]), (1205, ["And 1,200 more."])])
def test_five_suspects_are_named_and_the_rest_counted(count, rest):
    remarks = suspect_remarks({f"t{test}": "is flaky" for test in range(count)})

    assert remarks[4:-1] == ["Flaky test: t4 is flaky.", *rest]


def test_no_suspects_need_no_remark():
    assert Run().start().judge.remarks() == []


def test_tests_that_wavered_in_the_survey_are_suspects_or_shaky_unless_order_explains_it():
    coins = {test: in_turn("fails", "passes") for test in (1, 4, 5)}
    explained = {"fail_reversed": {3}, "needs": {4: frozenset({0})}, "opaque": {5}}

    run = Run({2: "fails"}, coins, wavering={1, 2, 3, 4, 5}, **explained).start()

    assert (list(run.judge.suspects()), run.bench.shaky) == (["t1"], {2})
    assert run.to_judge_again([Result("evil", "a", "b", Verdict.KILLED, Trial("warm", killer=2))]) == []


def test_the_kill_of_a_test_that_turns_out_flaky_is_judged_again():
    run = Run({0: at_first("fails")}, {0: in_turn("passes", "passes", "passes", "fails")}).start()
    results = run.results()

    assert results[-1].verdict == "killed"
    assert run.to_judge_again(results) == results[-1:]
    assert (list(run.judge.suspects()), run.to_judge_again(results)) == (["t0"], [])


def test_so_is_one_from_an_earlier_run_or_in_the_matrix():
    run = Run({}, {test: in_turn("passes", "fails") for test in (4, 5)}).start()
    earlier = Result("evil", "a", "b", Verdict.KILLED, Trial("warm", killer=4))
    in_matrix = Result("evil", "a", "c", Verdict.KILLED, Trial("warm", killer=0), killers=(0, 5))
    run.judge.doubt([4])

    assert run.to_judge_again([earlier, Result("evil", "a", "d", Verdict.UNREACHED, None), in_matrix]) == [
        earlier,
        in_matrix,
    ]


def test_and_once_that_of_a_test_which_turns_out_shaky():
    run = Run({0: "fails"}).start()
    results = run.results()
    run.bench.shaky.add(0)

    assert [run.to_judge_again(results), run.to_judge_again(results)] == [results[-1:], []]


def test_each_steady_killer_is_repeated_16_times_once():
    run = Run(suspects=[6], wall=QUICK).start()
    for killers in ([4], [4, 5, 6], [4, 5]):
        run.judge.doubt(killers)
        run.to_judge_again([])

    assert [order.tests for order in run.suite.orders] == [[4] * 16, [5] * 16]
