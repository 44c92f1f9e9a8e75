"""The report of Mocha's `json` reporter."""

import re
from collections.abc import Iterator
from typing import Any

import msgspec

from testmettle.flake.model import FAILED, PASSED, SKIPPED, UNTIMED
from testmettle.flake.readers.cases import MOST_UNLISTED_RETRIES, Case, Summary
from testmettle.flake.readers.catalogue import TextFormat
from testmettle.flake.readers.javascript import duration_of, file_names, message_of
from testmettle.flake.readers.json_stream import JsonStream, first_keys, shaped
from testmettle.flake.readers.spool import in_batches
from testmettle.flake.readers.values import instant
from testmettle.model.test_ids import spelled_out

# The list `tests` has all of these again, without saying how they ended.
_LISTS = {"passes": PASSED, "failures": FAILED, "pending": SKIPPED}
_NO_TEST = re.compile(r'"(?:before|after) (?:all|each)" hook|Uncaught error outside test suite')


class _Error(msgspec.Struct):
    message: Any = None


class _Test(msgspec.Struct, rename="camel"):
    title: str
    full_title: str
    file: str | None = None
    duration: float | str | None = None
    current_retry: int | None = None
    err: _Error | None = None


class _Stats(msgspec.Struct):
    start: str | None = None
    end: str | None = None


def _is_mochas(head: str) -> bool:
    keys = first_keys(head)
    return {"stats", "passes"} <= keys or (not keys.isdisjoint({"tests", *_LISTS}) and '"currentRetry"' in head)


def _read(chunks: Iterator[str], summary: Summary) -> Iterator[Case]:
    members = dict[str, Any]()
    for key, entry in JsonStream(chunks).entries(_LISTS, ["stats"], members):
        test = shaped(entry, _Test, f"its {key}")
        if key == "failures" and _NO_TEST.match(test.title):
            summary.has_failure_outside_tests = True
        else:
            yield from _cases(test, _LISTS[key])
    stats = shaped(members.get("stats") or {}, _Stats, "its stats")
    summary.cover(instant(stats.start), instant(stats.end))


def _cases(test: _Test, outcome: int) -> Iterator[Case]:
    path, suite = file_names(test.file or "")
    classname = spelled_out(test.full_title.removesuffix(test.title).strip())
    message = message_of(str(test.err.message or "")) if test.err and outcome == FAILED else ""
    retries = 0 if outcome == SKIPPED else min(test.current_retry or 0, MOST_UNLISTED_RETRIES)
    attempts = [*[(FAILED, UNTIMED, "")] * retries, (outcome, duration_of(test.duration), message)]
    for number, attempt in enumerate(attempts):
        yield Case(suite, classname, spelled_out(test.title), *attempt, file=path, is_retry=number > 0)


FORMAT = TextFormat("Mocha's JSON", (".json",), _is_mochas, lambda *given: in_batches(_read(*given)))
