"""Keeps verdicts, and decides which of them still stand."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace

import msgspec

from testmettle import protocol
from testmettle.model.baseline import Baseline
from testmettle.model.plan import Plan
from testmettle.model.results import Result
from testmettle.model.subjects import Mutation, Subject
from testmettle.model.trials import NO_TESTS, Difference, Verdict
from testmettle.run.cache.snapshot import digest_of
from testmettle.run.cache.state import State

NEUTRAL = "neutral"


class Entry(msgspec.Struct, array_like=True):
    generation: int
    result: Result  # Without places in the suite, which shift.
    killer: str | None = None  # A test's key.
    units: frozenset[str] | None = None  # The functions that only the mutant led tests to. None is any.
    ran_at_import: bool = False
    saw_whole_suite: bool = False  # Or had to be shown harmless to all of it.
    difference: Difference | None = None  # Of a survivor at import that only its readers have had to pass.


Entries = dict[str, dict[str, Entry]]  # By subject, then by code.


@dataclass(frozen=True)
class Recalled:
    result: Result | None = None  # If it stands.
    owed: Plan | None = None  # Else, for a survivor: only the tests that it has not yet passed as they are now.
    difference: Difference | None = None  # Those of them that neither run it nor read this cannot tell.


class Verdicts:
    def __init__(self, state: State, baseline: Baseline, subjects: Iterable[Subject]) -> None:
        """`subjects` are all those of the files in question, selected or not."""
        self._state, self._baseline = state, baseline
        self._ages = [state.ages.tests.get(test.case.key, 0) for test in baseline.tests]
        self._units = set(state.units)
        self._subjects: defaultdict[str, list[Subject]] = defaultdict(list)
        for subject in subjects:
            self._subjects[subject.path].append(subject)
        self._keys: dict[Subject, str] = {}
        self._entries: dict[str, Entries] = {}
        self._changed: set[str] = set()
        self._owing: set[Mutation] = set()
        self._younger: dict[int, frozenset[int]] = {}

    def _of(self, subject: Subject) -> dict[str, Entry]:
        if (path := subject.path) not in self._entries:
            stored: Entries = {}
            with suppress(KeyError, msgspec.DecodeError):
                stored = msgspec.msgpack.decode(self._state.verdicts[path], type=Entries)
            seen: Counter[tuple[str, str]] = Counter()
            for one in self._subjects[path]:
                seen[one.name, one.source] += 1
                self._keys[one] = digest_of([one.module, one.name, one.source, seen[one.name, one.source]])
            keys = (self._keys[one] for one in self._subjects[path])
            self._entries[path] = {key: stored.get(key, {}) for key in keys}
        return self._entries[path][self._keys[subject]]

    def _younger_than(self, generation: int) -> frozenset[int]:
        if generation not in self._younger:
            self._younger[generation] = frozenset(test for test, age in enumerate(self._ages) if age > generation)
        return self._younger[generation]

    def neutral(self, subject: Subject) -> Result | None:
        entry = self._of(subject).get(NEUTRAL)
        return replace(entry.result, subject=subject.identification) if entry else None

    def recall(self, mutation: Mutation, plan: Plan, flaky: Collection[int]) -> Recalled:
        entry = self._of(mutation.subject).get(mutation.code)
        if not entry or not self._has_same_footing(entry, plan):
            return Recalled()
        result, younger = (
            replace(entry.result, subject=mutation.subject.identification),
            self._younger_than(entry.generation),
        )
        if not result.trial:
            return Recalled(result)
        if entry.difference:
            if entry.generation < self._state.ages.collection or not plan.after_import:
                return Recalled()
            plan = plan.after_import if entry.difference.is_none else plan
        concerned = (
            range(len(self._ages)) if entry.saw_whole_suite or plan.needs_whole_suite else (*plan.tests, *plan.opaque)
        )
        stale = younger.intersection(concerned) if younger else younger
        if not result.verdict.is_caught:
            if not stale:
                return Recalled(result)
            # What it leaves behind may reach any later test, and only the whole suite shows how.
            if (entry.saw_whole_suite and not plan.runs_at_import) or (
                plan.needs_whole_suite and not plan.runs_at_import
            ):
                return Recalled()
            self._owing.add(mutation)
            return Recalled(None, plan.narrowed(stale), entry.difference if plan.runs_at_import else None)
        if entry.killer is None and not result.trial.started and result.trial.status != NO_TESTS:
            return Recalled(result) if entry.generation >= self._state.ages.collection else Recalled()
        if entry.killer is None:  # It failed after the last test, or for want of any.
            return Recalled(result) if not younger and entry.generation >= self._state.ages.tests_gone else Recalled()
        killer = self._baseline.places.get(entry.killer)
        if killer is None or killer in younger:
            return Recalled()
        confirmed = {control.test for control in result.controls}
        if killer in flaky and self._baseline.tests[killer].case.id not in confirmed:
            return Recalled()
        # Tests that ran before it may have had a part.
        if any(test < killer and (entry.saw_whole_suite or self._baseline.tests[test].is_writer) for test in stale):
            return Recalled()
        if entry.saw_whole_suite and entry.generation < self._state.ages.tests_gone:
            return Recalled()
        return Recalled(replace(result, trial=replace(result.trial, killer=killer)))

    def renew(self, mutation: Mutation) -> Result:
        """Let a survivor stand, since none of the tests that it owes can tell."""
        entry = self._of(mutation.subject)[mutation.code]
        entry.generation = self._state.ages.now
        self._changed.add(mutation.subject.path)
        return replace(entry.result, subject=mutation.subject.identification)

    def _has_same_footing(self, entry: Entry, plan: Plan) -> bool:
        """Say whether the plan is of the same kind, and the code that the mutant ran is still there."""
        ages = self._state.ages
        if (entry.result.trial is not None) != plan.is_reached or entry.ran_at_import != plan.runs_at_import:
            return False
        if entry.generation < max(ages.everything, ages.imports if plan.runs_at_import else 0):
            return False
        is_unknown = entry.units is None and plan.is_reached
        return entry.generation >= ages.code or (not is_unknown and self._units.issuperset(entry.units or ()))

    def keep(self, subject: Subject, mutation: Mutation | None, decided: protocol.Decided, plan: Plan | None) -> None:
        """Keep a result, or if it is in any doubt, drop the one that was there. A control has no mutation or plan."""
        result, entries = decided.result, self._of(subject)
        self._changed.add(subject.path)
        bare = replace(
            result, subject="", trial=result.trial and replace(result.trial, killer=None, tolerated=()), killers=None
        )
        if not (mutation and plan):
            if result.kind == NEUTRAL and result.verdict is Verdict.SURVIVED:
                entries[NEUTRAL] = Entry(self._state.ages.now, bare)
            else:
                entries.clear()
            return
        earlier = entries.pop(mutation.code, None)
        is_sure = result.verdict is not Verdict.INCONCLUSIVE and all(one.confirmed for one in result.controls)
        if not is_sure or NEUTRAL not in entries:
            return
        units = None if decided.sites is None else frozenset(self._state.units[site] for site in decided.sites)
        difference = decided.difference
        if mutation in self._owing and earlier:  # It still rests on the tests that it did not run again.
            difference = difference or earlier.difference
            units = None if units is None or earlier.units is None else units | earlier.units
        killer = result.trial.killer if result.trial and result.verdict.is_caught else None
        key = None if killer is None else self._baseline.tests[killer].case.key
        difference = None if result.verdict.is_caught or decided.needed_whole_suite else difference
        entries[mutation.code] = Entry(
            self._state.ages.now, bare, key, units, plan.runs_at_import, decided.needed_whole_suite, difference
        )

    def store(self) -> bool:
        """Say whether anything was new."""
        changed, self._changed = self._changed, set()
        for path in changed:
            self._state.verdicts.pop(path, None)
            with suppress(UnicodeError):
                self._state.verdicts[path] = msgspec.Raw(msgspec.msgpack.encode(self._entries[path]))
        return bool(changed)
