import random
from dataclasses import replace

import pytest
from results.support import TESTS, edit, result, run, subject

from testmettle.results.matrix import (
    Catch,
    Loss,
    Matrix,
    catch_counts,
    idle_tests,
    loss_without,
    matrix_of,
    redundant_tests,
    sole_catches,
)


def matrix(tests, *killers):
    """A test is a letter."""
    catches = [Catch(str(number), "a.py", 1, frozenset(some)) for number, some in enumerate(killers)]
    return Matrix("id", True, list(tests), frozenset(), catches)


def test_a_matrix_holds_what_was_caught_by_path_and_line():
    f, g = subject("def f():\n    use(1)\n    use(2, 3)", line=8), replace(subject("G = 1", line=50), path="a:b.py")
    early, late, alive, other = edit(f, "1", "0"), edit(f, "2", "0"), edit(f, "3", "0"), edit(g, "1", "0")
    outcomes = {late: result(late, "killed", killers=(0, 2, 3, -1)), early: "crashed", alive: "survived"}
    entries = run(outcomes | {other: "timed_out"}, facts={"matrix": True}).entries
    del entries.details[other.identification]

    found = matrix_of(entries)

    assert found.catches == [
        Catch(other.identification, "a:b.py", None, frozenset()),
        Catch(early.identification, "shop.py", 9, frozenset()),
        Catch(late.identification, "shop.py", 10, frozenset({TESTS[0], TESTS[2]})),
    ]
    assert (found.mutations, found.tests, found.is_complete) == (4, TESTS, False)
    entries.ending = "complete"
    assert matrix_of(entries).is_complete


def test_an_ordinary_run_has_no_matrix():
    assert matrix_of(run({}).entries) is None


def test_what_each_test_catches():
    found = matrix("edcba", "b", "c", "a", "c", "ad", "")

    assert catch_counts(found) == {"a": 2, "b": 1, "c": 2, "d": 1}
    assert [(test, len(catches)) for test, catches in sole_catches(found).items()] == [("c", 2), ("a", 1), ("b", 1)]
    assert idle_tests(found) == ["e"]


@pytest.mark.parametrize(
    ("killers", "redundant"),
    [
        pytest.param(["a", "b"], {}, id="each is needed"),
        pytest.param(["ac", "acb", "ab", "a", "bd", "de"], {"b": ["a", "d"], "c": ["a"], "e": ["d"]}, id="greedy"),
        pytest.param(["ab"], {"b": ["a"]}, id="of equals the earlier stays"),
        pytest.param(["ac", "bc"], {"a": ["c"], "b": ["c"]}, id="one does the work of two"),
        pytest.param(["ab", "ac", "b", "c"], {"a": ["b", "c"]}, id="the first choice is spared in the end"),
        pytest.param(["ab", "abd", "a", "bc", "cd"], {"b": ["a", "c"], "d": ["a", "c"]}, id="only new catches count"),
    ],
)
def test_redundant_tests_name_those_that_stand_in(killers, redundant):
    assert redundant_tests(matrix("abcde", *killers)) == redundant


def test_all_redundant_tests_can_go_at_once_and_then_no_other():
    chance = random.Random(1)
    for _ in range(40):
        found = matrix("abcdefgh", *(chance.sample("abcdefgh", chance.randint(1, 3)) for _ in range(12)))
        redundant = redundant_tests(found)
        left = [catch.killers - set(redundant) for catch in found.catches]

        assert all(left)
        assert all({test} in left for test in set().union(*left))
        for test, others in redundant.items():
            theirs = [catch.killers & set(others) for catch in found.catches if test in catch.killers]
            assert all(theirs) and all({other} in theirs for other in others)


def test_a_loss_is_what_no_remaining_test_catches():
    catches = matrix("abcd", "a", "ab", "ac", "ad", "c", "").catches

    assert loss_without(catches, ["a", "b"], ["c"]) == Loss(catches[:2], [catches[2]])
    assert loss_without(catches, ["a"]) == Loss(catches[:1], [])
