"""The Test Anything Protocol up to version 14, with its subtests."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain

from testmettle.flake.model import FAILED, PASSED, SKIPPED
from testmettle.flake.readers.cases import DEEPEST, Case, Summary, TooDeep, TooLong
from testmettle.flake.readers.catalogue import TextFormat
from testmettle.flake.readers.json_stream import LONGEST_VALUE
from testmettle.flake.readers.values import TEXT_KEPT, failure_message, milliseconds
from testmettle.model.test_ids import SUITE_SEPARATOR, spelled_out

_INDENT = 4  # Of a subtest.
_LINE_END = re.compile(r"[\r\n]")
_START = re.compile(r"(?:#[^\r\n]*[\r\n]\s*)*(?:1\.\.\d+\s*(?:[#\r]|$)|(?:not )?ok(?: \d| - |\s*$))", re.MULTILINE)
_VERSION = re.compile(r"^TAP version \d+(?:\s|$)", re.MULTILINE)  # npm prints its own lines before it.
_POINT = re.compile(r"(not\s+)?ok(?:\s+(\d+))?(?:\s+-)?(?:\s+(.*))?")
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_PLAN = re.compile(r"1\.\.(\d{1,18})\s*(?:#.*)?")
_DIRECTIVE = re.compile(r"(?:^|\s)#\s*(?:(skip\S*|todo\b)|time=([\d.]+m?s)$)", re.IGNORECASE)
_ESCAPE = re.compile(r"\\([\\#])")
_FIELD = re.compile(r"(\w+):\s*(?:[|>][+-]?$)?(.*)")
_MESSAGE_FIELDS = (("error",), ("message",), ("operator", "expected", "actual"), ("diff",))


@dataclass
class _Level:
    """The stream itself, or a subtest in it."""

    cases: list[Case] = field(default_factory=list)  # A subtest's wait here, since its name comes after them.
    points: int = 0
    planned: int | None = None


class _Reader:
    def __init__(self, summary: Summary) -> None:
        self._summary = summary
        self._levels = [_Level()]
        self._last: Case | None = None  # What follows a test point describes it.
        self._fields: dict[str, str] = {}
        self._field, self._field_indent = "", 0
        self._block: int | None = None  # The indentation of the YAML that is being read.
        self._previous = ""
        self._heading: str | None = None  # tape names a test in a comment, and its points are only assertions.

    def add(self, line: str) -> None:
        text = line.strip()
        indent = len(line) - len(line.lstrip())
        if not text:
            return
        if self._block is not None and indent >= self._block:
            self._add_yaml(text, indent)
        else:
            self._block = None
            self._add_tap(text, indent)
        self._previous = text

    def take(self) -> list[Case]:
        """Take the cases to which nothing can be added."""
        cases = self._levels[0].cases
        done, self._levels[0].cases = cases[:-1], cases[-1:]
        return done

    def end(self) -> list[Case]:
        self._settle()
        top = self._levels[0]
        is_whole = len(self._levels) == 1 and top.planned == top.points and self._summary.status != "interrupted"
        self._summary.status = "complete" if is_whole else "interrupted"
        return top.cases  # A subtest that never ended has no name, and so its tests have no id.

    def _add_tap(self, text: str, indent: int) -> None:
        if point := _POINT.fullmatch(text):
            self._add_point(indent // _INDENT, FAILED if point[1] else PASSED, point[3] or "")
        elif text == "---" and indent:
            self._block, self._field = indent, ""
        elif plan := _PLAN.fullmatch(text):
            self._settle()
            self._level(indent // _INDENT).planned = int(plan[1])
        elif text.lower().startswith("bail out!"):
            self._summary.status = "interrupted"
        elif text.startswith("# Subtest"):
            self._settle()
        elif text.startswith("#"):
            if self._heading is not None or _VERSION.match(self._previous):
                self._heading = spelled_out(text[1:].strip())
            else:
                self._note("#", text[1:].strip())

    def _add_yaml(self, text: str, indent: int) -> None:
        """Only the outermost fields are told apart, which is all that a message and a duration need."""
        if indent == self._block and text == "...":
            self._block = None
        elif (not self._field or indent <= self._field_indent) and (found := _FIELD.fullmatch(text)):
            self._field, self._field_indent = found[1], indent
            self._note(self._field, found[2])
        else:
            self._note(self._field, text)

    def _note(self, name: str, text: str) -> None:
        if self._last and len(before := self._fields.get(name, "")) < TEXT_KEPT:
            self._fields[name] = f"{before}\n{text}".strip()

    def _add_point(self, depth: int, outcome: int, description: str) -> None:
        self._settle()
        level = self._level(depth)
        level.points += 1
        directive = _DIRECTIVE.search(description)
        name = description[: directive.start()] if directive else description
        name = spelled_out(_ESCAPE.sub(r"\1", name.strip())) or str(level.points)
        inner = [case for deeper in self._levels[depth + 1 :] for case in deeper.cases]
        if any(deeper.planned not in (None, deeper.points) for deeper in self._levels[depth + 1 :]):
            self._summary.status = "interrupted"
        del self._levels[depth + 1 :]
        if directive and directive[1]:
            outcome = SKIPPED
        if inner:
            self._sum_up(name, outcome, inner)
            level.cases += inner
        else:
            taken = milliseconds(directive[2] if directive else None)
            self._last = Case("tap", self._heading or "", name, outcome, taken)
            level.cases.append(self._last)

    def _sum_up(self, name: str, outcome: int, inner: list[Case]) -> None:
        """A point that ends a subtest is no test of its own."""
        self._summary.has_failure_outside_tests |= outcome == FAILED and all(one.outcome != FAILED for one in inner)
        for case in inner:
            case.classname = SUITE_SEPARATOR.join(filter(None, (name, case.classname)))
            if outcome == SKIPPED:
                case.outcome, case.message = SKIPPED, ""

    def _level(self, depth: int) -> _Level:
        if depth > DEEPEST:
            raise TooDeep
        self._levels += [_Level() for _ in range(depth + 1 - len(self._levels))]
        return self._levels[depth]

    def _settle(self) -> None:
        """Give the last test point what has been said about it."""
        case, fields, self._last, self._fields = self._last, self._fields, None, {}
        if case and "duration_ms" in fields:
            case.milliseconds = milliseconds(f"{fields['duration_ms']}ms")
        if case and case.outcome == FAILED:
            case.message = failure_message(_message(fields))


def _message(fields: dict[str, str]) -> str:
    for names in _MESSAGE_FIELDS:
        if found := {name: _unquoted(fields[name]) for name in names if fields.get(name)}:
            return "\n".join(value if len(names) == 1 else f"{name}: {value}" for name, value in found.items())
    return fields.get("#", "")


def _unquoted(value: str) -> str:
    return value[1:-1] if len(value) > 1 and value[0] == value[-1] and value[0] in "'\"" else value


def _is_tap(head: str) -> bool:
    head = _COLOUR.sub("", head)
    return not head.startswith(("{", "[", "<")) and bool(_START.match(head) or _VERSION.search(head))


def _read(chunks: Iterator[str], summary: Summary) -> Iterator[list[Case]]:
    reader = _Reader(summary)
    rest = ""
    for chunk in chain(chunks, ["\n"]):
        *lines, rest = _LINE_END.split(_COLOUR.sub("", rest + chunk))
        if len(rest) > LONGEST_VALUE:
            raise TooLong("a line", LONGEST_VALUE)
        for line in lines:
            reader.add(line)
        yield reader.take()
    yield reader.end()


FORMAT = TextFormat("TAP", (".tap",), _is_tap, _read)
