"""The report of `rspec --format json`. Its ids are those of rspec_junit_formatter's XML."""

import posixpath
from collections.abc import Iterator
from typing import Any

import msgspec

from testmettle.flake.model import FAILED, PASSED, SKIPPED
from testmettle.flake.readers.cases import Case, Summary, known_outcome
from testmettle.flake.readers.catalogue import TextFormat
from testmettle.flake.readers.json_stream import JsonStream, first_keys, shaped
from testmettle.flake.readers.spool import in_batches
from testmettle.flake.readers.values import failure_message, milliseconds
from testmettle.model.test_ids import spelled_out

_OUTCOMES = {"passed": PASSED, "failed": FAILED, "pending": SKIPPED}


class _Exception(msgspec.Struct):
    kind: str | None = msgspec.field(default=None, name="class")
    message: str | None = None


class _Example(msgspec.Struct):
    full_description: str
    status: str
    file_path: str = ""
    id: str = ""
    run_time: float | str | None = None
    exception: _Exception | None = None


class _Totals(msgspec.Struct):
    errors_outside_of_examples_count: int = 0


def _is_rspecs(head: str) -> bool:
    return "examples" in first_keys(head) and ('"full_description"' in head or '"example_count"' in head)


def _read(chunks: Iterator[str], summary: Summary) -> Iterator[Case]:
    members = dict[str, Any]()
    for number, (_, entry) in enumerate(JsonStream(chunks).entries(["examples"], ["summary"], members), 1):
        yield _case(shaped(entry, _Example, f"example {number}"))
    totals = shaped(members.get("summary") or {}, _Totals, "its summary")
    summary.has_failure_outside_tests = totals.errors_outside_of_examples_count > 0


def _case(example: _Example) -> Case:
    outcome, error = known_outcome(example.status, _OUTCOMES), example.exception
    file = spelled_out(example.file_path)
    return Case(
        "rspec",
        posixpath.splitext(file)[0].replace("/", ".").strip("."),
        spelled_out(example.full_description),
        outcome,
        milliseconds(example.run_time),
        failure_message(error.message, error.kind) if error and outcome == FAILED else "",
        file=file.removeprefix("./"),
        instance=spelled_out(example.id),
    )


FORMAT = TextFormat("RSpec's JSON", (".json",), _is_rspecs, lambda *given: in_batches(_read(*given)))
