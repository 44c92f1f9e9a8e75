"""The lines that `# pragma: no mutate` protects, in each of its forms."""

import io
import re
import tokenize
from dataclasses import dataclass
from typing import NamedTuple

from ..model.errors import UserError

_PRAGMA = re.compile(
    r"\bpragma:[^#]*\bno mutate\b(?:\[(?P<first>[^\]]*)\])?"
    r"(?:(?::\s*|\s+)(?P<form>block|start|end)\b(?:\[(?P<second>[^\]]*)\])?)?"
)
_NOT_CODE = {tokenize.NL, tokenize.ENDMARKER, tokenize.INDENT, tokenize.DEDENT}


class Protection(NamedTuple):
    line: int  # Of the pragma.
    lines: range
    operators: tuple[str, ...]  # Empty for all.


class _Pragma(NamedTuple):
    line: int
    column: int
    form: str | None
    operators: tuple[str, ...]


@dataclass
class _LogicalLine:
    first: int
    last: int
    column: int
    is_decorator: bool


def protections_in(text: str, path: str) -> list[Protection]:
    if "no mutate" not in text:
        return []
    lines, pragmas = _read(text)
    found, opened = [], []
    for pragma in pragmas:
        if pragma.form == "start":
            opened.append(pragma)
        elif pragma.form != "end":
            found.append(Protection(pragma.line, _reach(pragma, lines), pragma.operators))
        elif opened:
            start = opened.pop()
            found.append(Protection(start.line, range(start.line, pragma.line + 1), start.operators))
        else:
            raise UserError(f"{path}:{pragma.line}: `no mutate end` has no start.", "Remove it, or add the start.")
    if opened:
        raise UserError(
            f"{path}:{opened[-1].line}: `no mutate start` has no end.",
            "Add `# pragma: no mutate end` after the code to protect.",
        )
    return found


def _reach(pragma: _Pragma, lines: list[_LogicalLine]) -> range:
    index = next((n for n, line in enumerate(lines) if line.last >= pragma.line), len(lines))
    if index == len(lines) or lines[index].first > pragma.line:  # On a line of its own.
        last = _end_of_block(lines, index, pragma.column) if pragma.form else None
        return range(pragma.line, (last or pragma.line) + 1)
    line = lines[index]
    if not pragma.form:
        # In the middle of a long statement, a pragma speaks for its own line alone.
        is_at_edge = pragma.line in (line.first, line.last)
        return range(line.first, line.last + 1) if is_at_edge else range(pragma.line, pragma.line + 1)
    first = header = index
    while header + 1 < len(lines) and lines[header].is_decorator:
        header += 1
    while first and lines[first - 1].is_decorator:
        first -= 1
    return range(lines[first].first, (_end_of_block(lines, header + 1, line.column + 1) or lines[header].last) + 1)


def _end_of_block(lines: list[_LogicalLine], index: int, column: int) -> int | None:
    last = None
    while index < len(lines) and lines[index].column >= column:
        index, last = index + 1, lines[index].last
    return last


def _read(text: str) -> tuple[list[_LogicalLine], list[_Pragma]]:
    lines, pragmas, line = [], [], None
    for token in tokenize.generate_tokens(io.StringIO(text).readline):
        if token.type == tokenize.COMMENT:
            if match := _PRAGMA.search(token.string):
                operators = tuple((match["first"] or match["second"] or "").replace(",", " ").split())
                pragmas.append(_Pragma(*token.start, match["form"], operators))
        elif token.type == tokenize.NEWLINE:
            if line:
                line.last = token.start[0]
                lines.append(line)
            line = None
        elif line is None and token.type not in _NOT_CODE:
            line = _LogicalLine(token.start[0], token.start[0], token.start[1], token.string == "@")
    return lines, pragmas
