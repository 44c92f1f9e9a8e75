"""Stores one command's reports as runs."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import product

import msgspec
from sqlalchemy import select

from testmettle.flake.history import Column
from testmettle.flake.model import EVER_PASSED, SKIPPED, Run, digest
from testmettle.flake.origin import Origin, content_of
from testmettle.flake.readers.report_file import ReportFile
from testmettle.flake.report_set import Layer, ReportSet
from testmettle.flake.store import tables
from testmettle.flake.store.corrections import apply_corrections
from testmettle.flake.store.former_ids import carry_over_former_ids
from testmettle.flake.store.rows import Writer


def record(writer: Writer, report_set: ReportSet, origin: Origin) -> list[int]:
    """Store the new reports, and return the rows of their runs: usually one, and more if reports repeat a test."""
    reports = report_set.reports
    distinct: dict[str, int] = {}
    for number, report in enumerate(reports):
        if report.is_report:
            distinct.setdefault(_report_key(report, origin), number)
    new = _new_reports(writer, distinct)
    if all(reports[number].is_cached for number in new.values()):
        new = {}
    earlier_runs = list(writer.runs.values())

    def run_of(depth: int, layer: Layer) -> Run:
        summaries = [reports[number].summary for number in layer.reports]
        run = origin.new_run(digest(sorted(new), depth), summaries, content_of(reports), earlier_runs)
        suite = next(iter(layer.suites)) if len(layer.suites) == 1 else None
        return msgspec.structs.replace(run, suite=suite, execution=origin.execution or digest(sorted(new))[:12])

    rows: dict[int, int] = {}
    seen: defaultdict[int, Layer] = defaultdict(Layer)
    known = set(distinct.values()) - set(new.values())
    copies = set(range(len(reports))) - set(distinct.values())
    for partition in report_set.partitions(known, copies):
        writer.add_tests(partition.tests)
        for depth, layer in sorted(partition.layers.items()):
            if depth not in rows:
                rows[depth] = writer.add_run(run_of(depth, Layer()))
            writer.add_results(rows[depth], origin.context, layer)
            seen[depth].reports |= layer.reports
            seen[depth].suites |= layer.suites
    # A report without results, such as that of a package that did not build, still says how the run went.
    seen[0].reports |= set(new.values()).difference(*(layer.reports for layer in seen.values()))
    for depth, row in rows.items():
        writer.replace_run(row, run_of(depth, seen[depth]))
    if rows:
        writer.insert_new(tables.reports, [(key, rows[0]) for key in new])
        apply_corrections(writer, rows.values())
        carry_over_former_ids(writer)
    return [row for row in rows.values() if row in writer.runs]


def count_disputes(writer: Writer, rows: Iterable[int]) -> int:
    """Count the tests that passed in one of these runs' unlabelled siblings and failed in another."""
    run = next((writer.runs[row] for row in rows), None)
    siblings = [row for row, other in writer.runs.items() if run and _are_siblings(run, other)]
    if len(siblings) < 2:
        return 0
    failed_tests = set(
        writer.connection.scalars(select(tables.attempts.c.test).where(tables.attempts.c.run.in_(siblings)))
    )
    passes: defaultdict[int, list[Column]] = defaultdict(list)
    failures: defaultdict[int, list[Column]] = defaultdict(list)
    for sibling in siblings if failed_tests else ():
        column = Column(writer.runs[sibling], context=0)
        query = select(tables.results.c.tests, tables.results.c.outcomes).where(tables.results.c.run == sibling)
        for tests, outcomes in writer.connection.execute(query):
            column.count(outcomes)
            for test, outcome in zip(tables.unpacked("q", tests), outcomes, strict=True):
                if test in failed_tests and outcome != SKIPPED:
                    (passes if outcome in EVER_PASSED else failures)[test].append(column)
    return sum(
        any(not passed.is_rerun_of(failed) for passed, failed in product(passes[test], failures[test]))
        for test in failed_tests
    )


def _are_siblings(run: Run, other: Run) -> bool:
    if (run.revision, run.context.identity) != (other.revision, other.context.identity):
        return False
    is_another_job = run.pipeline_id == other.pipeline_id and run.job != other.job
    return run.execution == other.execution or (is_another_job and not run.context.readable)


def _report_key(report: ReportFile, origin: Origin) -> str:
    # A report with its own time is one execution, and is no news when it is still lying there after the next commit.
    is_leftover = origin.is_from_git and bool(report.summary.spans)
    code = None if is_leftover else (origin.revision, bool(origin.edited))
    return digest(report.digest, origin.run_id or origin.ci_run, origin.suite, origin.context.identity, code)


def _new_reports(writer: Writer, reports: dict[str, int]) -> dict[str, int]:
    """Leave out the reports that the history has, from an ingest or from a bundle."""
    stored = select(tables.reports.c.run)
    new = {
        key: number
        for key, number in reports.items()
        if writer.connection.scalar(stored.where(tables.reports.c.key == key)) is None
    }
    is_imported = any(digest(sorted(keys), 0) in writer.numbers for keys in (reports, new))
    return {} if is_imported else new
