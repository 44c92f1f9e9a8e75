"""What `flake list` tells a team: what has changed, what it costs, and what fails together."""

from datetime import timedelta

import pytest
from flake.support import START, hours_ago, junit
from flake.test_gate import quarantine


def play(flake, **letters):
    for number, outcomes in enumerate(zip(*letters.values(), strict=True)):
        flake.run(dict(zip(letters, outcomes, strict=True)), f"c{number}", "--run-id", f"r{number}")


def changes(flake, since):
    return {one["test_id"][6:]: one["changes"] for one in flake("list", "--since", since, "--json").json}


def test_only_what_has_changed_since_a_run_or_a_time_is_listed(flake):
    play(
        flake,
        old="PRPPPPPPPPPRPP",
        flaky="PPPPPPPPRPPPPP",
        broken="PPPPPPPPPPPPFF",
        fixed="PFFPPPPPPPPPPP",
        back="PFFFFFFFFFPPPP",
        fine="PPPPPPPPPPPPPP",
    )
    quarantine(flake, "s::c::fine", days=3, more='[[quarantine]]\ntest = "s::c::never"\nexpires = 2026-04-01\n')
    expected = {"flaky": ["newly_flaky"], "broken": ["newly_broken"], "fixed": ["fixed"], "back": ["no_longer_broken"]}
    ending = {"fine": ["quarantine_ending"], "never": ["quarantine_ending"]}

    assert changes(flake, "r2") == changes(flake, (START + timedelta(hours=3.5)).isoformat()) == expected | ending
    assert changes(flake, "1h") == {"fine": ["quarantine_ending"]}
    markdown = flake("list", "--since", "r2", "--format", "markdown").stdout
    assert "| newly broken | `s::c::broken` |" in markdown
    assert "1 newly broken, 1 newly flaky, 2 quarantine ending, 1 fixed, 1 no longer broken" in markdown


@pytest.mark.parametrize("since", ["01/02/2026", "r9", ""])
def test_a_moment_that_is_not_clear_is_refused(flake, since):
    flake.commits("P")

    assert "neither a time nor a run" in flake("list", "--since", since, exit_code=2).stderr


def test_the_cost_is_a_share_of_each_red_run_and_the_time_of_retries(flake):
    flake.time = hours_ago(24)
    retried = '<flakyFailure message="boom" time="3"/>'
    play(flake, t=["P", "F", "P", "F", "P", retried], u="PPPFPP")  # Each run takes 7 s.
    flake.read(junit({"t": "F", "u": "P"}))  # This one does not say, and its tests take 0.5 s each.

    assert {test: one["ci_seconds"] for test, one in flake.listed().items()} == {"s::c::t": 14.5, "s::c::u": 3.5}


def test_tests_that_fail_in_the_same_runs_are_one_finding(flake):
    together = "PRPPRPRPPRPRPP"
    play(
        flake,
        a=together,
        b=together,
        nearly=together[:-1] + "R",
        other="PRRPPPPRPPRPPP",
        x="P" * 13 + "F",
        y="P" * 13 + "F",
    )

    groups = {test[6:]: one["group"] and one["group"][6:] for test, one in flake.listed().items()}

    assert groups["a"] == groups["b"] == groups["nearly"] != groups["x"] == groups["y"] is not None
    assert groups["other"] is None
    assert "these 3 tests fail in the same runs" in flake("list").stdout
    assert flake("list", "--format", "markdown").stdout.count("\n| ") == 4


def test_a_few_runs_cannot_show_that_tests_fail_together(flake):
    play(flake, a="RPR", b="RPR")

    assert [one["group"] for one in flake.listed().values()] == [None, None]
