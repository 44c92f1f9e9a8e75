"""Where a command's reports came from, and the run that they make."""

import os
import re
import time
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from testmettle.flake.commits import ancestors_of
from testmettle.flake.links import without_credentials
from testmettle.flake.main_branch import default_branch
from testmettle.flake.model import DAY, ID_FORMAT, Completeness, Context, Run, digest
from testmettle.flake.readers.cases import Summary
from testmettle.flake.readers.report_file import ReportFile
from testmettle.flake.run_times import run_times
from testmettle.flake.workspace import Workspace
from testmettle.project.ci import read_job
from testmettle.project.git import read_checkout, read_commits

_ANCESTORS_KEPT = 20  # GitLab's depth of clone. Few pushes bring more commits, of which only the last is tested.
_TIME_ALLOWANCE = 2 * DAY  # For a report's unknown time zone, and for a job that waits for the others' reports.
_LONGEST_BACKFILL = 365 * DAY  # A report from longer before the whole history is from a mocked clock.


@dataclass(frozen=True)
class Given:
    """What the user said about the run."""

    run_id: str | None = None
    revision: str | None = None
    branch: str | None = None
    suite: str | None = None
    link: str | None = None
    labels: Mapping[str, str] = field(default_factory=dict)
    repeats_are_retries: bool = False


@dataclass(frozen=True)
class Origin:
    run_id: str | None  # As the user gave it.
    ci_run: str | None
    suite: str | None
    context: Context
    revision: str | None
    is_from_git: bool  # The revision is only what happens to be checked out now.
    edited: list[Path]  # What makes the revision dirty.
    ancestors: tuple[str, ...]
    committed_at: float | None
    is_of_this_job: bool  # The reports are the running CI job's, and so are new.
    branch: str | None
    default_branch: str | None
    job: str | None
    execution: str | None
    pipeline_id: int | None
    pipeline_url: str | None
    runner_id: str | None

    def new_run(self, key: str, summaries: Sequence[Summary], content: str, others: Collection[Run]) -> Run:
        """Make the run of the reports that have these summaries. `others` are the history's runs."""
        now = time.time()
        spans = (span for summary in summaries for span in summary.spans)
        times = run_times(spans, self._earliest_start(others, now), now)
        return Run(
            key=key,
            run_id=self.run_id or (f"{self.ci_run}-{key[:6]}" if self.ci_run else key[:12]),
            happened_at=times.happened_at,
            uploaded_at=now,
            status=_completeness({summary.status for summary in summaries}),
            context=self.context,
            revision=self.revision,
            dirty=bool(self.edited),
            ancestors=self.ancestors,
            committed_at=self.committed_at,
            branch=self.branch,
            default_branch=self.default_branch,
            job=self.job,
            execution=self.execution or key[:12],
            pipeline_id=self.pipeline_id,
            pipeline_url=self.pipeline_url,
            runner_id=self.runner_id,
            started_at=times.started_at,
            finished_at=times.finished_at,
            duration_seconds=None if times.finished_at is None else round(times.finished_at - times.started_at),
            content=content,
            id_format=ID_FORMAT,
        )

    def _earliest_start(self, others: Collection[Run], now: float) -> float:
        """Find the time before which this run cannot have started, whatever its reports say."""
        if self.is_of_this_job:
            return now - _TIME_ALLOWANCE
        if self.committed_at is not None:
            return min(self.committed_at, now) - _TIME_ALLOWANCE
        return min((run.happened_at for run in others), default=0) - _LONGEST_BACKFILL


def find_origin(workspace: Workspace, given: Given, reports: Sequence[Path]) -> Origin:
    """Take each fact from the flags, else from the CI's variables, else from git."""
    root = workspace.root
    job = read_job(os.environ, labelled=bool(given.labels))
    checkout = None if given.revision and (given.branch or job.branch) else read_checkout(root)
    revision = given.revision or job.revision or (checkout.revision if checkout else None)
    is_checked_out = checkout is not None and not given.revision and revision == checkout.revision
    commits = read_commits(root, [revision] if revision else [], _ANCESTORS_KEPT)
    commit = next(iter(commits.values()), None)
    pipeline = job.pipeline or given.run_id or ""
    link = given.link or job.link
    return Origin(
        run_id=given.run_id,
        ci_run=job.run,
        suite=given.suite,
        context=Context.labelled(given.labels),
        revision=revision,
        is_from_git=is_checked_out and not (job.revision or job.run or given.run_id),
        edited=checkout.edits_besides(reports) if checkout and is_checked_out else [],
        ancestors=ancestors_of(commits.values()),
        committed_at=commit.time if commit else None,
        is_of_this_job=bool(job.run) and not (given.revision or given.run_id),
        branch=given.branch or job.branch or (checkout.branch if checkout else None),
        default_branch=default_branch(root),
        # The packages of one repository are as unlike as two jobs, even where their tests have the same names.
        job=" ".join(filter(None, (job.name, workspace.package))) or None,
        execution=given.run_id or job.execution,
        pipeline_id=int(pipeline) if re.fullmatch("[0-9]{1,15}", pipeline) else None,
        pipeline_url=link and without_credentials(link),
        runner_id=job.runner,
    )


def content_of(reports: Sequence[ReportFile]) -> str:
    """Hash the test reports among these files, in any order and under any names."""
    return digest(sorted({report.digest for report in reports if report.is_report}))[:16]


def _completeness(statuses: set[Completeness]) -> Completeness:
    if "interrupted" in statuses:
        return "interrupted"
    return "complete" if statuses == {"complete"} else "unknown"
