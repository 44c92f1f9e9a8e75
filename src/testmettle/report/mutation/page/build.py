"""The page of `mettle report`."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby

from testmettle.model.trials import TestId
from testmettle.report.mutation.changes import newly_caught
from testmettle.report.mutation.page.details import details_of
from testmettle.report.mutation.page.source import line_in_subject, source_part
from testmettle.report.mutation.page.tests import FlakeNote, tests_part
from testmettle.report.mutation.page.trend import Point, point_of
from testmettle.report.pages.document import CHUNK, chunked, document
from testmettle.report.pages.numbering import Numbering
from testmettle.results.review import Mutant, Review
from testmettle.results.tally import is_failed_control, untried

_VERDICTS = ("survived", "unreached", "inconclusive", "accepted", "killed", "timed_out", "crashed")
_SUBJECTS_NAMED = 5


@dataclass(frozen=True)
class Surroundings:
    """What the page shows besides the session. It needs none of it."""

    name: str
    base: Review | None = None
    trend: Sequence[Point] = ()  # Of earlier sessions, oldest first.
    sources: Mapping[str, str] = field(default_factory=dict)  # The files as they are now.
    flake_notes: Mapping[str, FlakeNote] = field(default_factory=dict)  # By each ending of a test's id in the history.


def mutation_page(review: Review, around: Surroundings) -> str:
    session, is_ours = review.session, review.session.is_ours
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
    parts["subjects"] = [_subjects(found) for found in files.values()]
    failed = [one for one in session.subject_results if any(map(is_failed_control, one.coverage_results))]
    operators = Numbering[str]()
    parts["index"] = {
        "name": around.name,
        "tool": session.mutant_version if is_ours else f"mutant {session.mutant_version}",
        "isOurs": is_ours,
        "seconds": session.runtime,
        "hasJournal": review.journal is not None,
        "hasMatrix": bool(review.journal and review.journal.facts.get("matrix")),
        "untried": sum(map(untried, session.subject_results)),
        "failedControls": {"count": len(failed), "named": [one.expression_syntax for one in failed[:_SUBJECTS_NAMED]]},
        "trend": [dataclasses.asdict(point) for point in (*around.trend, point_of(review, review))],
        "base": around.base and _changes(review, around.base, mutants),
        "chunk": CHUNK,
        "files": [{"path": path, "count": len(found)} for path, found in files.items()],
        "verdicts": _VERDICTS,
        "verdict": [_VERDICTS.index(one.verdict if one.accepted is None else "accepted") for one in mutants],
        "operator": [operators[mutant.operator or ""] for mutant in mutants],
        "operators": list(operators),
    }
    return document(__package__, f"Mutations of {around.name}", parts)


def _subjects(mutants: Sequence[Mutant]) -> list[tuple[str, int | None, int]]:
    """The name, first line and number of mutations of each subject of a file."""
    groups = (list(found) for _, found in groupby(mutants, key=lambda mutant: id(mutant.subject)))
    return [(found[0].expression.rpartition(":")[2], found[0].subject.first_line, len(found)) for found in groups]


def _all_tests(review: Review) -> Numbering[TestId]:
    names = dict.fromkeys(review.journal.tests if review.journal else ())
    for subject in review.session.subject_results:
        names.update(dict.fromkeys(subject.tests))
    return Numbering({name: number for number, name in enumerate(names)})


def _changes(review: Review, base: Review, mutants: Sequence[Mutant]) -> dict[str, object]:
    """The places of those that are newly open, and of those that the base missed and are now caught."""
    new, caught = set(review.new_since(base)), set(newly_caught(review, base))
    return dataclasses.asdict(point_of(base, review)) | {
        "new": [place for place, mutant in enumerate(mutants) if mutant in new],
        "caught": [place for place, mutant in enumerate(mutants) if mutant in caught],
    }
