"""The quarantine and the gate, in words and as JSON."""

from collections.abc import Iterator, Sequence
from datetime import date

from testmettle.flake.gate.rules import Gate, Ruled
from testmettle.flake.quarantine.entries import Entry
from testmettle.flake.quarantine.review import Reviewed
from testmettle.model.wording import counted, one_line
from testmettle.report.flake.text import COLOURS, Line, headline, label_words, regression_words

_FAILURES_SHOWN = 50  # Keeps the gate's verdict near the end of a job's log.
_WORDLESS = "(no message)"
_ADVICE = {
    "fixed": "Its test is fixed, so the entry can be removed.",
    "gone": "Its test is gone, so the entry can be removed.",
    "broken": "Its test is broken, not flaky, so the gate does not excuse it.",
}


def term(entry: Entry, today: date) -> str:
    """Say how long an entry lasts, where, and whose it is."""
    days = (entry.expires - today).days
    soon = f"in {counted(days, 'day')}" if days else "today"
    until = {
        "active": f"until {entry.expires}",
        "expiring": f"expires on {entry.expires}, {soon}",
        "expired": f"expired after {entry.expires}",
    }[entry.stage(today)]
    parts = [
        until,
        entry.context and f"only with {label_words(entry.context)}",
        entry.even_if_broken and "even if broken",
        entry.owner and f"owner {entry.owner}",
    ]
    return one_line(", ".join(str(part) for part in parts if part))


def entry_json(entry: Entry, today: date) -> dict[str, object]:
    return {
        "test_id": entry.test,
        "reason": entry.reason,
        "owner": entry.owner,
        "expires": entry.expires.isoformat(),
        "stage": entry.stage(today),
        "context": dict(entry.context),
        "pattern": entry.pattern,
        "even_if_broken": entry.even_if_broken,
    }


def quarantine_lines(reviews: Sequence[Reviewed], today: date) -> Iterator[Line]:
    for one in reviews:
        entry = one.entry
        yield f"{one.state:8}{one_line(entry.test)}", COLOURS.get(one.state)
        details: list[Line] = [
            (entry.reason, None),
            (term(entry, today), {"expiring": "yellow", "expired": "red"}.get(entry.stage(today))),
            (f"only failures that match {entry.pattern}" if entry.pattern else "", None),
            ("" if one.state == "broken" and entry.even_if_broken else _ADVICE.get(one.state, ""), "yellow"),
        ]
        yield from ((f"{'':8}{one_line(words)}", colour) for words, colour in details if words)
    if not reviews:
        yield "No test is in quarantine.", None


def expiry_warning(entry: Entry, today: date) -> str:
    effect = "It no longer protects." if entry.stage(today) == "expired" else "After that it stops protecting."
    return f"The quarantine of {one_line(entry.test)} {term(entry, today)}. {effect}"


def gate_lines(gate: Gate) -> Iterator[Line]:
    excused = [ruled for ruled in gate.failures if ruled.ruling == "quarantined"]
    blocking = [ruled for ruled in gate.failures if ruled.ruling != "quarantined"]
    for group, word, colour in ((excused, "quarantined", "yellow"), (blocking, "failed", "red")):
        for ruled in group[:_FAILURES_SHOWN]:
            yield f"{word:13}{one_line(ruled.failure.test.test_id)}", colour
            yield f"{'':13}{one_line(_why(ruled, gate.today))}", None
        if len(group) > _FAILURES_SHOWN:
            yield f"{word:13}{counted(len(group) - _FAILURES_SHOWN, 'more test')}, which --json lists", colour
    yield from ((one_line(fault), "red") for fault in gate.faults)
    counts = f"{counted(gate.tests, 'test')}, {counted(len(gate.failures), 'failure')}, {len(excused):,} excused"
    yield (f"The gate passes: {counts}.", "green") if gate.passes else (f"The gate fails: {counts}.", "red")


def _why(ruled: Ruled, today: date) -> str:
    entry, messages = ruled.entry, ruled.failure.messages
    if not entry:
        return f"not quarantined: {headline(messages[-1]) or _WORDLESS}"
    if ruled.regression:
        return f"quarantined, but now broken: {regression_words(ruled.regression)}; `even_if_broken` would excuse it"
    if ruled.ruling == "other_failure":
        other = next(message for message in messages if not entry.expects([message]))
        return f"not the known failure, which matches {entry.pattern}: {headline(other) or _WORDLESS}"
    if ruled.ruling == "other_context":
        return f"quarantined only with {label_words(entry.context)}; --context gives this run's labels"
    if ruled.ruling == "expired":
        return f"its quarantine {term(entry, today)}"
    return f"{entry.reason} ({term(entry, today)})".lstrip()


def gate_json(gate: Gate) -> dict[str, object]:
    return {
        "passed": gate.passes,
        "tests": gate.tests,
        "exit_code": gate.exit_code,
        "failures": [
            {"test_id": one.failure.test.test_id, "ruling": one.ruling, "message": one.failure.messages[-1] or None}
            for one in gate.failures
        ],
        "faults": gate.faults,
        "expiring": [entry_json(entry, gate.today) for entry in gate.expiring],
    }
