"""The result of `flake repeat`, in words and as JSON."""

from collections.abc import Iterator

from testmettle.flake.repeat import Repeated, Tally
from testmettle.flake.status.probability import interval
from testmettle.model.wording import counted, one_line
from testmettle.report.flake.text import Line, headline, percent

_TESTS_SHOWN = 50  # Of each kind: about a screen.


def repeat_lines(repeated: Repeated) -> Iterator[Line]:
    for word, colour, tallies in (("flaky", "yellow", repeated.flaky), ("failing", "red", repeated.failing)):
        for tally in tallies[:_TESTS_SHOWN]:
            yield f"{word:9}{one_line(tally.test_id)}", colour
            yield from ((f"{'':9}{one_line(line)}", None) for line in (_rate(tally), headline(tally.message)) if line)
        if len(tallies) > _TESTS_SHOWN:
            yield f"{word:9}{counted(len(tallies) - _TESTS_SHOWN, 'more test')}, which --json lists", colour
    yield from ((one_line(fault), "red") for fault in repeated.faults)
    counts = f"{len(repeated.flaky):,} flaky, {len(repeated.failing):,} failing"
    yield f"{counted(repeated.tests, 'test')} in {counted(repeated.runs, 'run')}: {counts}.", None
    if not repeated.is_complete:
        yield "Interrupted. The runs that had ended are stored.", "yellow"


def repeat_json(repeated: Repeated) -> dict[str, object]:
    return {
        "runs": repeated.runs,
        "tests": repeated.tests,
        "flaky": list(map(_tally_json, repeated.flaky)),
        "failing": list(map(_tally_json, repeated.failing)),
        "faults": repeated.faults,
        "run_id": repeated.run_id,
    }


def _rate(tally: Tally) -> str:
    if tally.failures == tally.attempts:
        return f"never passed in {counted(tally.attempts, 'attempt')}"
    low, high = map(percent, interval(tally.failures, tally.attempts))
    rate = f"{percent(tally.failures / tally.attempts)}, 95% interval {low} to {high}"
    return f"failed in {tally.failures:,} of {counted(tally.attempts, 'attempt')}: {rate}"


def _tally_json(tally: Tally) -> dict[str, object]:
    return {
        "test_id": tally.test_id,
        "attempts": tally.attempts,
        "failures": tally.failures,
        "message": tally.message or None,
    }
