"""JUnit XML, in its many dialects."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from xml.parsers import expat

from testmettle.flake.model import FAILED, PASSED, SKIPPED, UNTIMED, Attempt
from testmettle.flake.readers.cases import Case, Summary
from testmettle.flake.readers.catalogue import XmlFormat
from testmettle.flake.readers.values import failure_message, instant, milliseconds, plausible
from testmettle.flake.readers.xml_stream import Attributes, Dialect
from testmettle.model.test_ids import without_xdist_group

NAMELESS_SUITE = "tests"

_STATUSES = dict.fromkeys(("notrun", "disabled", "skipped", "skip", "ignored", "pending", "suppressed"), SKIPPED)
_STATUSES |= dict.fromkeys(("fail", "failed", "failure", "error", "errored"), FAILED)
_PYTEST_HEADER = ("name", "errors", "failures", "skipped", "tests", "time", "timestamp", "hostname")
_TEARDOWN = ("failed on teardown", "test teardown failure")
_TIME_SUFFIX = re.compile(r"-20\d{12}$")  # unittest-xml-reporting would otherwise start a new suite in each run.
_SCRIPT = re.compile(r"\.[cm]?[jt]sx?$")
_BROWSERS = frozenset({"chromium", "firefox", "webkit"})


@dataclass(frozen=True, slots=True)
class _Suite:
    name: str = NAMELESS_SUITE
    host: str = ""
    project: str = ""  # Playwright's, as a suffix for the classname.
    by_pytest: bool = False


class JUnit(Dialect):
    def __init__(self, parser: expat.XMLParserType, summary: Summary) -> None:
        super().__init__(parser, summary)
        self._root: Attributes = {}
        self._by_jest = False
        self._suites = [_Suite()]
        self._case: Case | None = None
        self._retries: tuple[list[Attempt], list[Attempt]] | None = None  # Failures before and after the case's own.
        self._failure: Attributes = {}
        self._previous = Case("", "", "", PASSED)
        self._listed = 0
        self._unlisted = 0  # pytest's header counts tests, while its cases are attempts.
        self.openers = {
            "testsuites": self._open_root,
            "testsuite": self._open_suite,
            "testcase": self._open_case,
            "skipped": self._skip,
            "system-out": self.stop_text,
            "system-err": self.stop_text,
        }
        self.closers = {"testsuite": self._close_suite, "testcase": self._close_case}
        for names, closer in (
            (("failure", "error"), self._close_failure),
            (("flakyFailure", "flakyError"), lambda: self._close_retry(0)),
            (("rerunFailure", "rerunError"), lambda: self._close_retry(1)),
        ):
            self.openers |= dict.fromkeys(names, self._open_failure)
            self.closers |= dict.fromkeys(names, closer)

    def deferred_cases(self) -> Iterator[list[Case]]:
        self.summary.hides_retries |= self._unlisted != 0
        return iter(())

    def _open_root(self, attributes: Attributes) -> None:
        self._root = attributes
        self._by_jest = attributes.get("name") == "jest tests"
        self._note_time(attributes)

    def _open_suite(self, attributes: Attributes) -> None:
        outer = self._suites[-1]
        name = _TIME_SUFFIX.sub("", attributes.get("name", "").strip()) or outer.name
        host = attributes.get("hostname", outer.host)
        is_project = host in _BROWSERS or (host and "id" in self._root and _SCRIPT.search(name))
        by_pytest = name == "pytest" or self._root.get("name") == "pytest tests" or tuple(attributes) == _PYTEST_HEADER
        self._suites.append(_Suite(name, host, f" [{host}]" if is_project else "", by_pytest))
        if by_pytest and (total := attributes.get("tests", "")).isdecimal():
            self._unlisted += int(total[:18])
        self._note_time(attributes)

    def _close_suite(self) -> None:
        self._suites.pop()

    def _note_time(self, attributes: Attributes) -> None:
        if (start := instant(attributes.get("timestamp"))) is not None:
            taken = milliseconds(attributes.get("time"))
            self.summary.cover(start, None if taken == UNTIMED else plausible(start + taken / 1000))

    def _open_case(self, attributes: Attributes) -> None:
        if self._case is not None:  # A case inside a case: both count.
            self._close_case()
        suite, get = self._suites[-1], attributes.get
        self._case = case = Case(
            suite.name,
            (get("classname") or get("class", "")) + suite.project,
            get("name", ""),
            PASSED,
            milliseconds(get("time")),
            "",
            suite.host,
        )
        if "status" in attributes or "result" in attributes:
            case.outcome = _STATUSES.get(get("status", "").lower()) or _STATUSES.get(get("result", "").lower(), PASSED)
        if suite.by_pytest:
            case.by_pytest = True
            self._unlisted -= 1
            if "@" in case.name:
                case.name = without_xdist_group(case.name)
            if case.name == self._previous.name and case.classname == self._previous.classname:
                self.summary.hides_retries = True
            self._previous = case
        elif self._by_jest:  # It never lists a retry, so a repeated name is another test.
            self._listed += 1
            case.instance = str(self._listed)

    def _close_case(self) -> None:
        case, self._case = self._case, None
        retries, self._retries = self._retries, None
        if case is None:
            return
        if not case.name and not case.classname and case.by_pytest:  # The test that Ctrl-C stopped.
            self.summary.status = "interrupted"
        elif retries is None:
            self.cases.append(case)
        else:
            before, after = ([_failed_too(case, attempt) for attempt in attempts] for attempts in retries)
            self.cases += [*before, case, *after] if case.outcome == FAILED else [*before, *after, case]

    def _skip(self, _attributes: Attributes) -> None:
        if self._case is not None and self._case.outcome != FAILED:
            self._case.outcome = SKIPPED

    def _open_failure(self, attributes: Attributes) -> None:
        self._failure = attributes
        self.start_text()

    def _message(self) -> str:
        return failure_message(self._failure.get("message"), self.take_text()) or self._failure.get("type", "")

    def _close_failure(self) -> None:
        message = self._message()
        if (case := self._case) is not None:
            case.outcome = FAILED
            if not case.message:
                case.message = message
                case.teardown = message.startswith(_TEARDOWN)
        else:
            self.summary.has_failure_outside_tests = True

    def _close_retry(self, side: int) -> None:
        attempt = Attempt(FAILED, milliseconds(self._failure.get("time")), self._message())
        if self._case is not None:
            self._retries = self._retries or ([], [])
            self._retries[side].append(attempt)


def _failed_too(case: Case, attempt: Attempt) -> Case:
    return Case(
        case.suite, case.classname, case.name, FAILED, attempt.milliseconds, attempt.message, case.host, case.instance
    )


FORMAT = XmlFormat("JUnit XML", (".xml",), ("testsuites", "testsuite"), JUnit)
