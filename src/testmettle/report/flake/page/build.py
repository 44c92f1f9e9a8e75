"""The page of `mettle flake report`."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from statistics import median_low
from typing import Any

import msgspec

from testmettle.flake.history import AttemptsByColumn, History, Series
from testmettle.flake.model import PASSED, UNTIMED, Test
from testmettle.flake.status.measures import measure
from testmettle.flake.status.rules import judge
from testmettle.model.test_ids import history_id
from testmettle.report.flake.notes import Notes
from testmettle.report.flake.page.grid import Grid
from testmettle.report.flake.page.messages import Messages
from testmettle.report.flake.page.notes import PageNotes
from testmettle.report.flake.text import reason
from testmettle.report.pages.document import CHUNK, chunked, document
from testmettle.report.pages.numbering import Numbering

_URGENCY = ("broken", "flaky", "unrecorded", "fixed", "stable")
_TIMINGS_SHOWN = 40  # As many as the small chart has room for.


@dataclass(frozen=True)
class _Entry:
    """One test, as the page has it."""

    series: Series
    status: str
    detail: dict[str, Any]

    @property
    def turned_red(self) -> int:
        return int(self.detail.get("measures", {}).get("turned_red", 0))

    @property
    def rank(self) -> tuple[int, ...]:
        return _URGENCY.index(self.status), -self.turned_red, not _marks(self.detail), -len(self.series.failures())


def flake_page(
    name: str, history: History, attempts: Iterable[AttemptsByColumn], notes: Notes, as_of: float, unrecorded: bool
) -> str:
    """Build the page. `attempts` go with the history's series. `unrecorded` adds tests that only have notes."""
    grid, noted = Grid(history), PageNotes(notes)
    entries = [_judged(history, series, noted) for series in history.series]
    if unrecorded:
        others = noted.unrecorded([series.test.test_id for series in history.series])
        entries += (_Entry(Series(0, Test(test, None, None, test)), "unrecorded", others[test]) for test in others)
    ranked = sorted(entries, key=lambda entry: entry.rank)
    places = {id(entry): place for place, entry in enumerate(ranked)}
    messages = Messages(grid.places)
    for entry, failures in zip(entries, attempts, strict=False):
        if left_out := messages.add(places[id(entry)], failures):
            entry.detail["rarerMessages"] = left_out
    index = {
        "name": name,
        "asOf": as_of,
        "mainBranch": history.main_branch,
        "windowDays": history.window_days,
        "runs": len(history.runs),
        "hasMatrix": notes.matrix is not None,
        "chunk": CHUNK,
        "columns": grid.columns(),
        "tests": _tests(ranked),
    }
    parts = {"index": index, "grid": b"".join(grid.planes(entry.series) for entry in ranked)}
    details = chunked("details", [entry.detail for entry in ranked])
    return document(__package__, f"Flake history of {name}", parts | details | {"messages": messages.part()})


def _judged(history: History, series: Series, notes: PageNotes) -> _Entry:
    judgement = judge(history, series)
    detail = notes.on(series.test.test_id) | _timings(series)
    if series.failures():
        detail["reason"] = reason(judgement)
        detail["judgement"] = msgspec.to_builtins(judgement)
        detail["measures"] = msgspec.to_builtins(measure(history, series))
    return _Entry(series, judgement.status, detail)


def _timings(series: Series) -> dict[str, Any]:
    """Sum up the durations of plain passes, if any: a failure may end early, and a retry takes twice as long."""
    timed = [pair for pair in zip(series.outcomes, series.milliseconds, strict=True) if pair[1] != UNTIMED]
    taken = [milliseconds for outcome, milliseconds in timed if outcome == PASSED] or [pair[1] for pair in timed]
    return {"median": median_low(taken), "longest": max(taken), "timings": taken[-_TIMINGS_SHOWN:]} if taken else {}


def _tests(entries: list[_Entry]) -> dict[str, object]:
    """Pack what the page needs of every test in order to filter and sort, as parallel lists."""
    tests = [entry.series.test for entry in entries]
    suites, modules = Numbering[str](), Numbering[str]()
    return {
        # Most ids follow from the other three, and leaving them out halves what the page must read to open.
        "id": [None if one.test_id == _usual_id(one) else one.test_id for one in tests],
        "name": [test.name for test in tests],
        "module": [modules[test.module or ""] for test in tests],
        "modules": list(modules),
        "suite": [suites[test.suite or ""] for test in tests],
        "suites": list(suites),
        "row": _rows(tests),
        "status": [_URGENCY.index(entry.status) for entry in entries],
        "statuses": _URGENCY,
        "turnedRed": [entry.turned_red for entry in entries],
        "median": [entry.detail.get("median") for entry in entries],
        "alone": [entry.detail.get("protection", {}).get("alone") for entry in entries],
        "marks": {place: marks for place, entry in enumerate(entries) if (marks := _marks(entry.detail))},
    }


def _usual_id(test: Test) -> str:
    return history_id(test.suite or "", test.module or "", test.name)


def _rows(tests: list[Test]) -> list[int]:
    """Give each test its row. One that several suites run has one row, while namesakes within a suite differ."""
    rows, seen, numbers = Numbering[object](), Counter[object](), []
    for test in tests:
        seen[test.suite, test.module, test.name] += 1
        numbers.append(rows[test.module, test.name, seen[test.suite, test.module, test.name]])
    return numbers


def _marks(detail: dict[str, Any]) -> list[str]:
    stages = {entry["stage"] for entry in detail.get("quarantine", ())}
    marks = {
        "hunted": "findings" in detail,
        "quarantined": bool(stages - {"expired"}),
        "expired": stages == {"expired"},
    }
    return [mark for mark, applies in marks.items() if applies]
