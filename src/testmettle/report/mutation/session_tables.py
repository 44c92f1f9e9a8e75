"""What `mettle session` shows in the terminal."""

from collections.abc import Iterator, Sequence

from testmettle.model.wording import counted, duration, one_line
from testmettle.report.mutation.matrix import matrix_lines
from testmettle.report.mutation.session_data import Data, subjects_data, timestamp
from testmettle.report.mutation.sessions import BLANK, Line, findings, percent, summary
from testmettle.results.matrix import matrix_of
from testmettle.results.review import Review


def session_table(sessions: Sequence[Data]) -> Iterator[Line]:
    rows = [
        (
            *(str(data[key]) for key in ("alive", "mutations", "subjects")),
            "-" if data["score"] is None else percent(data["score"]),
            duration(data["runtime"]),
            duration(data["killtime"]),
            data["session_id"],
            data["timestamp"] or "-",
            ", ".join(_remarks(data)),
        )
        for data in sessions
    ]
    titles = ("ALIVE", "MUTATIONS", "SUBJECTS", "SCORE", "RUNTIME", "KILLTIME", "SESSION", "STARTED", "")
    return _table(titles, rows, numbers=6)


def session_report(review: Review, *, verbose: bool, shows_all: bool = False) -> Iterator[Line]:
    yield from _heading(review)
    yield from findings(review, verbose=verbose, shows_all=shows_all)
    if matrix := matrix_of(review.entries):
        yield from (*matrix_lines(matrix), BLANK)
    yield from summary(review)


def subject_table(review: Review, *, verbose: bool) -> Iterator[Line]:
    yield from _heading(review)
    rows = [
        (
            str(data["alive"]),
            str(data["mutations"]),
            str(len(data["tests"])),
            one_line(data["expression"]),
            one_line(data["path"]) + ("" if data["line"] is None else f":{data['line']}"),
            "" if data["complete"] else "incomplete",
        )
        for data in subjects_data(review, verbose=None)
    ]
    yield from _table(("ALIVE", "MUTATIONS", "TESTS", "SUBJECT", "PLACE", ""), rows, numbers=3)
    if verbose:
        yield BLANK
        yield from findings(review, verbose=True)


def subject_report(review: Review, *, verbose: bool) -> Iterator[Line]:
    """Report on a session that has been narrowed to the subjects of interest."""
    yield from _heading(review)
    for subject in review.subjects:
        yield f"{one_line(subject.identification)}  {counted(len(subject.tests), 'test')}", None
        if verbose:
            yield from ((f"  {one_line(test)}", None) for test in subject.tests)
    yield BLANK
    yield from findings(review, verbose=verbose, shows_all=True)
    yield from summary(review)


def _remarks(data: Data) -> Iterator[str]:
    if not data["complete"]:
        yield "incomplete"
    elif data["partial"]:
        yield one_line(f"partial: {data['partial']}")
    if data["failed_controls"]:
        yield counted(data["failed_controls"], "failed control")


def _heading(review: Review) -> Iterator[Line]:
    run = review.run
    made_by = f"{run.tool} on {run.language}" if run.is_ours else f"mutant {run.tool} on ruby {run.language}"
    started = timestamp(review.session_id) or "at an unknown time"
    if sessions := review.facts.get("standing"):
        yield f"The standing view of {len(sessions):,} sessions, from {sessions[-1]} to {sessions[0]}", None
        yield BLANK
        return
    yield f"Session {review.session_id}, by {one_line(made_by)}", None
    yield f"Started {started}; ran for {duration(run.runtime)}, with {duration(run.killtime)} in tests", None
    yield BLANK


def _table(titles: Sequence[str], rows: Sequence[Sequence[str]], numbers: int) -> Iterator[Line]:
    """Lay out a table, with the first `numbers` columns to the right. No cell is cut, so ids can be copied."""
    widths = [max(map(len, column)) for column in zip(titles, *rows, strict=True)]
    for row in (titles, *rows):
        cells = ((cell.rjust if index < numbers else cell.ljust)(widths[index]) for index, cell in enumerate(row))
        yield "  ".join(cells).rstrip(), None
