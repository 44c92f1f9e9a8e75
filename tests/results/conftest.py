"""Builds small sessions."""

import pytest

from testmettle.results.diffs import unified_diff
from testmettle.results.ids import new_session_id
from testmettle.results.session_file import schema

SOURCE = "@cache\ndef can_vote(age):\n    check(age)\n    return age >= 18"
# For each verdict: the true criteria flag, whether the tests passed, the timeout, and the exit status.
OBSERVED = {
    "killed": ("test_result", False, None, 0),
    "timed_out": ("timeout", None, 2, 137),
    "crashed": ("process_abort", None, None, 139),
    "survived": (None, True, None, 0),
    "unreached": (None, None, None, None),
    "inconclusive": (None, False, None, 0),
    "harness_error": (None, None, None, None),
    "neutral": ("test_result", True, None, 0),
    "failed_neutral": (None, False, None, 0),
}


def coverage_result(kind, identification, code, source, log):
    flag, passed, timeout, status = OBSERVED[kind]
    mutation_type = "neutral" if "neutral" in kind else "evil"
    mutated = source.replace(">=", ">") if mutation_type == "evil" else source
    output = schema.LogCapture.of(log)
    error = schema.ExceptionRecord(backtrace=["worker.py:1"], message="no fork", original_class="OSError")
    return schema.CoverageResult(
        criteria_result=schema.CoverageCriteria(
            **{name: name == flag for name in ("process_abort", "test_result", "timeout")}
        ),
        mutation_result=schema.MutationResult(
            isolation_result=schema.IsolationResult(
                exception=error if kind == "harness_error" else None,
                log=schema.LogCapture.of(b""),
                process_status=None if status is None else schema.ProcessStatus(exitstatus=status),
                timeout=timeout,
                value=None
                if passed is None
                else schema.TestResult(job_index=0, output=output, passed=passed, runtime=1),
            ),
            mutation_diff=unified_diff(source, mutated),
            mutation_identification=f"{mutation_type}:{identification}:{code:05x}",
            mutation_source=mutated,
            mutation_type=mutation_type,
            runtime=1,
        ),
    )


@pytest.fixture
def make_session():
    """From {expression: kinds of result}. Each subject starts on line 10 of voting.py."""

    def make(subjects, *, untried=0, tool="testmettle 0.1.0", source=SOURCE, log=b"1 passed"):
        return schema.Session(
            killtime=0,
            mutant_version=tool,
            pid=1,
            ruby_version="python 3.11.7",
            runtime=3,
            session_id=new_session_id(),
            subject_results=[
                schema.SubjectResult(
                    amount_mutations=len(kinds) + untried,
                    coverage_results=[
                        coverage_result(kind, f"{expression}:voting.py:10", code, source, log)
                        for code, kind in enumerate(kinds)
                    ],
                    expression_syntax=expression,
                    identification=f"{expression}:voting.py:10",
                    source=source,
                    source_path="voting.py",
                    tests=["test_voting.py::test_adult"],
                )
                for expression, kinds in subjects.items()
            ],
        )

    return make
