"""Each file's subjects and mutations, as a worker once gave them."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import msgspec

from testmettle.engine.cache.snapshot import digest_of
from testmettle.engine.cache.state import State
from testmettle.model.subjects import Subject

Fields = dict[str, Any]


class Stored(msgspec.Struct):
    """A subject's mutations, with the place where it stood then."""

    first_line: int
    sites: list[int]
    mutations: list[Fields]


class Listing(msgspec.Struct):
    version: str = ""  # Of the file.
    answer: Fields = {}
    subjects: dict[
        str, dict[str, msgspec.Raw]
    ] = {}  # By all that mutations depend on, then by the choice of operators.


class Listings:
    def __init__(
        self, state: State, files: dict[str, str], modules: dict[str, str], frame: Callable[[str], str]
    ) -> None:
        self._state, self._files, self._modules, self._frame = state, files, modules, frame
        self._listings: dict[str, Listing] = {}
        self._changed: set[str] = set()

    def _listing(self, path: str) -> Listing:
        if path not in self._listings:
            self._listings[path] = Listing()
            with suppress(KeyError, msgspec.DecodeError):
                self._listings[path] = msgspec.msgpack.decode(self._state.listings[path], type=Listing)
        return self._listings[path]

    def _version(self, path: str) -> str:
        return f"{self._files.get(path)} {self._modules[path]}"

    def subjects(self, path: str) -> Fields | None:
        listing = self._listing(path)
        return listing.answer if listing.version == self._version(path) else None

    def keep_subjects(self, path: str, answer: Fields) -> None:
        listing = self._listing(path)
        listing.version, listing.answer = self._version(path), answer
        self._changed.add(path)

    def mutations(self, subject: Subject, sites: list[int], choice: str) -> list[Fields] | None:
        """A function keeps its mutations while it and its module's frame stay the same, wherever it moves."""
        try:
            raw = self._listing(subject.path).subjects[self._context(subject)][choice]
            stored = msgspec.msgpack.decode(raw, type=Stored)
        except (KeyError, msgspec.DecodeError):
            return None
        if len(stored.sites) != len(sites):
            return None
        if (stored.first_line, stored.sites) == (subject.first_line, sites):
            return stored.mutations
        shift, numbers = subject.first_line - stored.first_line, {0: 0} | dict(zip(stored.sites, sites, strict=True))
        if not all(site in numbers for fields in stored.mutations for site in fields["sites"]):
            return None
        return [
            fields
            | {end: (fields[end][0] + shift, fields[end][1]) for end in ("start", "end")}
            | {"line": fields["line"] + shift, "sites": [numbers[site] for site in fields["sites"]]}
            for fields in stored.mutations
        ]

    def keep_mutations(self, subject: Subject, sites: list[int], choice: str, mutations: list[Fields]) -> None:
        choices = self._listing(subject.path).subjects.setdefault(self._context(subject), {})
        with suppress(UnicodeError):
            choices[choice] = msgspec.Raw(msgspec.msgpack.encode(Stored(subject.first_line, sites, mutations)))
        self._changed.add(subject.path)

    def _context(self, subject: Subject) -> str:
        is_movable = subject.is_function and not self._listing(subject.path).answer.get("has_pragmas")
        around = self._frame(subject.path) if is_movable else self._version(subject.path)
        return digest_of([around, subject.module, subject.name, subject.source, is_movable or subject.first_line])

    def store(self) -> bool:
        """Whether anything was new."""
        changed, self._changed = self._changed, set()
        for path in changed:
            listing = self._listings[path]
            present = {self._context(Subject(**fields)) for fields in listing.answer.get("subjects", ())}
            listing.subjects = {context: stored for context, stored in listing.subjects.items() if context in present}
            with suppress(UnicodeError):
                self._state.listings[path] = msgspec.Raw(msgspec.msgpack.encode(listing))
        return bool(changed)
