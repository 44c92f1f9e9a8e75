"""The page of `mettle flake report`."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from testmettle.flake.history import AttemptsByColumn, History, Series
from testmettle.flake.model import Test
from testmettle.flake.status.measures import measure
from testmettle.flake.status.rules import Judgement, judge
from testmettle.flake.status.together import groups
from testmettle.model.test_ids import history_id
from testmettle.report.flake.notes import Notes
from testmettle.report.flake.page.details import Evidence, durations, rates
from testmettle.report.flake.page.grid import Grid
from testmettle.report.flake.page.messages import Messages
from testmettle.report.flake.page.notes import PageNotes
from testmettle.report.flake.text import one_cause_words
from testmettle.report.pages.document import CHUNK, chunked, document
from testmettle.report.pages.numbering import Numbering

_URGENCY = ("broken", "flaky", "unrecorded", "fixed", "stable")


@dataclass(frozen=True)
class _Entry:
    """One test, as the page has it."""

    series: Series
    status: str
    detail: dict[str, Any]
    turned_red: int = 0
    ci_seconds: float = 0

    @property
    def rank(self) -> tuple[int, ...]:
        return _URGENCY.index(self.status), -self.turned_red, not _marks(self.detail), -len(self.series.failures())


def flake_page(
    name: str, history: History, attempts: Iterable[AttemptsByColumn], notes: Notes, as_of: float, unrecorded: bool
) -> str:
    """Build the page. `attempts` go with the history's series. `unrecorded` adds tests that only have notes."""
    grid, noted = Grid(history), PageNotes(notes)
    judged = [(series, judge(history, series)) for series in history.series]
    entries = [_entry(history, series, judgement, grid, noted) for series, judgement in judged]
    if unrecorded:
        others = noted.unrecorded([series.test.test_id for series in history.series])
        entries += (_Entry(Series(0, Test(test, None, None, test)), "unrecorded", others[test]) for test in others)
    ranked = sorted(entries, key=lambda entry: entry.rank)
    places = {id(entry): place for place, entry in enumerate(ranked)}
    messages = Messages(grid.places)
    for entry, its_attempts in zip(entries, attempts, strict=False):
        if left_out := messages.add(places[id(entry)], its_attempts):
            entry.detail["rarerMessages"] = left_out
        if taken := durations(entry.series, its_attempts):
            entry.detail["durations"] = taken
    index = {
        "name": name,
        "asOf": as_of,
        "windowDays": history.window_days,
        "runs": len(history.runs),
        "hasMatrix": notes.matrix is not None,
        "chunk": CHUNK,
        "columns": grid.columns(),
        "tests": _tests(ranked, notes),
        "groups": _groups(groups(history, judged), ranked),
    }
    parts = {"index": index, "grid": b"".join(grid.planes(entry.series) for entry in ranked)}
    details = chunked("details", [entry.detail for entry in ranked])
    return document("flake/page", f"Flake history of {name}", parts | details | {"messages": messages.part()})


def _entry(history: History, series: Series, judgement: Judgement, grid: Grid, notes: PageNotes) -> _Entry:
    detail = notes.on(series.test.test_id)
    if not series.failures():
        return _Entry(series, judgement.status, detail)
    measures = measure(history, series)
    detail |= {"evidence": Evidence(history, series, grid.places).of(judgement), "rates": rates(measures)}
    return _Entry(series, judgement.status, detail, measures.turned_red, measures.ci_seconds)


def _groups(found: list[list[str]], entries: list[_Entry]) -> list[dict[str, object]]:
    """Describe the tests that fail together, citing them by their places."""
    places = {entry.series.test.test_id: place for place, entry in enumerate(entries)}
    members = (sorted(places[test_id] for test_id in group) for group in found)
    return [{"tests": tests, "words": one_cause_words(entries[tests[0]].status, len(tests))} for tests in members]


def _tests(entries: list[_Entry], notes: Notes) -> dict[str, object]:
    """Pack what the page needs of every test in order to filter and sort, as parallel lists."""
    tests = [entry.series.test for entry in entries]
    suites, modules, teams = Numbering[str](), Numbering[str](), Numbering[tuple[str, ...]]()
    return {
        # Most ids follow from the other three, and leaving them out halves what the page must read to open.
        "id": [None if one.test_id == _usual_id(one) else one.test_id for one in tests],
        "name": [test.name for test in tests],
        "module": [modules[test.module or ""] for test in tests],
        "modules": list(modules),
        "suite": [suites[test.suite or ""] for test in tests],
        "suites": list(suites),
        "status": [_URGENCY.index(entry.status) for entry in entries],
        "statuses": _URGENCY,
        "turnedRed": [entry.turned_red for entry in entries],
        "ciSeconds": [entry.ci_seconds for entry in entries],
        "team": [teams[_owners(entry, notes)] for entry in entries],
        "teams": list(teams),
        "median": [entry.detail.get("durations", {}).get("median") for entry in entries],
        "alone": [entry.detail.get("protection", {}).get("alone") for entry in entries],
        "marks": {place: marks for place, entry in enumerate(entries) if (marks := _marks(entry.detail))},
    }


def _owners(entry: _Entry, notes: Notes) -> tuple[str, ...]:
    """Name those to whom CODEOWNERS or a quarantine entry gives a test."""
    keepers = (held["owner"] for held in entry.detail.get("quarantine", ()))
    return tuple(dict.fromkeys((*notes.owners_of(entry.series.test), *filter(None, keepers))))


def _usual_id(test: Test) -> str:
    return history_id(test.suite or "", test.module or "", test.name)


def _marks(detail: dict[str, Any]) -> list[str]:
    stages = {entry["stage"] for entry in detail.get("quarantine", ())}
    marks = {
        "hunted": "findings" in detail,
        "quarantined": bool(stages - {"expired"}),
        "expired": stages == {"expired"},
    }
    return [mark for mark, applies in marks.items() if applies]
