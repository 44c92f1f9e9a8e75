"""Sessions as plain data: what `mettle session` prints with `--json`, and makes its tables from."""

from typing import Any

import msgspec

from testmettle.session.findings import LocatedResult, located_findings
from testmettle.session.ids import started_at
from testmettle.session.schema import Session, SubjectResult, log_text
from testmettle.session.tally import tally, unflagged, untried

Data = dict[str, Any]


def session_data(session: Session) -> Data:
    """`alive` and `mutations` count as mutant does, controls included. `verdicts` and `score` count evil mutations."""
    subjects, counts, started = session.subject_results, tally(session), started_at(session.session_id)
    return {
        "session_id": session.session_id,
        "alive": sum(map(unflagged, subjects)),
        "mutations": sum(subject.amount_mutations for subject in subjects),
        "subjects": len(subjects),
        "runtime": session.runtime,
        "killtime": session.killtime,
        "timestamp": started and started.strftime("%Y-%m-%dT%H:%M:%SZ"),
        "mutant_version": session.mutant_version,
        "ruby_version": session.ruby_version,
        "complete": counts.complete,
        "failed_controls": counts.failed_controls,
        "score": counts.score,
        "verdicts": {
            "killed": counts.killed,
            "timed_out": counts.timed_out,
            "crashed": counts.crashed,
            "survived": counts.survived,
            "unreached": counts.unreached,
            "inconclusive": counts.inconclusive,
        },
    }


def findings_data(session: Session, *, verbose: bool) -> list[Data]:
    return [_finding_data(found, verbose) for found in located_findings(session)]


def subjects_data(session: Session, *, verbose: bool) -> list[Data]:
    """The most alive first."""
    subjects = sorted(session.subject_results, key=unflagged, reverse=True)
    return [_subject_data(subject, session, verbose) for subject in subjects]


def _subject_data(subject: SubjectResult, session: Session, verbose: bool) -> Data:
    return {
        "expression": subject.expression_syntax,
        "identification": subject.identification,
        "path": subject.source_path,
        "line": subject.first_line,
        "alive": unflagged(subject),
        "mutations": subject.amount_mutations,
        "complete": not untried(subject),
        "tests": subject.tests,
        "findings": findings_data(msgspec.structs.replace(session, subject_results=[subject]), verbose=verbose),
    }


def _finding_data(found: LocatedResult, verbose: bool) -> Data:
    seen = found.mutation.isolation_result
    data: Data = {
        "identification": found.mutation.mutation_identification,
        "type": found.mutation.mutation_type,
        "verdict": found.verdict,
        "expression": found.subject.expression_syntax,
        "path": found.subject.source_path,
        "line": found.line,
        "diff": found.mutation.mutation_diff,
    }
    if verbose:
        data["log"] = log_text(seen.log)
        data["output"] = seen.value and log_text(seen.value.output)
        data["exception"] = msgspec.to_builtins(seen.exception)
    return data
