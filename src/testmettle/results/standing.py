"""What is open now: the newest whole run, as the partial runs since have left it."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from testmettle.model.results import Result
from testmettle.model.trials import TestId
from testmettle.mutation.identity import site_of, sites_in
from testmettle.mutation.source import decode
from testmettle.project.layout import read_code
from testmettle.results.entries import NO_DETAILS, Details, Entries, Entry, Section, SubjectEntry
from testmettle.results.lookup import PastSessions
from testmettle.results.mutants import Mutant
from testmettle.results.review import Review

Name = tuple[str, str]
"""A subject's path and expression. Namesakes, such as a property's getter and setter, share one."""


def standing_review(past: PastSessions) -> Review:
    """Join the sessions back to the newest whole one. Of each mutation, the newest verdict counts."""
    past.require_session()
    newest, *earlier = _back_to_whole(past)
    if not earlier:
        return newest
    joined = _Joined(newest.entries, cache(lambda path: f"\n{current_text(past.root, path)}\n"))
    for review in (newest, *earlier):
        joined.add(review, is_newest=review is newest)
    return Review(joined.finish([newest, *earlier]), newest.accepted, newest.observations)


def current_text(root: Path, path: str) -> str:
    """Read a source file as it is now. One that is gone, or is no Python, is empty."""
    try:
        return decode(path, "", read_code(root / path)).text
    except SyntaxError:
        return ""


def open_targets(past: PastSessions) -> list[str]:
    """Name all that is open for `mettle run`: by its id, or by its subject if that has been edited since."""
    text_of = cache(lambda path: f"\n{current_text(past.root, path)}\n")
    targets = []
    for mutant in standing_review(past).open:
        text = text_of(mutant.path)
        if f"\n{mutant.subject.source}\n" in text:
            targets.append(mutant.id)
        elif _may_exist(mutant.subject, text):
            targets.append(mutant.expression)
    return list(dict.fromkeys(targets))


def _back_to_whole(past: PastSessions) -> Iterator[Review]:
    for place, review in enumerate(past.reviews()):
        if review.run.is_ours or not place:
            yield review
            if not (review.partial and review.run.is_ours):
                return


def _may_exist(subject: SubjectEntry, text: str) -> bool:
    """Tell whether a subject is still in its file, by its name or else by its first line."""
    name = re.split(r"[:.]", subject.expression)[-1]
    mark = rf"\b{name}\b" if name.isidentifier() else re.escape(subject.source.partition("\n")[0].strip())
    return re.search(mark, text) is not None


class _Joined:
    """Takes sessions from the newest to the oldest, and keeps what no newer one has tried."""

    def __init__(self, newest: Entries, text_of: Callable[[str], str]) -> None:
        self._text_of = text_of
        self._entries = Entries(newest.session_id, run=newest.run, ending=newest.ending, journal=newest.journal)
        self._tests: dict[TestId, int] = {}
        self._subjects: dict[tuple[Name, str, int], SubjectEntry] = {}  # By name, text, and how many like it precede.
        self._identities: set[str] = set()  # Of the newer sessions.
        self._statements: dict[Name, set[str]] = {}  # As the newest session with that name had them.

    def add(self, review: Review, is_newest: bool) -> None:
        renumbered = self._renumbering(review.entries.tests)
        mutants = {mutant.identification: mutant for mutant in review.mutants}
        seen: Counter[tuple[Name, str]] = Counter()
        statements: dict[Name, set[str]] = {}
        for section in review.sections:
            subject, text = section.subject, self._text_of(section.subject.path)
            name = subject.path, subject.expression
            seen[name, subject.source] += 1
            key = name, subject.source, seen[name, subject.source]
            if review.partial:
                statements.setdefault(name, set()).update(sites_in(subject.expression, subject.source))
            if is_newest or key in self._subjects or f"\n{subject.source}\n" in text:
                self._take(section, key, renumbered)
            elif name not in self._statements and _may_exist(subject, text):
                self._take(section, key, renumbered)  # It was edited, and has not been tried since.
            elif kept := [one for one in section.mutations if self._is_left(name, mutants[one.identification])]:
                self._take(Section(replace(subject, mutations=len(kept), controls=0), kept), key, renumbered)
        self._statements = statements | self._statements
        if review.partial:
            self._identities.update(mutant.identity for mutant in review.mutants)

    def _is_left(self, name: Name, mutant: Mutant) -> bool:
        """Of an edited subject's mutation: whether its statement is unchanged, and no newer run has tried it."""
        return site_of(mutant.identity) in self._statements.get(name, ()) and mutant.identity not in self._identities

    def _take(self, section: Section, key: tuple[Name, str, int], renumbered: Callable[..., tuple[int, ...]]) -> None:
        old, entries = section.subject, self._entries
        if key not in self._subjects:
            name = old.identification
            while name in entries.subjects:  # Another text of it began on the same line.
                name = f"'{name}"
            self._subjects[key] = entries.subjects[name] = replace(old, identification=name)
        subject = entries.subjects[self._subjects[key].identification]
        shift = (subject.first_line or 0) - (old.first_line or 0)
        for entry in section.entries:
            result = _moved_result(entry.result, subject.identification, renumbered)
            if result.identification not in entries.results:
                entries.results[result.identification] = result
                entries.details[result.identification] = _moved_details(entry, shift, renumbered)
                if entry.imported:
                    entries.imported[result.identification] = entry.imported
        entries.subjects[subject.identification] = replace(subject, mutations=max(subject.mutations, old.mutations))

    def _renumbering(self, tests: Sequence[TestId]) -> Callable[[Sequence[int]], tuple[int, ...]]:
        """Make a function from one session's places of tests to the joined ones. Shared lists stay shared."""
        places = [self._tests.setdefault(test, len(self._tests)) for test in tests]
        made: dict[int, tuple[Sequence[int], tuple[int, ...]]] = {}

        def renumbered(old: Sequence[int]) -> tuple[int, ...]:
            if id(old) not in made:
                made[id(old)] = old, tuple(places[place] for place in old if 0 <= place < len(places))
            return made[id(old)][1]

        return renumbered

    def finish(self, reviews: Sequence[Review]) -> Entries:
        entries, oldest = self._entries, reviews[-1]
        entries.tests = list(self._tests)
        tried = Counter(result.subject for result in entries.results.values() if result.kind == "evil")
        for name, subject in entries.subjects.items():
            entries.subjects[name] = replace(subject, mutations=max(subject.mutations, tried[name]))
        sources = {path: one for review in reviews[::-1] for path, one in review.facts.get("sources", {}).items()}
        entries.facts = {"standing": [review.session_id for review in reviews], "sources": sources}
        entries.facts["skipped"] = oldest.facts.get("skipped", [])
        entries.facts["lacks_whole_run"] = oldest.partial is not None
        return entries


def _moved_result(result: Result, subject: str, renumbered: Callable[..., tuple[int, ...]]) -> Result:
    trial = result.trial
    if trial and trial.killer is not None:
        trial = replace(trial, killer=next(iter(renumbered((trial.killer,))), None))
    return replace(result, subject=subject, trial=trial, killers=result.killers and renumbered(result.killers))


def _moved_details(entry: Entry, lines: int, renumbered: Callable[..., tuple[int, ...]]) -> Details:
    details = entry.details
    if details is NO_DETAILS:
        return details
    if details.span:
        (first, start), (last, end) = details.span
        details = replace(details, span=((first + lines, start), (last + lines, end)))
    reached_by = details.reached_by and renumbered(details.reached_by)
    return replace(details, line=details.line and details.line + lines, reached_by=reached_by)
