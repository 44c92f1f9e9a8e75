"""A source file as bytes, as text and as a tree, and the way back from an edited subject to bytes."""

import ast
import codecs
import io
import sys
import tokenize
import warnings
from dataclasses import dataclass
from functools import cached_property
from types import CodeType

from ..core.subjects import Subject
from .fstrings import locate_fields
from .text import Text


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
    except (SyntaxError, UnicodeError, LookupError) as error:
        raise SyntaxError(str(error), (path, 1, 1, "")) from error
    return SourceFile(path, module, raw, text, encoding)


def parse(file: SourceFile) -> ast.Module:
    """The file's tree, with true positions inside f-strings too. Raises SyntaxError if the file does not compile."""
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
    """The file with `source` in place of the subject's lines. Lines that are the same keep their bytes."""
    old, new = subject.source.split("\n"), source.split("\n")
    # One line of each always counts as changed, to carry the end of the last, which may be missing.
    spare = min(len(old), len(new)) - 1
    head = next((n for n in range(spare) if old[n] != new[n]), spare)
    tail = next((n for n in range(spare - head) if old[-1 - n] != new[-1 - n]), spare - head)
    first, last = subject.first_line - 1 + head, subject.last_line - tail

    lines = file.raw_lines
    ends = [_line_end(line) for line in lines[first:last]]
    usual = ends[0] or _line_end(lines[0]) or b"\n"
    written = new[head : len(new) - tail]
    ends = [*(ends[:-1] + [usual] * len(written))[: len(written) - 1], ends[-1]]
    encoding = file.encoding.removesuffix("-sig")
    changed = [line.encode(encoding) + end for line, end in zip(written, ends, strict=True)]
    mark = codecs.BOM_UTF8 if file.raw.startswith(codecs.BOM_UTF8) else b""
    return b"".join([mark, *lines[:first], *changed, *lines[last:]])


def _line_end(line: bytes) -> bytes:
    return line[len(line.rstrip(b"\r\n")) :]
