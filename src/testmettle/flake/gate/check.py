"""`mettle flake gate`: reads a run's reports, and rules on it. It stores nothing."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from testmettle.flake.gate.command import Finished, written_reports
from testmettle.flake.gate.faults import ReportedTests, report_faults, status_faults
from testmettle.flake.gate.past_runs import PastRuns, ThisRun
from testmettle.flake.gate.rules import Gate, Ruled, rule
from testmettle.flake.model import ENDED_RED, FAILED, Test, key_of
from testmettle.flake.origin import Given, content_of, find_origin
from testmettle.flake.quarantine.entries import Entry, today
from testmettle.flake.quarantine.file import read_quarantine
from testmettle.flake.readers.catalogue import format_names
from testmettle.flake.readers.files import all_files, find_files
from testmettle.flake.readers.lookalikes import looks_like_report
from testmettle.flake.readers.report_file import ReportFile
from testmettle.flake.readers.spool import Spool
from testmettle.flake.report_set import Failure, ReportSet
from testmettle.flake.store.database import reading
from testmettle.flake.workspace import Workspace
from testmettle.model.errors import UserError
from testmettle.model.wording import counted

_SUITES_NAMED = 5  # The sentence stays readable.
_NEEDS_A_REPORT = "The gate needs a whole report. Check that the tests ran to their end, and where they write it."


@dataclass(frozen=True)
class Request:
    names: Sequence[str]  # Of files, folders and globs.
    given: Given
    expected_tests: int | None = None
    is_partial: bool = False  # The run leaves out suites on purpose.


@dataclass
class _Reports:
    """What the gate keeps of the files."""

    files: list[ReportFile]
    ambiguous: list[str]
    tests: ReportedTests = field(default_factory=ReportedTests)
    outcomes: bytearray = field(default_factory=bytearray)
    failures: list[Failure] = field(default_factory=list)
    failed_outcomes: dict[int, int] = field(default_factory=dict)  # By key.

    @property
    def read(self) -> list[ReportFile]:
        return [file for file in self.files if file.is_report]


def check(workspace: Workspace, request: Request, ending: Finished | int) -> Gate:
    """Rule on a run, given the command that the gate ran for it, or else the runner's exit status."""
    finished = ending if isinstance(ending, Finished) else None
    exit_code = ending.exit_code if isinstance(ending, Finished) else ending
    entries = read_quarantine(workspace.root)
    try:
        files, old_files = _files(request.names, finished)
        reports = _read(workspace, files, request.given)
    except UserError as error:  # The remedies for ingesting would open the gate.
        status = f" The runner exited with {exit_code}." if exit_code else ""
        raise UserError(error.problem + status, _NEEDS_A_REPORT) from None
    skipped = {one.title: one.why_skipped for one in reports.files if not one.is_report}
    if not reports.read:
        name, reason = next(iter(skipped.items()))
        raise UserError(f"{name} {reason}.", f"The gate reads {format_names()}.")
    faults = [
        *report_faults(reports.read),
        *status_faults(exit_code, reports.read, has_failures=bool(reports.failures)),
        *_unread_reports(request.names, reports.files, finished),
    ]
    count = reports.tests.count
    if request.expected_tests is not None and count < request.expected_tests:
        faults.append(f"The reports have {counted(count, 'test')}, and {request.expected_tests:,} were expected.")
    day = today()
    rulings = _rule(workspace, request, reports, _for_these_tests(entries, reports.tests))
    if rulings.is_excusing and finished:
        faults += _command_faults(finished)
    return Gate(
        tests=count,
        exit_code=exit_code,
        failures=rulings.ruled,
        faults=[*faults, *rulings.faults],
        expiring=[entry for entry in entries if entry.stage(day) != "active"],
        today=day,
        skipped_files=skipped,
        old_files=old_files,
        ambiguous=reports.ambiguous,
        knows_history=rulings.has_history or not rulings.is_excusing,
        history_fault=rulings.history_fault,
    )


def _files(names: Sequence[str], finished: Finished | None) -> tuple[list[Path], list[Path]]:
    """Find the files to read, and those that are left out because the command did not write them."""
    files = find_files(names)
    if finished is None:
        return files, []
    return written_reports(names, finished), [file for file in files if file not in finished.written]


def _read(workspace: Workspace, files: Sequence[Path], given: Given) -> _Reports:
    with Spool() as spool:
        report_set = ReportSet(spool, files, given.suite, given.repeats_are_retries, workspace.secrets)
        reports = _Reports(report_set.reports, report_set.ambiguous)
        for partition in report_set.partitions():
            reports.tests.add(Test(*row[1:]) for row in partition.tests)
            reports.failures += partition.failures
            for layer in partition.layers.values():
                reports.outcomes += layer.outcomes
                results = zip(layer.tests, layer.outcomes, strict=True)
                reports.failed_outcomes |= {key: outcome for key, outcome in results if outcome in ENDED_RED}
    return reports


def _unread_reports(names: Sequence[str], files: Sequence[ReportFile], finished: Finished | None) -> Iterator[str]:
    known = {file.path.resolve() for file in files if not file.other_kind}
    for file in dict.fromkeys(all_files(names)):
        is_of_this_run = finished is None or file in finished.written
        if is_of_this_run and file.resolve() not in known and looks_like_report(file):
            yield (
                f"{file} looks like a test report, but was not read. Write it as JUnit XML, "
                "or name only the files to read if they have the same tests."
            )


def _for_these_tests(entries: Sequence[Entry], tests: ReportedTests) -> list[Entry]:
    """Keep an entry for a test of this run from standing for others too, as their former id."""
    present = {entry.test for entry in entries}.intersection(tests.ids())
    return [entry.only_for_its_id() if entry.test in present else entry for entry in entries]


@dataclass(frozen=True)
class _Rulings:
    ruled: list[Ruled]
    faults: Sequence[str] = ()
    is_excusing: bool = False  # An entry applies to a failure, so the history has a say.
    has_history: bool = False
    history_fault: str = ""


def _rule(workspace: Workspace, request: Request, reports: _Reports, entries: Sequence[Entry]) -> _Rulings:
    """Rule on the failures. A history that is out of reach stops the gate only if one is about to be excused."""
    labels = request.given.labels
    ruled = rule(reports.failures, entries, labels, today(), regression_of=lambda _: None)
    is_excusing = any(one.ruling == "quarantined" for one in ruled)
    if not ruled or not workspace.address.may_exist:
        return _Rulings(ruled, is_excusing=is_excusing)
    try:
        with reading(workspace.address) as connection:
            past = PastRuns(connection, workspace, _this_run(workspace, request.given, reports))
            missing = past.missing_suites(reports.tests) if is_excusing and not request.is_partial else []
            ruled = rule(reports.failures, entries, labels, today(), past.regression_of)
            backgrounds = past.backgrounds([one.failure for one in ruled])
            ruled = [replace(one, background=found) for one, found in zip(ruled, backgrounds, strict=True)]
    except UserError as error:
        if is_excusing:
            raise
        return _Rulings(ruled, history_fault=error.problem)
    return _Rulings(ruled, [_missing_sentence(missing)] if missing else [], is_excusing, past.exist)


def _this_run(workspace: Workspace, given: Given, reports: _Reports) -> ThisRun:
    origin = find_origin(workspace, given, [file.path for file in reports.files])
    summaries = [file.summary for file in reports.read]
    return ThisRun(
        run=origin.new_run("this run", summaries, content_of(reports.files), others=()),
        has_own_time=any(summary.spans for summary in summaries),
        outcomes=bytes(reports.outcomes),
        failed={one.test: reports.failed_outcomes[key_of(one.test.test_id)] for one in reports.failures},
    )


def _missing_sentence(suites: Sequence[str]) -> str:
    more = f" and {len(suites) - _SUITES_NAMED:,} more" if len(suites) > _SUITES_NAMED else ""
    return (
        f"The main branch's last run had tests of {', '.join(suites[:_SUITES_NAMED])}{more}, and this run has none. "
        "They may have failed to load. If they are left out on purpose, pass --partial."
    )


def _command_faults(finished: Finished) -> Iterator[str]:
    """Object to failures of the command that the named reports do not show."""
    if finished.exit_code == 0:
        return
    for complaint in finished.complaints:
        yield f'The runner said "{complaint}", which no quarantine excuses.'
    for file in filter(looks_like_report, finished.written_beside):
        if any(case.outcome == FAILED for cases in ReportFile(file).cases() for case in cases):
            yield f"The command also wrote failures to {file}. Name the folder, or put the glob in quotes."
