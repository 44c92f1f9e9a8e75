"""The paired runs through which a flaky test kills, and the bound on its luck."""

import itertools
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from unit.simulation import Suite, at_first, in_turn

from testmettle.model.plan import Plan
from testmettle.model.search import Search
from testmettle.model.steps import next_step
from testmettle.model.trials import Trial, TrialRequest

QUICK = settings(max_examples=25, derandomize=True, deadline=None, database=None)
rhythms = st.lists(st.sampled_from(["fails", "passes"]), min_size=1, max_size=12)
TRIALS = {
    "passes": Trial("warm", status=0, finished=True, started=1),
    "fails": Trial("warm", status=1, finished=True, started=1, failed=("t0",), killer=0),
}


def chance_of_a_kill(rhythm, flaky_tests=1):
    """Exactly, over every way that the coins can fall, for a test that ends in this rhythm whatever is mutated."""
    flaky = [(test, f"t{test}") for test in range(flaky_tests)]

    def chance(coins, runs):
        """Give it for when so many runs are done. The last coin has ordered the pair that the last run is in."""
        search = Search(Plan("in place", (0,)), (0,), flaky, sum(coin << place for place, coin in enumerate(coins)))
        step = next_step(search, (TRIALS[outcome] for outcome in itertools.islice(itertools.cycle(rhythm), runs)))
        if not isinstance(step, TrialRequest):
            return step.verdict.is_caught
        assert step.judges_flaky
        if runs % 2:
            return chance(coins, runs + 1)
        if rhythm[runs % len(rhythm)] == rhythm[(runs + 1) % len(rhythm)]:  # Then the coin changes nothing.
            return chance((*coins, 0), runs + 1)
        return (chance((*coins, 0), runs + 1) + chance((*coins, 1), runs + 1)) / 2

    return chance((), 0)


def control_of(mutant, original, **details):
    suite = Suite({0: mutant}, {0: original}, reach=[0], flaky=[0])
    suite.decide(**details)
    [control] = suite.judgement.controls
    assert suite.judgement.verdict.is_caught == control.confirmed
    return control


@QUICK
@given(rhythms)
def test_no_rhythm_beats_the_bound(rhythm):
    assert chance_of_a_kill(rhythm) <= 2**-22


def test_a_test_that_fails_every_other_time_meets_the_bound_exactly():
    assert chance_of_a_kill(["fails", "passes"]) == 2**-22


@pytest.mark.parametrize("flaky_tests", [1, 2, 3, 100, 1000])
def test_all_flaky_tests_together_stay_under_one_in_a_million(flaky_tests):
    retries = 4

    assert 0 < retries * flaky_tests * chance_of_a_kill(["fails", "passes"], flaky_tests) < 1e-6


@QUICK
@given(st.floats(0, 0.6), st.integers(0, 2**32))
def test_a_real_kill_is_confirmed_despite_luck(rate, seed):
    luck = random.Random(seed)

    def original(request, state):
        return "fails" if luck.random() < rate else "passes"

    control = control_of("fails", original, coins=luck.getrandbits(200))

    assert control.confirmed
    assert control.runs_with == control.failures_with == control.runs_without


@QUICK
@given(rhythms, st.integers(0, 2**120))
def test_the_control_counts_what_was_run_and_ends_at_a_pass_with_the_mutation(rhythm, coins):
    outcomes, seen = itertools.cycle(rhythm), []

    def habit(request, state):
        seen.append((request.is_mutated, next(outcomes)))
        return seen[-1][1]

    control = control_of(habit, habit, coins=coins)

    assert control.failures_with == seen.count((True, "fails"))
    assert control.failures_without == seen.count((False, "fails"))
    assert control.runs_with + control.runs_without == len(seen)
    assert (True, "passes") not in seen[:-1]


def test_a_test_that_always_fails_is_given_up_on():
    control = control_of("fails", "fails")

    assert (control.confirmed, control.runs_without) == (False, 30)


def test_a_test_that_nearly_always_fails_gets_five_times_the_pairs():
    control = control_of("fails", in_turn("passes", *["fails"] * 200))

    assert (control.confirmed, control.runs_with, control.failures_without) == (False, 110, 109)


def test_a_pass_with_the_mutation_in_the_last_pair_undoes_the_rest():
    control = control_of(at_first(*["fails"] * 21), "passes", coins=0)  # The unmutated run goes first.

    assert (control.confirmed, control.runs_without, control.failures_without) == (False, 22, 0)
