import itertools
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from testmettle.engine import confirming
from testmettle.engine.confirming import confirm, pairs_needed

QUICK = settings(max_examples=60, derandomize=True, deadline=None)
rhythms = st.lists(st.booleans(), min_size=1, max_size=12)


def chance_of_a_kill(rhythm, needed):
    """Exactly, over every way that the coins can fall, for a test that fails in this rhythm whatever is mutated."""

    class OutOfCoins(Exception):
        pass

    def chance(coins):
        tosses, outcomes = iter(coins), itertools.cycle(rhythm)

        def toss(bits):
            assert bits == 1
            if (coin := next(tosses, None)) is None:
                raise OutOfCoins
            return coin

        try:
            with pytest.MonkeyPatch.context() as patch:
                patch.setattr(confirming.secrets, "randbits", toss)
                return confirm("t", lambda mutated: next(outcomes), needed).confirmed
        except OutOfCoins:
            pair = (rhythm[(2 * len(coins) + turn) % len(rhythm)] for turn in (0, 1))
            # Where both runs of a pair fail, the coin changes nothing.
            return chance((*coins, 0)) if all(pair) else (chance((*coins, 0)) + chance((*coins, 1))) / 2

    return chance(())


@QUICK
@given(rhythms, st.integers(1, 22))
def test_no_rhythm_beats_the_bound(rhythm, needed):
    assert chance_of_a_kill(rhythm, needed) <= 2**-needed


def test_a_test_that_fails_every_other_time_meets_the_bound_exactly():
    assert chance_of_a_kill([True, False], 22) == 2**-22


@pytest.mark.parametrize("suspects", [0, 1, 2, 3, 100, 5000])
def test_all_suspects_together_stay_under_one_in_a_million(suspects):
    assert 4 * suspects * 2 ** -pairs_needed(suspects) < 1e-6


@QUICK
@given(st.floats(0, 0.6), st.integers(0, 2**32))
def test_a_real_kill_is_confirmed_despite_luck(rate, seed):
    luck = random.Random(seed)

    control = confirm("t", lambda mutated: mutated or luck.random() < rate, pairs_needed(1))

    assert control.confirmed
    assert control.runs_with == control.failures_with == control.runs_without


@QUICK
@given(rhythms)
def test_the_control_counts_what_was_run_and_ends_at_a_pass_with_the_mutation(rhythm):
    outcomes, seen = itertools.cycle(rhythm), []

    def fails(mutated):
        seen.append((mutated, next(outcomes)))
        return seen[-1][1]

    control = confirm("t", fails, pairs_needed(1))

    assert (control.failures_with, control.failures_without) == (seen.count((True, True)), seen.count((False, True)))
    assert control.runs_with + control.runs_without == len(seen)
    assert (True, False) not in seen[:-1]


def test_a_test_that_always_fails_is_given_up_on():
    control = confirm("t", lambda mutated: True, pairs_needed(1))

    assert (control.confirmed, control.runs_without) == (False, 30)


def test_a_test_that_nearly_always_fails_gets_five_times_the_pairs():
    unmutated = itertools.chain([False], itertools.repeat(True))

    control = confirm("t", lambda mutated: mutated or next(unmutated), 10)

    assert (control.confirmed, control.runs_with, control.failures_without) == (False, 50, 49)


def test_a_pass_with_the_mutation_in_the_last_pair_undoes_the_rest(monkeypatch):
    monkeypatch.setattr(confirming.secrets, "randbits", lambda bits: 0)  # The unmutated run goes first.
    mutant = iter([True, True, False])

    control = confirm("t", lambda mutated: mutated and next(mutant), 3)

    assert (control.confirmed, control.runs_without, control.failures_without) == (False, 3, 0)


def test_each_doubling_of_the_suspects_adds_a_pair():
    assert [pairs_needed(suspects) for suspects in (0, 1, 2, 3, 4, 5)] == [22, 22, 23, 24, 24, 25]
