"""Makes inputs near the recorded ones, and at the subject's own boundaries. Pure."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice, zip_longest
from typing import Any, TypeVar

from .scripts import Argument, Script, Step, literal_text

Item = TypeVar("Item")
LARGEST_NUMBER, LONGEST_TEXT = 10**300, 80
MOST_REPEATS = 10_000  # Of one character, to reach a limit on length.
MOST_BORROWED = 6  # Of the values that other calls gave an argument of the same name.
MOST_INNER = 12  # Changes of one item of a container.
VARIED_STEPS = 3  # The last so many, and those that make objects.
NO_LITERAL = object()
RECODING = {"str": "encode", "bytes": "decode"}


def interleaved(groups: Iterable[Iterable[Item]]) -> Iterator[Item]:
    """Take the first of each group, then the second of each, and so on."""
    return (item for row in zip_longest(*groups) for item in row if item is not None)


class Varier:
    def __init__(self, recorded: Iterable[Script], constants: Iterable[str]) -> None:
        values = [_literal(text) for text in constants]
        self._numbers = [one for one in values if type(one) in (int, float) and abs(one) < LARGEST_NUMBER]
        self._texts = [one for one in values if type(one) in (str, bytes) and 0 < len(one) < LONGEST_TEXT // 4]
        self._seen: defaultdict[str, dict[str, None]] = defaultdict(dict)
        self._named: defaultdict[tuple[str, str], dict[str, None]] = defaultdict(dict)  # These fit only their file.
        for script in recorded:
            for argument in (argument for step in script.steps for argument in step.arguments):
                if _literal(argument.text) not in (NO_LITERAL, ...):
                    self._seen[argument.name][argument.text] = None
                elif script.point is None and argument.text != "...":
                    self._named[script.file, argument.name][argument.text] = None

    def variants(self, script: Script) -> Iterator[Script]:
        """Change one argument at a time. The likeliest changes of every argument come first."""
        places = range(len(script.steps) - 1, -1, -1)
        chosen = [place for rank, place in enumerate(places) if rank < VARIED_STEPS or script.steps[place].binds]
        groups = [
            self._of_argument(script, place, number)
            for place in chosen
            for number in range(len(script.steps[place].arguments))
        ]
        return chain(_with_named_containers(script) if script.point is None else (), interleaved(groups))

    def _of_argument(self, script: Script, place: int, number: int) -> Iterator[Script]:
        argument = script.steps[place].arguments[number]
        others = [_literal(one.text) for step in script.steps for one in step.arguments]
        seen = interleaved([self._seen[argument.name], self._named[script.file, argument.name]])
        borrowed = [*filter(None, [argument.default]), *islice(seen, MOST_BORROWED)]
        borrowed += [f"{argument.text}.{RECODING[argument.holds]}()"] if argument.holds in RECODING else []
        value = _literal(argument.text)
        near = [] if value is NO_LITERAL else self._near(value, [one for one in others if type(one) is int])
        if value is None and argument.annotation and not re.search(r"\b(Any|object)\b", argument.annotation):
            near = [one for one in near if type(one).__name__ in re.findall(r"\w+", argument.annotation.lower())]
        inner = self._inside_call(argument.text) if value is NO_LITERAL else []
        for text in dict.fromkeys(interleaved([map(literal_text, near), borrowed, inner])):
            if text != argument.text and len(text) < 2 * LONGEST_TEXT:
                varied = (*script.varied, _worded(argument, text))
                yield replace(script.with_argument(place, number, text), varied=varied)

    def _inside_call(self, text: str) -> list[str]:
        """Vary the literals in something like `slice(0, 3)` or `date(2020, 1, 2)`."""
        try:
            call = ast.parse(text, mode="eval").body
        except SyntaxError:  # Such as an enumeration's member that is named like a keyword.
            return []
        if not isinstance(call, ast.Call):
            return []
        groups = []
        for node in (*call.args, *(keyword.value for keyword in call.keywords)):
            if isinstance(node, ast.Constant) and (usual := node.value) is not None:
                group = []
                values: list[Any] = [None, *self._near(usual, ())[:MOST_INNER]]
                for value in values:
                    node.value = value
                    group.append(ast.unparse(call))
                node.value = usual
                groups.append(group)
        return list(interleaved(groups))

    def _near(self, value: Any, others: Sequence[int]) -> list[object]:
        kind = type(value)
        if kind is bool:
            return [not value]
        if value is None:
            return [0, 1, "", "a", True, [], -1, *self._numbers[:3], *self._texts[:3]]
        if kind in (int, float):
            limits = [*self._numbers, *others]
            beside = [new for limit in limits for new in (limit + 1, limit - 1, -limit)]
            return list(interleaved([limits, [0, value + 1, value - 1, 99, 1, -1, 2, -value, 2 * value], beside]))
        if kind in (str, bytes):
            return self._near_text(value)
        if kind is dict:
            items = list(value.items())
            changed = [value | {key: new} for key, old in items[:3] for new in self._near(old, others)[:MOST_INNER]]
            return [{}, dict(items[1:]), dict(items[:-1]), value | {"a": 1}, *changed]
        return self._near_sequence(value, others) if kind in (list, tuple) else []

    def _near_text(self, value: str | bytes) -> list[object]:
        text = value.decode("latin-1") if isinstance(value, bytes) else value
        known = [one.decode("latin-1") if isinstance(one, bytes) else one for one in self._texts]
        lengths = [one for one in self._numbers if type(one) is int and 0 < one <= MOST_REPEATS]
        edges = ["", f"{text}\xe9", text[:-1], text[1:], f"{text}a", text.upper(), f" {text} ", text[:1], text * 2]
        numbers = [
            f"{text[: found.start()]}{new}{text[found.end() :]}"
            for found in list(re.finditer(r"[0-9]{1,9}", text))[-4:]
            for new in (0, int(found[0]) + 1)
        ]
        joined = [new for one in known for new in (one, text + one, one + text, text.replace(one, ""))]
        sized = [((text if text and length < 12 else text[:1] or "a") * length)[:length] for length in lengths]
        found = list(interleaved([sized, edges, joined, numbers]))
        if isinstance(value, bytes):
            return [text, *(one.encode("latin-1", "replace") for one in found)]
        return [*found[:4], text.encode(errors="replace"), *found[4:]]

    def _near_sequence(self, value: Any, others: Sequence[int]) -> list[object]:
        kind = type(value)
        lengths = [one for one in (*self._numbers, *others) if type(one) is int and 0 < one <= 12]
        edges = [kind(), value[:1], value[:-1], value[1:], value + value[-1:], value[::-1], value + kind([None])]
        edges.append(list(value) if kind is tuple else tuple(value))
        sized = [((value or kind([1])) * length)[:length] for length in lengths]
        changed = [
            kind([*value[:place], new, *value[place + 1 :]])
            for place in sorted({0, len(value) - 1} if value else ())
            for new in self._near(value[place], others)[:MOST_INNER]
        ]
        return list(interleaved([edges, sized, changed]))


def _with_named_containers(script: Script) -> Iterator[Script]:
    """Put a list, a set or a dictionary in a variable, so that a change to it can be seen."""
    arguments: Sequence[Argument] = script.steps[-1].arguments
    for number, argument in enumerate(arguments):
        if argument.text[0] in "[{" and argument.text != argument.default:
            *setup, last = script.with_argument(len(script.steps) - 1, number, "given").steps
            if all(step.binds != "given" for step in setup):
                yield replace(script, steps=(*setup, Step(argument.text, form="{}", binds="given"), last))


def _worded(argument: Argument, text: str) -> str:
    """Describe an argument's new value, for a test's name."""
    old, new = _literal(argument.text), _literal(text)
    if new in ("", b"", [], (), {}):
        return f"empty {argument.name}"
    if re.fullmatch(r"-?\w{1,12}|'[A-Za-z][\w-]{1,12}'", text):
        return f"{argument.name} {re.sub('^-', 'minus ', text)}"
    if type(old) is not type(new) and new is not NO_LITERAL:
        return f"{argument.name} as {type(new).__name__}"
    return f"other {argument.name}"


def _literal(text: str) -> Any:
    try:
        return ast.literal_eval(text)
    except (ValueError, TypeError, SyntaxError):
        return NO_LITERAL
