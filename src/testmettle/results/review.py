"""A session joined with its journal and the accepted list: all that is known of each mutation. Pure."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from testmettle.model.results import Result
from testmettle.model.suspects import Control
from testmettle.model.trials import TestId
from testmettle.mutation.explaining import explain, flattened, quoted
from testmettle.mutation.identity import identity, short_id
from testmettle.mutation.text import shared_ends
from testmettle.results.accepted import Acceptance
from testmettle.results.diffs import find_hunk, shared_length, unified_diff
from testmettle.results.journal import Details, Entries
from testmettle.results.sampling import Estimate, estimate
from testmettle.results.schema import CoverageResult, MutationResult, Session, SubjectResult
from testmettle.results.tally import RecordedVerdict, Tally, is_evil, tally, verdict_of

CAUGHT = ("killed", "timed_out", "crashed")
ALIVE = ("survived", "unreached")


@dataclass(frozen=True)
class Change:
    """Putting `replacement` in place of `original` makes the mutation.

    Lines are the file's, from 1. Columns count characters, from 0. `end` is just past the last character.
    """

    start: tuple[int, int]
    end: tuple[int, int]
    original: str
    replacement: str


class Mutant:
    """An evil mutation and what became of it. What is dear to work out is left until it is asked for."""

    def __init__(self, review: "Review", subject: SubjectResult, result: CoverageResult) -> None:
        self._review, self.subject = review, subject
        self.record: MutationResult = result.mutation_result
        self.identification: str = self.record.mutation_identification
        self.expression: str = subject.expression_syntax
        self.path: str = subject.source_path
        self.verdict: RecordedVerdict = verdict_of(result, review.session)
        self.code: str = self.identification.rpartition(":")[2]
        self.id: str = short_id(self.expression, self.path, self.code)
        journal = review.journal
        self._details: Details | None = journal.details.get(self.identification) if journal else None
        self._result: Result | None = journal.results.get(self.identification) if journal else None

    def __repr__(self) -> str:
        return f"<Mutant {self.id} {self.path}:{self.line} {self.verdict}>"

    @property
    def session_id(self) -> str:
        return self._review.session.session_id

    @property
    def file_digest(self) -> str | None:
        """The SHA-256 of its file as the run read it."""
        digest: str | None = self._review.facts.get("sources", {}).get(self.path)
        return digest

    @property
    def is_caught(self) -> bool:
        return self.verdict in CAUGHT

    @property
    def is_alive(self) -> bool:
        """Accepted or not."""
        return self.verdict in ALIVE

    @property
    def is_open(self) -> bool:
        """Alive or inconclusive, and not accepted: what fails a run."""
        return not self.is_caught and self.accepted is None

    @cached_property
    def identity(self) -> str:
        """The same in another session, though lines have moved or the code was reformatted."""
        return identity(self.expression, self.subject.source, self.record.mutation_source)

    @cached_property
    def accepted(self) -> str | None:
        """The reason for which it is accepted. None for one that is caught."""
        reasons = None if self.is_caught else self._review.reasons.get(self.expression)
        return reasons.get(self.identity) if reasons else None

    @property
    def operator(self) -> str | None:
        return self._details.operator if self._details else None

    @cached_property
    def line(self) -> int | None:
        """Of the first changed character. In a Ruby session, the subject's first."""
        if self._details:
            return self._details.line
        first = self.subject.first_line
        if first is None or not self._review.session.is_ours:
            return first
        hunk = find_hunk(self.subject.source, self.record.mutation_source, context=0)
        return first + hunk.first_change if hunk else first

    @cached_property
    def change(self) -> Change | None:
        """None in a Ruby session, whose source is not as the file has it."""
        first, old, new = self.subject.first_line, self.subject.source, self.record.mutation_source
        if first is None or not self._review.session.is_ours:
            return None
        start, end = _differing(old, new)
        if self._details:  # The whole node reads better than its differing characters.
            low, high = (_offset(old, line - first, column) for line, column in self._details.span)
            if 0 <= low <= high and new.startswith(old[:low]) and new[low:].endswith(old[high:]):
                start, end = low, high
        replacement = new[start : len(new) - (len(old) - end)]
        return Change(_position(old, start, first), _position(old, end, first), old[start:end], replacement)

    @property
    def diff(self) -> str:
        """Unified, with lines numbered from the subject's first."""
        return self.record.mutation_diff or unified_diff(self.subject.source, self.record.mutation_source) or ""

    @cached_property
    def explanation(self) -> str:
        """A sentence on why it was not caught, with code in backticks. Empty for one that was."""
        if self.is_caught:
            return ""
        if self.verdict == "unreached":
            return "No test runs this code."
        if self.verdict == "inconclusive":
            exception = self.record.isolation_result.exception
            return exception.message if exception else "The tests that failed also fail with nothing mutated."
        if not (change := self.change):
            return "No test notices this change."
        if not (seen := self.record.isolation_result).value:
            fate = "ran out of time" if seen.timeout is not None else "crashed"
            return f"The tests {fate}, which `coverage-criteria` does not count as caught."
        start = change.start[0] - (self.subject.first_line or 0), change.start[1]
        return explain(self.operator, self.subject.source, start, change.original, change.replacement)

    @property
    def killer(self) -> TestId | None:
        """The test that failed, or that never ended."""
        trial = self._result.trial if self._result and self.is_caught else None
        if trial and trial.failed:
            return trial.failed[0]
        return next(iter(self._review.tests_at([trial.culprit])), None) if trial and trial.culprit is not None else None

    @property
    def killers(self) -> list[TestId] | None:
        """Every test that catches it. None without `--matrix`."""
        places = self._result.killers if self._result else None
        return None if places is None else self._review.tests_at(places)

    @property
    def tests(self) -> Sequence[TestId]:
        """Those that run the line. Without a journal, those of its subject."""
        if self.verdict == "unreached":
            return []
        places = self._details.reached_by if self._details else None
        return self.subject.tests if places is None else self._review.tests_at(places)

    @property
    def controls(self) -> tuple[Control, ...]:
        """How the suspect tests that failed fared by themselves, with the mutation and without."""
        return self._result.controls if self._result else ()


class Review:
    def __init__(self, session: Session, journal: Entries | None = None, accepted: Sequence[Acceptance] = ()) -> None:
        self.session, self.journal, self.accepted = session, journal, accepted
        self.reasons: dict[str, dict[str, str]] = defaultdict(dict)  # By expression, then by identity.
        for entry in accepted:
            self.reasons[entry.subject][entry.identity] = entry.reason
        self._tests_at: dict[tuple[int, ...], list[TestId]] = {}

    @cached_property
    def mutants(self) -> list[Mutant]:
        """In the session's order: by subject, then by place."""
        mutants = [
            Mutant(self, subject, result)
            for subject in self.session.subject_results
            for result in subject.coverage_results
            if is_evil(result)
        ]
        uses = Counter(mutant.id for mutant in mutants)
        for mutant in mutants:
            if uses[mutant.id] > 1:
                mutant.id = short_id(mutant.identification)
        return mutants

    @cached_property
    def open(self) -> list[Mutant]:
        """Those that fail a run, by path and line."""
        return sorted((one for one in self.mutants if one.is_open), key=lambda one: (one.path, one.line or 0))

    @cached_property
    def tally(self) -> Tally:
        accepted = [mutant for mutant in self.mutants if mutant.accepted is not None] if self.accepted else []
        alive = sum(mutant.is_alive for mutant in accepted)
        return replace(tally(self.session), accepted=alive, accepted_inconclusive=len(accepted) - alive)

    @cached_property
    def estimate(self) -> Estimate | None:
        """Of the whole score, if a budget ended the run."""
        if not self.journal or not self.journal.samples:
            return None
        scored = (one for one in self.mutants if one.is_caught or (one.is_alive and one.accepted is None))
        return estimate({one.identification: one.is_caught for one in scored}, self.journal.samples)

    @property
    def facts(self) -> dict[str, Any]:
        return self.journal.facts if self.journal else {}

    @property
    def is_retry(self) -> bool:
        """Whether the run was given nothing but the ids of mutations."""
        return bool(self.facts.get("retry"))

    @cached_property
    def stale(self) -> list[tuple[Acceptance, str]]:
        """The entries for the code that this session selected which are no longer needed, each with the reason."""
        is_caught: dict[str, bool] = {}
        for mutant in self.mutants:
            if mutant.expression in self.reasons:
                is_caught[mutant.identity] = mutant.is_caught and is_caught.get(mutant.identity, True)
        whys = dict.fromkeys(self.facts.get("gone", ()), "its code has changed or gone")
        whys |= {name: "it is caught now" for name, caught in is_caught.items() if caught}
        return [(entry, whys[entry.identity]) for entry in self.accepted if entry.identity in whys]

    def new_since(self, base: "Review") -> list[Mutant]:
        """The open mutations that `base` had caught, or did not have."""
        known = {mutant.identity for mutant in base.mutants if not mutant.is_caught}
        return [mutant for mutant in self.open if mutant.identity not in known]

    def tests_at(self, places: Sequence[int]) -> list[TestId]:
        """The list is shared between callers."""
        if (key := tuple(places)) not in self._tests_at:
            tests = self.journal.tests if self.journal else []
            self._tests_at[key] = [tests[place] for place in key if 0 <= place < len(tests)]
        return self._tests_at[key]


def _differing(old: str, new: str) -> tuple[int, int]:
    """The part of `old` that differs, in whole words and operators, and never nothing."""
    start, tail = shared_ends(old, new)
    end = len(old) - tail
    if end - start == len(old) - len(new) and "\n" in old[start:end]:  # Lines are removed, as a decorator's are.
        shared = len(re.split(r"\s", old[:start])[-1])
        if old[start - shared : start] == old[end - shared : end] and old[end - shared - 1].isspace():
            return start - shared, end - shared
    if before := re.search(r"(\w{1,80}|[-+*/<>=!&|]{1,3})\Z", old[max(start - 80, 0) : start]):
        start -= len(before[0])
    if after := re.match(r"\w+|[-+*/<>=!&|]+", old[end : end + 80]):
        end += len(after[0])
    return start, min(max(end, start + 1), len(old))


def _offset(source: str, line: int, column: int) -> int:
    """From a line of `source` and a column in UTF-8 bytes. Negative if there is no such line."""
    lines = source.split("\n")
    if not 0 <= line < len(lines):
        return -1
    return (
        sum(map(len, lines[:line])) + line + len(lines[line].encode(errors="replace")[:column].decode(errors="ignore"))
    )


def _position(source: str, offset: int, first_line: int) -> tuple[int, int]:
    return first_line + source.count("\n", 0, offset), offset - source.rfind("\n", 0, offset) - 1


def change_text(mutant: Mutant) -> str:
    """The edit in one short line."""
    if not (change := mutant.change):
        return mutant.identification
    old, new = (" ".join(flattened(text).split()) for text in (change.original, change.replacement))
    if (same := shared_length(old, new)) > 40:  # Or both would be cut before they differ.
        old, new = (f"...{text[same - 20 :]}" for text in (old, new))
    return f"{quoted(old)} -> {quoted(new) if new else 'nothing'}"
