"""The gate says of each failure whether it is the branch's."""

import pytest
from flake.support import hours_ago, junit
from flake.test_gate import quarantine

OTHER = '<failure message="something else"/>'
FAILURES = {"flaky": "F", "odd": OTHER, "broken": "F", "mine": "F", "new": "F", "fine": "P"}
BRANCH = ("--revision", "b2", "--branch", "topic")


@pytest.fixture
def team(flake):
    flake.time = hours_ago(24)
    for number, (flaky, broken) in enumerate(zip("PRPP", "PPFF", strict=True)):
        flake.run({"flaky": flaky, "odd": flaky, "broken": broken, "mine": "P", "fine": "P"}, f"c{number}")
    return flake


def gate(flake, outcomes, *flags, env=None):
    return flake("gate", flake.write("new.xml", junit(outcomes)), "--exit-code", 1, *flags, exit_code=1, env=env)


def told(result, *keys):
    return {one["test_id"][6:]: tuple(one[key] for key in keys) for one in result.json["failures"]}


def test_each_failure_gets_its_kind_and_status(team):
    result = gate(team, FAILURES, *BRANCH, "--json")

    assert told(result, "kind", "status", "failure_rate", "message_seen", "first_bad") == {
        "flaky": ("known_flaky", "flaky", 0.25, True, None),
        "odd": ("known_flaky", "flaky", 0.25, False, None),
        "broken": ("broken_on_main", "broken", 0.5, True, "c2"),
        "mine": ("new_failure", "stable", 0, None, None),
        "new": ("new_test", "unknown", None, None, None),
    }


def test_the_branchs_own_runs_do_not_make_a_failure_known(team):
    team.run({"mine": "R", "new": "R", "odd": OTHER}, "b1", branch="topic")
    team.read(junit(FAILURES), *BRANCH)

    found = told(gate(team, FAILURES, *BRANCH, "--json"), "kind", "status", "message_seen")

    assert (found["mine"], found["new"]) == (("new_failure", "flaky", None), ("new_test", "flaky", None))
    assert found["odd"] == ("known_flaky", "flaky", False)


def test_a_test_that_is_broken_only_elsewhere_is_a_new_failure_here(flake):
    flake.commits("PFF", "--context", "os=mac")
    flake.commits("PPP", "--context", "os=linux")

    assert told(gate(flake, {"t": "F"}, *BRANCH, "--context", "os=linux", "--json"), "kind") == {"t": ("new_failure",)}


def test_without_a_history_nothing_is_claimed_and_the_verdict_stands(flake):
    assert told(gate(flake, {"t": "F"}, "--json"), "kind", "status") == {"t": ("unknown", "unknown")}
    assert (
        "cannot say which failures are new" in gate(flake, {"t": "F"}, "--db", flake.write("no.db", "x" * 200)).stderr
    )


def test_markdown_puts_what_needs_action_first(team):
    quarantine(team, "s::c::flaky")

    markdown = gate(team, FAILURES, *BRANCH, "--format", "markdown").stdout

    rows = [line.split("`")[1][6:] for line in markdown.splitlines() if line.startswith("| `")]
    assert rows == ["mine", "new", "odd", "broken", "flaky"]
    assert markdown.startswith("## The gate fails: 6 tests, 5 failures, 1 excused")
    assert "failing since c2, last good c1" in markdown


def test_github_gets_annotations_and_a_summary_in_which_names_stay_text(team):
    team.write("c.py", "")
    team.write("summary.md", "before\n")
    name = "a\n::error::b ##[error]100%"

    result = gate(
        team, {"mine": "F", name: "F"}, *BRANCH, "--format", "github", env={"GITHUB_STEP_SUMMARY": "summary.md"}
    )

    first, second = [line for line in result.stdout.splitlines() if line.startswith("::")]
    assert first.startswith("::error file=c.py,title=A test failed%3A new on this branch::s::c::mine%0A")
    assert "100%25" in second and "##[" not in second
    assert (team.project.root / "summary.md").read_text().startswith("before\n## The gate fails")
