"""What a CI system's variables say about the job that is running."""

import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

Lookup = Callable[..., str | None]

TOKEN_VARIABLES = ("METTLE_GITLAB_TOKEN", "GITLAB_TOKEN", "CI_JOB_TOKEN", "GITHUB_TOKEN", "PGPASSWORD")
# GitHub's variables then name the base branch and its tip, whatever code the job checks out. Only git can tell.
_EVENTS_OF_THE_BASE = ("pull_request_target", "workflow_run", "issue_comment")


@dataclass(frozen=True)
class Job:
    revision: str | None = None
    branch: str | None = None
    run: str | None = None  # The most exact name there is. Matrix jobs may still share it.
    pipeline: str | None = None
    link: str | None = None
    runner: str | None = None
    name: str | None = None  # The same when the job is run again.
    execution: str | None = None  # Shared by jobs that start together, and new when one is run again.


def read_job(environment: Mapping[str, str], labelled: bool) -> Job:
    """Describe the job, which is nearly empty outside CI. `labelled` says that labels tell it from its siblings."""

    def first(*names: str) -> str | None:
        return next((value for name in names if (value := environment.get(name, "").strip())), None)

    if first("CI_PIPELINE_ID", "CI_COMMIT_SHA"):
        return _gitlab(first, labelled)
    if first("GITHUB_RUN_ID", "GITHUB_SHA"):
        return _github(first)
    if first("CIRCLE_WORKFLOW_ID", "CIRCLE_SHA1"):
        return _circleci(first)
    if first("BUILDKITE_BUILD_NUMBER", "BUILDKITE_COMMIT"):
        return _buildkite(first)
    if first("JENKINS_URL", "BUILD_TAG", "BUILD_NUMBER"):
        return _jenkins(first)
    return Job(name=first("TOX_ENV_NAME"))  # tox runs a matrix too.


def read_default_branch(environment: Mapping[str, str]) -> str | None:
    """Name the repository's default branch, if the CI says which it is."""
    for variable in ("CI_DEFAULT_BRANCH", "BUILDKITE_PIPELINE_DEFAULT_BRANCH"):
        if branch := environment.get(variable, "").strip():
            return branch
    if environment.get("BRANCH_IS_PRIMARY") == "true":  # Jenkins says so only in that branch's own builds.
        return environment.get("BRANCH_NAME") or None
    with suppress(OSError, ValueError, LookupError, TypeError):  # Some of GitHub's events describe no repository.
        event = json.loads(Path(environment["GITHUB_EVENT_PATH"]).read_bytes())
        return str(event["repository"]["default_branch"] or "") or None
    return None


def _gitlab(first: Lookup, labelled: bool) -> Job:
    run = _joined(first("CI_PIPELINE_ID"), first("CI_JOB_ID"))
    return Job(
        revision=first("CI_COMMIT_SHA"),
        branch=_topic(first("CI_MERGE_REQUEST_SOURCE_BRANCH_NAME"), first("CI_MERGE_REQUEST_TARGET_BRANCH_NAME"))
        or first("CI_COMMIT_REF_NAME"),
        run=run,
        pipeline=first("CI_PIPELINE_ID"),
        link=first("CI_PIPELINE_URL"),
        runner=first("CI_RUNNER_ID"),
        name=first("CI_JOB_NAME"),
        # A retried job and a matrix sibling both have a new job id: only a name or a label tells which this is.
        execution=run if labelled or first("CI_JOB_NAME") else first("CI_PIPELINE_ID"),
    )


def _github(first: Lookup) -> Job:
    run, attempt, repository = first("GITHUB_RUN_ID"), first("GITHUB_RUN_ATTEMPT"), first("GITHUB_REPOSITORY")
    server = first("GITHUB_SERVER_URL") or "https://github.com"
    is_of_base = first("GITHUB_EVENT_NAME") in _EVENTS_OF_THE_BASE
    return Job(
        revision=None if is_of_base else first("GITHUB_SHA"),
        branch=_topic(first("GITHUB_HEAD_REF"), first("GITHUB_BASE_REF"))
        or (None if is_of_base else first("GITHUB_REF_NAME")),
        run=_joined(run, first("GITHUB_JOB"), attempt),
        pipeline=run,
        link=f"{server.rstrip('/')}/{repository}/actions/runs/{run}" if repository and run else None,
        runner=first("RUNNER_NAME"),
        name=first("GITHUB_JOB"),
        execution=_joined(run, attempt),
    )


def _circleci(first: Lookup) -> Job:
    return Job(
        revision=first("CIRCLE_SHA1"),
        branch=first("CIRCLE_BRANCH", "CIRCLE_TAG"),
        run=_joined(first("CIRCLE_WORKFLOW_ID"), first("CIRCLE_BUILD_NUM")),
        pipeline=first("CIRCLE_BUILD_NUM"),
        link=first("CIRCLE_BUILD_URL"),
        name=first("CIRCLE_JOB"),
        execution=first("CIRCLE_WORKFLOW_ID", "CIRCLE_BUILD_NUM"),
    )


def _buildkite(first: Lookup) -> Job:
    build = first("BUILDKITE_BUILD_NUMBER")
    revision = first("BUILDKITE_COMMIT")
    return Job(
        revision=None if revision == "HEAD" else revision,  # A build started by hand may not have resolved it.
        branch=_topic(first("BUILDKITE_BRANCH"), first("BUILDKITE_PULL_REQUEST_BASE_BRANCH")),
        run=_joined(build, first("BUILDKITE_JOB_ID")),
        pipeline=build,
        link=first("BUILDKITE_BUILD_URL"),
        runner=first("BUILDKITE_AGENT_NAME"),
        name=first("BUILDKITE_LABEL"),
        execution=_joined(first("BUILDKITE_PIPELINE_SLUG"), build, first("BUILDKITE_RETRY_COUNT")),
    )


def _jenkins(first: Lookup) -> Job:
    remote_branch = (first("GIT_BRANCH") or "").removeprefix("refs/remotes/").removeprefix("refs/heads/")
    build = (
        _joined(first("JOB_NAME"), first("BUILD_NUMBER")) if first("BUILD_NUMBER") else None
    )  # Each job counts from 1.
    return Job(
        revision=first("GIT_COMMIT"),
        branch=_topic(first("CHANGE_BRANCH"), first("CHANGE_TARGET"))
        or first("BRANCH_NAME")
        or remote_branch.removeprefix("origin/")
        or None,
        run=first("BUILD_TAG") or build,
        pipeline=first("BUILD_NUMBER"),
        link=first("BUILD_URL"),
        runner=first("NODE_NAME"),
        name=first("JOB_NAME"),
        execution=build or first("BUILD_TAG"),
    )


def _topic(source: str | None, target: str | None) -> str | None:
    """Name a request's branch. One from a fork's `main` into ours is not a run on the main branch."""
    return f"fork:{source}" if source and source == target else source


def _joined(*parts: str | None) -> str | None:
    return "-".join(part for part in parts if part) or None
