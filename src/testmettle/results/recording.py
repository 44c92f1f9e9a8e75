"""Turns a run's results into a session. Pure."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from testmettle.model.results import Result
from testmettle.model.subjects import Mutation, Subject
from testmettle.model.suspects import Control
from testmettle.model.trials import TestId, Trial, Verdict
from testmettle.project.settings import Criteria
from testmettle.results.diffs import unified_diff
from testmettle.results.schema import (
    CoverageCriteria,
    CoverageResult,
    ExceptionRecord,
    IsolationResult,
    LogCapture,
    MutationResult,
    ProcessStatus,
    SubjectResult,
    TestResult,
)

ALL_CRITERIA = Criteria()


def subject_results(
    planned: Mapping[Subject, Sequence[Mutation]],
    tests: Mapping[Subject, list[TestId]],
    results: Iterable[Result],
    criteria: Criteria = ALL_CRITERIA,
) -> list[SubjectResult]:
    by_subject: defaultdict[str, dict[tuple[str, str], Result]] = defaultdict(dict)
    for result in results:
        by_subject[result.subject][result.kind, result.code] = result
    return [
        _subject_result(subject, mutations, tests[subject], by_subject[subject.identification], criteria)
        for subject, mutations in planned.items()
    ]


def _subject_result(
    subject: Subject,
    mutations: Sequence[Mutation],
    tests: list[TestId],
    results: dict[tuple[str, str], Result],
    criteria: Criteria,
) -> SubjectResult:
    controls = [
        _coverage(result, subject, subject.source, criteria) for result in results.values() if result.kind != "evil"
    ]
    tried = [mutation for mutation in mutations if ("evil", mutation.code) in results]
    return SubjectResult(
        amount_mutations=len(mutations) + max(len(controls), 1),
        coverage_results=controls
        + [_coverage(results["evil", one.code], subject, one.source, criteria) for one in tried],
        expression_syntax=subject.expression,
        identification=subject.identification,
        source=subject.source,
        source_path=subject.path,
        tests=tests,
    )


def _coverage(result: Result, subject: Subject, source: str, criteria: Criteria) -> CoverageResult:
    verdict = result.verdict
    return CoverageResult(
        mutation_result=MutationResult(
            isolation_result=_isolation(result),
            mutation_diff=unified_diff(subject.source, source),
            mutation_identification=result.identification,
            mutation_source=source,
            mutation_type=result.kind,
            runtime=result.runtime,
        ),
        criteria_result=CoverageCriteria(
            test_result=verdict is (Verdict.KILLED if result.kind == "evil" else Verdict.SURVIVED),
            timeout=criteria.timeout and verdict is Verdict.TIMED_OUT,
            process_abort=criteria.process_abort and verdict is Verdict.CRASHED,
        ),
    )


def _isolation(result: Result) -> IsolationResult:
    if not (trial := result.trial):
        return IsolationResult(exception=None, log=LogCapture.of(b""), process_status=None, timeout=None, value=None)
    value = None
    if trial.failed or trial.passed or result.verdict is Verdict.KILLED:
        output = LogCapture.of(_output(trial).encode(errors="backslashreplace"))
        value = TestResult(job_index=trial.worker, output=output, passed=trial.passed, runtime=trial.runtime)
    return IsolationResult(
        exception=_exception(trial, result.controls) if result.verdict is Verdict.INCONCLUSIVE else None,
        log=LogCapture.of(trial.log.encode("latin-1", "replace")),
        process_status=None if trial.status is None else ProcessStatus(exitstatus=trial.status),
        timeout=None if trial.failed else trial.limit,
        value=value,
    )


def _output(trial: Trial) -> str:
    if trial.passed:
        return f"{trial.started} passed\n" if trial.finished else "The process left early, with exit status 0.\n"
    return trial.output or f"pytest failed outside any test, with exit status {trial.status}. See the log.\n"


def _exception(trial: Trial, controls: Sequence[Control]) -> ExceptionRecord:
    if error := trial.error:
        lines = "".join(error.backtrace).splitlines()
        return ExceptionRecord(backtrace=lines, message=error.message, original_class=error.kind)
    message = trial.refusal or "The tests also fail when they are run this way with nothing mutated."
    if control := next((one for one in reversed(controls) if one.test in trial.failed), None):
        message = (
            f"Only the suspect {control.test} fails, and it also failed in {control.failures_without} of "
            f"{control.runs_without} runs with nothing mutated."
        )
    return ExceptionRecord(backtrace=[], message=message, original_class="testmettle.ControlFailed")
