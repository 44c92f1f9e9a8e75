"""An evil mutation and what became of it. Pure."""

from collections.abc import Mapping, Sequence
from functools import cached_property

from testmettle.model.flaky import Control
from testmettle.model.observations import Observation
from testmettle.model.trials import TestId, Verdict
from testmettle.mutation.explaining import explain, quoted, squeezed
from testmettle.mutation.identity import identity, short_id
from testmettle.mutation.text import shared_length
from testmettle.mutation.weighing import Weight, weigh
from testmettle.results.accepted import covering_identities
from testmettle.results.changes import Change, change_between
from testmettle.results.diffs import find_hunk
from testmettle.results.entries import Entries, Entry
from testmettle.results.evidence import Evidence
from testmettle.results.tally import counted_verdict

Reasons = Mapping[str, Mapping[str, str]]
"""Why mutations are accepted: by their subject's expression, then by their identity."""

# Of the characters that two texts start with alike, so many are shown. Quotes are cut at three times as many.
_LEAD_IN = 20


class Mutant:
    """What is dear to work out is left until it is asked for, and what may be as long as the subject is not kept."""

    def __init__(
        self, entry: Entry, entries: Entries, reasons: Reasons, observations: Mapping[str, Observation]
    ) -> None:
        self._entry, self._entries, self._reasons, self._observations = entry, entries, reasons, observations
        self.subject = entry.subject
        self.identification = entry.identification
        self.expression = entry.subject.expression
        self.path = entry.subject.path
        self.verdict = counted_verdict(entry.result, entries.run.criteria)
        self.runtime = entry.result.runtime
        self.operator = entry.details.operator
        self.code = self.identification.rpartition(":")[2]
        self.id = short_id(self.expression, self.path, self.code)

    def __repr__(self) -> str:
        return f"<Mutant {self.id} {self.path}:{self.line} {self.verdict.value}>"

    @property
    def session_id(self) -> str:
        return self._entries.session_id

    @property
    def file_digest(self) -> str | None:
        """The SHA-256 of its file as the run read it."""
        digest: str | None = self._entries.facts.get("sources", {}).get(self.path)
        return digest

    @property
    def source(self) -> str:
        """The subject's lines with the edit made."""
        return self._entry.source

    @property
    def diff(self) -> str:
        """Unified, with lines numbered from the subject's first."""
        return self._entry.diff or ""

    @property
    def evidence(self) -> Evidence:
        return self._entry.evidence

    @property
    def is_caught(self) -> bool:
        return self.verdict.is_caught

    @property
    def is_alive(self) -> bool:
        """Accepted or not."""
        return self.verdict in (Verdict.SURVIVED, Verdict.UNREACHED)

    @property
    def is_open(self) -> bool:
        """Alive or inconclusive, and not accepted: what fails a run."""
        return not self.is_caught and self.accepted is None

    @property
    def is_placed(self) -> bool:
        """Whether its lines are the file's. Ruby's mutant reformats a subject."""
        return self.subject.first_line is not None and self._entries.run.is_ours

    @cached_property
    def identity(self) -> str:
        """The same in another session, though lines have moved or the code was reformatted."""
        return identity(self.expression, self.subject.source, self.source)

    @cached_property
    def accepted(self) -> str | None:
        """The reason for which it is accepted. None for one that is caught."""
        reasons = None if self.is_caught else self._reasons.get(self.expression)
        return next(filter(None, map(reasons.get, self.identities)), None) if reasons else None

    @property
    def identities(self) -> tuple[str, ...]:
        """Those of the accepted entries that would cover it, the narrowest first."""
        return covering_identities(self.expression, self.identity, self.operator)

    @cached_property
    def line(self) -> int | None:
        """Of the first changed character. In a Ruby session, the subject's first."""
        if (line := self._entry.details.line) is not None:
            return line
        first = self.subject.first_line
        hunk = find_hunk(self.subject.source, self.source, context=0) if self.is_placed else None
        return first + hunk.first_change if hunk and first is not None else first

    @property
    def change(self) -> Change | None:
        """None unless it is placed."""
        if not self.is_placed:
            return None
        return change_between(self.subject.source, self.source, self.subject.first_line or 0, self._entry.details.span)

    @cached_property
    def explanation(self) -> str:
        """A sentence on why it was not caught, with code in backticks. Empty for one that was."""
        if self.is_caught:
            return ""
        if self.verdict is Verdict.UNREACHED:
            return "No test runs this code."
        seen = self.evidence
        if self.verdict is Verdict.INCONCLUSIVE:
            return seen.error.message if seen.error else "The tests that failed also fail with nothing mutated."
        has_ended = seen.limit is not None or seen.status is not None or seen.is_signalled
        if not seen.outcome and (has_ended or self.is_placed):
            fate = "ran out of time" if seen.limit is not None else "crashed"
            return f"The tests {fate}, which `coverage-criteria` does not count as caught."
        if not (change := self.change):
            return "No test notices this change."
        return explain(self.operator, self.subject.source, self._start(change), change.original, change.replacement)

    @cached_property
    def weight(self) -> Weight:
        """How much a test for it is likely to be worth."""
        if not (change := self.change):
            return Weight()
        return weigh(self.operator, self.subject.source, self._start(change), change.original, change.replacement)

    @property
    def minor(self) -> str | None:
        """Why it ranks last, if it does."""
        return self.weight.minor

    @property
    def observation(self) -> Observation | None:
        """What `mettle show` or `mettle suggest` saw of a survivor, if its code and those tests are unchanged."""
        return self._observations.get(self.id) if self.verdict is Verdict.SURVIVED else None

    def _start(self, change: Change) -> tuple[int, int]:
        return change.start[0] - (self.subject.first_line or 0), change.start[1]

    @property
    def killer(self) -> TestId | None:
        """The test that failed, or that never ended."""
        trial, tests = self._entry.result.trial, self._entries.tests
        if not trial or not self.is_caught:
            return None
        if trial.failed:
            return trial.failed[0]
        return tests[trial.killer] if trial.killer is not None and 0 <= trial.killer < len(tests) else None

    @property
    def killers(self) -> list[TestId] | None:
        """Every test that catches it. None without `--matrix`."""
        places = self._entry.result.killers
        return None if places is None else self._entries.tests_at(places)

    @property
    def tests(self) -> Sequence[TestId]:
        """Those that run the line. Without a journal, those of its subject."""
        if self.verdict is Verdict.UNREACHED:
            return []
        places = self._entry.details.reached_by
        return self._entries.without_skipped(self.subject.tests if places is None else self._entries.tests_at(places))

    @property
    def may_run_at_import(self) -> bool:
        return self._entry.details.reached_by is None

    @property
    def controls(self) -> tuple[Control, ...]:
        """How the flaky tests that failed fared by themselves, with the mutation and without."""
        return self._entry.result.controls


def change_text(mutant: Mutant) -> str:
    """Put the edit in one short line."""
    if not (change := mutant.change):
        return mutant.identification
    old, new = (squeezed(text) for text in (change.original, change.replacement))
    if (same := shared_length(old, new)) > 2 * _LEAD_IN:  # Or both would be cut before they differ.
        old, new = (f"...{text[same - _LEAD_IN :]}" for text in (old, new))
    return f"{quoted(old)} -> {quoted(new) if new else 'nothing'}"
