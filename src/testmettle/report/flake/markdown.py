"""`flake list` as Markdown, for a pull request's comment, a job's summary, a chat or a ticket."""

from collections.abc import Sequence

from testmettle.flake.queries import Listing
from testmettle.flake.status.summary import TestSummary, as_findings
from testmettle.model.findings import Finding
from testmettle.model.test_ids import node_ending
from testmettle.model.trials import TestId
from testmettle.model.wording import counted
from testmettle.report.flake.notes import Notes
from testmettle.report.flake.text import (
    COMPANIONS_SHOWN,
    change_words,
    cost_words,
    rate_words,
    reason,
    scope_line,
    since_line,
    together_words,
    totals_line,
)
from testmettle.report.markdown import COMMENT_LIMIT, code, fitting, text

_LONGEST_CELL = 600  # Characters, so that one odd test cannot take the room of all the others.
_ROOM_FOR_THE_END = 200  # Bytes, for the line that counts the tests left out.
_HEADER = "| Status | Test | Evidence | Runs that it alone turned red |\n|---|---|---|--:|"


def list_markdown(listing: Listing, notes: Notes, hunted: Sequence[Finding]) -> str:
    """`hunted` are the findings of tests that are not listed."""
    history = listing.history
    totals = f"{totals_line(listing)} {scope_line(history)}" if history.runs else "The history is empty."
    head = f"## Flaky and broken tests\n\n{text(_cut(f'{since_line(listing)} {totals}'.lstrip()))}"
    findings = as_findings(listing.summaries)
    urgent = sum(tests[0].judgement.status != "stable" for tests in findings)
    rows = [_row(tests, listing, notes) for tests in findings]
    rows[urgent:urgent] = [_hunted_row(test, notes) for test in dict.fromkeys(one.test for one in hunted)]
    return table(head, _HEADER, rows, "mettle flake list")


def table(head: str, header: str, rows: Sequence[str], command: str) -> str:
    """Put as many rows below the head as fit in a comment. `command` gives them all."""
    shown = fitting(rows, COMMENT_LIMIT - len(f"{head}{header}".encode()) - _ROOM_FOR_THE_END)
    parts = [head, "\n".join([header, *shown])] if shown else [head]
    if left := len(rows) - len(shown):
        parts.append(f"There is no room for {counted(left, 'more test')}. `{command}` has them all.")
    return "\n\n".join(parts)


def cell(lines: Sequence[str] = (), codes: Sequence[str] = ()) -> str:
    return "<br>".join([*(code(_cut(one), in_table=True) for one in codes), *(text(_cut(one)) for one in lines)])


def _row(tests: Sequence[TestSummary], listing: Listing, notes: Notes) -> str:
    """Describe a test, or tests that fail together."""
    judgement, measures = tests[0].judgement, tests[0].measures
    evidence = [together_words(tests)] if len(tests) > 1 else []
    evidence += [reason(judgement)] if judgement.status != "stable" else []
    evidence += [rate_words(measures)] if measures.failed_runs else []
    evidence += [*cost_words(tests), *notes.on_all([one.test for one in tests])]
    names = cell(codes=[one.test.test_id for one in tests[: 1 + COMPANIONS_SHOWN]])
    status = change_words(listing, tests) or judgement.status
    return f"| {status} | {names} | {cell(evidence)} | {sum(one.measures.turned_red for one in tests):,} |"


def _hunted_row(test: TestId, notes: Notes) -> str:
    return f"| found by a hunt | {cell(codes=[test])} | {cell(list(notes.on(node_ending(test))))} |  |"


def _cut(words: str) -> str:
    return words if len(words) <= _LONGEST_CELL else f"{words[:_LONGEST_CELL]}…"
