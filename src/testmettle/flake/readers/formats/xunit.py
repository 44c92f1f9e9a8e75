"""xUnit.net's own XML, from version 2 on. Its ids are those of the TRX of the same tests."""

from pathlib import PureWindowsPath
from xml.parsers import expat

from testmettle.flake.model import FAILED, PASSED, SKIPPED, UNTIMED
from testmettle.flake.readers.cases import Case, Summary, known_outcome
from testmettle.flake.readers.catalogue import XmlFormat
from testmettle.flake.readers.values import failure_message, instant, milliseconds, plausible
from testmettle.flake.readers.xml_stream import Attributes, Dialect

_OUTCOMES = {"pass": PASSED, "fail": FAILED, "skip": SKIPPED, "notrun": SKIPPED}


class XUnit(Dialect):
    def __init__(self, parser: expat.XMLParserType, summary: Summary) -> None:
        super().__init__(parser, summary)
        self._assembly = "xunit"
        self._case: Case | None = None
        self.openers = {
            "assembly": self._open_assembly,
            "test": self._open_test,
            "error": self._note_error,
            "message": self.start_text,
        }
        self.closers = {"test": self._close_test, "message": self._close_message}

    def _open_assembly(self, attributes: Attributes) -> None:
        get = attributes.get
        self._assembly = PureWindowsPath(get("name", "")).name.removesuffix(".dll").removesuffix(".exe") or "xunit"
        start = instant(get("start-rtf")) or instant(f"{get('run-date')} {get('run-time')}")
        taken = milliseconds(get("time"))
        self.summary.cover(start, plausible(start + taken / 1000) if start and taken != UNTIMED else None)

    def _open_test(self, attributes: Attributes) -> None:
        get = attributes.get
        self._case = Case(
            self._assembly,
            get("type", ""),
            get("name", "").removeprefix(f"{get('type')}.") or get("method", ""),
            known_outcome(get("result", ""), _OUTCOMES),
            milliseconds(get("time")),
            file=get("source-file", "").replace("\\", "/"),
            instance=get("id", ""),
        )

    def _close_test(self) -> None:
        if self._case is not None:
            self.cases.append(self._case)
        self._case = None

    def _close_message(self) -> None:
        text = self.take_text()
        if self._case is not None and self._case.outcome == FAILED and not self._case.message:
            self._case.message = failure_message(text)

    def _note_error(self, _attributes: Attributes) -> None:
        """A fixture's clean-up failed, or the runner itself."""
        self.summary.has_failure_outside_tests = True


FORMAT = XmlFormat("xUnit.net", (".xml",), ("assemblies",), XUnit)
