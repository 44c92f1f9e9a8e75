"""The JSON of Jest's `--json`, which Vitest's reporter follows."""

from collections.abc import Iterator
from typing import Any

import msgspec

from testmettle.flake.model import FAILED, PASSED, SKIPPED, UNTIMED
from testmettle.flake.readers.cases import MOST_UNLISTED_RETRIES, Case, Summary, known_outcome
from testmettle.flake.readers.catalogue import TextFormat
from testmettle.flake.readers.javascript import duration_of, file_names, message_of
from testmettle.flake.readers.json_stream import JsonStream, first_keys, shaped
from testmettle.flake.readers.spool import in_batches
from testmettle.flake.readers.values import plausible
from testmettle.model.test_ids import SUITE_SEPARATOR, spelled_out

_OUTCOMES = {"passed": PASSED, "failed": FAILED} | dict.fromkeys(("pending", "skipped", "todo", "disabled"), SKIPPED)


class _Test(msgspec.Struct, rename="camel"):
    title: str
    status: str
    ancestor_titles: list[str] | None = None
    duration: float | str | None = None
    failure_messages: list[str | None] | None = None
    invocations: int | None = None  # Only Jest has this and the next.
    retry_reasons: list[Any] | None = None


class _File(msgspec.Struct, rename="camel"):
    name: str
    assertion_results: list[_Test]
    status: str = ""
    message: str | None = None
    end_time: float | None = None


class _Totals(msgspec.Struct, rename="camel"):
    start_time: float | None = None
    num_total_test_suites: int | None = None
    num_runtime_error_test_suites: int | None = None  # Only Jest has this and the next.
    was_interrupted: bool | None = None


def _is_jests(head: str) -> bool:
    return "testResults" in first_keys(head) and ('"assertionResults"' in head or "numTotalTests" in first_keys(head))


def _read(chunks: Iterator[str], summary: Summary) -> Iterator[Case]:
    stream, members = JsonStream(chunks), dict[str, Any]()
    files, finish, has_file_message = 0, 0.0, False
    for _, entry in stream.entries(["testResults"], _Totals.__struct_encode_fields__, members):
        files += 1
        file = shaped(entry, _File, f"file {files}")
        finish = max(finish, file.end_time or 0)
        has_file_message |= bool(file.message)
        has_failed_test = any(test.status == "failed" for test in file.assertion_results)
        summary.has_failure_outside_tests |= file.status == "failed" and not has_failed_test
        path, suite = file_names(file.name)
        for test in file.assertion_results:
            yield from _cases(test, path, suite)
    totals = shaped(members, _Totals, "its totals")
    summary.cover(plausible((totals.start_time or 0) / 1000), plausible(finish / 1000))
    if totals.was_interrupted is None:  # A file's message is Vitest's word of a failed hook, and Jest's whole output.
        summary.has_failure_outside_tests |= has_file_message
    else:
        summary.has_failure_outside_tests |= bool(totals.num_runtime_error_test_suites)
        is_cut_short = totals.was_interrupted or files < (totals.num_total_test_suites or 0)
        summary.status = "interrupted" if is_cut_short else "complete"


def _cases(test: _Test, path: str, suite: str) -> Iterator[Case]:
    outcome = known_outcome(test.status, _OUTCOMES)
    classname = spelled_out(SUITE_SEPARATOR.join(filter(None, test.ancestor_titles or ())))
    errors = [message_of(error or "") for error in test.failure_messages or ()]
    attempts = [(FAILED, UNTIMED, message) for message in _retried(test, outcome, errors)]
    attempts.append((outcome, duration_of(test.duration), errors[0] if errors and outcome == FAILED else ""))
    for number, attempt in enumerate(attempts):
        yield Case(suite, classname, spelled_out(test.title), *attempt, file=path, is_retry=number > 0)


def _retried(test: _Test, outcome: int, errors: list[str]) -> list[str]:
    """Give a message for each attempt before the last."""
    if outcome == SKIPPED:
        return []
    if test.invocations is None:  # Vitest keeps the errors of every attempt. One that fails may have several.
        return errors if outcome == PASSED else []
    reasons = [message_of(reason) for reason in test.retry_reasons or () if isinstance(reason, str)]
    retries = min(test.invocations - 1, MOST_UNLISTED_RETRIES)
    return [reasons[number] if number < len(reasons) else "" for number in range(retries)]


FORMAT = TextFormat("Jest's and Vitest's JSON", (".json",), _is_jests, lambda *given: in_batches(_read(*given)))
