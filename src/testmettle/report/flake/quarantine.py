"""The quarantine, in words and as JSON."""

from collections.abc import Iterator, Sequence
from datetime import date

from testmettle.flake.quarantine.entries import Entry
from testmettle.flake.quarantine.proposals import Proposal
from testmettle.flake.quarantine.review import Reviewed
from testmettle.model.wording import counted, one_line, some
from testmettle.report.flake.text import COLOURS, Line, label_words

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
        "glob": entry.is_glob,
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


def proposal_lines(proposal: Proposal, today: date, is_dry_run: bool) -> Iterator[Line]:
    for entry in proposal.added:
        yield f"{'add':8}{one_line(entry.test)}", "yellow"
        scope = f"only failures that match {entry.pattern}" if entry.pattern else "any failure, for want of a pattern"
        yield from ((f"{'':8}{one_line(words)}", None) for words in (entry.reason, term(entry, today), scope))
    for one in proposal.removed:
        yield f"{'remove':8}{one_line(one.entry.test)}", "green"
        yield f"{'':8}Its test is {one.state}.", None
    if proposal.unproven:
        names = one_line(some(proposal.unproven))
        yield f"Flaky, but without proof: {names}. `flake hunt` or `flake repeat` can give it.", None
    if not (proposal.added or proposal.removed):
        yield "There is nothing to propose.", None
    elif is_dry_run:
        yield f"Without --dry-run, this edit is made in {proposal.path}.", None
    else:
        yield f"Edited {proposal.path}. Review the edit, and commit it.", None


def proposal_json(proposal: Proposal, today: date) -> dict[str, object]:
    return {
        "add": [entry_json(entry, today) for entry in proposal.added],
        "remove": [entry_json(one.entry, today) | {"status": one.state} for one in proposal.removed],
        "unproven": proposal.unproven,
    }
