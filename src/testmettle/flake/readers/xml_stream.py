"""Streams XML to the reader of its dialect, in constant memory.

expat is used because it hands over a CDATA section piece by piece, where libxml2 holds all of it.
"""

from collections.abc import Callable, Iterator, Mapping
from itertools import chain
from typing import NoReturn
from xml.parsers import expat

from testmettle.flake.readers.cases import DEEPEST, Case, CutOff, OtherKind, Summary, TooDeep, TooLong, Unreadable
from testmettle.flake.readers.values import TEXT_KEPT
from testmettle.flake.readers.xml_cleaning import legal, without_logs

LONGEST_TAG = 32 * 2**20  # Far above any failure message, and still safe to hold in memory.

Attributes = dict[str, str]

_ENDED_EARLY = {
    expat.errors.codes[message]
    for message in (
        expat.errors.XML_ERROR_NO_ELEMENTS,
        expat.errors.XML_ERROR_UNCLOSED_TOKEN,
        expat.errors.XML_ERROR_PARTIAL_CHAR,
        expat.errors.XML_ERROR_UNCLOSED_CDATA_SECTION,
    )
}


class Dialect:
    """Turns elements into cases. A subclass fills `openers` and `closers`, by element name without a prefix."""

    def __init__(self, parser: expat.XMLParserType, summary: Summary) -> None:
        self.summary = summary
        self.cases: list[Case] = []
        self.openers: dict[str, Callable[[Attributes], None]] = {}
        self.closers: dict[str, Callable[[], None]] = {}
        self._parser = parser
        self._depth = 0
        self._text = ""

    def open(self, name: str, attributes: Attributes) -> None:
        self._depth += 1
        if self._depth > DEEPEST:
            raise TooDeep
        if opener := self.openers.get(name.rpartition(":")[2] if ":" in name else name):
            opener(attributes)

    def close(self, name: str) -> None:
        self._depth -= 1
        if closer := self.closers.get(name.rpartition(":")[2] if ":" in name else name):
            closer()

    def deferred_cases(self) -> Iterator[list[Case]]:
        """Yield the cases that could not be named before the end of the file."""
        return iter(())

    def start_text(self, _attributes: Attributes | None = None) -> None:
        """Start keeping text. At all other times it never becomes a Python object."""
        self._parser.CharacterDataHandler = self.add_text

    def stop_text(self, _attributes: Attributes | None = None) -> None:
        self._parser.CharacterDataHandler = None

    def take_text(self) -> str:
        """Stop keeping text, and return what was kept."""
        self.stop_text()
        text, self._text = self._text, ""
        return text

    def add_text(self, text: str) -> None:
        if len(self._text) < TEXT_KEPT:
            self._text = (self._text + text).lstrip()


def read_xml(
    chunks: Iterator[bytes], encoding: str | None, dialects: Mapping[str, type[Dialect]], summary: Summary
) -> Iterator[list[Case]]:
    """Yield the cases in batches. `dialects` is by root element. `encoding` overrules the file's declaration."""
    parser = expat.ParserCreate(encoding)
    parser.buffer_text = True
    parser.specified_attributes = True  # A DOCTYPE's defaults would be expanded too, once for each element.
    if hasattr(parser, "SetReparseDeferralEnabled"):  # Deferring would make a long tag look longer than it is.
        parser.SetReparseDeferralEnabled(False)
    parser.EntityDeclHandler = _refuse_entity
    root = ""
    dialect = Dialect(parser, summary)

    def open_root(name: str, attributes: Attributes) -> None:
        nonlocal root, dialect
        root = name.rpartition(":")[2]
        dialect = dialects.get(root, Dialect)(parser, summary)
        parser.StartElementHandler, parser.EndElementHandler = dialect.open, dialect.close
        dialect.open(name, attributes)

    parser.StartElementHandler = open_root
    fed = 0
    for chunk in chain(filter(None, legal(without_logs(chunks))), [b""]):
        _feed(parser, chunk)
        fed += len(chunk)
        # The index is a C long, which wraps at 2 GB on Windows.
        if chunk and (fed - parser.CurrentByteIndex) % 2**32 > LONGEST_TAG:
            raise TooLong("a tag or comment", LONGEST_TAG)
        yield dialect.cases
        dialect.cases = []
    if root not in dialects:
        raise OtherKind(f"XML whose root is <{root[:80]}>")
    yield from dialect.deferred_cases()


def _feed(parser: expat.XMLParserType, chunk: bytes) -> None:
    try:
        parser.Parse(chunk, not chunk)
    except expat.ExpatError as error:
        if error.code in _ENDED_EARLY:
            raise CutOff from error
        raise Unreadable(
            f"is not well-formed XML ({error})",
            "Check that it is whole, and saved in the encoding that it declares (UTF-8 if it declares none).",
        ) from error
    except (LookupError, ValueError) as error:
        raise Unreadable(f"declares an encoding that cannot be read ({error})", "Save it as UTF-8.") from error


def _refuse_entity(name: str, *_: object) -> NoReturn:
    raise Unreadable(f"declares the entity `{name[:80]}`, and entities are never expanded", "Remove its DOCTYPE.")
