"""The page of `mettle report`."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby

from testmettle.model.trials import TestId
from testmettle.report.mutation.changes import newly_caught, newly_open, points_gained
from testmettle.report.mutation.page.details import details_of
from testmettle.report.mutation.page.headline import notices_of, score_of
from testmettle.report.mutation.page.source import line_in_subject, source_part
from testmettle.report.mutation.page.tests import FlakeNote, tests_part
from testmettle.report.mutation.page.trend import Point, point_of
from testmettle.report.mutation.sessions import place
from testmettle.report.pages.document import CHUNK, chunked, document
from testmettle.report.pages.numbering import Numbering
from testmettle.results.findings import Finding, findings_of
from testmettle.results.ids import started_at
from testmettle.results.mutants import Mutant
from testmettle.results.review import Review
from testmettle.results.tally import verdict_key

_VERDICTS = ("survived", "unreached", "inconclusive", "accepted", "killed", "timed_out", "crashed")


@dataclass(frozen=True)
class Surroundings:
    """What the page shows besides the session. It needs none of it."""

    name: str
    base: Review | None = None
    trend: Sequence[Point] = ()  # Of earlier, comparable sessions, oldest first.
    sources: Mapping[str, str] = field(default_factory=dict)  # The files as they are now.
    flake_notes: Mapping[str, FlakeNote] = field(default_factory=dict)  # By each ending of a test's id in the history.


def mutation_page(review: Review, around: Surroundings) -> str:
    run, is_ours = review.run, review.run.is_ours
    mutants = sorted(
        review.mutants, key=lambda one: (one.path, one.subject.first_line or 0, line_in_subject(one, is_ours))
    )
    files = {path: list(found) for path, found in groupby(mutants, key=lambda mutant: mutant.path)}
    tests = _all_tests(review)
    parts = chunked("details", details_of(mutants, tests, is_ours))
    for number, (path, found) in enumerate(files.items()):
        parts[f"source-{number}"] = source_part(found, around.sources.get(path), is_ours)
    parts["tests"] = tests_part(mutants, tests, around.flake_notes)
    parts["ids"] = [mutant.id for mutant in mutants]
    parts["codes"] = [mutant.code for mutant in mutants]
    parts["lines"] = [mutant.line for mutant in mutants]
    numbers = {mutant: number for number, mutant in enumerate(mutants)}
    parts["findings"] = [_finding(finding, numbers) for finding in findings_of(review)]
    parts["subjects"] = [_subjects(found) for found in files.values()]
    operators = Numbering[str]()
    parts["index"] = {
        "name": around.name,
        "stamp": _stamp(review),
        "tool": run.tool if is_ours else f"mutant {run.tool}",
        "isOurs": is_ours,
        "seconds": run.runtime,
        "hasJournal": review.entries.journal is not None,
        "hasMatrix": bool(review.facts.get("matrix")),
        "isPartial": review.partial is not None,
        "score": score_of(review),
        "notices": list(notices_of(review)),
        "trend": [dataclasses.asdict(point) for point in (*around.trend, point_of(review)) if point],
        "base": around.base and _changes(review, around.base, numbers),
        "chunk": CHUNK,
        "files": [{"path": path, "count": len(found)} for path, found in files.items()],
        "verdicts": _VERDICTS,
        "verdict": [_VERDICTS.index("accepted" if one.accepted else verdict_key(one.verdict)) for one in mutants],
        "operator": [operators[mutant.operator or ""] for mutant in mutants],
        "operators": list(operators),
    }
    return document("mutation/page", f"Mutations of {around.name}", parts)


def _subjects(mutants: Sequence[Mutant]) -> list[tuple[str, int | None, int]]:
    """List the expression, first line and number of mutations of each subject of a file."""
    groups = (list(found) for _, found in groupby(mutants, key=lambda mutant: id(mutant.subject)))
    return [(found[0].expression, found[0].subject.first_line, len(found)) for found in groups]


def _all_tests(review: Review) -> Numbering[TestId]:
    names = dict.fromkeys(review.entries.tests)
    for subject in review.subjects:
        names.update(dict.fromkeys(subject.tests))
    return Numbering({name: number for number, name in enumerate(names)})


def _finding(finding: Finding, numbers: Mapping[Mutant, int]) -> dict[str, object]:
    known = {
        "mutations": [numbers[mutant] for mutant in finding.mutants],
        "lines": place("", finding.first_line, finding.last_line)[1:],
        "explanation": finding.kind != "line" and finding.explanation,  # Otherwise it is the first mutation's.
        "minor": finding.minor,
    }
    return {key: value for key, value in known.items() if value}


def _stamp(review: Review) -> dict[str, object]:
    start = started_at(review.session_id)
    return {"id": review.session_id, "time": start and start.timestamp()}


def _changes(review: Review, base: Review, numbers: Mapping[Mutant, int]) -> dict[str, object]:
    return {
        "stamp": _stamp(base),
        "points": points_gained(review, base),
        "new": [numbers[mutant] for mutant in newly_open(review, base)],
        "caught": [numbers[mutant] for mutant in newly_caught(review, base)],
    }
