"""Where a run's commit, branch, id and link come from, and which runs count as the same."""

from datetime import datetime, timedelta, timezone

import pytest
from flake.support import START, junit

SYSTEMS = {
    "gitlab": (
        "CI_COMMIT_SHA=abc CI_COMMIT_REF_NAME=topic CI_PIPELINE_ID=7 CI_JOB_ID=70 CI_PIPELINE_URL=https://ci.test/7",
        ("7-70-", "https://ci.test/7"),
    ),
    "github": (
        "GITHUB_SHA=abc GITHUB_HEAD_REF=topic GITHUB_REF_NAME=3/merge GITHUB_RUN_ID=7 GITHUB_JOB=test"
        " GITHUB_RUN_ATTEMPT=1 GITHUB_SERVER_URL=https://ci.test GITHUB_REPOSITORY=a/b",
        ("7-test-1-", "https://ci.test/a/b/actions/runs/7"),
    ),
    "jenkins": (
        "GIT_COMMIT=abc GIT_BRANCH=origin/topic BUILD_NUMBER=7 BUILD_TAG=app-7 BUILD_URL=https://me:pw@ci.test/7",
        ("app-7-", "https://ci.test/7"),
    ),
    "circleci": (
        "CIRCLE_SHA1=abc CIRCLE_BRANCH=topic CIRCLE_WORKFLOW_ID=w CIRCLE_BUILD_NUM=7 CIRCLE_BUILD_URL=https://ci.test/7",
        ("w-7-", "https://ci.test/7"),
    ),
    "buildkite": (
        "BUILDKITE_COMMIT=abc BUILDKITE_BRANCH=topic BUILDKITE_BUILD_NUMBER=7 BUILDKITE_JOB_ID=j"
        " BUILDKITE_BUILD_URL=https://ci.test/7?access_token=pw",
        ("7-j-", "https://ci.test/7"),
    ),
}


def job(system, **changes):
    return dict(pair.split("=", 1) for pair in SYSTEMS[system][0].split()) | changes


@pytest.mark.parametrize("system", SYSTEMS)
def test_the_cis_variables_beat_git(flake, git, system):
    flake.run({"t": "P"}, env=job(system))

    [run], (run_id, link) = flake.runs(), SYSTEMS[system][1]
    assert (run["source_revision"], run["source_branch"], run["pipeline_id"]) == ("abc", "topic", 7)
    assert run["run_id"].startswith(run_id)
    assert run["pipeline_url"] == link


def test_flags_beat_the_cis_variables(flake):
    flake.run({"t": "P"}, "r9", "--run-id", "mine", "--link", "https://ci.test/x", branch="b", env=job("gitlab"))

    [run] = flake.runs()
    fields = ("run_id", "source_revision", "source_branch", "pipeline_url")
    assert [run[field] for field in fields] == ["mine", "r9", "b", "https://ci.test/x"]


@pytest.mark.parametrize(
    ("system", "source", "target"),
    [
        ("github", "GITHUB_HEAD_REF", "GITHUB_BASE_REF"),
        ("gitlab", "CI_MERGE_REQUEST_SOURCE_BRANCH_NAME", "CI_MERGE_REQUEST_TARGET_BRANCH_NAME"),
        ("jenkins", "CHANGE_BRANCH", "CHANGE_TARGET"),
        ("buildkite", "BUILDKITE_BRANCH", "BUILDKITE_PULL_REQUEST_BASE_BRANCH"),
    ],
)
def test_a_request_from_a_forks_main_is_not_on_main(flake, system, source, target):
    flake.run({"t": "F"}, env=job(system, **{source: "main", target: "main"}))

    assert flake.runs()[0]["source_branch"] == "fork:main"
    assert flake.status("t", "--main-branch", "main") == "stable"


@pytest.mark.parametrize(("event", "branch"), [("pull_request_target", "topic"), ("workflow_run", None)])
def test_where_githubs_variables_are_of_the_base_git_says_what_was_tested(flake, git, event, branch):
    git("checkout", "--detach")
    env = job("github", GITHUB_EVENT_NAME=event, GITHUB_HEAD_REF=branch or "", GITHUB_REF_NAME="trunk")

    flake.run({"t": "F"}, env=env)

    [run] = flake.runs()
    assert (run["source_revision"], run["source_branch"]) == (git("rev-parse", "HEAD"), branch)


def test_a_report_from_a_faked_clock_does_not_make_all_other_runs_old(flake):
    flake.time = datetime.now(timezone.utc) - timedelta(days=1)
    flake.run({"t": "R"}, "c1")
    flake.run({"t": "P"}, "c2", hours=50 * 365 * 24)

    assert flake.status() == "flaky"


def test_an_untracked_or_tracked_report_leaves_the_revision_clean(flake, git):
    flake.run({"t": "P"})
    git("add", "report.xml")
    flake.run({"t": "F"})

    assert {(run["source_revision"], run["source_branch"]) for run in flake.runs()} == {
        (git("rev-parse", "HEAD"), "trunk")
    }
    assert flake.status() == "flaky"


@pytest.mark.parametrize("in_ci", [False, True])
def test_edited_source_proves_nothing_about_the_commit(flake, git, in_ci):
    env = {"GITHUB_SHA": git("rev-parse", "HEAD")} if in_ci else None
    flake.run({"t": "P"}, env=env)
    flake.write("app.py", "x = 2\n")

    warnings = [flake.run({"t": letter}, env=env).stderr for letter in "FPFPFPF"]

    assert "app.py differs from the commit" in warnings[0]
    assert flake.status() == "stable"


def test_a_retry_is_proof_even_without_a_revision_and_nothing_else_is(flake):
    for letter in "FPFPFPF":
        assert "revision is unknown" in flake.run({"t": letter, "retried": "R"}).stderr

    assert len(flake.runs()) == 7
    assert (flake.status(), flake.status("retried")) == ("stable", "flaky")


def test_a_report_left_lying_after_a_commit_is_not_a_new_run(flake, git):
    flake.run({"t": "F"})
    git("commit", "--allow-empty", "-m", "second")

    assert flake("ingest", "report.xml", "--json").json["new_runs"] == 0


def test_the_same_report_twice_changes_nothing(stored):
    for name in "ab":
        stored.write(f"{name}.xml", junit({name: "R"}))
    first = stored.counts("a.xml", "b.xml")
    before = stored.bundle()

    assert stored.counts("b.xml", "a.xml", stored.write("copy.xml", junit({"a": "R"}))) == first
    assert "already" in stored("ingest", "a.xml").stdout
    assert stored.bundle() | {"generated_at": None} == before | {"generated_at": None}


@pytest.mark.parametrize("flag", ["--run-id", "--revision", "--suite", "--context"])
def test_equal_bytes_from_another_run_are_another_run(flake, flag):
    for value in ("k=1", "k=2"):
        flake.read(junit({"t": "P"}, START), flag, value)

    assert len(flake.runs()) == 2


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (job("github"), job("github")),
        (job("gitlab"), job("gitlab", CI_JOB_ID="71")),
        (job("jenkins"), job("jenkins", BUILD_TAG="app-windows-7")),
        (job("circleci"), job("circleci", CIRCLE_BUILD_NUM="8")),
        (job("buildkite"), job("buildkite", BUILDKITE_JOB_ID="k")),
        ({"TOX_ENV_NAME": "py312"}, {"TOX_ENV_NAME": "py313"}),
        (job("gitlab", CI_JOB_NAME="test: [linux]"), job("gitlab", CI_JOB_ID="71", CI_JOB_NAME="test: [mac]")),
    ],
)
def test_unlabelled_matrix_jobs_are_both_kept_and_their_disagreement_is_no_proof(flake, git, first, second):
    flake.run({"t": "P"}, env=first)

    assert "label is missing" in flake.run({"t": "F"}, env=second).stderr
    assert len(flake.runs()) == 2
    assert flake.status() == "stable"
    assert "label is missing" in flake("list", "--json").stderr
    assert "label is missing" in flake("show", "t").stdout


def test_shards_and_matrix_jobs_with_one_run_id_keep_all_results(stored):
    for outcomes in ({"a": "P"}, {"b": "F"}, {"b": "P"}):
        stored.run(outcomes, "c1", "--run-id", "9")

    assert len({run["run_id"] for run in stored.runs()}) == 3
    assert [result["outcome"] for result in stored.show("b")["results"]] == ["failed", "passed"]
    assert (stored.status("a"), stored.status("b")) == ("stable", "stable")


def test_reports_of_one_command_that_disagree_are_no_retry(flake):
    files = [flake.write(f"{letter}.xml", junit({"t": letter})) for letter in "FP"]

    result = flake("ingest", *files, "--revision", "c1", "--json")

    assert (result.json["passed_on_retry"], result.json["new_runs"]) == (0, 2)
    assert "label is missing" in result.stderr
    assert flake.status() == "stable"


def test_running_an_unlabelled_matrix_again_is_still_no_proof(flake):
    for attempt, letter in [("1", "P"), ("1", "F"), ("2", "F"), ("3", "P")]:
        flake.run({"t": letter}, env=job("github", GITHUB_RUN_ATTEMPT=attempt))

    assert flake.status() == "stable"


@pytest.mark.parametrize(
    ("first", "second", "flags"),
    [
        (job("github"), job("github", GITHUB_RUN_ATTEMPT="2"), []),
        (job("gitlab", CI_JOB_NAME="test"), job("gitlab", CI_JOB_ID="71", CI_JOB_NAME="test"), []),
        (job("gitlab"), job("gitlab", CI_JOB_ID="71"), ["--context", "os=linux"]),
        (job("jenkins"), job("jenkins", BUILD_NUMBER="8", BUILD_TAG="app-8"), []),
    ],
)
def test_a_job_that_passes_when_run_again_is_proof(flake, first, second, flags):
    flake.run({"t": "F"}, None, *flags, env=first)

    assert flake.run({"t": "P"}, None, *flags, env=second).stderr == ""
    assert flake.status() == "flaky"


def test_tokens_are_neither_stored_nor_printed(flake):
    token = "glcbt-0123456789"
    env = job("gitlab", CI_JOB_TOKEN=token, CI_REPOSITORY_URL=f"https://ci:{token}@ci.test/a.git")

    printed = flake.run({"t": f'<failure message="denied: {token}"/>'}, env=env).output

    assert flake.attempts("t")[0][2] == "denied: ***"
    assert token not in printed
    assert token.encode() not in (flake.project.root / ".mettle" / "history.db").read_bytes()
