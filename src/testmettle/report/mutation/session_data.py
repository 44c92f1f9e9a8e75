"""Sessions as plain data: what `mettle session` and `mettle show` print with `--json`."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from testmettle.model.trials import Verdict
from testmettle.results.entries import Entry, SubjectEntry
from testmettle.results.evidence import Evidence
from testmettle.results.ids import started_at
from testmettle.results.mutants import Mutant
from testmettle.results.review import Review
from testmettle.results.tally import alive_to_mutant, verdict_key

Data = dict[str, Any]


def estimate_data(review: Review) -> Data | None:
    return asdict(review.estimate) if review.estimate else None


def timestamp(session_id: str) -> str | None:
    started = started_at(session_id)
    return started.strftime("%Y-%m-%dT%H:%M:%SZ") if started else None


def counts_data(review: Review) -> Data:
    """Count the evil mutations: what `run` and `session merge` both print."""
    counts = review.tally
    return {
        "session_id": review.session_id,
        "mutations": counts.mutations,
        "caught": counts.caught,
        "alive": counts.alive,
        "inconclusive": counts.inconclusive,
        "accepted": counts.accepted + counts.accepted_inconclusive,
        "open": counts.open,
        "score": counts.score,
        "partial": review.partial,
        "estimate": estimate_data(review),
        "complete": counts.complete,
    }


def session_data(review: Review) -> Data:
    """Sum up a session. `alive` and `mutations` count as mutant does, with controls; the rest count without."""
    run, counts, sections = review.run, review.tally, review.sections
    return {
        "session_id": review.session_id,
        "alive": sum(alive_to_mutant(section, run.criteria) for section in sections),
        "mutations": sum(section.planned for section in sections),
        "subjects": len(sections),
        "runtime": run.runtime,
        "killtime": run.killtime,
        "timestamp": timestamp(review.session_id),
        "mutant_version": run.tool,
        "ruby_version": run.language,
        "complete": counts.complete,
        "failed_controls": counts.failed_controls,
        "score": counts.score,
        "partial": review.partial,
        "estimate": estimate_data(review),
        "accepted": counts.accepted + counts.accepted_inconclusive,
        "verdicts": {key: getattr(counts, key) for key in map(verdict_key, Verdict)},
    }


def findings_data(review: Review, *, verbose: bool) -> list[Data]:
    """List failed controls and all that was not caught, accepted or not, in the order of the source."""
    found = (data for _, data in _findings(review, verbose))
    return sorted(found, key=lambda data: (data["path"], data["line"] or 0))


def subjects_data(review: Review, *, verbose: bool | None) -> list[Data]:
    """List the subjects, the most alive first. With `verbose` None, the findings are not worked out."""
    findings = defaultdict(list)
    for subject, data in () if verbose is None else _findings(review, verbose):
        findings[subject.identification].append(data)
    rows: list[Data] = [
        {
            "expression": section.subject.expression,
            "identification": section.subject.identification,
            "path": section.subject.path,
            "line": section.subject.first_line,
            "alive": alive_to_mutant(section, review.run.criteria),
            "mutations": section.planned,
            "complete": not section.untried,
            "tests": section.subject.tests,
            "findings": findings[section.subject.identification],
        }
        for section in review.sections
    ]
    return sorted(rows, key=lambda row: -row["alive"])


def mutant_data(mutant: Mutant) -> Data:
    return {
        "id": mutant.id,
        "identification": mutant.identification,
        "type": "evil",
        "verdict": verdict_key(mutant.verdict),
        "expression": mutant.expression,
        "path": mutant.path,
        "line": mutant.line,
        "operator": mutant.operator,
        "diff": mutant.diff or None,
        "explanation": mutant.explanation,
        "accepted": mutant.accepted,
        "minor": mutant.minor,
    }


def _findings(review: Review, verbose: bool) -> Iterator[tuple[SubjectEntry, Data]]:
    for control in review.failed_controls:
        yield control.subject, _control_data(control) | (_logs_data(control.evidence) if verbose else {})
    for mutant in review.mutants:
        if not mutant.is_caught:
            yield mutant.subject, mutant_data(mutant) | (_logs_data(mutant.evidence) if verbose else {})


def _control_data(control: Entry) -> Data:
    """Describe a failed control, with null where only an evil mutation has a value."""
    return {
        "id": None,
        "identification": control.identification,
        "type": control.result.kind,
        "verdict": "failed",
        "expression": control.subject.expression,
        "path": control.subject.path,
        "line": control.subject.first_line,
        "operator": None,
        "diff": control.diff,
        "explanation": None,
        "accepted": None,
        "minor": None,
    }


def _logs_data(seen: Evidence) -> Data:
    error = seen.error
    return {
        "log": seen.log,
        "output": seen.outcome and seen.outcome.output,
        "exception": error and {"backtrace": error.backtrace, "message": error.message, "original_class": error.kind},
    }
