"""The event stream of `go test -json`."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain

import msgspec

from testmettle.flake.model import FAILED, PASSED, SKIPPED
from testmettle.flake.readers.cases import Case, CutOff, Summary, TooDeep, TooLong, Unreadable
from testmettle.flake.readers.catalogue import TextFormat
from testmettle.flake.readers.json_stream import LONGEST_VALUE, shaped
from testmettle.flake.readers.spool import BATCH, Spool
from testmettle.flake.readers.values import LONGEST_MESSAGE, failure_message, instant, milliseconds
from testmettle.model.test_ids import spelled_out

_OUTCOMES = {"pass": PASSED, "fail": FAILED, "skip": SKIPPED}
FRAMING = ("=== ", "--- ")
CRASH = ("panic: ", "fatal error: ")  # How the runtime starts its last words. A test's own log is indented.
_VERDICTS = ("PASS", "FAIL")  # A test binary prints one of these lines only if it gets to its end.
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


@dataclass
class _Package:
    """One execution of a package's tests. Only its end says whether it was cached, or died."""

    name: str
    spool: Spool
    number: int  # Of its partition in the spool.
    has_started: bool = False
    has_failure: bool = False
    cases: list[Case] = field(default_factory=list)  # Those that are not in the spool yet.
    running: dict[str, str] = field(default_factory=dict)  # The last output of each unfinished test.
    paused: set[str] = field(default_factory=set)
    crashed_in: str | None = None  # The test to which Go attributed a crash. Empty for none in particular.
    is_cached: bool = False

    def add(self, event: _Event) -> None:
        test = event.test or ""
        if event.output:
            self._add_output(test, event.output)
        elif event.action in _OUTCOMES:
            self._finish(test, _OUTCOMES[event.action], event.elapsed)
        elif event.action == "start":
            self.has_started = True
        elif event.action == "run" and test:
            self.running[test] = ""
        elif event.action == "pause":
            self.paused.add(test)
        elif event.action == "cont":
            self.paused.discard(test)

    def end(self, outcome: int, summary: Summary) -> Iterator[list[Case]]:
        """Settle the tests that have no outcome of their own, and yield all the cases."""
        has_unfinished_test = not all(map(_is_benchmark, self.running))
        has_died = outcome == FAILED and (self.crashed_in is not None or has_unfinished_test or not self.has_failure)
        if has_died:
            summary.status = "interrupted"
        at_fault = self._at_fault() if has_died else set()
        for test in list(self.running):
            if test in at_fault:
                self._finish(test, FAILED)
            else:  # Go has no event for a benchmark that passes.
                self._finish(test, PASSED if _is_benchmark(test) else SKIPPED)
        failures = []
        for cases in self.batches():
            for case in cases:
                case.is_cached = self.is_cached
            if outcome == FAILED:  # Failures go last, since under `-count` a later pass does not undo one.
                failures += [case for case in cases if case.outcome == FAILED]
                cases = [case for case in cases if case.outcome != FAILED]
            yield cases
        yield failures

    def batches(self) -> Iterator[list[Case]]:
        yield from self.spool.take(self.number)
        yield self.cases

    def _at_fault(self) -> set[str]:
        """Find the unfinished tests that were at work when the binary died, unless a finished one caused that."""
        if self.crashed_in and self.crashed_in not in self.running:
            return set()
        active = [test for test in self.running if test not in self.paused]
        # Benchmarks run one at a time, so all but the last and its parents had finished.
        return {test for test in active if not _is_benchmark(test) or f"{active[-1]}/".startswith(f"{test}/")}

    def _add_output(self, test: str, output: str) -> None:
        if output.startswith(CRASH):
            self.crashed_in = test
        elif output.rstrip() in _VERDICTS:
            self.crashed_in = None
        elif not test and output.startswith("ok") and "(cached)" in output:
            self.is_cached = True
        if test in self.running and not output.lstrip().startswith(FRAMING):
            self.running[test] = _telling_part(self.running[test] + output)

    def _finish(self, test: str, outcome: int, elapsed: float | str | None = None) -> None:
        output = self.running.pop(test, "")
        message = failure_message(output) if outcome == FAILED else ""
        # The package is both suite and classname, as in gotestsum's XML. Go gives each test a name of its own.
        case = Case(self.name, self.name, spelled_out(test), outcome, milliseconds(elapsed), message, is_retry=True)
        self.cases.append(case)
        self.has_failure |= outcome == FAILED
        if len(self.cases) >= BATCH:
            self.spool.put(self.number, self.cases)
            self.cases = []


def _read(chunks: Iterator[str], summary: Summary) -> Iterator[list[Case]]:
    packages: dict[str, _Package] = {}
    first = last = None
    with Spool() as spool:
        for number, event in enumerate(chain.from_iterable(_events(chunks))):
            name = event.package or "go"
            if name not in packages:
                packages[name] = _Package(spelled_out(name), spool, number)
            if not event.test and event.action in _OUTCOMES:
                yield from packages.pop(name).end(_OUTCOMES[event.action], summary)
            else:
                packages[name].add(event)
            first = first or event.time
            last = event.time or last
        for package in packages.values():
            if package.has_started or package.running:
                summary.status = "interrupted"
            yield from package.batches()
    summary.cover(instant(first), instant(last))


def _is_benchmark(test: str) -> bool:
    return test.startswith("Benchmark")


def _telling_part(output: str) -> str:
    """Keep the start of a panic, else the end of the log."""
    panic = output.find("panic: ")
    return output[panic : panic + LONGEST_MESSAGE] if panic >= 0 else output[-LONGEST_MESSAGE:]


def _events(chunks: Iterator[str]) -> Iterator[list[_Event]]:
    """Decode the lines in batches. Those that are not JSON are the compiler's, mixed in by `2>&1`."""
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
