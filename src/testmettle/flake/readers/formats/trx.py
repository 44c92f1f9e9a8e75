"""Visual Studio's TRX, which `dotnet test` writes."""

import sys
from collections.abc import Iterator
from functools import lru_cache
from pathlib import PureWindowsPath
from xml.parsers import expat

from testmettle.flake.model import FAILED, PASSED, SKIPPED
from testmettle.flake.readers.cases import Case, Summary
from testmettle.flake.readers.catalogue import XmlFormat
from testmettle.flake.readers.spool import BATCH, Spool
from testmettle.flake.readers.values import failure_message, instant, milliseconds
from testmettle.flake.readers.xml_stream import Attributes, Dialect

_OUTCOMES = dict.fromkeys(("passed", "passedbutrunaborted", "warning", "completed"), PASSED)
_OUTCOMES |= dict.fromkeys(("failed", "error", "timeout"), FAILED)
_STOPPED = frozenset({"aborted", "passedbutrunaborted", "timeout", "disconnected", "inprogress"})
_RESULTS = ("UnitTestResult", "TestResult", "TestResultAggregation", "WebTestResult", "GenericTestResult")
_UNDEFINED = ("trx", "")


class Trx(Dialect):
    """Results come before the definitions that name their class, so they wait in a spool."""

    def __init__(self, parser: expat.XMLParserType, summary: Summary) -> None:
        super().__init__(parser, summary)
        self._spool = Spool()
        self._results: list[Case] = []
        self._open: list[Case] = []
        self._childless: Case | None = None
        self._owners: dict[str, tuple[str, str]] = {}
        self._definition: Attributes = {}
        self._ended = False
        self._planned = ""
        self._listed = [0, 0]  # Versions differ on whether the total counts inner results.
        self.openers = dict.fromkeys(_RESULTS, self._open_result) | {
            "Times": self._note_times,
            "UnitTest": self._open_definition,
            "TestMethod": self._define,
            "ResultSummary": self._note_outcome,
            "Counters": self._note_total,
            "ErrorInfo": self.start_text,
            "StackTrace": self._reach_stack,
            "RunInfo": self.start_text,
        }
        self.closers = dict.fromkeys(_RESULTS, self._close_result) | {
            "ErrorInfo": self._close_error,
            "RunInfo": self._close_remark,
        }

    def deferred_cases(self) -> Iterator[list[Case]]:
        if self.summary.status == "unknown" and self._ended and self._planned in map(str, self._listed):
            self.summary.status = "complete"
        with self._spool as spool:
            spool.put(0, self._results)
            for cases in spool.take(0):
                for case in cases:
                    case.suite, case.classname = self._owners.get(case.instance, _UNDEFINED)
                    case.name = case.name.removeprefix(f"{case.classname}.")
                yield cases

    def _note_times(self, attributes: Attributes) -> None:
        self.summary.cover(instant(attributes.get("start")), instant(attributes.get("finish")))

    def _open_result(self, attributes: Attributes) -> None:
        outcome = attributes.get("outcome", "error").lower()  # The serialiser leaves out its default, which is Error.
        if outcome == "aborted":
            self.summary.status = "interrupted"
        self._listed[0] += not self._open
        self._listed[1] += 1
        self._childless = Case(
            "",
            "",
            attributes.get("testName", ""),
            _OUTCOMES.get(outcome, SKIPPED),
            milliseconds(attributes.get("duration")),
            instance=attributes.get("testId", ""),
        )
        self._open.append(self._childless)

    def _close_result(self) -> None:
        if (case := self._open.pop()) is self._childless:  # A parent only sums up its rows or reruns.
            self._results.append(case)
        if len(self._results) >= BATCH:
            self._spool.put(0, self._results)
            self._results = []

    def _reach_stack(self, _attributes: Attributes) -> None:
        self._close_error()
        self.start_text()

    def _close_error(self) -> None:
        text = self.take_text()
        if self._open and self._open[-1].outcome == FAILED and not self._open[-1].message:
            self._open[-1].message = failure_message(text)

    def _open_definition(self, attributes: Attributes) -> None:
        self._definition = attributes

    def _define(self, attributes: Attributes) -> None:
        file = attributes.get("codeBase") or self._definition.get("storage", "")
        self._owners[self._definition.get("id", "")] = _owner(file, attributes.get("className", ""))

    def _note_outcome(self, attributes: Attributes) -> None:
        outcome = attributes.get("outcome", "").lower()
        self._ended = outcome in ("completed", "passed", "failed")
        if outcome in _STOPPED:
            self.summary.status = "interrupted"

    def _note_total(self, attributes: Attributes) -> None:
        self._planned = attributes.get("total", "")

    def _close_remark(self) -> None:
        if "test run was aborted" in self.take_text().lower():  # A crashed test host still leaves a tidy summary.
            self.summary.status = "interrupted"


@lru_cache(maxsize=1024)
def _owner(file: str, class_name: str) -> tuple[str, str]:
    """Return the assembly, and the class without the assembly and version that MSTest may append."""
    return sys.intern(PureWindowsPath(file).stem or _UNDEFINED[0]), class_name.partition(", ")[0]


FORMAT = XmlFormat("TRX", (".trx",), ("TestRun",), Trx)
