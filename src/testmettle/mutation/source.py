"""A source file as bytes, as text and as a tree, and the way back from an edited subject to bytes."""

import ast
import codecs
import io
import sys
import tokenize
import warnings
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, repeat
from types import CodeType

from ..model.subjects import Subject
from .fstrings import locate_fields
from .text import Text, differing_lines


@dataclass(frozen=True)
class SourceFile:
    path: str
    module: str
    raw: bytes
    text: str  # With `\n` line ends, and no byte order mark.
    encoding: str

    @cached_property
    def layout(self) -> Text:
        return Text(self.text)

    @cached_property
    def raw_lines(self) -> list[bytes]:
        return self.raw.removeprefix(codecs.BOM_UTF8).splitlines(keepends=True)


def decode(path: str, module: str, raw: bytes) -> SourceFile:
    """Read bytes as Python does. Raises SyntaxError if it could not."""
    try:
        encoding, _ = tokenize.detect_encoding(iter(raw.splitlines(keepends=True)).__next__)
        text = io.TextIOWrapper(io.BytesIO(raw), encoding).read()
        # Edits are made a line of bytes at a time. In `utf-7` or `unicode_escape`, those are not the text's lines.
        if len(text.encode(encoding, "backslashreplace").splitlines()) != len(raw.splitlines()):
            raise SyntaxError(f"its encoding, {encoding}, hides line ends; save it as UTF-8")
    except (SyntaxError, UnicodeError, LookupError) as error:
        raise SyntaxError(str(error), (path, 1, 1, "")) from error
    return SourceFile(path, module, raw, text, encoding)


def parse(file: SourceFile) -> ast.Module:
    """Parse a file, with true positions inside f-strings too. Raises SyntaxError if it does not compile."""
    try:
        compile_quietly(file.text, file.path)  # The parser alone accepts a `return` outside any function.
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            tree = ast.parse(file.text, file.path)
            if sys.version_info < (3, 12):
                locate_fields(tree, file.layout)
    except (ValueError, RecursionError, MemoryError) as error:
        raise SyntaxError(str(error) or "too deeply nested", (file.path, 1, 1, "")) from error
    return tree


def compile_quietly(text: str, filename: str, flags: int = 0) -> CodeType:
    """Compile a module. Its warnings are not ours to show, and the tested project may have made them errors."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        code: CodeType = compile(text, filename, "exec", flags, dont_inherit=True)
    return code


def with_subject(file: SourceFile, subject: Subject, source: str) -> bytes:
    """Encode the file with `source` in place of the subject's lines. Lines that are the same keep their bytes."""
    head, old, new = differing_lines(subject.source, source)
    first = subject.first_line - 1 + head
    last = first + len(old)

    lines = list(file.raw_lines)
    usual, is_open = _line_end(lines[0]) or b"\n", not _line_end(lines[-1])
    if is_open:
        lines[-1] += usual
    ends = chain(map(_line_end, lines[first:last]), repeat(usual))
    encoding = file.encoding.removesuffix("-sig")
    # Code that is written anew spells out an escape such as `\u20ac`, which the file's encoding may lack.
    lines[first:last] = [line.encode(encoding, "backslashreplace") + next(ends) for line in new]
    if is_open:
        lines[-1] = lines[-1].rstrip(b"\r\n")
    return b"".join([codecs.BOM_UTF8, *lines] if file.raw.startswith(codecs.BOM_UTF8) else lines)


def _line_end(line: bytes) -> bytes:
    return line[len(line.rstrip(b"\r\n")) :]
