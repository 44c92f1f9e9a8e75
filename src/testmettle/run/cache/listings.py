"""Each file's subjects and mutations, as a worker once gave them."""

from collections.abc import Mapping, Sequence
from contextlib import suppress

import msgspec

from testmettle import protocol
from testmettle.model.plan import Reach
from testmettle.model.subjects import Edit, Mutation, Position, Subject

Choice = tuple[Sequence[str], bool]
"""The operators, and whether only function bodies are mutated."""


class StoredMutation(msgspec.Struct, array_like=True):
    operator: str
    edit: Edit
    code: str
    start: Position
    end: Position
    line: int
    sites: tuple[int, ...]
    changes_literals: bool
    definition: int | None


class StoredSubject(msgspec.Struct, array_like=True):
    names: frozenset[str]
    mutations: list[StoredMutation]


class StoredFile(msgspec.Struct):
    version: str
    listing: protocol.Listing
    subjects: dict[str, msgspec.Raw] = {}  # By the subject's place and the choice.


class Listings:
    def __init__(self, stored: dict[str, msgspec.Raw], files: Mapping[str, str], modules: Mapping[str, str]) -> None:
        """`files` has each file's digest, and `modules` its import name. `store` changes `stored`."""
        self._stored, self._files, self._modules = stored, files, modules
        self._read: dict[str, StoredFile] = {}
        self._changed: set[str] = set()

    def _version(self, path: str) -> str:
        return f"{self._files.get(path)} {self._modules.get(path)}"

    def listing(self, path: str) -> protocol.Listing | None:
        if path not in self._read:
            with suppress(KeyError, msgspec.DecodeError):
                self._read[path] = msgspec.msgpack.decode(self._stored[path], type=StoredFile)
        file = self._read.get(path)
        return file.listing if file and file.version == self._version(path) else None

    def keep_listing(self, path: str, listing: protocol.Listing) -> None:
        self._read[path] = StoredFile(self._version(path), listing)
        self._changed.add(path)

    def mutations(self, subject: Subject, place: int, choice: Choice) -> list[tuple[Mutation, Reach]] | None:
        try:
            stored = msgspec.msgpack.decode(
                self._read[subject.path].subjects[ascii([place, choice])], type=StoredSubject
            )
        except (KeyError, msgspec.DecodeError):
            return None
        return [
            (
                Mutation(subject, one.operator, one.edit, one.code, one.start, one.end, one.line),
                Reach(subject.path, one.sites, stored.names, one.changes_literals, one.definition),
            )
            for one in stored.mutations
        ]

    def keep_mutations(self, subject: Subject, place: int, choice: Choice, found: list[tuple[Mutation, Reach]]) -> None:
        mutations = [
            StoredMutation(
                *(one.operator, one.edit, one.code, one.start, one.end, one.line),
                *(reach.sites, reach.changes_literals, reach.definition),
            )
            for one, reach in found
        ]
        with suppress(UnicodeError):
            stored = msgspec.msgpack.encode(StoredSubject(found[0][1].names if found else frozenset(), mutations))
            self._read[subject.path].subjects[ascii([place, choice])] = msgspec.Raw(stored)
        self._changed.add(subject.path)

    def store(self) -> bool:
        """Say whether anything was new."""
        changed, self._changed = self._changed, set()
        for path in changed:
            with suppress(UnicodeError):
                self._stored[path] = msgspec.Raw(msgspec.msgpack.encode(self._read[path]))
        return bool(changed)
