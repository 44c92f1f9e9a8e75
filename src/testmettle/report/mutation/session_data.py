"""Sessions as plain data: what `mettle session` and `mettle show` print with `--json`."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

import msgspec

from testmettle.results.ids import started_at
from testmettle.results.review import Mutant, Review
from testmettle.results.schema import MutationResult, SubjectResult, log_text
from testmettle.results.tally import is_failed_control, unflagged, untried

Data = dict[str, Any]


def estimate_data(review: Review) -> Data | None:
    return asdict(review.estimate) if review.estimate else None


def timestamp(session_id: str) -> str | None:
    started = started_at(session_id)
    return started.strftime("%Y-%m-%dT%H:%M:%SZ") if started else None


def counts_data(review: Review) -> Data:
    """Of the evil mutations: what `run` and `session merge` both print."""
    counts = review.tally
    return {
        "session_id": review.session.session_id,
        "mutations": counts.mutations,
        "caught": counts.caught,
        "alive": counts.alive,
        "inconclusive": counts.inconclusive,
        "accepted": counts.accepted + counts.accepted_inconclusive,
        "open": counts.open,
        "score": counts.score,
        "estimate": estimate_data(review),
        "complete": counts.complete,
    }


def session_data(review: Review) -> Data:
    """`alive` and `mutations` count as mutant does, controls included. `verdicts` and `score` count evil mutations."""
    session, counts = review.session, review.tally
    subjects = session.subject_results
    return {
        "session_id": session.session_id,
        "alive": sum(map(unflagged, subjects)),
        "mutations": sum(subject.amount_mutations for subject in subjects),
        "subjects": len(subjects),
        "runtime": session.runtime,
        "killtime": session.killtime,
        "timestamp": timestamp(session.session_id),
        "mutant_version": session.mutant_version,
        "ruby_version": session.ruby_version,
        "complete": counts.complete,
        "failed_controls": counts.failed_controls,
        "score": counts.score,
        "estimate": estimate_data(review),
        "accepted": counts.accepted + counts.accepted_inconclusive,
        "verdicts": {
            "killed": counts.killed,
            "timed_out": counts.timed_out,
            "crashed": counts.crashed,
            "survived": counts.survived,
            "unreached": counts.unreached,
            "inconclusive": counts.inconclusive,
        },
    }


def findings_data(review: Review, *, verbose: bool) -> list[Data]:
    """Failed controls and all that was not caught, accepted or not, in the order of the source."""
    found = (data for _, data in _findings(review, verbose))
    return sorted(found, key=lambda data: (data["path"], data["line"] or 0))


def subjects_data(review: Review, *, verbose: bool | None) -> list[Data]:
    """The most alive first. With `verbose` None, the findings are not worked out."""
    findings = defaultdict(list)
    for subject, data in () if verbose is None else _findings(review, verbose):
        findings[subject.identification].append(data)
    return [
        {
            "expression": subject.expression_syntax,
            "identification": subject.identification,
            "path": subject.source_path,
            "line": subject.first_line,
            "alive": unflagged(subject),
            "mutations": subject.amount_mutations,
            "complete": not untried(subject),
            "tests": subject.tests,
            "findings": findings[subject.identification],
        }
        for subject in sorted(review.session.subject_results, key=unflagged, reverse=True)
    ]


def mutant_data(mutant: Mutant) -> Data:
    return _record_data(mutant.record, mutant.subject) | {
        "verdict": mutant.verdict,
        "line": mutant.line,
        "id": mutant.id,
        "operator": mutant.operator,
        "explanation": mutant.explanation,
        "accepted": mutant.accepted,
    }


def _findings(review: Review, verbose: bool) -> Iterator[tuple[SubjectResult, Data]]:
    for subject in review.session.subject_results:
        for control in (one.mutation_result for one in subject.coverage_results if is_failed_control(one)):
            yield subject, _record_data(control, subject) | (_logs_data(control) if verbose else {})
    for mutant in review.mutants:
        if not mutant.is_caught:
            yield mutant.subject, mutant_data(mutant) | (_logs_data(mutant.record) if verbose else {})


def _record_data(record: MutationResult, subject: SubjectResult) -> Data:
    """As for a failed control, which has null where only an evil mutation has a value."""
    return {
        "id": None,
        "identification": record.mutation_identification,
        "type": record.mutation_type,
        "verdict": "failed",
        "expression": subject.expression_syntax,
        "path": subject.source_path,
        "line": subject.first_line,
        "operator": None,
        "diff": record.mutation_diff,
        "explanation": None,
        "accepted": None,
    }


def _logs_data(record: MutationResult) -> Data:
    seen = record.isolation_result
    return {
        "log": log_text(seen.log),
        "output": seen.value and log_text(seen.value.output),
        "exception": msgspec.to_builtins(seen.exception),
    }
