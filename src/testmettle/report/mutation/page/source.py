"""A file's source for the mutation page, and the row of it on which each mutation stands."""

from collections.abc import Sequence

from testmettle.report.mutation.page.highlighting import highlighted
from testmettle.results.diffs import find_hunk
from testmettle.results.entries import SubjectEntry
from testmettle.results.mutants import Mutant


def line_in_subject(mutant: Mutant, is_ours: bool) -> int:
    """Find a mutation's line in its subject, from 0. In a Ruby session that says nothing of the file."""
    subject = mutant.subject
    if is_ours and mutant.line is not None and subject.first_line is not None:
        return min(max(mutant.line - subject.first_line, 0), subject.source.count("\n"))
    hunk = find_hunk(subject.source, mutant.source, context=0)
    return hunk.first_change if hunk else 0


def source_part(mutants: Sequence[Mutant], text: str | None, is_ours: bool) -> dict[str, object]:
    """Give the whole file if it still has every subject in its place, else the subjects, as the session has them."""
    subjects = list({id(mutant.subject): mutant.subject for mutant in mutants}.values())
    rows: list[dict[str, object]] = []
    is_whole = text is not None and _has_all(text.split("\n"), subjects)
    if text is not None and is_whole:
        lines = highlighted(text.removesuffix("\n"), is_ruby=False)
        rows += ({"line": number, "code": code} for number, code in enumerate(lines, 1))
        starts = {id(subject): (subject.first_line or 1) - 1 for subject in subjects}
    else:
        starts = {}
        for subject in subjects:
            rows.append({"subject": subject.expression})
            starts[id(subject)], first = len(rows), subject.first_line
            for offset, code in enumerate(highlighted(subject.source, is_ruby=not is_ours)):
                is_known = first is not None and (is_ours or not offset)
                rows.append({"line": (first or 0) + offset if is_known else None, "code": code})
    places = [starts[id(mutant.subject)] + line_in_subject(mutant, is_ours) for mutant in mutants]
    return {"isWhole": is_whole, "rows": rows, "places": places}


def _has_all(lines: list[str], subjects: Sequence[SubjectEntry]) -> bool:
    for subject in subjects:
        first, own = subject.first_line, subject.source.split("\n")
        if not first or not own[-1].strip() or lines[first - 1 : first - 1 + len(own)] != own:
            return False
    return True
