"""Tells from a file's content what kind it is, and reads it."""

import codecs
import hashlib
import json
import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import BinaryIO

from testmettle.core.errors import UserError
from testmettle.flake.bundle.reading import Bundle, BundleReader
from testmettle.flake.readers.cases import Case, CutOff, OtherKind, Summary, Unreadable
from testmettle.flake.readers.ctrf import Ctrf
from testmettle.flake.readers.files import SUFFIXES
from testmettle.flake.readers.gotest import read_go_events
from testmettle.flake.readers.json_stream import JsonStream, too_deep
from testmettle.flake.readers.junit import JUnit
from testmettle.flake.readers.nunit import NUnit
from testmettle.flake.readers.shelf import Shelf
from testmettle.flake.readers.trx import Trx
from testmettle.flake.readers.xml_stream import Dialect, read_xml

KINDS = "JUnit XML, TRX, NUnit 3, CTRF, `go test -json` and flake-history bundles"

_DIALECTS: dict[str, type[Dialect]] = {"testsuites": JUnit, "testsuite": JUnit, "TestRun": Trx, "test-run": NUnit}
_CHUNK = 2**20
_GO_EVENT = re.compile(
    r'^[ \t]*\{(?:[^{}\n]*,)?\s*"Action"\s*:\s*"(?:start|run|output|pass|fail|skip|build-\w+)"', re.M
)
_XML_START = re.compile(r"<(?:\?xml|(?:\w+:)?(?:testsuite|TestRun|test-run))")
_DECLARES_UNICODE = re.compile(r"""<\?xml[^>]*encoding\s*=\s*["']utf""", re.IGNORECASE)


class ReportFile:
    """`summary`, `bundle`, `other_kind` and `digest` are known once `cases` has been run to its end."""

    def __init__(self, path: Path, title: str | None = None) -> None:
        self.path = path
        self.title = title or str(path)
        self.summary = Summary()
        self.bundle: Bundle | None = None
        self.other_kind: str | None = None
        self.digest = ""
        self.is_empty = True

    def cases(self) -> Iterator[list[Case]]:
        try:
            with self.path.open("rb") as file:
                yield from self._read(self._chunks(file))
        except OtherKind as kind:
            self.other_kind = str(kind)
        except RecursionError as error:
            raise self._error(too_deep()) from error
        except UnicodeError as error:
            ended = isinstance(error, UnicodeDecodeError) and error.reason in (
                "truncated data",
                "unexpected end of data",
            )
            fault = CutOff() if ended else Unreadable("is neither UTF-8 nor UTF-16", "Save it as UTF-8.")
            raise self._error(fault) from error
        except Unreadable as fault:
            raise self._error(fault) from fault
        except OSError as error:
            raise UserError(
                f"Cannot read {self.title}: {error.strerror}.", "Check that it is a file that you may read."
            ) from error

    def _error(self, fault: Unreadable) -> UserError:
        return UserError(f"{self.title} {fault.cause}.", f"{fault.remedy} Nothing was stored.")

    def _chunks(self, file: BinaryIO) -> Iterator[bytes]:
        content = hashlib.sha256()
        while chunk := file.read(_CHUNK):
            content.update(chunk)
            yield chunk
        self.digest = content.hexdigest()

    def _read(self, chunks: Iterator[bytes]) -> Iterator[list[Case]]:
        first = next(chunks, b"")
        encoding = json.detect_encoding(first)  # The rule serves XML too: both start with an ASCII character.
        head = first.decode(encoding, "replace").lstrip()
        text = codecs.iterdecode(chain([first], chunks), encoding)
        is_named_as_report = self.path.suffix.lower() in SUFFIXES
        if not head and len(first) < _CHUNK:
            raise Unreadable("is empty", "Check that the tests ran and wrote it, or leave it out.")
        if _XML_START.match(head) or (head.startswith("<") and is_named_as_report):
            if encoding == "utf-8":
                # Files that .NET writes through a string declare UTF-16, whatever they are saved as.
                declared = "utf-8" if _DECLARES_UNICODE.match(head) else None
                return read_xml(chain([first.lstrip()], chunks), declared, _DIALECTS, self.summary)
            return read_xml(map(str.encode, chain([next(text).lstrip()], text)), "utf-8", _DIALECTS, self.summary)
        if '"Action"' in head and _GO_EVENT.search(head):
            return read_go_events(text, self.summary)
        if head.startswith("{") or (head[:1] in ("[", "") and is_named_as_report):
            return self._read_json(JsonStream(text))
        if is_named_as_report:
            raise Unreadable("is neither XML nor JSON", f"Leave it out: mettle reads {KINDS}.")
        raise OtherKind("neither XML nor JSON")

    def _read_json(self, stream: JsonStream) -> Iterator[list[Case]]:
        with Shelf() as shelf:
            ctrf, bundle = Ctrf(self.summary, shelf), BundleReader()
            if stream.peek() == "{":
                for key in stream.members():
                    if key == "results" and stream.peek() == "{" and not bundle.recognised:
                        ctrf.read_results(stream)
                    else:
                        bundle.read_member(key, stream)
            if stream.peek() and (ctrf.recognised or bundle.recognised):
                raise Unreadable("goes on after the end of its JSON document", "Give each report a file of its own.")
            while stream.peek():
                stream.skip()
            if bundle.recognised:
                self.bundle = bundle.finish()
            elif ctrf.recognised:
                yield from ctrf.cases()
            else:
                bundle.refuse_if_damaged()
                raise OtherKind("JSON of another kind")
