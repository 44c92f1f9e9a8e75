"""Adds reports and bundles to the history."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from testmettle.flake.model import Context, Counts, Run
from testmettle.flake.readers.catalogue import format_names
from testmettle.flake.readers.files import find_files
from testmettle.flake.readers.report_file import ReportFile
from testmettle.flake.readers.spool import Spool
from testmettle.flake.report_set import ReportSet
from testmettle.flake.secrets import without_credentials
from testmettle.flake.store.merge import merge
from testmettle.flake.store.record import Origin, count_disputes, record
from testmettle.flake.store.rows import Writer
from testmettle.flake.workspace import Workspace
from testmettle.model.errors import UserError
from testmettle.model.test_ids import spelled_out
from testmettle.project.ci import read_job
from testmettle.project.git import read_checkout

_SIZE_OF_A_PIPE = 2**28  # Unknown, so allow for a large report.


@dataclass(frozen=True)
class Given:
    """What the user said about the run."""

    run_id: str | None = None
    revision: str | None = None
    branch: str | None = None
    suite: str | None = None
    link: str | None = None
    labels: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Ingested:
    counts: Counts
    runs: list[Run]  # New, from reports.
    imported_runs: int  # New, from bundles.
    skipped_files: dict[str, str]  # With what each one is.
    edited: list[Path]  # What made the revision dirty.
    disputed_tests: int  # They disagree between jobs that no label tells apart.


def ingest(workspace: Workspace, names: Sequence[str], given: Given) -> Ingested:
    """Read every file, and then store all of them in one transaction."""
    files = find_files(names)
    origin, edited = _origin(given, files, workspace.root)
    with Spool() as spool:
        report_set = read_reports(spool, files, origin.suite, workspace)
        bundles = [report.bundle for report in report_set.reports if report.bundle]
        if report_set.is_empty and not bundles:
            raise _nothing_to_store(report_set.reports)
        with workspace.writing() as connection:
            writer = Writer(connection)
            imported = sum(merge(writer, bundle) for bundle in bundles)
            numbers = record(writer, report_set, origin)
            disputed = count_disputes(writer, numbers)
    for bundle in bundles:
        bundle.count_into(report_set.counts)
    skipped = {report.title: report.other_kind for report in report_set.reports if report.other_kind}
    return Ingested(report_set.counts, [writer.runs[number] for number in numbers], imported, skipped, edited, disputed)


def read_reports(spool: Spool, files: Sequence[Path], suite: str | None, workspace: Workspace) -> ReportSet:
    size = sum(os.path.getsize(file) if os.path.isfile(file) else _SIZE_OF_A_PIPE for file in files)
    report_set = ReportSet(spool, size, suite, workspace.secrets)
    for file in files:
        report_set.read(ReportFile(file))
    return report_set


def _origin(given: Given, reports: Sequence[Path], root: Path) -> tuple[Origin, list[Path]]:
    """Each fact comes from the flags, else the CI's variables, else git."""
    job = read_job(os.environ, labelled=bool(given.labels))
    checkout = None if given.revision and (given.branch or job.branch) else read_checkout(root)
    revision = given.revision or job.revision or (checkout.revision if checkout else None)
    is_checked_out = checkout is not None and not given.revision and revision == checkout.revision
    edited = checkout.edits_besides(reports) if checkout and is_checked_out else []
    pipeline = job.pipeline or given.run_id or ""
    link = given.link or job.link
    origin = Origin(
        run_id=given.run_id,
        ci_run=job.run,
        suite=given.suite and spelled_out(given.suite),
        context=Context.labelled(given.labels),
        revision=revision,
        is_from_git=is_checked_out and not (job.revision or job.run or given.run_id),
        dirty=bool(edited),
        branch=given.branch or job.branch or (checkout.branch if checkout else None),
        job=job.name,
        execution=given.run_id or job.execution,
        pipeline_id=int(pipeline) if re.fullmatch("[0-9]{1,15}", pipeline) else None,
        pipeline_url=link and without_credentials(link),
        runner_id=job.runner,
    )
    return origin, edited


def _nothing_to_store(reports: Sequence[ReportFile]) -> UserError:
    if hollow := [report for report in reports if not report.other_kind]:
        return UserError(
            f"{hollow[0].title} holds no test that finished.", "Check that the test runner found its tests."
        )
    return UserError(
        f"{reports[0].title} is not a test report: it is {reports[0].other_kind}.",
        f"mettle reads {format_names('flake-history bundles')}.",
    )
