"""Commits stand in git's order, no odd timestamp moves a run, and the main branch is the repository's."""

import json
from datetime import datetime, timezone

import pytest
from flake.histories import Story, commits
from flake.support import hours_ago, junit
from flake.test_bundles import FOREIGN

MOCKED = datetime(2001, 1, 1, tzinfo=timezone.utc)


@pytest.fixture
def commit(git, monkeypatch):
    """Makes a commit, and gives its hash. All have one date, so that only their parents tell their order."""
    monkeypatch.setattr("harness.OUTER_RUN", ())
    monkeypatch.setenv("GIT_COMMITTER_DATE", hours_ago(10).isoformat())

    def commit():
        git("commit", "--allow-empty", "-m", "next")
        return git("rev-parse", "HEAD")

    return commit


def test_gits_order_survives_shallow_clones_and_the_bundle(flake, git, commit, monkeypatch):
    root = flake.project.root
    for number, (hours, letter) in enumerate([(5, "P"), (1, "F"), (2, "P")]):  # The fix's job started first.
        commit()
        git("clone", "--depth=1", root.as_uri(), f"../job{number}")
        monkeypatch.chdir(root.parent / f"job{number}")
        flake("ingest", root / flake.write("r.xml", junit({"t": letter}, hours_ago(hours))))
        flake("bundle", "-o", root.parent / "bundles" / f"{number}.json")
    monkeypatch.chdir(root.parent / "bundles")

    flake("ingest", ".")

    assert flake.status() == "stable"


def test_git_orders_runs_that_were_stored_without_it(flake, git, commit):
    bad, _, fix = commit(), commit(), commit()
    (flake.project.root / ".git").rename("away")
    flake.run({"t": "P"}, fix[:8], branch="trunk")
    flake.run({"t": "F"}, bad, branch="trunk")
    assert flake.status() == "broken"

    (flake.project.root / "away").rename(".git")
    assert flake.status() == "stable"

    flake("bundle", "-o", "bundle.json")
    (flake.project.root / ".git").rename("away")
    flake("ingest", "bundle.json", "--db", "copy.db")
    assert flake.status("t", "--db", "copy.db") == "stable"


def test_a_report_restored_from_a_cache_moves_no_run(flake):
    for number, letter in enumerate("PPFF"):
        flake.write("r/lib.xml", junit({"x": "P"}, hours_ago(9 if letter == "F" else 6 - number), "lib"))
        flake.write("r/app.xml", junit({"t": letter}, hours_ago(6 - number)))
        flake("ingest", "r", "--revision", f"c{number}", "--branch", "main")

    assert flake.status() == "broken"
    starts = [run["started_at"] for run in flake.runs()]
    assert starts == sorted(starts)


@pytest.mark.parametrize("evidence", ["commit", "job", "history"])
def test_a_mocked_clock_does_not_get_a_new_run_pruned(flake, request, evidence):
    if evidence == "commit":
        request.getfixturevalue("git")
    if evidence == "history":
        flake.read(junit({"t": "P"}, hours_ago(1)))
    env = {"CI_PIPELINE_ID": "7"} if evidence == "job" else None

    flake("ingest", flake.write("r.xml", junit({"t": "F"}, MOCKED)), env=env)

    assert flake("prune", "--json").json["runs_removed"] == 0
    assert flake.show()["results"][-1]["outcome"] == "failed"


@pytest.mark.parametrize("hours", [9, 24 * 300])
def test_a_report_from_the_future_hides_no_later_regression(flake, hours):
    flake.read(junit({"t": "P"}, hours_ago(-hours)), "--revision", "c1")
    flake.read(junit({"t": "F"}, hours_ago(0)), "--revision", "c2")

    assert flake.status() == "broken"


def test_a_bundles_run_from_the_future_makes_no_other_run_old(flake):
    flake.read(junit({"t": "R"}, hours_ago(1)))
    runs = [{"run_id": "a", "status": "complete", "started_at": "2999-01-01T00:00:00Z"}]

    flake.read(json.dumps(FOREIGN | {"runs": runs}), name="in.json")

    assert flake.status() == "flaky"


def main_branch(flake, *flags):
    return flake.bundle(*flags)["mettle"]["main_branch"]


def test_a_usual_name_beats_a_busy_topic_branch_and_gits_default_beats_that(flake, git):
    flake.commits("FF", branch="wip")
    git("branch", "master")
    assert main_branch(flake) == "master"

    flake.commits("P", first=2)
    assert main_branch(flake) == "main"

    git("symbolic-ref", "refs/remotes/origin/HEAD", "refs/remotes/origin/trunk")
    assert main_branch(flake) == "trunk"


@pytest.mark.parametrize(
    "env",
    [
        {"CI_DEFAULT_BRANCH": "develop"},
        {"BUILDKITE_PIPELINE_DEFAULT_BRANCH": "develop"},
        {"BRANCH_IS_PRIMARY": "true", "BRANCH_NAME": "develop"},
        {"GITHUB_EVENT_PATH": "event.json"},
    ],
)
def test_the_cis_default_branch_is_remembered(flake, env):
    flake.write("event.json", '{"repository": {"default_branch": "develop"}}')
    flake.commits("P", env=env)

    flake("bundle", "-o", "bundle.json")
    flake("ingest", "bundle.json", "--db", "copy.db")

    assert main_branch(flake, "--db", "copy.db") == "develop"


def test_two_jenkins_jobs_with_one_build_number_did_not_run_side_by_side(flake):
    for name, letter in (("merge", "F"), ("nightly", "P")):
        env = {"JOB_NAME": name, "BUILD_NUMBER": "7", "GIT_COMMIT": "abc"}
        flake.run({"t": letter}, None, "--context", "os=linux", env=env)

    assert flake.status() == "flaky"


def test_a_deleted_test_is_not_broken_once_its_job_has_run_in_full(flake):
    for number, outcomes in enumerate([{"t": "P"}, {"t": "F"}, {"t": "F"}, {}]):
        flake.run({"ok": "P"} | outcomes, f"c{number}")

    assert flake.status() == "stable"


def test_a_test_is_broken_only_in_the_contexts_that_still_run_it():
    [regression] = commits(arm="PFSSS", x86="PFFFF").judgement().regressions

    assert regression.contexts == [{"os": "x86"}]
    assert commits(arm="FFFSSS", x86="PPPPPP").status() == "stable"


@pytest.mark.parametrize(
    ("rare", "status"),
    [
        ("PF---------", "broken"),
        ("PF----------", "stable"),
        ("P----F" + "-" * 14, "broken"),
        ("F" + "-" * 20, "broken"),
    ],
)
def test_a_context_that_is_no_longer_run_is_told_from_one_that_runs_rarely(rare, status):
    assert commits(rare=rare, linux="P" * len(rare)).status() == status


def test_a_shard_that_has_not_reported_yet_has_deleted_no_test():
    story = Story()
    for commit, letter in enumerate("PF"):
        story.run({"t": letter, "a": "P"}, f"c{commit}").run({"b": "P", "c": "P"}, f"c{commit}")

    assert story.run({"b": "P", "c": "P"}, "c2").status() == "broken"
    assert story.run({"a": "P"}, "c2").status() == "stable"
