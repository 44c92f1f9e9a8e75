"""Tells from a file's content what kind it is, and reads it."""

import codecs
import hashlib
import json
import os
import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import BinaryIO

from testmettle.flake.bundle.reader import Bundle, read_bundle
from testmettle.flake.readers.cases import Case, CutOff, OtherKind, Summary, TooDeep, Unreadable
from testmettle.flake.readers.catalogue import dialects, format_names, suffixes, text_format_of
from testmettle.flake.readers.json_stream import JsonStream
from testmettle.flake.readers.lookalikes import unread_format
from testmettle.flake.readers.masking import mask_cases
from testmettle.flake.readers.xml_stream import read_xml
from testmettle.model.errors import UserError
from testmettle.model.secrets import Secrets

_CHUNK = 2**20  # Large enough that the work for each chunk is negligible, and that the first one tells the format.
_FIRST_TAG = re.compile(r"<(?:\w+:)?([?\w.-]+)")
_DECLARES_UNICODE = re.compile(r"""<\?xml[^>]*encoding\s*=\s*["']utf""", re.IGNORECASE)
_ENDED_EARLY = ("truncated data", "unexpected end of data")


class ReportFile:
    """One file. What its attributes say about its content is known once `cases` has been run to its end."""

    def __init__(self, path: Path, title: str | None = None, secrets: Secrets | None = None) -> None:
        """`secrets` are masked in all that is read. They are the environment's, unless others are given."""
        self._secrets = secrets or Secrets.of(os.environ)
        self.path = path
        self.title = title or str(path)
        self.summary = Summary()
        self.bundle: Bundle | None = None
        self.other_kind: str | None = None
        self._unread_format: str | None = None
        self.digest = ""
        self.saved_at = 0.0
        self.is_empty = True
        self.is_cached = True  # It has no result that the runner did not take from its cache.

    @property
    def is_report(self) -> bool:
        """Whether it is a test report, and not a bundle or a file of another kind."""
        return self.bundle is None and self.other_kind is None

    @property
    def why_skipped(self) -> str:
        """Say why it gave no cases, in words that follow its name."""
        return self._unread_format or f"is not a test report: it is {self.other_kind or 'a flake-history bundle'}"

    def cases(self) -> Iterator[list[Case]]:
        """Yield the file's cases in batches."""
        try:
            with self.path.open("rb") as file:
                self.saved_at = os.fstat(file.fileno()).st_mtime
                for cases in self._read(self._chunks(file)):
                    mask_cases(cases, self._secrets)
                    yield cases
        except OtherKind as kind:
            self.other_kind = str(kind)
        except RecursionError as error:
            raise self._error(TooDeep()) from error
        except UnicodeError as error:
            ended = isinstance(error, UnicodeDecodeError) and error.reason in _ENDED_EARLY
            fault = CutOff() if ended else Unreadable("is neither UTF-8 nor UTF-16", "Save it as UTF-8.")
            raise self._error(fault) from error
        except Unreadable as fault:
            raise self._error(fault) from fault
        except OSError as error:
            raise UserError(
                f"Cannot read {self.title}: {error.strerror}.", "Check that it is a file that you may read."
            ) from error

    def read_bundle(self) -> Bundle | None:
        """Read the file as a bundle. None if it is anything else."""
        for _ in self.cases():
            pass
        return self.bundle

    def _error(self, fault: Unreadable) -> UserError:
        return UserError(f"{self.title} {self._secrets.mask(fault.cause)}.", f"{fault.remedy} Nothing was stored.")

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
        is_named_as_report = self.path.suffix.lower() in suffixes()
        if not head and len(first) < _CHUNK:
            raise Unreadable("is empty", "Check that the tests ran and wrote it, or leave it out.")
        tag = _FIRST_TAG.match(head)
        if head.startswith("<") and (unread := unread_format(head)):
            self._unread_format = unread
            raise OtherKind("a test report")
        if (tag and tag[1] in ("?xml", *dialects())) or (head.startswith("<") and is_named_as_report):
            if encoding == "utf-8":
                # Files that .NET writes through a string declare UTF-16, whatever they are saved as.
                declared = "utf-8" if _DECLARES_UNICODE.match(head) else None
                return read_xml(chain([first.lstrip()], chunks), declared, dialects(), self.summary)
            return read_xml(map(str.encode, chain([next(text).lstrip()], text)), "utf-8", dialects(), self.summary)
        if text_format := text_format_of(head):
            return text_format.read(text, self.summary)
        if head.startswith("{") or (head[:1] in ("[", "") and is_named_as_report):
            self.bundle = read_bundle(JsonStream(text), self._secrets)
            return iter(())
        if is_named_as_report:
            raise Unreadable("is neither XML nor JSON", f"Leave it out: mettle reads {format_names()}.")
        raise OtherKind("neither XML nor JSON")
