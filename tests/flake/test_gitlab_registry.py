import json
from datetime import datetime, timedelta, timezone

import pytest
from flake.gitlab_stand_in import TOKEN, GitLab


def bundle_of(run_id, **changes):
    runs = [{"run_id": run_id, "status": "complete"}]
    bundle = {"schema_version": 1, "generated_at": "2026-03-02T00:00:00Z", "runs": runs, "tests": []}
    return json.dumps(bundle | changes).encode()


def run_ids(bundle):
    return {run["run_id"] for run in bundle["runs"]}


@pytest.fixture
def job(flake, gitlab):
    """A CI job: it starts with no history, has one run, and publishes."""

    def job(name, letter="P"):
        flake.run({"t": letter}, "c1", "--run-id", name, "--db", f"{name}.db")
        return flake("publish", "--db", f"{name}.db", "--json", env=gitlab.job)

    return job


def test_what_jobs_publish_adds_up_and_can_be_pulled_from_outside(stored, gitlab, job):
    job("first", "F")
    version = job("second").json["version"]

    assert (gitlab.packages[-1].name, gitlab.packages[-1].version) == ("flake-history", version)
    assert run_ids(gitlab.newest_bundle()) == {"first", "second"}
    assert {headers["JOB-TOKEN"] for _, _, headers in gitlab.requests} == {TOKEN}
    gitlab.requests.clear()
    result = stored("pull", "--url", gitlab.url, "--project", "team/app", env={"METTLE_GITLAB_TOKEN": TOKEN})
    assert "Pulled 2 new runs" in result.stdout
    assert stored.status() == "flaky"
    assert [headers["PRIVATE-TOKEN"] for _, _, headers in gitlab.requests] == [TOKEN] * 2  # One list, one download.


@pytest.mark.parametrize("ending", ["/", "/api/v4", "/api/v4/"])
def test_the_url_may_be_the_servers_or_its_apis(flake, gitlab, job, ending):
    job("first")

    result = flake("pull", "--url", gitlab.url + ending, "--project", "team/app", env={"METTLE_GITLAB_TOKEN": TOKEN})

    assert "Pulled 1 new run" in result.stdout


def test_pulling_before_the_first_publish_is_fine_and_publishing_nothing_is_not(flake, gitlab):
    assert "Nothing has been published" in flake("pull", env=gitlab.job).stdout
    assert "no run to publish" in flake("publish", env=gitlab.job, exit_code=2).stderr
    assert gitlab.packages == []


def test_more_jobs_than_kept_versions_finish_together_and_none_is_lost(flake, gitlab, job):
    flake.write("pyproject.toml", "[tool.mettle.flake]\nkeep-versions = 2\n")
    job("earlier")
    for name in "abcde":
        job(name)
        gitlab.hidden.add(gitlab.packages[-1].id)
    gitlab.hidden.clear()

    assert job("later").json["deleted"] == 5
    assert run_ids(gitlab.newest_bundle()) == {"earlier", *"abcde", "later"}
    assert len(gitlab.packages) == 2


def test_only_the_exact_package_is_read_or_deleted_on_any_page(flake, gitlab, job):
    flake.write("pyproject.toml", "[tool.mettle.flake]\nkeep-versions = 1\n")
    gitlab.add("1", bundle_of("oldest"))
    others = [gitlab.add(str(number), bundle_of("other"), "flake-history-old") for number in range(230)]
    others.append(gitlab.add("2", bundle_of("other"), package_type="npm"))

    job("new")

    assert run_ids(gitlab.newest_bundle()) == {"oldest", "new"}
    assert gitlab.packages[:-1] == others


def test_being_refused_a_deletion_is_a_warning(flake, gitlab, job):
    flake.write("pyproject.toml", "[tool.mettle.flake]\nkeep-versions = 1\n")
    gitlab.may_delete = False
    job("first")

    assert "403" in job("second").stderr
    assert len(gitlab.packages) == 2


def test_a_rate_limit_is_waited_out_and_the_upload_sent_whole_again(gitlab, job):
    gitlab.limited = {"GET", "PUT"}

    job("first")

    assert [method for method, _, _ in gitlab.requests] == ["GET", "GET", "PUT", "PUT"]
    assert run_ids(gitlab.newest_bundle()) == {"first"}


@pytest.mark.parametrize("env", [{}, {"GITLAB_TOKEN": TOKEN}])
def test_object_storage_does_not_get_the_token(flake, gitlab, env):
    gitlab.add("1", bundle_of("first"))
    gitlab.redirects = True

    flake("pull", env=gitlab.job | env)

    assert run_ids(flake.bundle()) == {"first"}
    [headers] = gitlab.storage_requests
    assert TOKEN not in str(headers)


def test_a_jobs_token_goes_to_no_other_server(flake, gitlab):
    with GitLab() as other:
        flake("pull", "--url", other.url, env=gitlab.job, exit_code=2)

    [(_, _, headers)] = other.requests
    assert TOKEN not in str(headers)


def test_a_version_that_another_job_replaces_during_the_pull_is_found_again(flake, gitlab):
    def replace():
        gitlab.packages.clear()
        gitlab.add("2", bundle_of("first"))

    gitlab.add("1", bundle_of("first"))
    gitlab.before_download = replace

    assert flake("pull", env=gitlab.job).stderr == ""
    assert run_ids(flake.bundle()) == {"first"}


def test_a_damaged_version_is_passed_over_and_kept(flake, gitlab, job):
    flake.write("pyproject.toml", "[tool.mettle.flake]\nkeep-versions = 1\n")
    damaged = gitlab.add("1", bundle_of("lost")[:-9])

    assert "is cut off" in flake("pull", env=gitlab.job, exit_code=2).stderr
    assert "Version 1 of flake-history is cut off" in job("new").stderr
    assert damaged in gitlab.packages


def test_a_newer_schema_is_never_published_over(flake, gitlab):
    gitlab.add("1", bundle_of("future", schema_version=2))
    flake.run({"t": "P"}, "c1")

    assert "schema_version 2" in flake("publish", env=gitlab.job, exit_code=2).stderr
    assert len(gitlab.packages) == 1


def test_publishing_does_not_bring_pruned_runs_back(flake, gitlab, job):
    flake.time = datetime.now(timezone.utc) - timedelta(days=100)
    job("old")
    flake.run({"u": "P"}, "c2", "--run-id", "new", hours=99 * 24)

    flake("prune")
    flake("publish", env=gitlab.job)

    assert run_ids(gitlab.newest_bundle()) == {"new"}
    assert [test["name"] for test in gitlab.newest_bundle()["tests"]] == ["u"]


@pytest.mark.parametrize(
    ("changes", "advice"),
    [
        ({"METTLE_GITLAB_TOKEN": "wrong-secret"}, "valid token"),
        ({"METTLE_GITLAB_TOKEN": "wrong-secret\r\nX: y"}, "Copy it again"),
        ({"CI_PROJECT_ID": "7"}, "project's id"),
        ({"CI_PROJECT_ID": ""}, "--project"),
        ({"CI_API_V4_URL": "http://me:wrong-secret@127.0.0.1"}, "credentials"),
    ],
)
def test_errors_say_what_to_do_and_show_no_token(flake, gitlab, changes, advice):
    result = flake("pull", env=gitlab.job | changes, exit_code=2)

    assert advice in result.stderr
    assert "wrong-secret" not in result.output
    assert TOKEN not in result.output


def test_a_passing_error_loses_no_run(flake, gitlab, job):
    flake.write("pyproject.toml", "[tool.mettle.flake]\nkeep-versions = 1\n")
    job("first")
    gitlab.failing = {"GET", "PUT", "DELETE"}

    assert job("second").json["deleted"] == 1
    assert run_ids(gitlab.newest_bundle()) == {"first", "second"}
    assert not gitlab.failing
