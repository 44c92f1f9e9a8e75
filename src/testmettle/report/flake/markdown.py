"""`flake list` as Markdown, for a pull request's comment or a job's summary."""

from collections.abc import Sequence

from testmettle.flake.history import History
from testmettle.flake.status.summary import TestSummary
from testmettle.model.test_ids import node_ending
from testmettle.model.trials import TestId
from testmettle.model.wording import counted
from testmettle.report.flake.notes import Notes
from testmettle.report.flake.text import rate_words, reason, scope_line, totals_line
from testmettle.report.markdown import COMMENT_LIMIT, code, fitting, text

_LONGEST_CELL = 600  # Characters, so that one odd test cannot take the room of all the others.
_ROOM_FOR_THE_END = 200  # Bytes, for the line that counts the tests left out.
_HEADER = "| Status | Test | Evidence | Runs that it alone turned red |\n|---|---|---|--:|"


def list_markdown(history: History, summaries: Sequence[TestSummary], notes: Notes) -> str:
    totals = f"{totals_line(history, summaries)} {scope_line(history)}" if history.runs else "The history is empty."
    head = f"## Flaky and broken tests\n\n{text(_cut(totals))}"
    others = notes.other_findings(summary.test.test_id for summary in summaries)
    urgent = [one for one in summaries if one.judgement.status != "stable"]
    rows = [
        *(_row(summary, notes) for summary in urgent),
        *(_hunted_row(test, notes) for test in dict.fromkeys(finding.test for finding in others)),
        *(_row(summary, notes) for summary in summaries[len(urgent) :]),
    ]
    shown = fitting(rows, COMMENT_LIMIT - len(f"{head}{_HEADER}".encode()) - _ROOM_FOR_THE_END)
    parts = [head, "\n".join([_HEADER, *shown])] if shown else [head]
    if left := len(rows) - len(shown):
        parts.append(f"There is no room for {counted(left, 'more test')}. `mettle flake list` has them all.")
    return "\n\n".join(parts)


def _row(summary: TestSummary, notes: Notes) -> str:
    judgement, measures, test_id = summary.judgement, summary.measures, summary.test.test_id
    evidence = [reason(judgement)] if judgement.status != "stable" else []
    evidence += [rate_words(measures)] if measures.failed_runs else []
    return _cells(judgement.status, test_id, [*evidence, *notes.on(test_id)], f"{measures.turned_red:,}")


def _hunted_row(test: TestId, notes: Notes) -> str:
    return _cells("found by a hunt", test, list(notes.on(node_ending(test))), "")


def _cells(status: str, test: str, evidence: Sequence[str], red: str) -> str:
    return (
        f"| {status} | {code(_cut(test), in_table=True)} | {'<br>'.join(text(_cut(one)) for one in evidence)} | {red} |"
    )


def _cut(words: str) -> str:
    return words if len(words) <= _LONGEST_CELL else f"{words[:_LONGEST_CELL]}…"
