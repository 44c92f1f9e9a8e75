"""NUnit 3's result file."""

from collections.abc import Iterator
from pathlib import PureWindowsPath
from xml.parsers import expat

from testmettle.flake.model import FAILED, PASSED, SKIPPED
from testmettle.flake.readers.cases import Case, Summary
from testmettle.flake.readers.catalogue import XmlFormat
from testmettle.flake.readers.values import failure_message, instant, milliseconds
from testmettle.flake.readers.xml_stream import Attributes, Dialect

_OUTCOMES = {"passed": PASSED, "warning": PASSED, "failed": FAILED}


class NUnit(Dialect):
    def __init__(self, parser: expat.XMLParserType, summary: Summary) -> None:
        super().__init__(parser, summary)
        self._suites = [("nunit", "")]  # Assembly and fixture.
        self._case: Case | None = None
        self._planned = ""
        self._listed = 0
        self.openers = {
            "test-run": self._open_run,
            "test-suite": self._open_suite,
            "test-case": self._open_case,
            "message": self.start_text,
            "stack-trace": self.start_text,
        }
        self.closers = {
            "test-suite": self._close_suite,
            "test-case": self._close_case,
            "message": self._close_message,
            "stack-trace": self._close_message,
        }

    def deferred_cases(self) -> Iterator[list[Case]]:
        if self.summary.status == "unknown" and self._planned == str(self._listed):
            self.summary.status = "complete"
        return iter(())

    def _open_run(self, attributes: Attributes) -> None:
        self._planned = attributes.get("testcasecount", "")
        self.summary.cover(instant(attributes.get("start-time")), instant(attributes.get("end-time")))
        self._is_cancelled(attributes)

    def _open_suite(self, attributes: Attributes) -> None:
        assembly, fixture = self._suites[-1]
        if attributes.get("type") == "Assembly":
            assembly = PureWindowsPath(attributes.get("name", "")).name.removesuffix(".dll") or assembly
        elif attributes.get("type") == "TestFixture":  # Unlike `classname`, its name includes its arguments.
            fixture = attributes.get("fullname", fixture)
        self._suites.append((assembly, fixture))
        self._is_cancelled(attributes)
        # No case fails when a one-time teardown does, or when an assembly cannot be loaded.
        is_outside_tests = attributes.get("site") == "TearDown" or attributes.get("testcasecount") == "0"
        self.summary.has_failure_outside_tests |= is_outside_tests and attributes.get("result") == "Failed"

    def _close_suite(self) -> None:
        self._suites.pop()

    def _open_case(self, attributes: Attributes) -> None:
        assembly, fixture = self._suites[-1]
        name, full_name = attributes.get("name", ""), attributes.get("fullname", "")
        owner = full_name.removesuffix(f".{name}") if full_name.endswith(f".{name}") else fixture
        outcome = _OUTCOMES.get(attributes.get("result", "").lower(), SKIPPED)
        self._listed += 1
        self._case = Case(
            assembly,
            owner or attributes.get("classname", ""),
            name or full_name,
            SKIPPED if self._is_cancelled(attributes) else outcome,
            milliseconds(attributes.get("duration")),
            instance=attributes.get("id", ""),
        )

    def _close_case(self) -> None:
        if self._case is not None:
            self.cases.append(self._case)
        self._case = None

    def _close_message(self) -> None:
        text = self.take_text()
        if self._case is not None and self._case.outcome == FAILED and not self._case.message:
            self._case.message = failure_message(text)

    def _is_cancelled(self, attributes: Attributes) -> bool:
        if cancelled := attributes.get("label") == "Cancelled":
            self.summary.status = "interrupted"
        return cancelled


FORMAT = XmlFormat("NUnit 3", (".xml",), ("test-run",), NUnit)
