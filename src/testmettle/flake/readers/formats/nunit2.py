"""NUnit 2's result file, which Pester writes too. Its ids are those of NUnit 3."""

import re
from pathlib import PureWindowsPath
from xml.parsers import expat

from testmettle.flake.model import FAILED, PASSED, SKIPPED
from testmettle.flake.readers.cases import Case, Summary, known_outcome
from testmettle.flake.readers.catalogue import XmlFormat
from testmettle.flake.readers.values import failure_message, instant, milliseconds
from testmettle.flake.readers.xml_stream import Attributes, Dialect

_OUTCOMES = {"success": PASSED} | dict.fromkeys(("failure", "error", "notrunnable"), FAILED)
_OUTCOMES |= dict.fromkeys(("ignored", "skipped", "inconclusive", "cancelled"), SKIPPED)
_ARGUMENTS = re.compile(r'"(?:\\.|[^"\\])*"|\((?:"(?:\\.|[^"\\])*"|[^()"])*\)')


class NUnit2(Dialect):
    def __init__(self, parser: expat.XMLParserType, summary: Summary) -> None:
        super().__init__(parser, summary)
        self._suites = [("nunit", False, 0)]  # The assembly, whether the suite failed, and the failures before it.
        self._failures = 0
        self._case: Case | None = None
        self.openers = {
            "test-results": self._open_run,
            "test-suite": self._open_suite,
            "test-case": self._open_case,
            "message": self.start_text,
        }
        self.closers = {"test-suite": self._close_suite, "test-case": self._close_case, "message": self._close_message}

    def _open_run(self, attributes: Attributes) -> None:
        self.summary.cover(instant(f"{attributes.get('date')} {attributes.get('time')}"))

    def _open_suite(self, attributes: Attributes) -> None:
        assembly, name = self._suites[-1][0], attributes.get("name", "")
        if attributes.get("type") == "Assembly" or name.endswith(".dll"):
            assembly = PureWindowsPath(name).name.removesuffix(".dll") or assembly
        self._suites.append((assembly, attributes.get("result") in ("Failure", "Error"), self._failures))

    def _close_suite(self) -> None:
        _, has_failed, earlier_failures = self._suites.pop()
        self.summary.has_failure_outside_tests |= has_failed and earlier_failures == self._failures

    def _open_case(self, attributes: Attributes) -> None:
        result, name = _result(attributes), attributes.get("name", "")
        if result.lower() == "cancelled":
            self.summary.status = "interrupted"
        outcome = known_outcome(result, _OUTCOMES)
        self._failures += outcome == FAILED
        dot = _ARGUMENTS.sub(lambda found: " " * len(found[0]), name[:1000]).rfind(".")
        taken = milliseconds(attributes.get("time"))
        self._case = Case(self._suites[-1][0], name[: max(dot, 0)], name[dot + 1 :], outcome, taken)

    def _close_case(self) -> None:
        if self._case is not None:
            self.cases.append(self._case)
        self._case = None

    def _close_message(self) -> None:
        text = self.take_text()
        if self._case is not None and self._case.outcome == FAILED and not self._case.message:
            self._case.message = failure_message(text)


def _result(case: Attributes) -> str:
    """Before 2.5, a case had only `executed` and `success`."""
    if "result" in case:
        return case["result"]
    if case.get("executed", "").lower() == "false":
        return "skipped"
    return "success" if case.get("success", "").lower() == "true" else "failure"


FORMAT = XmlFormat("NUnit 2", (".xml",), ("test-results",), NUnit2)
