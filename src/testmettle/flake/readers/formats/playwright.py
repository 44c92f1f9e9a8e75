"""The report of Playwright's `json` reporter. Its ids are those of Playwright's XML."""

from collections.abc import Iterator
from typing import Any

import msgspec

from testmettle.flake.model import FAILED, PASSED, SKIPPED, UNTIMED
from testmettle.flake.readers.cases import Case, Summary, known_outcome
from testmettle.flake.readers.catalogue import TextFormat
from testmettle.flake.readers.javascript import duration_of, file_names, message_of
from testmettle.flake.readers.json_stream import JsonStream, first_keys, shaped
from testmettle.flake.readers.spool import in_batches
from testmettle.flake.readers.values import instant, plausible
from testmettle.model.test_ids import spelled_out

_OUTCOMES = {"passed": PASSED, "failed": FAILED, "timedout": FAILED, "skipped": SKIPPED, "interrupted": SKIPPED}
_SEPARATOR = " \u203a "


class _Error(msgspec.Struct):
    message: str | None = None


class _Result(msgspec.Struct):
    status: str = "interrupted"  # One that never ended has none.
    duration: float | str | None = None
    error: _Error | None = None


class _Test(msgspec.Struct, rename="camel"):
    results: list[_Result]
    expected_status: str = "passed"
    project_name: str | None = None


class _Spec(msgspec.Struct):
    title: str
    tests: list[_Test]
    id: str = ""


class _Suite(msgspec.Struct):
    title: str
    specs: list[_Spec] = []
    suites: "list[_Suite]" = []


class _Stats(msgspec.Struct, rename="camel"):
    start_time: str | None = None
    duration: float | str | None = None


def _is_playwrights(head: str) -> bool:
    return "suites" in first_keys(head) and ('"expectedStatus"' in head or '"rootDir"' in head)


def _read(chunks: Iterator[str], summary: Summary) -> Iterator[Case]:
    members = dict[str, Any]()
    for number, (_, entry) in enumerate(JsonStream(chunks).entries(["suites"], ["errors", "stats"], members), 1):
        file = shaped(entry, _Suite, f"file {number}")
        yield from _cases(file, file_names(file.title)[0], [], summary)
    summary.has_failure_outside_tests = bool(members.get("errors"))
    stats = shaped(members.get("stats") or {}, _Stats, "its stats")
    start, taken = instant(stats.start_time), duration_of(stats.duration)
    summary.cover(start, plausible(start + taken / 1000) if start and taken != UNTIMED else None)


def _cases(suite: _Suite, file: str, titles: list[str], summary: Summary) -> Iterator[Case]:
    for spec in suite.specs:
        name = spelled_out(_SEPARATOR.join(filter(None, [*titles, spec.title])))
        for copy, test in enumerate(spec.tests):
            classname = spelled_out(f"{file} [{test.project_name}]" if test.project_name else file)
            for number, result in enumerate(test.results or [_Result()]):
                if result.status == "interrupted":
                    summary.status = "interrupted"
                attempt = _attempt(result, test.expected_status)
                instance = f"{spelled_out(spec.id)} {copy}"
                yield Case(file, classname, name, *attempt, file=file, instance=instance, is_retry=number > 0)
    for inner in suite.suites:
        yield from _cases(inner, file, [*titles, inner.title], summary)


def _attempt(result: _Result, expected: str) -> tuple[int, int, str]:
    """A test that is marked `test.fail` passes by failing."""
    outcome, taken = known_outcome(result.status, _OUTCOMES), duration_of(result.duration)
    if outcome == SKIPPED or result.status == expected:
        return outcome if outcome == SKIPPED else PASSED, taken, ""
    if outcome == PASSED:
        return FAILED, taken, "It passed, and was expected to fail."
    return FAILED, taken, message_of((result.error and result.error.message) or "")


FORMAT = TextFormat("Playwright's JSON", (".json",), _is_playwrights, lambda *given: in_batches(_read(*given)))
