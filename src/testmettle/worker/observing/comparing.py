"""Finds where a mutated run of some tests differs from two unmutated ones. Pure."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

from ...model.observations import Difference
from ...mutation.text import shared_length
from .facts import ADDRESS, SHOWN_ONLY
from .messages import ROOT, Call, Facts, Replayed, Watched

LONGEST_SHOWN, LEAD_IN = 70, 20
MOST_FACTS = 8  # Of one script.
LONGEST_CHECK = 180  # Characters.
COARSE = re.compile(r"None|True|False|[A-Z]\w*[a-z](\.\w+)*")  # What the date or chance is unlikely to decide.


@dataclass(frozen=True)
class Changed:
    """A fact that is the same in both unmutated runs, and not so with the mutation."""

    path: str
    original: str
    mutated: str | None  # None if the mutant's value has no such part.


def changes(first: Facts, second: Facts, mutated: Facts, is_chancy: bool = False) -> Iterator[Changed]:
    if first == mutated:
        return
    for path, value in first.items():
        is_steady = second.get(path) == value and not (is_chancy and not COARSE.fullmatch(value))
        if is_steady and mutated.get(path) != value:
            yield Changed(path, value, mutated.get(path))


def telling(first: Replayed, second: Replayed, mutated: Replayed) -> list[tuple[str, Changed | None]]:
    """List the facts that tell a mutant apart, by their roots. None stands for raising or warning at all."""
    if (first.raises, first.warns) != (second.raises, second.warns):
        return []
    found: list[tuple[str, Changed | None]] = []
    if (first.raises and first.raises != mutated.raises) or (first.warns and first.warns != mutated.warns):
        found.append(("", None))
    for root, facts in first.facts.items():
        changed = changes(facts, second.facts.get(root, {}), mutated.facts.get(root, {}))
        found += [(root, one) for one in changed if _may_be_checked(one)]
    return found[:MOST_FACTS]


def _may_be_checked(change: Changed) -> bool:
    is_source = not change.original.startswith(SHOWN_ONLY) and not ADDRESS.search(change.original)
    return is_source and len(change.path) + len(change.original) < LONGEST_CHECK


def evident(found: Iterator[Changed], mutated: Facts) -> Changed | None:
    """Pick the first change for which both values are known."""
    for change in found:
        if change.mutated is not None:
            return change
        if (kind := mutated.get(f"type({change.path})")) is not None:
            return Changed(change.path, change.original, _instance(kind))
        if change.path.startswith("type(") and (inner := change.path[5:-1]) in mutated:
            return Changed(inner, _instance(change.original), mutated[inner])
    return None


def _instance(kind: str) -> str:
    return f"<{kind.removeprefix(SHOWN_ONLY)}>"


def _summary(facts: Facts) -> str:
    return facts.get(ROOT) or _instance(facts.get(f"type({ROOT})", "?"))


class Comparison:
    """Of one test."""

    def __init__(self, test: str, first: Watched, second: Watched, mutated: Watched, mask: Callable[[str], str]):
        self.test, self._first, self._second, self._mutated, self._mask = test, first, second, mutated, mask

    def values(self) -> Iterator[tuple[tuple[int, str, int], list[Changed], Changed | None]]:
        """Give each value of the test's own that differs: all its changes, and the one to show."""
        for key, facts in self._first.values.items():
            if (mutated := self._mutated.values.get(key)) is not None:
                found = list(changes(facts, self._second.values.get(key, {}), mutated, self._second.is_chancy))
                yield from [(key, found, evident(iter(found), mutated))] if found else ()

    @property
    def calls(self) -> list[Call]:
        return self._first.calls

    @property
    def is_steady(self) -> bool:
        """Whether every value that was seen could be compared."""
        first, second = self._first, self._second
        return not second.is_chancy and (first.values, first.calls) == (second.values, second.calls)

    def in_subject(self) -> Difference | None:
        """Find the first call of the subject that ends in another way."""
        for first, second, mutated in zip(self.calls, self._second.calls, self._mutated.calls, strict=False):
            if first.text != second.text:
                continue
            if first.text != mutated.text:
                return self.difference("the next call to end", first.text, mutated.text)
            if found := self._in_call(f"`{self.short(first.text)}`", first.facts, second.facts, mutated.facts):
                return found
        counts = [len(watched.calls) for watched in (self._first, self._second, self._mutated)]
        is_other = counts[0] == counts[1] != counts[2]
        return (
            self.difference("the number of returns and yields seen", str(counts[0]), str(counts[2]))
            if is_other
            else None
        )

    def _in_call(
        self, call: str, first: Mapping[str, Facts], second: Mapping[str, Facts], mutated: Mapping[str, Facts]
    ) -> Difference | None:
        end, other_end = next(iter(first)), next(iter(mutated))
        if end != other_end and end in second:
            old, new = f"{end} {_summary(first[end])}", f"{other_end} {_summary(mutated[other_end])}"
            return self.difference(f"the outcome of {call}", old, new)
        for part, facts in first.items():
            theirs = mutated.get(part, {})
            if change := evident(changes(facts, second.get(part, {}), theirs, self._second.is_chancy), theirs):
                if part != end:
                    what = f"`{self.short(change.path.replace(ROOT, part.strip('`')))}` after {call}"
                elif change.path == ROOT:
                    what = f"what {call} {end}"
                else:
                    name = "error" if end == "raises" else "result"
                    what = f"`{self.short(change.path.replace(ROOT, name))}` of {call}"
                return self.difference(what, change.original, change.mutated or "")
        return None

    def difference(self, what: str, original: str, mutated: str) -> Difference:
        """Mask before cutting, since half of a secret would not be recognised."""
        old, new = (self._mask(text.removeprefix(SHOWN_ONLY)) for text in (original, mutated))
        if (same := shared_length(old, new)) > LONGEST_SHOWN - LEAD_IN and max(len(old), len(new)) > LONGEST_SHOWN:
            old, new = (f"...{text[same - LEAD_IN :]}" for text in (old, new))
        return Difference(what, _cut(old), _cut(new), self.test)

    def short(self, text: str) -> str:
        return _cut(self._mask(text), 2 * LONGEST_SHOWN).replace("`", "'")


def _cut(text: str, length: int = LONGEST_SHOWN) -> str:
    return text if len(text) <= length else f"{text[: length - 3]}..."
