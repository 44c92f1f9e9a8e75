"""Walks the outer levels of a JSON document and decodes one inner value at a time, so the whole is never in memory."""

import json
import re
from collections.abc import Container, Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Any, NoReturn, TypeVar

import msgspec

from testmettle.flake.readers.cases import CutOff, OtherKind, TooDeep, TooLong, Unreadable

LONGEST_VALUE = 64 * 2**20  # Far above any test with its log, and still safe to hold in memory.

Shape = TypeVar("Shape")

_NOT_SPACE = re.compile(r"[^ \t\r\n]")
_DECODER = json.JSONDecoder(strict=False)  # Raw colour escapes in strings are ordinary.
_UNFINISHED = re.compile(r"\s*(?:[\w.+-]*|\\?u[\da-fA-F]{0,4}(?:\\u?[\da-fA-F]{0,4})?)\s*\Z")


class JsonStream:
    def __init__(self, chunks: Iterator[str]) -> None:
        self._chunks = chunks
        self._text = ""
        self._at = 0
        self._lines_passed = 0

    def peek(self) -> str:
        """Return the next character that is not white space, or nothing at the end."""
        while not (match := _NOT_SPACE.search(self._text, self._at)):
            self._at = len(self._text)
            if not self._read_more():
                return ""
        self._at = match.start()
        return match[0]

    def members(self) -> Iterator[str]:
        """Yield the keys of an object. The caller consumes each one's value."""
        for _ in self._entries("{", "}"):
            if self.peek() != '"':
                raise self._unexpected("a key")
            key = self.value()
            self._expect(":")
            yield key

    def items(self) -> Iterator[Any]:
        for _ in self._entries("[", "]"):
            yield self.value()

    def entries(
        self, lists: Container[str], kept: Container[str], members: dict[str, Any]
    ) -> Iterator[tuple[str, Any]]:
        """Read a whole document. Yield each item of its `lists` with that key, and put the `kept` in `members`."""
        for key in self.members():
            if key in lists:
                yield from ((key, item) for item in self.items())
            elif key in kept:
                members[key] = self.value()
            else:
                self.skip()
        self.end()

    def skip(self, depth: int = 0) -> None:
        """Check a value of any size, and keep nothing."""
        if depth >= 2 or (opening := self.peek()) not in ("{", "["):
            self.value()
            return
        for _ in self.members() if opening == "{" else self._entries("[", "]"):
            self.skip(depth + 1)

    def value(self) -> Any:
        self.peek()
        while True:
            try:
                value, end = _DECODER.raw_decode(self._text, self._at)
            except json.JSONDecodeError as error:
                if not (error.msg.startswith("Unterminated") or _UNFINISHED.match(self._text, error.pos)):
                    raise self._invalid(error.msg, error.pos) from error
                if not self._read_more():
                    raise CutOff from error
            except RecursionError as error:
                raise TooDeep from error
            except ValueError as error:
                raise self._invalid("A number is too long", self._at) from error
            else:
                length = end - self._at
                # A number near the end of the buffer may go on in the next chunk.
                if end + 3 <= len(self._text) or not self._read_more():
                    self._at += length
                    return value

    def end(self) -> None:
        if self.peek():
            raise Unreadable("goes on after the end of its JSON document", "Give each report a file of its own.")

    def reject_as_other_kind(self) -> NoReturn:
        """Check the rest of the file, and raise `OtherKind`. A damaged file may have been a report."""
        while self.peek():
            self.skip()
        raise OtherKind("JSON of another kind")

    def _entries(self, opening: str, closing: str) -> Iterator[None]:
        self._expect(opening)
        while self.peek() != closing:
            yield
            if self.peek() != closing:
                self._expect(",")
        self._at += 1

    def _expect(self, character: str) -> None:
        if self.peek() != character:
            raise self._unexpected(f"`{character}`")
        self._at += 1

    def _read_more(self) -> bool:
        """Double what is pending, so that decoding a long value again and again costs no more than twice."""
        pending = len(self._text) - self._at
        if pending > LONGEST_VALUE:
            raise TooLong("a single entry", LONGEST_VALUE)
        more, size = [], 0
        for chunk in self._chunks:
            more.append(chunk)
            size += len(chunk)
            if size > min(pending, LONGEST_VALUE - pending):
                break
        self._lines_passed += self._text.count("\n", 0, self._at)
        self._text, self._at = "".join([self._text[self._at :], *more]), 0
        return size > 0

    def _unexpected(self, wanted: str) -> Unreadable:
        return self._invalid(f"Expecting {wanted}", self._at) if self.peek() else CutOff()

    def _invalid(self, problem: str, position: int) -> Unreadable:
        line = self._lines_passed + self._text.count("\n", 0, position) + 1
        return Unreadable(f"is not valid JSON ({problem}: line {line})")


@lru_cache(maxsize=1)  # Each format asks in turn.
def first_keys(head: str) -> frozenset[str]:
    """Find the outermost keys in the start of a document. Deeper ones may be a test's own data."""
    stream, keys = JsonStream(iter([head])), set()
    with suppress(Unreadable):
        for key in stream.members():
            keys.add(key)
            stream.skip()
    return frozenset(keys)


def shaped(value: Any, shape: type[Shape], what: str) -> Shape:
    """Check a decoded value against a struct. A number written as text is accepted."""
    try:
        return msgspec.convert(value, shape, strict=False)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise Unreadable(f"has a fault in {what}: {str(error).replace('`$.', '`')}") from error
