"""TestNG's testng-results.xml."""

from collections import defaultdict
from xml.parsers import expat

from testmettle.flake.model import FAILED, PASSED, SKIPPED
from testmettle.flake.readers.cases import Case, Summary, known_outcome
from testmettle.flake.readers.catalogue import XmlFormat
from testmettle.flake.readers.values import failure_message, instant, milliseconds
from testmettle.flake.readers.xml_stream import Attributes, Dialect

_OUTCOMES = {"pass": PASSED, "success_percentage_failure": PASSED, "fail": FAILED, "skip": SKIPPED}
_LONGEST_PARAMETER = 200  # Characters. A data provider may hand over a whole document.


class TestNG(Dialect):
    """A class's methods come in no order, so they wait for its end. An attempt that was retried is listed as a skip."""

    def __init__(self, parser: expat.XMLParserType, summary: Summary) -> None:
        super().__init__(parser, summary)
        self._test, self._class = "testng", ""
        self._method: Attributes = {}
        self._parameters: list[str] = []
        self._exception = self._message = ""
        self._ended: list[Case] = []
        self._skipped_by_errors: defaultdict[str, list[Case]] = defaultdict(list)
        self.openers = {
            "suite": self._open_suite,
            "test": self._open_test,
            "class": self._open_class,
            "test-method": self._open_method,
            "exception": self._note_exception,
            "value": self._open_value,
            "message": self.start_text,
        }
        self.closers = {
            "class": self._close_class,
            "test-method": self._close_method,
            "value": self._close_value,
            "message": self._close_message,
        }

    def _open_suite(self, attributes: Attributes) -> None:
        self.summary.cover(instant(attributes.get("started-at")), instant(attributes.get("finished-at")))

    def _open_test(self, attributes: Attributes) -> None:
        self._test = attributes.get("name") or "testng"

    def _open_class(self, attributes: Attributes) -> None:
        self._class = attributes.get("name", "")

    def _open_method(self, attributes: Attributes) -> None:
        self._method, self._parameters, self._exception, self._message = attributes, [], "", ""

    def _note_exception(self, attributes: Attributes) -> None:
        self._exception = attributes.get("class", "")

    def _open_value(self, attributes: Attributes) -> None:
        self.start_text()
        self.add_text("null" if attributes.get("is-null") == "true" else "")

    def _close_value(self) -> None:
        self._parameters.append(self.take_text().strip()[:_LONGEST_PARAMETER])

    def _close_message(self) -> None:
        self._message = self.take_text()

    def _close_method(self) -> None:
        get = self._method.get
        outcome = known_outcome(get("status", ""), _OUTCOMES)
        if get("is-config") == "true":
            self.summary.has_failure_outside_tests |= outcome == FAILED
            return
        name = get("name", "") + (f"[{', '.join(self._parameters)}]" if self._parameters else "")
        case = Case(self._test, self._class, name, outcome, milliseconds(f"{get('duration-ms')}ms"))
        is_error = bool(self._exception) and not self._exception.endswith("SkipException")
        # Before TestNG 7, only the exception tells a retried attempt from a skip.
        may_be_retried = outcome == SKIPPED and (is_error or get("retried") == "true")
        if outcome == FAILED or may_be_retried:
            case.message = failure_message(self._message, self._exception)
        (self._skipped_by_errors[name] if may_be_retried else self._ended).append(case)

    def _close_class(self) -> None:
        for case in self._ended:
            retried = self._skipped_by_errors.pop(case.name, []) if case.outcome != SKIPPED else []
            for number, attempt in enumerate(retried):
                attempt.outcome, attempt.is_retry = FAILED, number > 0
            case.is_retry = bool(retried)
            self.cases += [*retried, case]
        for skipped in self._skipped_by_errors.values():  # What they depend on has failed.
            for case in skipped:
                case.message = ""
            self.cases += skipped
        self._ended = []
        self._skipped_by_errors.clear()


FORMAT = XmlFormat("TestNG", (".xml",), ("testng-results",), TestNG)
