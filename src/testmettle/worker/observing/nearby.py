"""Makes values near a given one, and at the subject's own boundaries. Pure."""

import random
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest
from typing import Any, TypeVar

Item = TypeVar("Item")
LARGEST_NUMBER, LONGEST_TEXT = 10**300, 80
MOST_REPEATS = 10_000  # Of one character, to reach a limit on length.
MOST_INNER = 12  # Changes of one item of a container.
# These would keep most loops going for ever, so they are only for a subject that deals in thousands.
MAGNITUDES, THOUSANDS = [10**power for power in range(3, 28, 3)], {1000, 1024}
AWKWARD_TEXT = "Ab-cd \xe9\tf\ng_1"
OTHER_TYPES = (None, "\xe9", 1, 0.5, [1], "a" * 300)
PIECES = re.compile(r"\w+|\W")


def interleaved(groups: Iterable[Iterable[Item]]) -> Iterator[Item]:
    """Take the first of each group, then the second of each, and so on."""
    return (item for row in zip_longest(*groups) for item in row if item is not None)


class Nearby:
    def __init__(self, constants: Sequence[Any]) -> None:
        self._numbers = [one for one in constants if type(one) in (int, float) and abs(one) < LARGEST_NUMBER]
        texts = [one for one in constants if type(one) in (str, bytes) and 0 < len(one) < LONGEST_TEXT // 3]
        self.texts = [one.decode("latin-1") if isinstance(one, bytes) else one for one in texts]

    def values(self, value: Any, others: Sequence[int] = ()) -> list[object]:
        """Give them likeliest first. `others` are the numbers that stand beside it."""
        kind = type(value)
        if kind is bool:
            return [not value]
        if value is None:
            return [0, 1, "", "a", True, [], -1, *self._numbers[:3], *self.texts[:3], False]
        if kind in (int, float):
            limits = [*self._numbers, *others]
            beside = [new for limit in limits for new in (limit + 1, limit - 1, -limit)]
            usual = [0, value + 1, value - 1, 99, 1, -1, 2, -value, 2 * value]
            usual += [] if THOUSANDS.isdisjoint(self._numbers) else MAGNITUDES
            return list(interleaved([limits, usual, beside]))
        if kind in (str, bytes):
            return self._near_text(value)
        if kind is dict:
            items = list(value.items())
            changed = [value | {key: new} for key, old in items[:3] for new in self._inner(old, others)]
            return [{}, dict(items[1:]), dict(items[:-1]), value | {"a": 1}, dict(items[::-1]), *changed]
        return self._near_sequence(value, others) if kind in (list, tuple) else []

    def _inner(self, value: object, others: Sequence[int]) -> list[object]:
        return [*self.values(value, others)[:MOST_INNER], *OTHER_TYPES]

    def _near_text(self, value: str | bytes) -> list[object]:
        text = value.decode("latin-1") if isinstance(value, bytes) else value
        limits = [one for one in self._numbers if type(one) is int and 0 < one <= MOST_REPEATS]
        edges = ["", f"{text}\xe9", text[:-1], text[1:], f"{text}a", text.upper(), f" {text} ", text[:1], text * 2]
        edges += [text.lower(), AWKWARD_TEXT, "a" * 300]
        numbers = [
            f"{text[: found.start()]}{new}{text[found.end() :]}"
            for found in list(re.finditer(r"[0-9]{1,9}", text))[-4:]
            for new in (0, int(found[0]) + 1)
        ]
        joined = [new for one in self.texts for new in (text + one, one + text, text.replace(one, ""), f"{text}{one}a")]
        lengths = [*limits, *(limit + 1 for limit in limits)]
        sized = [((text if text and length < 12 else text[:1] or "a") * length)[:length] for length in lengths]
        found = list(interleaved([sized, edges, self.texts, joined, numbers]))
        return [one.encode("latin-1", "replace") if isinstance(value, bytes) else one for one in found]

    def _near_sequence(self, value: Any, others: Sequence[int]) -> list[object]:
        kind = type(value)
        lengths = [one for one in (*self._numbers, *others) if type(one) is int and 0 < one <= 12]
        edges = [kind(), value[:1], value[:-1], value[1:], value + value[-1:], value[::-1], value + kind([None])]
        edges.append(list(value) if kind is tuple else tuple(value))
        sized = [((value or kind([1])) * length)[:length] for length in lengths]
        changed = [
            kind([*value[:place], new, *value[place + 1 :]])
            for place in sorted({0, len(value) - 1} if value else ())
            for new in self._inner(value[place], others)
        ]
        return list(interleaved([edges, sized, changed]))

    def drawn(self, value: Any, chance: random.Random) -> object:
        """Change one part, anywhere in a text or a container."""
        kind = type(value)
        if kind is str and value and chance.random() < 0.5:
            pieces = PIECES.findall(value)
            place = chance.randrange(len(pieces))
            new = chance.choice([*self.texts, *pieces, "\n"])
            pieces[place : place + chance.randrange(2)] = chance.choice([[], [new], [pieces[place].swapcase()]])
            return "".join(pieces)
        if kind in (list, tuple) and value and chance.random() < 0.7:
            place = chance.randrange(len(value))
            return kind([*value[:place], self.drawn(value[place], chance), *value[place + chance.randrange(2) :]])
        if kind is dict and value and chance.random() < 0.7:
            key = chance.choice(list(value))
            return value | {key: self.drawn(value[key], chance)}
        return chance.choice(self.values(value) or [value])
