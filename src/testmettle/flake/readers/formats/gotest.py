"""The event stream of `go test -json`."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator

import msgspec

from testmettle.flake.model import FAILED, PASSED, SKIPPED
from testmettle.flake.readers.cases import Case, CutOff, Summary, TooDeep, TooLong, Unreadable
from testmettle.flake.readers.catalogue import TextFormat
from testmettle.flake.readers.json_stream import LONGEST_VALUE, shaped
from testmettle.flake.readers.values import LONGEST_MESSAGE, failure_message, instant, milliseconds
from testmettle.model.test_ids import spelled_out

_OUTCOMES = {"pass": PASSED, "fail": FAILED, "skip": SKIPPED}
FRAMING = ("=== ", "--- ")
_EVENT = re.compile(r'^[ \t]*\{(?:[^{}\n]*,)?\s*"Action"\s*:\s*"(?:start|run|output|pass|fail|skip|build-\w+)"', re.M)


class _Event(msgspec.Struct, rename="pascal", gc=False):
    action: str = ""
    time: str | None = None
    package: str | None = None
    test: str | None = None
    elapsed: float | str | None = None
    output: str | None = None


_DECODER = msgspec.json.Decoder(_Event)


def _is_events(head: str) -> bool:
    return '"Action"' in head and bool(_EVENT.search(head))


def _read(chunks: Iterator[str], summary: Summary) -> Iterator[list[Case]]:
    running: defaultdict[str, dict[str, str]] = defaultdict(dict)  # Package -> unfinished test -> its last output.
    has_failure: set[str] = set()
    for events in _events(chunks):
        cases = []
        for event in events:
            package, test, outcome = event.package or "go", event.test, _OUTCOMES.get(event.action)
            if not test:
                if outcome is not None:
                    unfinished = running.pop(package, {})
                    if outcome == FAILED and (unfinished or package not in has_failure):  # A panic, or no build.
                        summary.status = "interrupted"
                        cases += [_case(package, name, FAILED, None, output) for name, output in unfinished.items()]
                    has_failure.discard(package)
            elif outcome is not None:
                cases.append(_case(package, test, outcome, event.elapsed, running[package].pop(test, "")))
                if outcome == FAILED:
                    has_failure.add(package)
            elif event.action == "run":
                running[package][test] = ""
            elif event.output and test in running[package] and not event.output.lstrip().startswith(FRAMING):
                running[package][test] = _telling_part(running[package][test] + event.output)
        times = [event.time for event in events if event.time]
        if times:
            summary.cover(instant(times[0]), instant(times[-1]))
        yield cases
    if any(running.values()):
        summary.status = "interrupted"


def _telling_part(output: str) -> str:
    """The start of a panic, else the end of the log."""
    panic = output.find("panic: ")
    return output[panic : panic + LONGEST_MESSAGE] if panic >= 0 else output[-LONGEST_MESSAGE:]


def _case(package: str, test: str, outcome: int, elapsed: float | str | None, output: str) -> Case:
    """The package is both suite and classname, as in gotestsum's JUnit XML."""
    package = spelled_out(package)
    message = failure_message(output) if outcome == FAILED else ""
    return Case(package, package, spelled_out(test), outcome, milliseconds(elapsed), message)


def _events(chunks: Iterator[str]) -> Iterator[list[_Event]]:
    """Lines that are not JSON are the compiler's, mixed in by `2>&1`."""
    rest, passed = "", 0
    for chunk in chunks:
        *lines, rest = (rest + chunk).split("\n")
        if len(rest) > LONGEST_VALUE:
            raise TooLong("a line", LONGEST_VALUE)
        yield [_event(line, number) for number, line in enumerate(lines, passed + 1) if line.lstrip().startswith("{")]
        passed += len(lines)
    if rest.lstrip().startswith("{"):
        try:
            yield [_event(rest, passed + 1)]
        except Unreadable as error:
            raise CutOff from error


def _event(line: str, number: int) -> _Event:
    try:
        try:
            return _DECODER.decode(line)
        except msgspec.DecodeError:  # The slower decoder accepts raw colour escapes, or says what is wrong.
            return shaped(json.loads(line, strict=False), _Event, f"line {number}")
    except RecursionError as error:
        raise TooDeep from error
    except ValueError as error:
        raise Unreadable(f"is not valid JSON in line {number}") from error


FORMAT = TextFormat("`go test -json`", (".json", ".jsonl", ".ndjson"), _is_events, _read)
