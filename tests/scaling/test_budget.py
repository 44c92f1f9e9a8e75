"""`--budget`."""

import random
from collections import Counter

import pytest
from verdicts import PADDING, results

from testmettle.core.subjects import Mutation, Subject
from testmettle.engine.budget import parse_time
from testmettle.session.sampling import Sample, spread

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

    result = project.mettle(*RUN, "--budget", "12s", "--fail-under", "30")

    estimate = result.json["estimate"]
    assert (result.exit_code, result.json["complete"]) == (0, False), result.output
    assert estimate["drawn"] + estimate["untried"] == 300
    assert estimate["low"] < estimate["score"] <= estimate["high"]
    assert len({subject["expression_syntax"] for subject, _ in results(project)}) == 3
    assert "The estimate decides `--fail-under`" in result.stderr


def test_a_budget_ends_a_survey_that_would_outlast_it(make_project):
    project = make_project(FILES | {"tests/test_slow.py": "import time\ndef test_slow():\n    time.sleep(600)\n"})

    result = project.mettle(*RUN, "--budget", "2s")

    assert result.exit_code == 2
    assert "The budget ran out before the first trial" in result.stderr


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
            is_caught[Mutation(subject, "", "", str(code), (1, 0), (1, 0), 1)] = chance.random() < quality
    return is_caught


def test_any_beginning_of_the_order_has_each_subject_in_proportion():
    mutations = list(population(random.Random(1)))
    sizes = Counter(one.subject for one in mutations)

    drawn = Counter(one.subject for one in spread(mutations, random.Random(2))[: len(mutations) // 4])

    assert all(abs(drawn[subject] - size / 4) < 1.5 for subject, size in sizes.items())


def test_the_interval_holds_the_true_score_even_when_the_reused_results_are_lopsided():
    misses, widths = 0, []
    for seed in range(200):
        chance = random.Random(seed)
        is_caught = population(chance)
        reused = [one for one, caught in is_caught.items() if caught and chance.random() < 0.3]
        order = spread([one for one in is_caught if one not in reused], chance)
        known = {one.identification: is_caught[one] for one in (*reused, *order[:60])}

        estimate = Sample(known, frozenset(one.identification for one in order[:60]), len(order) - 60).estimate()

        misses += not estimate.low <= 100 * sum(is_caught.values()) / len(is_caught) <= estimate.high
        widths.append(estimate.high - estimate.low)
    assert misses <= 10
    assert max(widths) < 25


def test_accepted_mutations_count_neither_among_the_tried_nor_the_untried():
    sample = Sample({"a": True, "b": False, "c": False}, frozenset("abc"), 30)

    assert sample.estimate(accepted={"c"}).score == 50
    assert sample.estimate(accepted="abc") is None
