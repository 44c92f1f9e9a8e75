"""The results in a session that ask for attention, each with its place in the source."""

from dataclasses import dataclass

from testmettle.session.diffs import find_hunk
from testmettle.session.schema import CoverageResult, MutationResult, Session, SubjectResult
from testmettle.session.tally import is_evil, is_failed_control, is_flagged, verdict_of


@dataclass(frozen=True)
class LocatedResult:
    subject: SubjectResult
    mutation: MutationResult
    verdict: str  # For a control, `failed`.
    line: int | None
    diff: list[str]


def located_findings(session: Session) -> list[LocatedResult]:
    """Alive and inconclusive mutations and failed controls, in the order of the source."""
    found = [
        _locate(result, subject, session)
        for subject in session.subject_results
        for result in subject.coverage_results
        if is_failed_control(result) or not is_flagged(result)
    ]
    return sorted(found, key=lambda result: (result.subject.source_path, result.line or 0))


def _locate(result: CoverageResult, subject: SubjectResult, session: Session) -> LocatedResult:
    mutation, line = result.mutation_result, subject.first_line
    if not is_evil(result):
        return LocatedResult(subject, mutation, "failed", line, [])
    hunk = find_hunk(subject.source, mutation.mutation_source, context=1)
    diff = hunk.lines if hunk else []
    if session.is_ours and hunk and line is not None:
        line += hunk.first_change
    elif mutation.mutation_diff:
        # Mutant reformats a subject's source, so only its first line is known to be the file's.
        diff = [text for text in mutation.mutation_diff.removesuffix("\n").split("\n") if not text.startswith("@@")]
    return LocatedResult(subject, mutation, verdict_of(result, session), line, diff)
