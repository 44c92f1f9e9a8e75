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
from testmettle.results.mutants import Mutant
from testmettle.results.review import Review
from testmettle.results.tally import verdict_key

_VERDICTS = ("survived", "unreached", "inconclusive", "accepted", "killed", "timed_out", "crashed")
_SUBJECTS_NAMED = 5  # In the one-line notice of failed controls.


@dataclass(frozen=True)
class Surroundings:
    """What the page shows besides the session. It needs none of it."""

    name: str
    base: Review | None = None
    trend: Sequence[Point] = ()  # Of earlier sessions, oldest first.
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
    parts["subjects"] = [_subjects(found) for found in files.values()]
    failed = list({one.subject.identification: one.subject for one in review.failed_controls}.values())
    operators = Numbering[str]()
    parts["index"] = {
        "name": around.name,
        "tool": run.tool if is_ours else f"mutant {run.tool}",
        "isOurs": is_ours,
        "seconds": run.runtime,
        "hasJournal": review.entries.journal is not None,
        "hasMatrix": bool(review.facts.get("matrix")),
        "untried": review.untried,
        "failedControls": {"count": len(failed), "named": [one.expression for one in failed[:_SUBJECTS_NAMED]]},
        "trend": [dataclasses.asdict(point) for point in (*around.trend, point_of(review, review))],
        "base": around.base and _changes(review, around.base, mutants),
        "chunk": CHUNK,
        "files": [{"path": path, "count": len(found)} for path, found in files.items()],
        "verdicts": _VERDICTS,
        "verdict": [_VERDICTS.index("accepted" if one.accepted else verdict_key(one.verdict)) for one in mutants],
        "operator": [operators[mutant.operator or ""] for mutant in mutants],
        "operators": list(operators),
    }
    return document(__package__, f"Mutations of {around.name}", parts)


def _subjects(mutants: Sequence[Mutant]) -> list[tuple[str, int | None, int]]:
    """List the name, first line and number of mutations of each subject of a file."""
    groups = (list(found) for _, found in groupby(mutants, key=lambda mutant: id(mutant.subject)))
    return [(found[0].expression.rpartition(":")[2], found[0].subject.first_line, len(found)) for found in groups]


def _all_tests(review: Review) -> Numbering[TestId]:
    names = dict.fromkeys(review.entries.tests)
    for subject in review.subjects:
        names.update(dict.fromkeys(subject.tests))
    return Numbering({name: number for number, name in enumerate(names)})


def _changes(review: Review, base: Review, mutants: Sequence[Mutant]) -> dict[str, object]:
    """Find the places of those that are newly open, and of those that the base missed and are now caught."""
    new, caught = set(review.new_since(base)), set(newly_caught(review, base))
    return dataclasses.asdict(point_of(base, review)) | {
        "new": [place for place, mutant in enumerate(mutants) if mutant in new],
        "caught": [place for place, mutant in enumerate(mutants) if mutant in caught],
    }
