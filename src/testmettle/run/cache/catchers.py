"""Which test last caught each mutation. This outlasts verdicts, and edits elsewhere in the subject."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cached_property

import msgspec

from testmettle.model.subjects import Mutation, Subject
from testmettle.run.cache.snapshot import digest_of
from testmettle.run.inventory import Inventory

Catches = dict[str, dict[str, str]]
"""Of one file: a test's key, by the subject's label and the mutation's mark."""


class Catchers:
    def __init__(self, stored: Mapping[str, msgspec.Raw], inventory: Inventory) -> None:
        self._stored, self._inventory = dict(stored), inventory
        self._catches: dict[str, Catches] = {}
        self._changed: set[str] = set()
        self._marks: dict[Mutation, str] = {}

    def _in(self, path: str) -> Catches:
        if path not in self._catches:
            self._catches[path] = {}
            with suppress(KeyError, msgspec.DecodeError):
                self._catches[path] = msgspec.msgpack.decode(self._stored[path], type=Catches)
        return self._catches[path]

    @cached_property
    def _labels(self) -> dict[Subject, str]:
        """Namesakes, such as a property's getter and setter, are told apart by their order."""
        seen: Counter[tuple[str, str]] = Counter()
        labels = {}
        for subject in self._inventory.places:
            name = subject.name if subject.name != "<module>" else digest_of(subject.source)
            seen[subject.path, name] += 1
            labels[subject] = f"{name} {seen[subject.path, name]}"
        return labels

    def _mark(self, mutation: Mutation) -> str:
        """So is the same edit of two like lines."""
        if mutation not in self._marks:
            alike = defaultdict(list)
            for sibling in self._inventory.siblings[mutation.subject]:
                lines = edited_lines(sibling)
                alike[edit := ascii([[line.strip() for line in side] for side in lines])].append(sibling)
                self._marks[sibling] = digest_of([edit, len(alike[edit])])[:16]
        return self._marks[mutation]

    def of(self, mutation: Mutation) -> str | None:
        catches = self._in(mutation.subject.path).get(self._labels[mutation.subject])
        return catches.get(self._mark(mutation)) if catches else None

    def subjects_guarded(self, is_guard: Callable[[str], bool]) -> set[Subject]:
        """Those with a mutation that one of these tests caught."""
        return {
            subject
            for subject, label in self._labels.items()
            if any(map(is_guard, set(self._in(subject.path).get(label, {}).values())))
        }

    def set(self, mutation: Mutation, test: str | None) -> None:
        catches = self._in(mutation.subject.path).setdefault(self._labels[mutation.subject], {})
        catches.pop(mark := self._mark(mutation), None)
        catches.update({mark: test} if test else {})
        self._changed.add(mutation.subject.path)

    def stored(self) -> dict[str, msgspec.Raw]:
        """Without the catches of code that is gone."""
        subjects = {(subject.path, label): subject for subject, label in self._labels.items()}
        for path in self._changed:
            kept = {label: marks for label, marks in self._in(path).items() if (path, label) in subjects}
            with suppress(UnicodeError):
                self._stored[path] = msgspec.Raw(msgspec.msgpack.encode(kept))
        return self._stored


def edited_lines(mutation: Mutation) -> tuple[list[str], list[str]]:
    """Give the whole lines that an edit touches, before and after it."""
    source, edit = mutation.subject.source, mutation.edit
    start = source.rfind("\n", 0, edit.offset) + 1
    end = source.find("\n", edit.offset + edit.removed) % (len(source) + 1)
    after = source[start : edit.offset] + edit.inserted + source[edit.offset + edit.removed : end]
    return source[start:end].split("\n"), after.split("\n")
