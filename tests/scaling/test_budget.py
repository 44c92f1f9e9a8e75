"""`--budget`."""

import random
from collections import Counter

import pytest
from verdicts import PADDING, results

from testmettle.model.subjects import Edit, Mutation, Subject
from testmettle.results.sampling import Sample, estimate, spread
from testmettle.results.shards import Shard
from testmettle.run.budget import parse_time

COMPARISONS = ", ".join(f"n > {step}" for step in range(100))
FILES = PADDING | {
    "bands.py": "".join(f"def {name}(n):\n    return [{COMPARISONS}]\n" for name in ("low", "middle", "high")),
    "tests/test_bands.py": """
        import time, pytest, bands

        @pytest.mark.parametrize("band", [bands.low, bands.middle, bands.high])
        def test_band(band):
            time.sleep(0.1)
            assert [sum(band(n)) for n in range(80)] == list(range(80))
    """,
}
RUN = ("run", "-j", "2", "--operator", "shift_boundary", "--json")


def test_a_budget_leaves_an_estimate_from_every_subject_which_decides_the_threshold(make_project):
    project = make_project(FILES)

    result = project.mettle(*RUN, "--budget", "12s", "--fail-under", "30", "--shard", "1/1")

    found = result.json["estimate"]
    assert (result.exit_code, result.json["complete"]) == (0, False), result.output
    assert found["drawn"] + found["untried"] == 300
    assert found["low"] < found["score"] <= found["high"]
    assert len({subject["expression_syntax"] for subject, _ in results(project)}) == 3
    assert "The estimate decides `--fail-under`" in result.stderr
    merged = project.mettle("session", "merge", *project.root.glob(".mutant/results/*.json"), "--json").json
    assert merged["estimate"] == found
    assert "Estimated" not in project.mettle("session", "subject", "bands:low").stdout
    for command in (["session", "show"], ["report", "--format", "markdown"]):
        assert f"from a sample of {found['drawn']} mutations" in project.mettle(*command).stdout


def test_a_budget_ends_a_baseline_that_would_outlast_it(make_project):
    project = make_project(FILES | {"tests/test_slow.py": "import time\ndef test_slow():\n    time.sleep(600)\n"})

    result = project.mettle(*RUN, "--budget", "2s")

    assert result.exit_code == 2
    assert "The budget ran out before the first trial" in result.stderr


def test_a_baseline_that_a_budget_has_cut_short_is_carried_on(make_project, tmp_path):
    gate = tmp_path / "gate"
    tests = f"""
        import os, time, shop
        def test_first(): pass
        def test_second(): pass
        def test_waits():
            while not os.path.exists({str(gate)!r}): time.sleep(0.05)
        def test_adult(): assert shop.is_adult(18)
    """
    project = make_project({"shop.py": "def is_adult(age):\n    return age >= 18\n", "tests/test_shop.py": tests})

    cut = until_it_says("after 2 of 4 unmutated tests", project)
    gate.touch()
    rest = project.mettle(*RUN)

    assert (cut.exit_code, "At this pace they need" in cut.stderr, "exit status" in cut.stderr) == (2, True, False)
    assert "Carrying on after the 2 tests that have run" in rest.stderr
    assert rest.json["caught"] == 1


def test_a_budget_does_not_hide_a_failing_test(make_project):
    tests = "import time\ndef test_fails(): assert False\ndef test_slow(): time.sleep(600)\n"
    # Only a suite that asks for xdist's variables runs on after a failure.
    project = make_project(FILES | {"tests/test_a.py": tests + "# PYTEST_XDIST_WORKER\n"})

    result = until_it_says("tests/test_a.py::test_fails failed with nothing mutated", project)

    assert result.exit_code == 3


def until_it_says(words, project):
    """Run with a longer budget each time, since a busy machine may not get as far with a short one."""
    for seconds in (3, 8, 20, 50):
        if words in (result := project.mettle(*RUN, "--budget", seconds)).stderr:
            return result
    raise AssertionError(result.output)


@pytest.mark.parametrize(
    ("text", "seconds"), [("90", 90), ("1.5m", 90), ("1h30m", 5400), (" 10 Min ", 600), ("2 hours 5s", 7205)]
)
def test_times(text, seconds):
    assert parse_time(text) == seconds


@pytest.mark.parametrize("text", ["", "0", "0s", "-5", "nan", "inf", "5ms", "1:30", "1h30", "1.2.3", "9" * 400])
def test_what_is_no_time(text):
    with pytest.raises(ValueError, match="such as 90s"):
        parse_time(text)


def population(chance):
    """Subjects of many sizes, some well tested and some not."""
    is_caught = {}
    for line in range(40):
        subject, quality = Subject("a.py", "a", f"f{line}", line, "", True), chance.choice([0.2, 0.9, 1])
        for code in range(chance.choice([1, 3, 10, 40])):
            is_caught[Mutation(subject, "", Edit(0, 0, ""), str(code), (1, 0), (1, 0), 1)] = chance.random() < quality
    return is_caught


def test_any_beginning_of_the_order_has_each_subject_in_proportion():
    mutations = list(population(random.Random(1)))
    sizes = Counter(one.subject for one in mutations)

    drawn = Counter(one.subject for one in spread(mutations, random.Random(2))[: len(mutations) // 4])

    assert all(abs(drawn[subject] - size / 4) < 1.5 for subject, size in sizes.items())


@pytest.mark.parametrize("sizes", [(60,), (80, 15, 30)], ids=["one run", "shards of unequal speed"])
def test_the_interval_holds_the_true_score_even_when_the_reused_results_are_lopsided(sizes):
    misses, widths = 0, []
    for seed in range(100):
        chance = random.Random(seed)
        is_caught = population(chance)
        known = {one.identification: True for one, caught in is_caught.items() if caught and chance.random() < 0.3}
        samples = []
        for number, size in enumerate(sizes, 1):
            share = Shard(number, len(sizes)).take(list(is_caught))
            order = spread([one for one in share if one.identification not in known], chance)
            known |= {one.identification: is_caught[one] for one in order[:size]}
            samples.append(Sample(tuple(one.identification for one in order[:size]), len(order[size:])))

        found = estimate(known, [sample for sample in samples if sample.untried])

        misses += not found.low <= 100 * sum(is_caught.values()) / len(is_caught) <= found.high
        widths.append(found.high - found.low)
    assert misses <= 5
    assert max(widths) < 25


def test_accepted_mutations_count_neither_among_the_tried_nor_the_untried():
    reused = dict.fromkeys("wxyz", True)

    found = estimate(reused | {"a": False}, [Sample(("a", "accepted"), 10)])

    assert found.score == 100 * 4 / (5 + 5)


def test_reused_results_alone_say_nothing_of_the_untried():
    found = estimate({"a": True}, [Sample((), 3)])

    assert (found.low, found.high) == (25, 100)
