"""JUnit XML, in its many dialects."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import PureWindowsPath
from xml.parsers import expat

import msgspec

from testmettle.flake.model import FAILED, PASSED, SKIPPED, UNTIMED, Attempt
from testmettle.flake.readers.cases import Case, Summary
from testmettle.flake.readers.catalogue import XmlFormat
from testmettle.flake.readers.formats.gotest import CRASH
from testmettle.flake.readers.values import failure_message, instant, milliseconds, plausible
from testmettle.flake.readers.xml_stream import Attributes, Dialect
from testmettle.model.test_ids import JEST_SUITE, SUITE_SEPARATOR, without_xdist_group

NAMELESS_SUITE = "tests"

_STATUSES = dict.fromkeys(("notrun", "disabled", "skipped", "skip", "ignored", "pending", "suppressed"), SKIPPED)
_STATUSES |= dict.fromkeys(("fail", "failed", "failure", "error", "errored"), FAILED)
# Users can change the names in a report, but not the order in which its producer writes a suite's attributes.
_PRODUCERS = {
    ("name", "errors", "failures", "skipped", "tests", "time", "timestamp", "hostname"): "pytest",
    ("name", "errors", "failures", "skipped", "timestamp", "time", "tests"): "jest",
    ("name", "tests", "skipped", "failures", "errors", "timestamp", "hostname", "time"): "gradle",
}
_PYTEST_ABNORMAL_STATUSES = range(2, 256)  # Only 1 means that tests failed, and nothing else did.
_TEARDOWN = ("failed on teardown", "test teardown failure")
_TIME_SUFFIX = re.compile(r"-20\d{12}$")  # unittest-xml-reporting would otherwise start a new suite in each run.
_SCRIPT = re.compile(r"\.[cm]?[jt]sx?$")
_ABSOLUTE = re.compile(r"/|\\\\|[A-Za-z]:[/\\]|file:")
_BROWSERS = frozenset({"chromium", "firefox", "webkit"})


@dataclass(slots=True)
class _Suite:
    name: str = NAMELESS_SUITE
    path: str = ""  # Its name, after those of the suites around it.
    file: str = ""
    host: str = ""
    project: str = ""  # Playwright's, as a suffix for the classname.
    producer: str = ""  # Where it is known, and matters.


class JUnit(Dialect):
    def __init__(self, parser: expat.XMLParserType, summary: Summary) -> None:
        super().__init__(parser, summary)
        self._root: Attributes = {}
        self._suites = [_Suite()]
        self._spec_file = ""  # Cypress names the file only on the "Root Suite" that comes before the others.
        self._case: Case | None = None
        self._case_attributes: Attributes = {}
        self._is_todo = False
        self._retries: tuple[list[Attempt], list[Attempt]] | None = None  # Failures before and after the case's own.
        self._failure: Attributes = {}
        self._failed_methods: set[tuple[str, str]] = set()  # Gradle's, by classname and name.
        self._previous = Case("", "", "", PASSED)
        self._unlisted = 0  # pytest's header counts tests, while its cases are attempts.
        self.openers = {
            "testsuites": self._open_root,
            "testsuite": self._open_suite,
            "testcase": self._open_case,
            "property": self._note_property,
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

    def add_text(self, text: str) -> None:
        """Look for a Go panic too, which comes after the test's log and so beyond what is kept."""
        super().add_text(text)
        if self._suites[-1].producer == "go" and any(line.startswith(CRASH) for line in text.split("\n")):
            self.summary.status = "interrupted"

    def _open_root(self, attributes: Attributes) -> None:
        self._root = attributes
        self._note_time(attributes)

    def _open_suite(self, attributes: Attributes) -> None:
        outer = self._suites[-1]
        own_name = _TIME_SUFFIX.sub("", attributes.get("name", "").strip())
        name = own_name or outer.name
        outer_path = "" if own_name and _is_machines_path(outer.path) else outer.path
        host = attributes.get("hostname", outer.host)
        is_project = host in _BROWSERS or (host and "id" in self._root and _SCRIPT.search(name))
        if name == "Root Suite":
            self._spec_file = attributes.get("file", "")
        suite = _Suite(
            name=name,
            path=SUITE_SEPARATOR.join(filter(None, (outer_path, own_name))),
            file=attributes.get("file") or outer.file or self._spec_file,
            host=host,
            project=f" [{host}]" if is_project else "",
            producer=self._producer(name, attributes),
        )
        self._suites.append(suite)
        if suite.producer == "pytest":
            self.summary.abnormal_statuses = _PYTEST_ABNORMAL_STATUSES
            self._unlisted += _count(attributes, "tests")
        if name.startswith("rspec") and _count(attributes, "errors"):  # It counts only those outside examples.
            self.summary.has_failure_outside_tests = True
        self._note_time(attributes)

    def _producer(self, name: str, attributes: Attributes) -> str:
        if name == "pytest" or self._root.get("name") == "pytest tests":
            return "pytest"
        if self._root.get("name") == "jest tests":
            return "jest"
        return _PRODUCERS.get(tuple(attributes), "")

    def _note_property(self, attributes: Attributes) -> None:
        if attributes.get("name") == "go.version":
            self._suites[-1].producer = "go"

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
        self._case_attributes = attributes
        self._is_todo = False
        self._case = case = Case(
            # PHPUnit's `class` is unique, and its outer suites depend on how it was started.
            suite.name if "class" in attributes else suite.path or suite.name,
            (get("classname") or get("class", "")) + suite.project,
            get("name", ""),
            PASSED,
            milliseconds(get("time")),
            "",
            suite.host,
        )
        if "status" in attributes or "result" in attributes:
            case.outcome = _STATUSES.get(get("status", "").lower()) or _STATUSES.get(get("result", "").lower(), PASSED)
        if suite.producer:
            self._apply_conventions(suite.producer, case)
        if file := get("file") or suite.file:
            case.file, script = _file_names(file)
            if script and script.rpartition("/")[2] not in case.suite + case.classname:
                case.suite = script + SUITE_SEPARATOR + case.suite

    def _apply_conventions(self, producer: str, case: Case) -> None:
        """Say what this producer means by a repeated name, and drop the parts of its names that change."""
        if producer == "pytest":
            case.by_pytest = case.is_retry = True
            self._unlisted -= 1
            if "@" in case.name:
                case.name = without_xdist_group(case.name)
            if case.name == self._previous.name and case.classname == self._previous.classname:
                self.summary.hides_retries = True
            self._previous = case
        elif producer == "go":
            case.is_retry = True
        elif producer == "gradle":
            case.is_retry = (case.classname, case.name) in self._failed_methods
        elif producer == "jest" and not _SCRIPT.search(case.suite):
            case.listed_suite, case.suite = case.suite, JEST_SUITE

    def _close_case(self) -> None:
        case, self._case = self._case, None
        retries, self._retries = self._retries, None
        if case is None:
            return
        if self._is_todo:
            case.outcome, case.message = SKIPPED, ""
        if not case.name and not case.classname and case.by_pytest:  # The test that Ctrl-C stopped.
            self.summary.status = "interrupted"
        elif retries is None:
            self.cases.append(case)
        else:
            self.cases += _with_retries(case, *retries)

    def _skip(self, attributes: Attributes) -> None:
        if (case := self._case) is None:
            return
        reason = attributes.get("message", "")
        is_ctests = self._case_attributes.get("status") == "notrun" and case.name == case.classname
        if attributes.get("type") == "todo":  # Node lists its failure too, but does not count it.
            self._is_todo = True
        elif is_ctests and reason and not reason.startswith(("SKIP_", "Disabled")):  # CTest could not start it.
            case.outcome, case.message = FAILED, failure_message(reason)
        elif case.outcome != FAILED:
            case.outcome = SKIPPED

    def _open_failure(self, attributes: Attributes) -> None:
        self._failure = attributes
        self.start_text()

    def _message(self, body: str) -> str:
        return failure_message(self._failure.get("message"), body) or self._failure.get("type", "")

    def _close_failure(self) -> None:
        body, producer = self.take_text(), self._suites[-1].producer
        if (case := self._case) is None:
            self.summary.has_failure_outside_tests = True
            return
        if producer == "go" and body.rstrip().endswith(f"=== PAUSE {case.name}"):  # The binary died before its turn.
            case.outcome = SKIPPED
            self.summary.status = "interrupted"
            return
        # A class has one method of a name, while the cases of parameterised tests may share any name.
        if producer == "gradle" and (case.name.endswith("()") or f"{case.classname}.{case.name}(" in body):
            self._failed_methods.add((case.classname, case.name))
        case.outcome = FAILED
        if not case.message:
            case.message = self._message(body)
            case.is_teardown = case.message.startswith(_TEARDOWN)

    def _close_retry(self, side: int) -> None:
        attempt = Attempt(FAILED, milliseconds(self._failure.get("time")), self._message(self.take_text()))
        if self._case is not None:
            self._retries = self._retries or ([], [])
            self._retries[side].append(attempt)


def _with_retries(case: Case, flaky: list[Attempt], reruns: list[Attempt]) -> list[Case]:
    """Make a case of each attempt that Surefire's elements record, in the order in which they ran."""
    own = Attempt(case.outcome, case.milliseconds, case.message)
    attempts = [*flaky, own, *reruns] if case.outcome == FAILED else [*flaky, *reruns, own]
    return [
        msgspec.structs.replace(case, **msgspec.structs.asdict(attempt), is_retry=case.is_retry or number > 0)
        for number, attempt in enumerate(attempts)
    ]


@lru_cache(maxsize=1024)
def _file_names(file: str) -> tuple[str, str]:
    """Return a file's path, and the name that it has in ids, if any.

    Only JavaScript's tests need one, for they have no class. Of an absolute path, only the end is the same everywhere.
    """
    path = PureWindowsPath(file)
    name = path.name if _ABSOLUTE.match(file) else path.as_posix()
    return path.as_posix(), name if _SCRIPT.search(file) else ""


def _is_machines_path(name: str) -> bool:
    """Tell a file's absolute path from a name such as `/users`."""
    return bool(_ABSOLUTE.match(name) and PureWindowsPath(name).suffix)


def _count(attributes: Attributes, name: str) -> int:
    text = attributes.get(name, "")
    return int(text[:18]) if text.isdecimal() else 0


FORMAT = XmlFormat("JUnit XML", (".xml",), ("testsuites", "testsuite"), JUnit)
