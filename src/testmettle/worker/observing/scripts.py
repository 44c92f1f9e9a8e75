"""A few calls that can stand by themselves as a test. Pure."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

PRIVATE = re.compile(r"(?<![\w'\"])_[A-Za-z]|\.__")
ABSENT = "..."
"""The default of an argument that has none to write down."""
# A reader takes in one more line or one private name about as easily as so many characters.
LINE_COST, PRIVATE_COST, VARIED_COST = 25, 150, 30
LONGEST_RUN = 12  # Of one character. A longer one is written as a product.


@dataclass(frozen=True)
class Argument:
    name: str
    text: str
    kind: Literal["positional", "starred", "keyword"] = "positional"
    default: str | None = None  # While it has this text, it is left out.
    annotation: str = ""
    holds: str = ""  # If it is a test's variable, the name of its value's type.
    change: str = field(default="", compare=False)  # Words for it, if it is not as it was recorded.


@dataclass(frozen=True)
class Step:
    callee: str
    arguments: tuple[Argument, ...] = ()
    form: str = ""  # For what is not written as a call, such as `{}[{}] = {}`.
    binds: str = ""
    takes_keywords: bool = False  # Any, through `**kwargs`.

    @cached_property
    def expression(self) -> str:
        if self.form:
            return self.form.format(self.callee, *(argument.text for argument in self.arguments))
        given = (one for one in self.arguments if one.text != one.default)
        words = (f"{one.name}={one.text}" if one.kind == "keyword" else one.text for one in given)
        return f"{self.callee}({', '.join(words)})"

    @property
    def is_statement(self) -> bool:
        return self.form.startswith("del ") or " = " in self.form

    @property
    def text(self) -> str:
        return f"{self.binds} = {self.expression}" if self.binds else self.expression


@dataclass(frozen=True)
class Script:
    file: str  # The test file whose names it uses.
    steps: tuple[Step, ...]  # The last is the one to check.
    test: str = ""  # That it was recorded in.
    has_more_calls: bool = field(default=False, compare=False)  # Than were recorded.
    point: int | None = None  # A probe has one step, which runs at this point of its test, with the test's variables.

    def __hash__(self) -> int:
        return hash(self.key)  # Quicker than going through every argument.

    @cached_property
    def setup(self) -> str:
        return "\n".join(step.text for step in self.steps[:-1])

    @property
    def text(self) -> str:
        return f"{self.setup}\n{self.steps[-1].expression}"

    @cached_property
    def varied(self) -> list[str]:
        """Words for all that is not as it was recorded."""
        changes = (one.change for step in self.steps for one in step.arguments if one.change)
        return ["more calls"] * self.has_more_calls + list(changes)

    @property
    def key(self) -> tuple[object, ...]:
        return self.file, self.point, self.setup, self.steps[-1].expression

    @cached_property
    def is_private(self) -> bool:
        return bool(PRIVATE.search(self.text))

    @cached_property
    def cost(self) -> int:
        return cost_of(self.text) + VARIED_COST * len(self.varied)

    def shorter(self) -> Iterator["Script"]:
        """Leave out each step but the last, and each optional argument, in turn."""
        for place, step in enumerate(self.steps):
            if place < len(self.steps) - 1:
                yield replace(self, steps=self.steps[:place] + self.steps[place + 1 :])
            for number, argument in enumerate(step.arguments):
                if argument.default not in (None, argument.text):
                    yield self.with_argument(place, number, str(argument.default))

    def with_argument(self, place: int, number: int, text: str, change: str = "") -> "Script":
        step = self.steps[place]
        arguments = (
            *step.arguments[:number],
            replace(step.arguments[number], text=text, change=change),
            *step.arguments[number + 1 :],
        )
        return self.with_arguments(place, arguments)

    def with_arguments(self, place: int, arguments: Iterable[Argument]) -> "Script":
        step = replace(self.steps[place], arguments=tuple(arguments))
        return replace(self, steps=(*self.steps[:place], step, *self.steps[place + 1 :]))


def literal_text(value: object) -> str:
    if isinstance(value, str | bytes) and len(value) > LONGEST_RUN and value == value[:1] * len(value):
        return f"{value[:1]!r} * {len(value)}"
    if type(value) is int and (power := re.fullmatch(r"(-?)1(0{9,})", str(value))):
        return f"{power[1]}10**{len(power[2])}"
    return repr(value)


def cost_of(code: str) -> int:
    """Guess how much trouble some code is to a reader."""
    return len(code) + LINE_COST * code.strip().count("\n") + PRIVATE_COST * len(PRIVATE.findall(code))
