"""A test's rates, messages and rank. `histories.py` explains the letters."""

from fractions import Fraction
from math import prod
from unittest.mock import ANY

import pytest
from flake.histories import Story, commits

from testmettle.flake import model
from testmettle.flake.model import FAILED, PASSED, Attempt
from testmettle.flake.status.measures import ContextRate, Measures, MessageGroup, group_messages
from testmettle.flake.status.probability import chance_of_failures, chance_of_passes, interval
from testmettle.flake.status.rules import judge
from testmettle.flake.status.summary import detail, ranked


@pytest.mark.parametrize(
    ("failures", "runs", "bounds"),
    [(0, 0, (0, 1)), (0, 20, (0, 0.1611)), (1, 29, (0.0061, 0.1718)), (81, 263, (0.2553, 0.3662)), (5, 5, (0.5655, 1))],
)
def test_the_interval_is_wilsons(failures, runs, bounds):
    assert interval(failures, runs) == pytest.approx(bounds, abs=1e-4)


def test_rounding_never_takes_the_interval_past_a_rates_limits():
    assert all(interval(0, runs)[0] >= 0 and interval(runs, runs)[1] <= 1 for runs in range(1, 100))


def test_the_chance_of_a_streak_is_that_of_drawing_from_an_urn_that_learns():
    def drawn(count, same, balls):
        return float(prod(Fraction(same + draw, balls + draw) for draw in range(count)))

    assert chance_of_failures(1, 0, 0) == pytest.approx(1 / 6)
    assert chance_of_failures(4, failures=3, passes=5) == pytest.approx(drawn(4, 5, 20))
    assert chance_of_passes(4, failures=3, passes=5) == pytest.approx(drawn(4, 15, 20))


def test_the_rate_leaves_out_old_runs_skips_outages_and_other_branches_but_the_cost_has_every_branch():
    story = commits("F|PFRSfRPPP").run("F", "x", branch="topic")

    assert story.measures() == Measures(7, 3, 2, 0.4286, (0.1582, 0.7495), 2, {}, [ContextRate({}, 7, 3)], ANY)


def test_a_test_that_has_not_run_on_the_main_branch_is_measured_where_it_has():
    measures = Story().run("F", "x", branch="topic").run("P", "y", branch="topic").measures()

    assert (measures.runs, measures.failure_rate) == (2, 0.5)


def test_a_test_that_has_not_run_lately_has_no_rate():
    assert commits("F|S").measures() == Measures(0, 0, 0, None, (0, 1), 0, {}, [], 0)


def test_a_run_that_another_test_failed_too_costs_nothing():
    assert Story().run({"t": "F", "u": "F"}).run({"t": "A", "u": "R"}).measures().turned_red == 1


def test_contexts_are_listed_by_their_failure_rate():
    measures = commits(a="PPPPPP", b="FFPPPP", c="F-----", d="FP----").measures()

    rates = [(rate.context["os"], rate.failed_runs, rate.runs) for rate in measures.contexts]
    assert rates == [("c", 1, 1), ("d", 1, 2), ("b", 2, 6), ("a", 0, 6)]


@pytest.mark.parametrize(
    ("systems", "tied_to"),
    [
        ({"linux": "PPPPP", "mac": "FFFFF"}, {"os": "mac"}),  # One chance in 32.
        ({"linux": "PPPPP", "mac": "FFFFP"}, {}),  # One in 16.
        ({"linux": "P" * 19, "mac": "F" + "-" * 18}, {}),  # One in 20.
        ({"linux": "P" * 20, "mac": "F" + "-" * 19}, {"os": "mac"}),
        ({"linux": "PPPPPF", "mac": "FFFFFF"}, {}),
        ({"mac": "FFFFFF"}, {}),
    ],
)
def test_failures_are_tied_to_a_label_only_beyond_chance(systems, tied_to):
    assert commits(**systems).measures().tied_to == tied_to


def test_failures_in_several_contexts_are_tied_to_what_those_share():
    story = Story()
    for system in ("linux", "mac"):
        for python in ("3.12", "3.13") * 3:
            story.run("FP"[system == "linux"], labels={"os": system, "python": python})

    assert story.measures().tied_to == {"os": "mac"}


@pytest.mark.parametrize(
    ("one", "other", "is_alike"),
    [
        ("took 3.5 s", "took  12\ns", True),
        ("at 0x7F3A", "at 0xbeef", True),
        ("job deadbeef-aaaa-bbbb-cccc-abcdefabcdef", "job 12345678-1234-1234-1234-123456789012", True),
        ("commit abcdefa", "commit FEDCBAF", True),
        ("in /tmpab_cdx", "in /tmpzzzzzz", True),
        ("a face", "a bead", False),
        ("exit 1", "exit", False),
        ("no table", "not able", False),
    ],
)
def test_numbers_addresses_and_ids_do_not_tell_messages_apart(one, other, is_alike):
    assert len(group_messages([Attempt(FAILED, message=one), Attempt(FAILED, message=other)])) == 2 - is_alike


def test_the_commonest_message_is_first_and_shown_in_its_latest_words():
    failures = [Attempt(FAILED, message=text) for text in ("full", "late 1", "", "late 2", "late 3")]

    assert group_messages([*failures, Attempt(PASSED, message="fine")]) == [
        MessageGroup("late 3", 3),
        MessageGroup("full", 1),
    ]


def test_tests_that_need_attention_rank_by_cost_then_failed_runs_then_status():
    tests = {
        "stable": "PPPPPPPPPPPPPPPP",
        "stable at a cost": "PPPPFPPPPPPPPPPP",
        "fixed": "PFFPPPPPPPPPPPPP",
        "flaky twice": "PPPPPPPPPPPPRPRP",
        "broken twice": "PPPPPPPPPPPPPPFF",
        "broken too": "PPPPPPPPPPPPPPFF",
        "flaky often": "RRRPPPPPPPPPPPPR",
        "costly": "PPPPPPPPPPAPPPPP",
    }
    story = Story()
    for commit, letters in enumerate(zip(*tests.values(), strict=True)):
        story.run(dict(zip(tests, letters, strict=True)), f"c{commit}")
    history = story.history()

    summaries = ranked(history, [(series, judge(history, series)) for series in history.series])

    assert [one.test.name for one in summaries] == [
        *("costly", "flaky often", "broken twice", "broken too", "flaky twice"),
        *("fixed", "stable at a cost", "stable"),
    ]


def test_the_detail_has_every_result_with_its_attempts():
    attempts = [Attempt(FAILED, 5, "boom"), Attempt(PASSED, 6)]

    found = detail(*commits("FRF").of(), {1: attempts})

    assert (found.summary.test.name, found.summary.judgement.status, found.summary.measures.runs) == (
        "t",
        "flaky",
        3,
    )
    assert (found.messages, found.red_runs) == ([MessageGroup("boom", 1)], ["r2", "r0"])
    assert [(one.column.run.run_id, one.outcome, one.milliseconds, one.attempts) for one in found.results] == [
        ("r0", FAILED, 0, []),
        ("r1", model.PASSED_ON_RETRY, 1, attempts),
        ("r2", FAILED, 2, []),
    ]
