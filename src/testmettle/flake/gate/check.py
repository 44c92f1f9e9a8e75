"""`mettle flake gate`: reads reports, and rules on their failures. It stores nothing."""

import os
from collections.abc import Iterator, Mapping, Sequence
from functools import cache

from testmettle.flake.gate.rules import Failure, Gate, lasting_regression, rule
from testmettle.flake.history import History
from testmettle.flake.ingest import read_reports
from testmettle.flake.model import ENDED_RED, FAILED, Test
from testmettle.flake.quarantine.entries import today
from testmettle.flake.quarantine.file import read_quarantine
from testmettle.flake.queries import history_of
from testmettle.flake.readers.catalogue import format_names
from testmettle.flake.readers.files import find_files
from testmettle.flake.readers.report_file import ReportFile
from testmettle.flake.readers.spool import Spool
from testmettle.flake.report_set import Partition
from testmettle.flake.status.rules import Regression, judge
from testmettle.flake.workspace import Workspace
from testmettle.model.errors import UserError
from testmettle.model.wording import counted


def gate(
    workspace: Workspace, names: Sequence[str], labels: Mapping[str, str], suite: str | None, expected: int | None
) -> Gate:
    entries, tests, failures = read_quarantine(workspace.root), 0, list[Failure]()
    with Spool() as spool:
        try:
            report_set = read_reports(spool, find_files(names), suite, workspace)
        except UserError as error:  # The remedies for ingesting would open the gate.
            raise UserError(
                error.problem, "The gate needs a whole report. Check that the tests ran to their end."
            ) from None
        for partition in report_set.partitions():
            tests += len(partition.tests)
            failures += _failures(partition)
    reports = [report for report in report_set.reports if not (report.other_kind or report.bundle)]
    skipped = {
        one.title: one.other_kind or "a flake-history bundle" for one in report_set.reports if one not in reports
    }
    if not reports:
        name, kind = next(iter(skipped.items()))
        raise UserError(f"{name} is not a test report: it is {kind}.", f"The gate reads {format_names()}.")
    faults = list(_faults(reports, tests))
    if expected is not None and tests < expected:
        faults.append(f"The reports have {counted(tests, 'test')}, and {expected:,} were expected.")

    @cache
    def history() -> History:
        names = {failure.test.name for failure in failures}
        return history_of(workspace, lambda test: test.name in names)

    def regression_of(test: Test) -> Regression | None:
        # The history may have it under another suite's name.
        namesakes = [series for series in history().series if _is_namesake(series.test, test)]
        own = [series for series in namesakes if series.test.test_id == test.test_id] or namesakes
        judgements = [judge(history(), series) for series in own]
        regressions = (found for one in judgements if one.status == "broken" for found in one.regressions)
        return lasting_regression(regressions, labels)

    day = today()
    ruled = rule(failures, entries, labels, day, regression_of)
    expiring = [entry for entry in entries if entry.stage(day) != "active"]
    return Gate(tests, ruled, faults, expiring, day, skipped, workspace.address.may_exist)


def _is_namesake(one: Test, other: Test) -> bool:
    return one.test_id == other.test_id or (one.name == other.name and one.module == other.module)


def _failures(partition: Partition) -> Iterator[Failure]:
    rows = {row[0]: row for row in partition.tests}
    for layer in partition.layers.values():
        for key, outcome in zip(layer.tests, layer.outcomes, strict=True):
            if outcome in ENDED_RED:
                *earlier, last = [attempt.message for attempt in layer.attempts[key] if attempt.outcome == FAILED]
                yield Failure(Test(*rows[key][1:]), (*filter(None, earlier), last))  # Some retries have no words.


def _faults(reports: Sequence[ReportFile], tests: int) -> Iterator[str]:
    for report in reports:
        # Maven and Gradle write a file for each class, also for one that only holds other classes.
        is_one_class = tests and os.path.basename(report.path).startswith("TEST-")
        if report.summary.status == "interrupted":
            yield f"{report.title} is of a run that was interrupted."
        elif report.summary.has_failure_outside_tests:
            yield f"{report.title} has a failure outside any test."
        elif report.is_empty and not is_one_class:
            yield f"{report.title} holds no test."
