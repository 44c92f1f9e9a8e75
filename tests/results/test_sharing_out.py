"""Shards, and the sample that a budget leaves."""

import random
from collections import Counter
from dataclasses import astuple, replace

import pytest

from testmettle.model.subjects import Edit, Mutation, Subject
from testmettle.results.sampling import Sample, estimate, spread
from testmettle.results.shards import Shard


def mutations(*sizes, is_function=True, name="f"):
    subjects = [Subject("a.py", "a", f"{name}{line}", line, "", is_function) for line in range(len(sizes))]
    pairs = zip(subjects, sizes, strict=True)
    return [
        Mutation(one, "", Edit(0, 0, ""), str(code), (1, 0), (1, 0), 1) for one, size in pairs for code in range(size)
    ]


@pytest.mark.parametrize(("text", "shard"), [("1/1", Shard(1, 1)), (" 2 / 14 ", Shard(2, 14))])
def test_a_shard_is_read_and_written(text, shard):
    assert (Shard.parse(text), str(shard)) == (shard, text.replace(" ", ""))


@pytest.mark.parametrize("text", ["0/2", "3/2", "1/2/3"])
def test_what_is_no_shard(text):
    with pytest.raises(ValueError, match="K/N"):
        Shard.parse(text)


@pytest.mark.parametrize("count", [1, 3, 4])
def test_shards_share_out_cheap_and_dear_mutations_evenly_and_in_order(count):
    whole = mutations(9, 1, 20) + mutations(3, 2, is_function=False, name="X")

    parts = [Shard(number, count).take(whole) for number in range(1, count + 1)]

    assert sorted((one for part in parts for one in part), key=whole.index) == whole
    assert all(part == sorted(part, key=whole.index) for part in parts)
    for sizes in (list(map(len, parts)), [sum(not one.subject.is_function for one in part) for part in parts]):
        assert max(sizes) - min(sizes) <= 1


def test_a_large_subject_is_dealt_in_pieces_of_eight():
    pieces = Counter(int(one.code) // 8 for one in Shard(1, 2).take(mutations(160)))

    assert set(pieces.values()) == {8}
    assert 0 < sum(piece < 10 for piece in pieces) < 10


def test_a_mutation_keeps_its_shard_when_code_moves():
    whole = mutations(*[2] * 20)
    moved = [replace(one, subject=replace(one.subject, first_line=99 - one.subject.first_line)) for one in whole[::-1]]
    moved.sort(key=lambda one: (one.subject.first_line, one.code))

    assert {one.subject.name for one in Shard(1, 2).take(whole)} == {
        one.subject.name for one in Shard(1, 2).take(moved)
    }


def test_shards_of_the_same_mutations_share_a_split():
    facts = Shard(1, 2).facts(mutations(3, name="caf\udce9"))

    assert Shard(2, 3).facts(mutations(3, name="caf\udce9")) == {"number": 2, "of": 3, "split": facts["split"]}
    assert Shard(1, 2).facts(mutations(4, name="caf\udce9")) != facts


def test_a_spread_keeps_subjects_in_proportion_and_favours_no_mutation():
    whole = mutations(8, 4, 1)

    halves = [spread(whole, random.Random(seed))[:6] for seed in range(60)]

    assert all(3 <= sum(one.subject.name == "f0" for one in half) <= 4 for half in halves)
    drawn = Counter(one for half in halves for one in half)
    assert all(15 <= drawn[one] <= 45 for one in whole)


def drawn(caught, alive, untried, name=""):
    verdicts = {f"{name}{number}": number < caught for number in range(caught + alive)}
    return verdicts, Sample(tuple(verdicts), untried)


@pytest.mark.parametrize(
    ("caught", "alive", "interval"), [(81, 182, (25.53, 36.62)), (0, 20, (0, 16.11)), (29, 0, (88.30, 100))]
)
def test_a_sample_of_a_huge_run_has_wilsons_interval(caught, alive, interval):
    verdicts, sample = drawn(caught, alive, 10**12)

    found = estimate(verdicts, [sample])

    assert astuple(found) == pytest.approx((100 * caught / len(verdicts), *interval, len(verdicts), 10**12), abs=0.01)


def test_only_the_untried_are_in_doubt():
    verdicts, sample = drawn(100, 100, 200)

    # Wilson's interval for 50 of 100 is 50% ± 9.62, and it applies to half of the mutations.
    assert astuple(estimate(verdicts, [sample]))[:3] == pytest.approx((50, 45.19, 54.81), abs=0.01)
    assert astuple(estimate(verdicts, [replace(sample, untried=0)]))[:3] == (50, 50, 50)


def test_the_errors_of_shards_add_as_squares():
    (one, first), (other, second) = drawn(100, 100, 200, "a"), drawn(100, 100, 200, "b")

    found = estimate(one | other, [first, second])

    assert astuple(found) == pytest.approx((50, 50 - 4.81 / 2**0.5, 50 + 4.81 / 2**0.5, 400, 400), abs=0.01)


def test_what_is_reused_or_unscored_says_nothing_of_the_untried():
    reused = {"w": True, "x": True, "y": True, "z": False}

    assert estimate(reused | {"a": False}, [Sample(("a", "accepted"), 10)]).score == 30
    assert astuple(estimate(reused, [Sample((), 6)])) == (75, 30, 90, 0, 6)
    assert estimate({}, [Sample((), 6)]) is estimate(reused, []) is None
