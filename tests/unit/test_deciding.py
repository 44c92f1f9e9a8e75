"""Which trials a mutation goes through, and which of them decides. A line of a log is one trial."""

from dataclasses import replace

import pytest
from engine.simulation import SIZE, SUBJECT, World, after, at_first, dawdles, in_turn, is_mutated, on
from hypothesis import given, settings
from hypothesis import strategies as st
from testmettle.engine.deciding import Decision, Unsound
from testmettle.engine.killers import Killers
from testmettle.worker.messages import Order

from testmettle.model.trials import HarnessError, Trial, judge

QUICK = 0.001
STATEMENT = replace(SUBJECT, is_function=False)


class Case(World):
    def __init__(self, *habits, cpu_share=1, database="template", **facts):
        super().__init__(*habits, **facts)
        self.killers = Killers(self.survey)
        plan = replace(self.planner.plan(self.mutation), database=database)
        self.decision = Decision(
            self.bench, self.survey, self.planner, self.killers, self.suite, self.mutation, self.edit, plan, cpu_share
        )

    def decide(self, route=None):
        self.trial, trusted = self.decision.by(route or self.decision.plan.route)
        return judge(self.trial).value if trusted else "inconclusive"

    def all_killers(self):
        self.decide()
        self.log.clear()
        return self.decision.all_killers(self.trial)


def numbers(tests):
    return " ".join(map(str, tests))


def when_mutated(**ending):
    return lambda order: ending if is_mutated(order) else None


@st.composite
def cases(draw):
    """Any suite of which the survey is true, or which differs from it in ways that a control can show."""
    tests = st.integers(0, 7)
    reach = sorted(draw(st.sets(tests, min_size=1)))
    endings = st.sampled_from(["fails", "fails slowly", "spins", "waits", "deadlocks", "crashes", dawdles])
    needy = draw(st.sets(st.integers(1, 7), max_size=2))
    original = {test: after(0, "passes", otherwise="fails") for test in needy}
    return Case(
        draw(st.dictionaries(st.sampled_from(reach), endings, max_size=4)) | original,
        original,
        reach=reach,
        tests={test: {"wall": draw(st.sampled_from([QUICK, 0.05, 1]))} for test in reach},
        sensitive=draw(st.sets(tests, max_size=3)) | needy,
        stateful=draw(st.sets(st.just(0))),
        at_import=draw(st.sets(st.just(0))),
        fastest=draw(st.sampled_from(["warm", "cold", "process"])),
        cpu_share=draw(st.sampled_from([1, 0.2])),
    )


@settings(max_examples=150, derandomize=True, deadline=None)
@given(cases())
def test_a_mutation_is_caught_if_and_only_if_the_whole_suite_catches_it(case):
    plain = case.suite.run(Order("process", None, case.edit))

    assert (case.decide() == "survived") == plain.passed


class TestOrderOfTrials:
    def test_a_survivor_passes_a_guess_and_then_every_test_that_reaches_it(self):
        case = Case()

        assert case.decide() == "survived"
        assert case.log == ["warm 0 hasty", "warm 0 1 2 hasty"]

    def test_a_guess_of_all_the_tests_is_not_run_twice(self):
        case = Case(reach=[4])

        assert (case.decide(), case.log) == ("survived", ["warm 4 hasty"])

    def test_a_killer_must_pass_unmutated(self):
        case = Case({0: "fails"})

        assert (case.decide(), case.log) == ("killed", ["warm 0 hasty", "warm 0 unmutated"])
        assert case.killers.proven == {0}

    def test_a_later_killer_is_checked_by_itself(self):
        case = Case({1: "fails"})

        assert case.decide() == "killed"
        assert case.log[1:] == ["warm 0 1 2 hasty", "warm 1", "warm 1 unmutated"]

    def test_a_killer_comes_with_the_tests_that_prepare_for_it(self):
        case = Case({5: "fails"}, reach=[5, 6], priors={5: {3}})

        assert (case.decide(), case.log) == ("killed", ["warm 3 5 hasty", "warm 3 5 unmutated"])

    def test_the_killer_of_an_earlier_run_goes_first(self):
        case = Case()
        case.killers.hints[case.mutation] = 2

        case.decide("cold")

        assert case.log == ["cold 2 hasty", "cold 0 1 2 hasty"]

    def test_but_not_if_it_has_become_a_suspect(self):
        case = Case(suspects=[2])
        case.killers.hints[case.mutation] = 2

        case.decide()

        assert case.log[0] == "warm 0 hasty"

    def test_a_hint_leaves_the_other_guesses_in_place(self):
        case = Case(reach=range(20))
        case.killers.hints[case.mutation] = 2

        case.decide()

        assert case.log[:2] == ["warm 2 hasty", "warm 2 0 1 3 4 5 hasty"]

    @pytest.mark.parametrize(("count", "guesses"), [(4, "0 1"), (8, "0 1 2"), (12, "0 1 2 3"), (SIZE, "0 1 2 3 4 5")])
    def test_warm_guesses_take_about_a_quarter_of_the_time_and_are_six_at_most(self, count, guesses):
        case = Case(reach=range(count))

        case.decide()

        assert case.log[0] == f"warm {guesses} hasty"

    def test_a_test_that_prepares_the_best_guess_is_guessed_once(self):
        case = Case(reach=range(8), priors={1: {0}}, tests={1: {"wall": 0.04}})

        case.decide()

        assert case.log[0] == "warm 0 1 2 3 hasty"

    def test_quick_tests_get_their_chance_before_a_slow_one(self):
        case = Case(reach=range(9), tests={0: {"wall": 2}})

        case.decide()

        assert case.log[1:] == ["warm 1 2 3 4 5 6 7 8 hasty", "warm 0 1 2 3 4 5 6 7 8 hasty"]

    @pytest.mark.parametrize(
        "times",
        [
            pytest.param({"wall": QUICK, "tests": {0: {"wall": 0.08}}, "stateful": {0}}, id="all take little"),
            pytest.param({"wall": 0.05, "tests": {0: {"wall": 0.7}}}, id="the quick ones add up"),
            pytest.param({"wall": 0.05, "tests": {0: {"wall": 0.55}}}, id="none is quick"),
        ],
    )
    def test_quick_tests_are_not_set_apart_for_a_small_gain(self, times):
        case = Case(reach=range(9), **times)

        case.decide()

        assert case.log[1] == "warm 0 1 2 3 4 5 6 7 8 hasty"

    def test_only_the_warm_route_sets_quick_tests_apart(self):
        case = Case(reach=range(9), tests={0: {"wall": 2}}, fastest="cold")

        case.decide()

        assert case.log[1:] == ["cold 0 1 2 3 4 5 6 7 8 hasty"]

    def test_cold_guesses_come_from_two_files(self):
        case = Case(reach=range(4), tests={1: {"file": "test_b.py"}, 2: {"file": "test_c.py"}}, fastest="cold")

        case.decide()

        assert case.log == ["cold 0 1 3 hasty", "cold 0 1 2 3 hasty"]

    @pytest.mark.parametrize(("startup", "guesses"), [(0, "0"), (0.5, "0 1 2"), (0.9, "0 1 2 3 4")])
    def test_cold_guesses_take_a_quarter_of_the_time_to_start(self, startup, guesses):
        case = Case(reach=range(9), fastest="cold", startup=startup)

        case.decide()

        assert case.log[0] == f"cold {guesses} hasty"

    @pytest.mark.parametrize(
        ("facts", "first"),
        [
            ({"fastest": "cold", "reach": [0, 1]}, ["cold 1 hasty", "cold 0 1 hasty"]),
            ({"fastest": "cold", "startup": 0}, ["cold 1 hasty", "cold 0 1 2 hasty"]),
            ({"reach": range(4)}, ["warm 1 0 hasty", "warm 0 1 2 3 hasty"]),
        ],
    )
    def test_a_killer_on_the_same_line_is_tried_first_and_once(self, facts, first):
        case = Case(**facts)
        case.killers.learn(case.mutation, 1)

        case.decide()

        assert case.log == first

    @pytest.mark.parametrize(("mutant", "last"), [({}, ["cold all"]), ({0: "fails"}, ["cold 0 hasty"])])
    def test_guessing_stops_where_the_neighbours_survive(self, mutant, last):
        case = Case(mutant, at_import={0}, subject=STATEMENT, reach=[0])
        for _ in range(6):
            case.decide()
        case.log.clear()

        case.decide()

        assert case.log == last

    def test_a_kill_among_survivors_brings_guessing_back(self):
        case = Case(at_import={0}, subject=STATEMENT, reach=[0])
        for outcome in ["passes"] * 6 + ["fails"] * 3:
            case.suite.mutant[0] = outcome
            case.decide()

        assert not case.killers.expects_survival(case.mutation)

    @pytest.mark.parametrize(
        ("facts", "guess"), [({"stateful": {0}}, "warm 0 hasty"), ({"fastest": "cold", "startup": 0}, "cold 0 hasty")]
    )
    def test_guessing_goes_on_where_it_saves_more_than_a_fresh_import(self, facts, guess):
        case = Case(**facts)
        for _ in range(8):
            case.killers.note_outcome(case.mutation, survived=True)

        case.decide()

        assert case.log[0] == guess

    def test_every_trial_of_the_mutant_gets_its_database_and_share_of_time(self):
        case = Case({1: "fails"}, suspects=[1], database="migrate", cpu_share=0.2)

        case.decide()

        assert {(order.database, order.cpu_share) for order in case.suite.orders} == {("migrate", 0.2)}


class TestWholeSuite:
    def test_stateful_code_survives_only_the_whole_suite(self):
        case = Case({9: after(2, "fails")}, stateful={0})

        assert case.decide() == "killed"
        assert case.log == ["warm 0 hasty", "warm 0 1 2 hasty", "warm all", "warm all unmutated"]
        assert case.killers.proven == {9}

    def test_code_that_runs_at_import_goes_from_a_guess_to_the_whole_suite(self):
        case = Case(at_import={0}, subject=STATEMENT)

        assert (case.decide(), case.log) == ("survived", ["cold 0 1 2 hasty", "cold all"])

    def test_tests_that_read_the_source_get_a_fresh_import(self):
        case = Case(readers={"ages.py": {8}})

        assert (case.decide(), case.log[1:]) == ("survived", ["warm 0 1 2 hasty", "cold 8 hasty"])

    def test_with_a_reader_the_whole_suite_gets_one_too(self):
        case = Case(readers={"ages.py": {8}}, stateful={0})

        case.decide()

        assert case.log[-1] == "cold all"

    def test_a_suite_whose_ending_decides_is_run_to_its_end(self):
        case = Case(ending_decides=True)

        case.decide()

        assert case.log == ["warm 0 hasty", "warm 0 1 2 hasty", "cold all"]

    def test_a_slower_route_than_planned_is_kept_for_the_whole_suite(self):
        case = Case(size=3)

        assert (case.decide("process"), case.log) == ("survived", ["process all"])

    def test_guesses_that_only_the_whole_suite_could_confirm_are_skipped(self):
        case = Case(stateful={0}, sensitive={0, 1, 2})

        assert (case.decide(), case.log) == ("survived", ["warm all"])

    def test_without_state_such_tests_are_enough_for_survival(self):
        case = Case(sensitive={0, 1, 2})

        assert (case.decide(), case.log[-1]) == ("survived", "warm 0 1 2 hasty")

    def test_a_failure_that_needs_other_tests_is_judged_in_the_whole_suite(self):
        case = Case({2: after(1, "fails")})

        assert case.decide() == "killed"
        assert case.log[2:] == ["warm 2", "warm all", "warm all unmutated"]

    def test_a_test_that_fails_by_itself_anyway_kills_nothing(self):
        case = Case({}, {5: after(4, "passes", otherwise="fails")}, reach=[5])

        assert (case.decide(), case.log[-1]) == ("survived", "warm all")

    def test_a_failure_that_depends_on_order_waits_for_another_killer(self):
        case = Case({0: "fails", 2: "fails"}, sensitive={0}, reach=[0, 2], tests={2: {"wall": 5}})

        assert case.decide() == "killed"
        assert case.log == ["warm 0 hasty", "warm 2 hasty", "warm 2 unmutated"]

    def test_and_without_one_it_goes_to_the_whole_suite(self):
        case = Case({1: after(3, "passes", otherwise="fails")}, sensitive={1}, reach=[1, 2])

        assert case.decide() == "killed"
        assert case.log == ["warm 2 hasty", "warm 1 2 hasty", "warm 2 hasty", "warm all", "warm all unmutated"]

    def test_whatever_hangs_after_it(self):
        case = Case({0: "fails", 1: dawdles}, sensitive={0}, reach=[0, 1], fastest="cold")

        assert (case.decide(), case.log) == (
            "killed",
            ["cold 0 1 hasty", "cold 1 hasty", "cold all", "cold all unmutated"],
        )

    def test_also_when_it_shows_only_given_time(self):
        case = Case({0: at_first("spins", "fails")}, sensitive={0}, reach=[0])

        assert (case.decide(), case.log) == ("survived", ["warm 0 hasty", "warm 0", "warm all"])

    def test_a_hang_in_such_a_test_needs_no_whole_suite(self):
        case = Case({0: "spins"}, sensitive={0}, reach=[0])

        assert (case.decide(), case.log) == ("timed out", ["warm 0 hasty", "warm 0", "warm 0 unmutated"])

    def test_leaving_early_is_no_pass_on_the_warm_route(self):
        case = Case({0: "exits"})

        with pytest.raises(Unsound) as unsound:
            case.decide()

        assert (case.log, unsound.value.trial.killer) == (["warm 0 hasty", "warm all"], 0)

    @pytest.mark.parametrize(("earlier", "verdict"), [("passes", "survived"), ("fails", "killed")])
    def test_leaving_early_is_a_pass_unless_an_earlier_test_fails(self, earlier, verdict):
        case = Case({1: earlier, 5: "exits"}, reach=[5], fastest="cold")

        assert (case.decide(), case.log[:2]) == (verdict, ["cold 5 hasty", "cold all"])

    def test_a_route_on_which_the_suite_fails_unmutated_is_unsound(self):
        case = Case({}, {1: on("warm", "fails")}, size=3)

        with pytest.raises(Unsound) as unsound:
            case.decide()

        assert unsound.value.trial.failed == ("t1",)

    @pytest.mark.parametrize("fault", [{"refusal": "no fork"}, {"error": HarnessError("OSError", "no memory")}])
    @pytest.mark.parametrize("wall", [QUICK, 0.05])
    def test_so_is_one_that_runs_nothing(self, fault, wall):
        case = Case(upset=when_mutated(**fault), wall=wall)

        with pytest.raises(Unsound) as unsound:
            case.decide()

        assert judge(unsound.value.trial).value == "inconclusive"
        assert len(case.log) == 1


class TestHangs:
    @pytest.mark.parametrize("hang", ["spins", "waits"])
    def test_a_hang_is_put_off_while_another_test_may_fail(self, hang):
        case = Case({1: hang, 2: "fails"})

        assert case.decide() == "killed"
        assert case.log[1:] == ["warm 0 1 2 hasty", "warm 2 hasty", "warm 2 unmutated"]

    def test_so_is_a_hang_of_an_earlier_runs_killer(self):
        case = Case({2: "spins", 0: "fails"})
        case.killers.hints[case.mutation] = 2

        assert (case.decide(), case.log[:2]) == ("killed", ["warm 2 hasty", "warm 0 1 hasty"])

    def test_a_reader_that_hangs_is_waited_out(self):
        case = Case({8: "spins"}, readers={"ages.py": {8}})

        assert (case.decide(), case.log[2:]) == ("timed out", ["cold 8 hasty", "cold 8", "cold 8 unmutated"])

    def test_a_hang_before_any_test_is_a_timeout(self):
        case = Case(upset=when_mutated(status=155, exceeded="cpu"), fastest="cold")

        assert (case.decide(), case.log[1:]) == ("timed out", ["cold 0 unmutated"])

    def test_a_slow_mutant_is_given_its_time_and_survives(self):
        case = Case({0: dawdles})

        assert (case.decide(), case.log) == ("survived", ["warm 0 hasty", "warm 1 2 hasty", "warm 0 1 2"])

    @pytest.mark.parametrize("ending", ["spins", "waits"])
    def test_a_long_wait_is_had_once(self, ending):
        case = Case({1: ending})

        assert case.decide() == "timed out"
        assert case.log[2:] == ["warm 2 hasty", "warm 0 1 2", "warm 0 1 unmutated"]

    def test_so_is_a_slow_failure(self):
        case = Case({1: "fails slowly"})

        assert (case.decide(), case.log[1:]) == ("killed", ["warm 0 1 2 hasty", "warm 0 1 unmutated"])

    def test_unless_the_tests_ran_out_of_order(self):
        case = Case({0: "fails slowly"}, reach=range(4))
        case.killers.learn(case.mutation, 1)

        assert (case.decide(), case.log) == ("killed", ["warm 1 0 hasty", "warm 0", "warm 0 unmutated"])

    @pytest.mark.parametrize(("ending", "verdict"), [("deadlocks", "timed out"), ("fails and hangs", "killed")])
    def test_what_more_time_cannot_change_is_not_put_off(self, ending, verdict):
        case = Case({0: ending})

        assert (case.decide(), case.log) == (verdict, ["warm 0 hasty", "warm 0 unmutated"])

    @pytest.mark.parametrize(("cpu_share", "hasty_trials"), [(1, 3), (0.2, 1)])
    def test_few_hangs_are_put_off_and_fewer_where_the_wait_is_short(self, cpu_share, hasty_trials):
        case = Case(dict.fromkeys(range(6), "spins"), reach=range(6), cpu_share=cpu_share)

        assert case.decide() == "timed out"
        assert case.log[hasty_trials:] == ["warm 0 1 2 3 4 5", "warm 0 unmutated"]

    @pytest.mark.parametrize("wall", [QUICK, 0.05])
    @pytest.mark.parametrize(("ending", "calls"), [("waits", 1), ("spins", 0), ("passes", 0)])
    def test_a_mutant_that_waits_offers_to_step_aside(self, wall, ending, calls):
        case, offered = Case({0: ending}, wall=wall), []
        case.decision.step_aside = offered.append

        case.decide()

        assert offered == [case.suite] * calls


class TestDoubtfulKills:
    def test_a_crash_must_happen_twice(self):
        case = Case({0: "crashes"})

        assert (case.decide(), case.log) == ("crashed", ["warm 0 hasty", "warm 0 unmutated", "warm 0"])
        assert not case.killers.proven

    @pytest.mark.parametrize("size", [3, SIZE])
    def test_a_process_that_something_else_killed_catches_nothing(self, size):
        case = Case({0: at_first("crashes")}, size=size)

        assert (case.decide(), case.log[-1]) == ("survived", "warm all")

    @pytest.mark.parametrize(("habit", "verdict"), [("fails", "killed"), (at_first("fails"), "survived")])
    def test_a_shaky_test_must_fail_with_nothing_else_running(self, habit, verdict):
        case = Case({0: habit})
        case.bench.shaky.add(0)

        assert (case.decide(), case.log[2]) == (verdict, "warm 0 alone")

    @pytest.mark.parametrize(("exclusive", "controls"), [(False, 1), (True, 2)])
    def test_a_killer_that_uses_something_outside_is_checked_each_time(self, exclusive, controls):
        case = Case({0: "fails"}, tests={0: {"exclusive": exclusive}})

        assert [case.decide(), case.decide()] == ["killed", "killed"]
        assert case.log.count("warm 0 unmutated") == controls

    def test_a_cold_trial_in_the_suites_order_is_checked_as_it_ran(self):
        case = Case({1: "fails"}, fastest="cold")

        assert (case.decide(), case.log) == ("killed", ["cold 0 1 2 hasty", "cold 0 1 2 unmutated"])

    def test_but_not_one_that_left_out_a_test_which_prepares_the_killer(self):
        case = Case({0: dawdles, 2: "fails"}, fastest="cold", priors={2: {0}}, reach=[0, 1, 2])

        assert case.decide() == "killed"
        assert case.log == ["cold 0 1 2 hasty", "cold 1 2 hasty", "cold 0 2", "cold 0 2 unmutated"]

    def test_a_failure_to_collect_is_checked_with_one_test_of_each_file(self):
        upset = when_mutated(status=2, finished=True, failed=("test_a.py",))
        in_other_file = {test: {"file": "test_b.py"} for test in (2, 3)}
        case = Case(upset=upset, fastest="cold", reach=range(4), tests=in_other_file)

        assert (case.decide(), case.log[1:]) == ("killed", ["cold 0 2 unmutated"])
        assert not case.killers.proven

    def test_a_failure_after_the_last_test_is_checked_with_them_all(self):
        case = Case(upset=when_mutated(status=1, finished=True, started=3), fastest="cold")

        assert (case.decide(), case.log[1:]) == ("killed", ["cold 0 1 2 unmutated"])


class TestScouts:
    def test_a_scouts_kill_decides(self):
        case = Case({1: "fails"}, wall=QUICK)

        assert (case.decide(), case.log) == ("killed", ["scout 0 1 2 hasty"])
        assert case.killers.proven == {1}

    def test_a_scouts_pass_does_not(self):
        case = Case(wall=QUICK)

        assert (case.decide(), case.log) == ("survived", ["scout 0 1 2 hasty", "warm 0 1 2 hasty"])

    def test_a_scout_that_stopped_early_clears_no_guess(self):
        case = Case({1: at_first("spins")}, wall=QUICK, reach=range(8))

        case.decide()

        assert case.log[1:] == ["warm 0 2 3 4 5 hasty", "warm 0 2 3 4 5 6 7 hasty", "warm 0 1 2 3 4 5 6 7"]

    @pytest.mark.parametrize(("wall", "count"), [(0.01, 3), (0.0125, 2), (0.0001, 40)])
    def test_a_scout_takes_25_ms_of_tests_and_40_at_most(self, wall, count):
        case = Case(wall=wall, size=50, reach=range(50))

        case.decide()

        assert case.log[0] == f"scout {numbers(range(count))} hasty"
        assert case.log[1].startswith(f"warm {count} ")

    def test_a_scout_runs_no_shaky_or_entangled_test_and_no_suspect(self):
        case = Case(wall=QUICK, reach=range(4), sharing={1}, suspects=[2])
        case.bench.shaky.add(0)

        case.decide()

        assert (case.log[0], case.suite.orders[0].tolerated) == ("scout 3 hasty", [])

    @pytest.mark.parametrize(("kills", "first"), [([1], "warm 1 0 2 hasty"), ([0, 0, 1], "scout 0 2 hasty")])
    def test_no_scout_goes_before_a_best_guess_that_needs_a_fork(self, kills, first):
        case = Case(wall=QUICK, sharing={1})
        for test in kills:
            case.killers.learn(case.mutation, test)

        case.decide()

        assert case.log[0] == first

    @pytest.mark.parametrize(
        "facts",
        [{"stateful": {0}}, {"fastest": "cold"}, {"fastest": "process"}, {"at_import": {0}, "subject": STATEMENT}],
    )
    def test_no_scout_runs_where_state_or_the_route_forbids_it(self, facts):
        case = Case({0: "fails"}, wall=QUICK, **facts)

        assert case.decide() == "killed"
        assert not any(order.scouts for order in case.suite.orders)

    def test_for_a_function_that_runs_at_import_a_scouts_kill_is_a_hint(self):
        case = Case({1: on("warm", "fails")}, wall=QUICK, at_import={0})

        assert case.decide() == "survived"
        assert case.log == ["scout 0 1 2 hasty", "cold 1 hasty", "cold 0 1 2 hasty", "cold all"]

    def test_a_hint_from_an_earlier_run_saves_that_scout(self):
        case = Case({1: "fails"}, wall=QUICK, at_import={0})
        case.killers.hints[case.mutation] = 1

        assert (case.decide(), case.log) == ("killed", ["cold 1 hasty", "cold 1 unmutated"])

    def test_the_cold_route_does_without_a_scout_that_is_refused(self):
        case = Case(upset=lambda order: order.scouts and {"refusal": "no swap"}, wall=QUICK, at_import={0})

        assert case.decide() == "survived"


class TestSuspects:
    def test_a_steady_tests_kill_spares_the_repeats(self):
        case = Case({0: "fails", 2: "fails"}, suspects=[0])

        assert (case.decide(), case.trial.failed, case.decision.controls) == ("killed", ("t2",), [])

    @pytest.mark.parametrize(("suspects", "pairs"), [([1], 22), ([1, 8, 9], 24)])
    def test_a_suspects_kill_counts_after_enough_pairs(self, suspects, pairs):
        case = Case({1: "fails"}, suspects=suspects)

        assert (case.decide(), case.trial.failed) == ("killed", ("t1",))
        assert sorted(case.log[2:]) == ["warm 1"] * pairs + ["warm 1 unmutated"] * pairs
        [control] = case.decision.controls
        assert (control.test, control.confirmed) == ("t1", True)
        repeats = {(order.fresh_chance, order.purpose, *order.tolerated) for order in case.suite.orders[2:]}
        assert repeats == {(True, "suspect", *suspects[1:])}

    @pytest.mark.parametrize("habit", [at_first("fails"), at_first("fails", "fails", "fails")])
    def test_one_pass_with_the_mutation_shows_that_it_was_luck(self, habit):
        case = Case({1: habit}, suspects=[1])

        assert (case.decide(), case.trial.passed) == ("survived", True)

    def test_a_suspect_that_fails_either_way_leaves_it_inconclusive(self):
        case = Case({2: at_first("fails")}, {1: "fails"}, suspects=[1, 2])

        assert (case.decide(), case.trial.failed) == ("inconclusive", ("t1",))

    def test_another_suspect_may_still_settle_it(self):
        case = Case({2: "fails"}, {1: "fails"}, suspects=[1, 2])

        assert (case.decide(), case.trial.failed) == ("killed", ("t2",))

    def test_the_deciding_trial_is_one_with_the_mutation(self):
        case = Case({1: "spins"}, {1: in_turn("fails", "passes")}, suspects=[1])

        assert case.decide() == "timed out"

    def test_a_failure_of_the_test_before_it_is_not_the_suspects(self):
        case = Case({0: at_first("passes", "passes", "fails"), 1: "fails"}, suspects=[1], priors={1: {0}})

        assert case.decide() == "survived"

    def test_nor_does_a_pair_tell_anything_if_that_test_fails_unmutated(self):
        case = Case({0: "passes", 1: "fails"}, {0: "fails"}, suspects=[1], priors={1: {0}})

        assert case.decide() == "inconclusive"

    @pytest.mark.parametrize("facts", [{"sharing": {2}}, {"stateful": {0}}])
    def test_a_suspect_that_may_need_earlier_tests_is_tried_after_them_too(self, facts):
        case = Case({2: after(1, "fails")}, suspects=[2], **facts)

        assert case.decide() == "killed"
        assert [control.confirmed for control in case.decision.controls] == [False, True]
        assert case.suite.orders[-1].tests == [0, 1, 2]

    @pytest.mark.parametrize(
        ("habit", "facts"),
        [
            pytest.param("fails", {"sharing": {1}}, id="it is confirmed alone"),
            pytest.param(at_first("fails"), {}, id="it needs no other test"),
            pytest.param(at_first("fails"), {"sharing": {1}, "priors": {1: {0}}}, id="it has had them all"),
        ],
    )
    def test_and_no_other_suspect_is(self, habit, facts):
        case = Case({1: habit}, suspects=[1], **facts)

        case.decide()

        assert len(case.decision.controls) == 1

    def test_it_is_repeated_on_the_route_where_it_failed(self):
        case = Case({8: on("cold", "fails")}, suspects=[8], readers={"ages.py": {8}})

        assert (case.decide(), case.trial.route) == ("killed", "cold")

    @pytest.mark.parametrize(("size", "rest"), [(3, "warm 1 2"), (SIZE, "warm 1 2 hasty")])
    def test_the_tests_after_a_suspect_that_crashes_still_run(self, size, rest):
        case = Case({0: "crashes", 2: "fails"}, suspects=[0], size=size)

        assert (case.decide(), case.trial.failed) == ("killed", ("t2",))
        assert rest in case.log

    def test_a_killer_that_became_a_suspect_meanwhile_is_treated_as_one(self):
        def raises_doubt(order, earlier):
            case.bench.suspects[0] = "wavered in another thread"
            return "passes"

        case = Case({0: at_first("fails")}, {0: raises_doubt})

        assert case.decide() == "survived"

    @pytest.mark.parametrize("fault", [{"refusal": "no fork"}, {"error": HarnessError("OSError", "no memory")}])
    def test_repeats_that_cannot_run_make_the_route_unsound(self, fault):
        case = Case({1: "fails"}, {}, lambda order: order.fresh_chance and fault, suspects=[1])

        with pytest.raises(Unsound) as unsound:
            case.decide()

        assert judge(unsound.value.trial).value == "inconclusive"


class TestAllKillers:
    def test_each_test_that_fails_hangs_or_crashes_is_one(self):
        case = Case({0: "fails", 1: "spins", 3: "fails", 4: "crashes"}, reach=range(6), database="check")

        assert case.all_killers() == (0, 1, 3, 4)
        assert case.log == [
            "warm 0 1 2 3 4 5 hasty",
            "warm 2 3 4 5 hasty",
            "warm 5 hasty",
            "warm 0 1 2 3 4 5 unmutated",
        ]
        assert {(order.purpose, order.database) for order in case.suite.orders[-4:-1]} == {("matrix", "check")}

    def test_a_lone_killer_needs_no_further_control(self):
        case = Case({0: "fails"})

        assert (case.all_killers(), case.log) == ((0,), ["warm 0 1 2 hasty"])

    def test_a_test_that_fails_unmutated_in_that_company_is_none(self):
        case = Case({0: "fails", 1: "fails"}, {2: after(0, "fails")})

        assert case.all_killers() == (0, 1)

    def test_readers_are_tried_in_a_fresh_import(self):
        case = Case({1: "fails", 8: on("cold", "fails")}, readers={"ages.py": {8}})

        assert case.all_killers() == (1, 8)

    def test_where_the_whole_suite_decides_any_test_may_be_one(self):
        case = Case({0: "fails", 20: on("cold", "fails")}, ending_decides=True)

        assert case.all_killers() == (0, 20)

    def test_they_are_sought_on_the_route_that_decided(self):
        case = Case({0: "fails", 2: on("process", "fails")})

        assert case.decision.all_killers(Trial("process", killer=0)) == (0, 2)

    def test_a_suspect_must_fail_in_six_pairs(self):
        case = Case({0: "fails", 1: "fails", 2: at_first("fails")}, suspects=[1, 2])

        assert case.all_killers() == (0, 1)
        assert case.log.count("warm 1") == 6

    def test_a_mutant_that_breaks_collection_has_none(self):
        case = Case(upset=when_mutated(status=2, finished=True), fastest="cold")

        assert (case.all_killers(), case.log) == ((), [])
