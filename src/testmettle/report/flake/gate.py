"""The gate's result: for a terminal, as JSON, as Markdown, and as GitHub's annotations."""

from collections.abc import Iterator
from datetime import date

from testmettle.flake.gate.background import Background
from testmettle.flake.gate.rules import Gate, Ruled
from testmettle.flake.owners.repository import Repository
from testmettle.model.wording import counted, inert, one_line, printable
from testmettle.report.flake.markdown import cell, table
from testmettle.report.flake.quarantine import entry_json, term
from testmettle.report.flake.text import Line, headline, label_words, rate_words, regression_words
from testmettle.report.markdown import sentence

MOST_ANNOTATIONS = 10  # Of each level. GitHub drops a step's others without a word.

_FAILURES_SHOWN = 50  # Keeps the gate's verdict near the end of a job's log.
_WORDLESS = "(no message)"
# Those that are likeliest to be the author's come first.
_KINDS = {
    "new_failure": "new on this branch",
    "new_test": "a new test",
    "unknown": "not known",
    "known_flaky": "known to be flaky",
    "broken_on_main": "already broken on the main branch",
}
_HEADER = "| Test | Whose failure is it? | The gate |\n|---|---|---|"


def gate_lines(gate: Gate) -> Iterator[Line]:
    blocking, excused = _sorted(gate)
    for group, word, colour in ((excused, "quarantined", "yellow"), (blocking, "failed", "red")):
        for ruled in group[:_FAILURES_SHOWN]:
            yield f"{word:13}{one_line(ruled.failure.test.test_id)}", colour
            yield f"{'':13}{one_line(_why(ruled, gate.today))}", None
            if ruled.background.kind != "unknown":
                yield f"{'':13}{one_line(_whose(ruled.background))}", None
        if len(group) > _FAILURES_SHOWN:
            yield f"{word:13}{counted(len(group) - _FAILURES_SHOWN, 'more test')}, which --json lists", colour
    yield from ((one_line(fault), "red") for fault in gate.faults)
    yield _verdict(gate), "green" if gate.passes else "red"


def gate_markdown(gate: Gate, repository: Repository) -> str:
    """Write a pull request's comment, with what needs action first."""

    def row(ruled: Ruled) -> str:
        test = ruled.failure.test
        owners = " ".join(repository.owners_of(test))
        whose = [_whose(ruled.background), *([f"owned by {owners}"] if owners else [])]
        action = "excused" if ruled.ruling == "quarantined" else "**fails**"
        return f"| {cell(codes=[test.test_id])} | {cell(whose)} | {action}<br>{cell([_why(ruled, gate.today)])} |"

    faults = "\n".join(f"- {sentence(fault[:500])}" for fault in gate.faults[:_FAILURES_SHOWN])
    head = "\n\n".join(filter(None, [f"## {_verdict(gate).removesuffix('.')}", faults]))
    blocking, excused = _sorted(gate)
    return table(head, _HEADER, list(map(row, [*blocking, *excused])), "mettle flake gate --json")


def gate_annotations(gate: Gate, repository: Repository) -> Iterator[str]:
    """Yield GitHub's workflow commands. Users' text in them is inert."""
    blocking, excused = _sorted(gate)
    faults = gate.faults[:MOST_ANNOTATIONS]
    yield from (_annotation("error", fault, title="The run cannot be trusted") for fault in faults)
    for level, group in (("error", blocking[: MOST_ANNOTATIONS - len(faults)]), ("notice", excused[:MOST_ANNOTATIONS])):
        for ruled in group:
            test, background = ruled.failure.test, ruled.background
            body = "\n".join([test.test_id, _whose(background), _why(ruled, gate.today)])
            title = "A test failed" + ("" if background.kind == "unknown" else f": {_KINDS[background.kind]}")
            yield _annotation(level, body, file=repository.file_of(test), title=title)
    yield _verdict(gate)


def gate_json(gate: Gate) -> dict[str, object]:
    return {
        "passed": gate.passes,
        "tests": gate.tests,
        "exit_code": gate.exit_code,
        "failures": list(map(_failure_json, gate.failures)),
        "faults": gate.faults,
        "expiring": [entry_json(entry, gate.today) for entry in gate.expiring],
    }


def _failure_json(ruled: Ruled) -> dict[str, object]:
    background = ruled.background
    return {
        "test_id": ruled.failure.test.test_id,
        "ruling": ruled.ruling,
        "message": ruled.failure.messages[-1] or None,
        "status": background.status,
        "kind": background.kind,
        "failure_rate": background.measures and background.measures.failure_rate,
        "message_seen": background.is_message_known,
        "first_bad": background.regression and background.regression.first_bad,
    }


def _sorted(gate: Gate) -> tuple[list[Ruled], list[Ruled]]:
    """Part the failures that shut the gate from those that it excuses."""

    def rank(ruled: Ruled) -> tuple[int, bool]:
        return list(_KINDS).index(ruled.background.kind), ruled.background.is_message_known is not False

    failures = sorted(gate.failures, key=rank)
    blocking = [ruled for ruled in failures if ruled.ruling != "quarantined"]
    return blocking, [ruled for ruled in failures if ruled.ruling == "quarantined"]


def _verdict(gate: Gate) -> str:
    excused = sum(ruled.ruling == "quarantined" for ruled in gate.failures)
    counts = f"{counted(gate.tests, 'test')}, {counted(len(gate.failures), 'failure')}, {excused:,} excused"
    return f"The gate {'passes' if gate.passes else 'fails'}: {counts}."


def _whose(background: Background) -> str:
    kind, measures = _KINDS[background.kind], background.measures
    message = {True: "; this message has been seen before", False: "; but this message is new", None: ""}
    if background.regression:
        return f"{kind}: {regression_words(background.regression)}{message[background.is_message_known]}"
    if background.kind == "known_flaky" and measures:
        return f"{kind}: {rate_words(measures)}{message[background.is_message_known]}"
    if measures and measures.runs:
        passes = measures.runs - measures.failed_runs
        return f"{kind}: before, it passed in {passes:,} of {counted(measures.runs, 'recent run')}"
    if background.kind == "new_test":
        return f"{kind}: the main branch has not run it"
    return f"{kind}: there is no history" if background.kind == "unknown" else kind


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


def _annotation(level: str, body: str, **properties: str | None) -> str:
    given = {
        name: _escaped(value).replace(":", "%3A").replace(",", "%2C") for name, value in properties.items() if value
    }
    return f"::{level} {','.join(f'{name}={value}' for name, value in given.items())}::{_escaped(body)}"


def _escaped(words: str) -> str:
    return inert(printable(words)).replace("%", "%25").replace("\n", "%0A")
