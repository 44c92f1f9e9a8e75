"""Stores one command's reports as runs."""

import time
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from sqlalchemy import select

from testmettle.flake.model import DAY, EVER_PASSED, SKIPPED, Completeness, Context, Run, digest
from testmettle.flake.readers.cases import Summary
from testmettle.flake.report_set import Layer, ReportSet
from testmettle.flake.store import tables
from testmettle.flake.store.rows import Writer

# Beyond this a report's time is from a faked clock. "Lately" would count back from it, and pruning never reach it.
_FURTHEST_AHEAD = 366 * DAY


@dataclass(frozen=True)
class Origin:
    """Where the reports came from."""

    run_id: str | None = None  # As the user gave it.
    ci_run: str | None = None
    suite: str | None = None
    context: Context = Context()  # noqa: RUF009 (it is frozen)
    revision: str | None = None
    is_from_git: bool = False  # The revision is only what happens to be checked out now.
    dirty: bool = False
    branch: str | None = None
    job: str | None = None
    execution: str | None = None
    pipeline_id: int | None = None
    pipeline_url: str | None = None
    runner_id: str | None = None


def record(writer: Writer, report_set: ReportSet, origin: Origin) -> list[int]:
    """Returns the rows of the new runs: usually one, none if all was known, more if reports repeat a test."""
    keys: dict[str, int] = {}
    for number, report in enumerate(report_set.reports):
        if report.bundle is None and report.other_kind is None:
            keys.setdefault(_report_key(report.digest, report.summary, origin), number)
    copies = set(range(len(report_set.reports))) - set(keys.values())
    new = {key: number for key, number in keys.items() if not _is_known(writer, key)}
    if any(digest(sorted(group), 0) in writer.numbers for group in (keys, new)):  # A bundle brought it.
        new = {}
    numbers: dict[int, int] = {}
    seen: defaultdict[int, Layer] = defaultdict(Layer)
    for partition in report_set.partitions(known=set(keys.values()) - set(new.values()), copies=copies):
        writer.add_tests(partition.tests)
        for depth, layer in sorted(partition.layers.items()):
            if depth not in numbers:
                numbers[depth] = writer.add_run(_run(origin, sorted(new), depth, [], set()))
            writer.add_results(numbers[depth], origin.context, layer)
            seen[depth].reports |= layer.reports
            seen[depth].suites |= layer.suites
    # A report without results, such as that of a package that did not build, still says how the run went.
    seen[0].reports |= set(new.values()).difference(*(layer.reports for layer in seen.values()))
    for depth, number in numbers.items():
        summaries = [report_set.reports[report].summary for report in seen[depth].reports]
        writer.replace_run(number, _run(origin, sorted(new), depth, summaries, seen[depth].suites))
    if numbers:
        writer.insert_new(tables.reports, [(key, numbers[0]) for key in new])
    return list(numbers.values())


def count_disputes(writer: Writer, numbers: Iterable[int]) -> int:
    """How many tests passed in one of these runs' unlabelled siblings and failed in another."""
    run = next((writer.runs[number] for number in numbers), None)
    if run is None:
        return 0
    siblings = [number for number, other in writer.runs.items() if _are_siblings(run, other)]
    failures = select(tables.attempts.c.test).where(tables.attempts.c.run.in_(siblings))
    failed_tests = set(writer.connection.scalars(failures)) if len(siblings) > 1 else set()
    passes: defaultdict[int, set[bool]] = defaultdict(set)
    for sibling in siblings if failed_tests else ():
        query = select(tables.results.c.tests, tables.results.c.outcomes).where(tables.results.c.run == sibling)
        for tests, outcomes in writer.connection.execute(query):
            for test, outcome in zip(tables.unpacked("q", tests), outcomes, strict=True):
                if test in failed_tests and outcome != SKIPPED:
                    passes[test].add(outcome in EVER_PASSED)
    return sum(len(ways) > 1 for ways in passes.values())


def _are_siblings(run: Run, other: Run) -> bool:
    if (run.revision, run.context.identity) != (other.revision, other.context.identity):
        return False
    is_another_job = run.pipeline_id == other.pipeline_id and run.job != other.job
    return run.execution == other.execution or (is_another_job and not run.context.readable)


def _report_key(content: str, summary: Summary, origin: Origin) -> str:
    # A report with its own time is one execution, and is no news when it is still lying there after the next commit.
    is_leftover = origin.is_from_git and summary.started_at is not None
    code = None if is_leftover else (origin.revision, origin.dirty)
    return digest(content, origin.run_id or origin.ci_run, origin.suite, origin.context.identity, code)


def _is_known(writer: Writer, key: str) -> bool:
    return writer.connection.scalar(select(tables.reports.c.run).where(tables.reports.c.key == key)) is not None


def _run(origin: Origin, report_keys: list[str], depth: int, summaries: list[Summary], suites: set[str]) -> Run:
    key, now = digest(report_keys, depth), time.time()
    whole = Summary()
    for summary in summaries:
        if (summary.started_at or now) < now + _FURTHEST_AHEAD:
            whole.cover(summary.started_at, summary.finished_at)
    start = whole.started_at or now
    finish = whole.finished_at if whole.finished_at and whole.finished_at >= start else None
    return Run(
        key=key,
        run_id=origin.run_id or (f"{origin.ci_run}-{key[:6]}" if origin.ci_run else key[:12]),
        happened_at=start,
        uploaded_at=now,
        status=_completeness({summary.status for summary in summaries}),
        suite=next(iter(suites)) if len(suites) == 1 else None,
        context=origin.context,
        revision=origin.revision,
        dirty=origin.dirty,
        branch=origin.branch,
        job=origin.job,
        execution=origin.execution or digest(report_keys)[:12],
        pipeline_id=origin.pipeline_id,
        pipeline_url=origin.pipeline_url,
        runner_id=origin.runner_id,
        started_at=start,
        finished_at=finish,
        duration_seconds=None if finish is None else round(finish - start),
    )


def _completeness(statuses: set[Completeness]) -> Completeness:
    if "interrupted" in statuses:
        return "interrupted"
    return "complete" if statuses == {"complete"} else "unknown"
