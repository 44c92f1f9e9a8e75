"""`mettle flake repeat`: runs any test command again and again, and keeps what went both ways."""

import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import msgspec

from testmettle.flake.attempts import total_milliseconds
from testmettle.flake.bundle.reader import Bundle
from testmettle.flake.gate.command import Finished, run_command, written_reports
from testmettle.flake.gate.faults import report_faults, status_faults
from testmettle.flake.model import (
    EVER_FAILED,
    FAILED,
    PASSED,
    SKIPPED,
    WENT_BOTH_WAYS,
    Attempt,
    Results,
    TestRow,
    digest,
    outcome_of,
    severity,
)
from testmettle.flake.origin import Given, content_of, find_origin
from testmettle.flake.readers.report_file import ReportFile
from testmettle.flake.readers.spool import Spool
from testmettle.flake.report_set import ReportSet
from testmettle.flake.store.merge import merge
from testmettle.flake.store.rows import Writer
from testmettle.flake.workspace import Workspace
from testmettle.model.errors import UserError

_OUTPUT_KEPT = 2_000  # Bytes, of the end of a run that left no report.
_NEEDS_A_REPORT = "Name the files that the command writes its test report to."


@dataclass(frozen=True)
class Request:
    command: Sequence[str]
    names: Sequence[str]  # Of its reports: files, folders and globs.
    given: Given
    times: int
    budget: float | None  # Seconds.


@dataclass(frozen=True)
class Tally:
    """How a test that has failed fared, over all its attempts."""

    test_id: str
    attempts: int
    failures: int
    message: str


@dataclass
class Repeated:
    runs: int = 0
    tests: int = 0
    flaky: list[Tally] = field(default_factory=list)
    failing: list[Tally] = field(default_factory=list)  # They never passed.
    faults: list[str] = field(default_factory=list)  # What went wrong beside tests, in sentences.
    run_id: str | None = None
    is_complete: bool = True


def repeat(workspace: Workspace, request: Request, tell: Callable[[str], None]) -> Repeated:
    """Store the repetitions as the attempts of one run. That proves a flake even in code that is not committed."""
    with workspace.writing():  # A history that cannot take the result should not wait until the tests have run.
        pass
    repeats, started = _Repeats(workspace, request), time.monotonic()
    found = repeats.found
    try:
        while found.runs < request.times and found.is_complete:
            spent = time.monotonic() - started
            if request.budget and found.runs and spent + spent / found.runs > request.budget:
                break
            tell(f"Run {found.runs + 1:,} of {request.times:,}")
            repeats.once_more()
    except KeyboardInterrupt:
        found.is_complete = False
    repeats.store()
    return found


class _Repeats:
    def __init__(self, workspace: Workspace, request: Request) -> None:
        self._workspace, self._request = workspace, request
        self._rows: dict[int, TestRow] = {}
        self._attempts: defaultdict[int, list[Attempt]] = defaultdict(list)
        self._reports: list[ReportFile] = []
        self._output = b""
        self.found = Repeated()

    def once_more(self) -> None:
        request, self._output = self._request, b""
        finished = run_command(request.command, request.names, self._keep, self._keep, self._workspace.secrets)
        if finished.was_cancelled:
            raise KeyboardInterrupt
        try:
            faults = self._read(finished)
        except UserError as error:
            if not self.found.runs:
                raise UserError(error.problem, error.remedy or _NEEDS_A_REPORT, self._said) from None
            faults = [f"{error.problem} The runner exited with {finished.exit_code}."]
        self.found.runs += 1
        self.found.faults += [fault for fault in faults if fault not in self.found.faults]

    def store(self) -> None:
        if not self._rows:
            return
        results, found = self._results(), self.found
        origin = find_origin(self._workspace, self._request.given, [report.path for report in self._reports])
        with self._workspace.writing() as connection:
            writer = Writer(connection)
            summaries = [report.summary for report in self._reports]
            run = origin.new_run(digest("repeat", time.time_ns()), summaries, content_of(self._reports), ())
            suites = {row[2] for row in self._rows.values()}
            run = msgspec.structs.replace(run, suite=suites.pop() if len(suites) == 1 else None)
            by_run = defaultdict(Results, {run.run_id: results})
            merge(writer, Bundle([run], list(self._rows.values()), {run.context: by_run}))
            found.run_id = next((one.run_id for one in writer.runs.values() if one.key == run.key), None)
        found.tests = len(self._rows)
        for key, attempts in results.attempts.items():
            tallies = found.flaky if outcome_of(attempts) in WENT_BOTH_WAYS else found.failing
            tallies.append(_tally(self._rows[key][1], attempts))

    @property
    def _said(self) -> str:
        return self._output.decode(errors="replace")

    def _keep(self, output: bytes) -> None:
        self._output = (self._output + output)[-_OUTPUT_KEPT:]

    def _read(self, finished: Finished) -> list[str]:
        """Add the attempts of one repetition, and return its faults."""
        given, files = self._request.given, written_reports(self._request.names, finished)
        worst: dict[int, list[Attempt]] = {}  # Two reports of one repetition may be of two browsers, so not a retry.
        rows: list[TestRow] = []
        with Spool() as spool:
            report_set = ReportSet(spool, files, given.suite, given.repeats_are_retries, self._workspace.secrets)
            for partition in report_set.partitions():
                rows += partition.tests
                for layer in partition.layers.values():
                    for key, outcome, taken in zip(layer.tests, layer.outcomes, layer.milliseconds, strict=True):
                        if key not in worst or severity(outcome) > severity(outcome_of(worst[key])):
                            worst[key] = layer.attempts.get(key) or [Attempt(outcome, taken)]
        reports = [report for report in report_set.reports if report.is_report]
        _require_results(report_set.reports, has_tests=bool(rows))
        self._reports += reports
        for row in rows:
            self._attempts[row[0]] += worst[row[0]]
            self._rows[row[0]] = row
        return [*report_faults(reports), *status_faults(finished.exit_code, reports, report_set.counts.failed > 0)]

    def _results(self) -> Results:
        results = Results()
        for key in self._rows:
            attempts = self._attempts[key]
            outcome = outcome_of(attempts)
            if outcome in EVER_FAILED:
                results.attempts[key] = attempts
            else:  # One pass stands for all, so that the test's usual duration stays what it is.
                attempts = [attempt for attempt in attempts if attempt.outcome == PASSED][-1:]
            results.add(key, outcome, total_milliseconds(attempts))
        return results


def _require_results(files: Sequence[ReportFile], has_tests: bool) -> None:
    reports = [file for file in files if file.is_report]
    if not reports:
        raise UserError(f"{files[0].title} {files[0].why_skipped}.", "")
    if not has_tests:
        raise UserError(f"{reports[0].title} holds no test that finished.", "Check that the runner found its tests.")
    if all(report.is_cached for report in reports):
        raise UserError("The runner took every result from its cache.", "Make it run the tests, as with `-count=1`.")


def _tally(test_id: str, attempts: Sequence[Attempt]) -> Tally:
    failed = [attempt for attempt in attempts if attempt.outcome == FAILED]
    message = next((attempt.message for attempt in reversed(failed) if attempt.message), "")
    return Tally(test_id, sum(attempt.outcome != SKIPPED for attempt in attempts), len(failed), message)
