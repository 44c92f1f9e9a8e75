"""The Common Test Report Format, which our pytest plugin writes too."""

import re
from collections.abc import Iterator
from typing import Any

import msgspec

from testmettle.flake.model import FAILED, PASSED, SKIPPED, UNTIMED, Completeness, digest
from testmettle.flake.readers.cases import MOST_UNLISTED_RETRIES, Case, Summary, Unreadable, known_outcome
from testmettle.flake.readers.catalogue import TextFormat
from testmettle.flake.readers.json_stream import JsonStream, first_keys, shaped
from testmettle.flake.readers.spool import BATCH, Spool
from testmettle.flake.readers.values import failure_message, milliseconds, plausible
from testmettle.model.test_ids import spelled_out

_OUTCOMES = {"passed": PASSED, "failed": FAILED, "skipped": SKIPPED, "pending": SKIPPED, "other": SKIPPED}
_RESULTS = re.compile(r'"results"\s*:\s*\{')
_CELLS = re.compile(r'"results_by_context"\s*:')


class _Attempt(msgspec.Struct, rename="camel", kw_only=True):
    status: str
    duration: float | str | None = None
    message: str | None = None
    trace: str | None = None


class _Test(_Attempt, rename="camel", kw_only=True):
    name: str
    suite: list[str] | str | None = None
    file_path: str | None = None
    browser: str | None = None
    test_id: str | None = None
    parameters: Any = None
    flaky: bool | None = None
    retries: int | None = None
    retry_attempts: list[_Attempt] | None = None


class _Tool(msgspec.Struct):
    name: str | None = None


class _Times(msgspec.Struct):
    start: float | None = None
    stop: float | None = None


class _Ours(msgspec.Struct):
    status: Completeness = "unknown"


def _has_results(head: str) -> bool:
    """Recognise a report. A bundle may have a field `results` too, but only a bundle has cells."""
    return "results" in first_keys(head) and bool(_RESULTS.search(head)) and not _CELLS.search(head)


def _read(chunks: Iterator[str], summary: Summary) -> Iterator[list[Case]]:
    """Yield the cases. The tool names the suite and may come last, so they wait in a spool."""
    stream, suite = JsonStream(chunks), None
    with Spool() as spool:
        for key in stream.members():
            if key == "results" and stream.peek() == "{" and not suite:
                suite = _read_results(stream, summary, spool)
            else:
                stream.skip()
        if not suite:
            stream.reject_as_other_kind()
        stream.end()
        for cases in spool.take(0):
            for case in cases:
                case.suite = suite
            yield cases


def _read_results(stream: JsonStream, summary: Summary, spool: Spool) -> str | None:
    """Spool the cases, and return the suite's name, or None if these are results of another kind."""
    seen: dict[str, Any] = {}
    fault = None
    for key in stream.members():
        if key == "tests" and stream.peek() == "[":
            seen[key], fault = None, _read_tests(stream, spool)
        elif key in ("tool", "summary", "extra"):
            seen[key] = stream.value()
        else:
            stream.skip()
    if "tests" not in seen or (fault and "tool" not in seen):
        return None
    if fault:
        raise fault
    times = shaped(seen.get("summary") or {}, _Times, "its summary")
    summary.cover(plausible((times.start or 0) / 1000), plausible((times.stop or 0) / 1000))
    if isinstance(extra := seen.get("extra"), dict):
        summary.status = shaped(extra.get("mettle", {}), _Ours, "its extra.mettle").status
    return spelled_out(shaped(seen.get("tool") or {}, _Tool, "its tool").name or "ctrf")


def _read_tests(stream: JsonStream, spool: Spool) -> Unreadable | None:
    """Spool the cases. A fault is returned, because the file may yet turn out to be of another kind."""
    cases: list[Case] = []
    fault = None
    for number, entry in enumerate(stream.items(), 1):
        try:
            cases += _cases(shaped(entry, _Test, f"test {number}"))
        except Unreadable as error:
            fault = fault or error
        if len(cases) >= BATCH:
            spool.put(0, cases)
            cases = []
    spool.put(0, cases)
    return fault


def _cases(test: _Test) -> list[Case]:
    path = [test.suite] if isinstance(test.suite, str) else test.suite or []
    if test.file_path and not any(test.file_path.rpartition("/")[2] in part for part in path):
        path = [test.file_path, *path]
    browser = (test.browser or "").split()[:1]  # Without its version, which changes while the test stays.
    classname = spelled_out(" ".join([" > ".join(path), *(f"[{name}]" for name in browser)]).strip())
    instance = digest(test.test_id, test.parameters) if test.test_id or test.parameters else ""
    name = spelled_out(test.name)
    cases = []
    for number, attempt in enumerate(_attempts(test)):
        outcome = _outcome(attempt)
        message = failure_message(attempt.message, attempt.trace) if outcome == FAILED else ""
        taken = milliseconds(attempt.duration / 1000) if isinstance(attempt.duration, float) else UNTIMED
        if isinstance(attempt.duration, str):
            taken = milliseconds(f"{attempt.duration.removesuffix('ms')}ms")
        cases.append(Case("", classname, name, outcome, taken, message, instance=instance, is_retry=number > 0))
    return cases


def _attempts(test: _Test) -> list[_Attempt]:
    """List a test's attempts. `retryAttempts` may or may not include the last, and some producers only count."""
    if not (test.retry_attempts or test.retries or test.flaky):
        return [test]
    if _outcome(test) == SKIPPED:  # The runner's last word, whatever it tried before.
        return [test]
    if listed := test.retry_attempts:
        last = _outcome(listed[-1])
        includes_last = last == _outcome(test) and (len(listed) > test.retries if test.retries else last == PASSED)
        if not includes_last:
            return [*listed, test]
        return listed if listed[-1].message or not test.message else [*listed[:-1], test]
    retries = test.retries or int(bool(test.flaky) and _outcome(test) == PASSED)
    if _outcome(test) == PASSED and test.flaky is False:
        retries = 0
    return [*[_Attempt(status="failed")] * min(retries, MOST_UNLISTED_RETRIES), test]


def _outcome(attempt: _Attempt) -> int:
    return known_outcome(attempt.status, _OUTCOMES)


FORMAT = TextFormat("CTRF", (".json",), _has_results, _read)
