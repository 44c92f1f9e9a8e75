"""The lines that `# pragma: no mutate` protects."""

import io
import re
import tokenize
from collections.abc import Iterator
from dataclasses import dataclass

_PRAGMA = re.compile(r"#.*\bpragma:[^#]*\bno mutate\b")
_NOT_CODE = {tokenize.NL, tokenize.ENDMARKER}


@dataclass
class _LogicalLine:
    first: int
    last: int
    depth: int
    is_decorator: bool
    pragmas: list[int]


def protected_lines(text: str) -> frozenset[int]:
    if not _PRAGMA.search(text):
        return frozenset()
    lines = list(_logical_lines(text))
    protected: set[int] = set()
    for index, line in enumerate(lines):
        if not line.pragmas:
            continue
        protected.update(line.pragmas)
        first = last = index
        while last + 1 < len(lines) and lines[last + 1].depth > line.depth:
            last += 1
        while first and lines[first - 1].is_decorator and not line.is_decorator:
            first -= 1
        # In the middle of a long statement, a pragma speaks for its own line alone.
        if line.first in line.pragmas or line.last in line.pragmas:
            protected.update(range(lines[first].first, lines[last].last + 1))
    return frozenset(protected)


def _logical_lines(text: str) -> Iterator[_LogicalLine]:
    depth, line = 0, None
    for token in tokenize.generate_tokens(io.StringIO(text).readline):
        if token.type in (tokenize.INDENT, tokenize.DEDENT):
            depth += 1 if token.type == tokenize.INDENT else -1
        elif token.type == tokenize.COMMENT:
            if line and _PRAGMA.search(token.string):
                line.pragmas.append(token.start[0])
        elif token.type == tokenize.NEWLINE:
            if line:
                line.last = token.start[0]
                yield line
            line = None
        elif line is None and token.type not in _NOT_CODE:
            line = _LogicalLine(token.start[0], token.start[0], depth, token.string == "@", [])
