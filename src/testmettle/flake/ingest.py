"""Adds reports and bundles to the history."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from testmettle.flake.model import Counts, Run
from testmettle.flake.origin import Given, find_origin
from testmettle.flake.readers.catalogue import format_names
from testmettle.flake.readers.files import find_files
from testmettle.flake.readers.report_file import ReportFile
from testmettle.flake.readers.spool import Spool
from testmettle.flake.report_set import ReportSet
from testmettle.flake.store.merge import merge
from testmettle.flake.store.record import count_disputes, record
from testmettle.flake.store.rows import Writer
from testmettle.flake.workspace import Workspace
from testmettle.model.errors import UserError


@dataclass(frozen=True)
class Ingested:
    counts: Counts
    runs: list[Run]  # New, from reports.
    imported_runs: int  # New, from bundles.
    skipped_files: dict[str, str]  # With the reason.
    edited: list[Path]  # What made the revision dirty.
    disputed_tests: int  # They disagree between jobs that no label tells apart.
    ambiguous: list[str]  # Ids that a failure and a pass share.
    is_cached: bool  # The runner took every result from its cache.


def ingest(workspace: Workspace, names: Sequence[str], given: Given) -> Ingested:
    """Read every file, and then store all of them in one transaction."""
    files = find_files(names)
    origin = find_origin(workspace, given, files)
    with Spool() as spool:
        report_set = ReportSet(spool, files, origin.suite, given.repeats_are_retries, workspace.secrets)
        reports = report_set.reports
        bundles = [report.bundle for report in reports if report.bundle]
        if not bundles and all(report.is_empty for report in reports):
            raise _nothing_to_store(reports)
        with workspace.writing() as connection:
            writer = Writer(connection)
            imported = sum(merge(writer, bundle) for bundle in bundles)
            rows = record(writer, report_set, origin)
            disputed = count_disputes(writer, rows)
    for bundle in bundles:
        bundle.count_into(report_set.counts)
    return Ingested(
        counts=report_set.counts,
        runs=[writer.runs[row] for row in rows],
        imported_runs=imported,
        skipped_files={report.title: report.why_skipped for report in reports if report.other_kind},
        edited=origin.edited,
        disputed_tests=disputed,
        ambiguous=report_set.ambiguous,
        is_cached=not bundles and all(report.is_cached for report in reports),
    )


def _nothing_to_store(reports: Sequence[ReportFile]) -> UserError:
    if empty := [report for report in reports if report.is_report]:
        return UserError(
            f"{empty[0].title} holds no test that finished.", "Check that the test runner found its tests."
        )
    return UserError(
        f"{reports[0].title} {reports[0].why_skipped}.",
        f"mettle reads {format_names('flake-history bundles')}.",
    )
