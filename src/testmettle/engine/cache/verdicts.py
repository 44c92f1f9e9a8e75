"""Keeps verdicts, and decides which of them still stand."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from enum import IntEnum

import msgspec

from testmettle.engine.cache.snapshot import digest_of
from testmettle.engine.cache.state import State
from testmettle.engine.plan import Planner
from testmettle.engine.strays import Marks
from testmettle.engine.survey import Survey
from testmettle.model.results import Result
from testmettle.model.subjects import Mutation, Subject
from testmettle.model.trials import Trial, Verdict

NEUTRAL = "neutral"


class Scope(IntEnum):
    """The tests that can see a mutation."""

    REACHING = 0
    STATE = 1  # All, through what those that reach it leave behind.
    IMPORT = 2  # All.


class Entry(msgspec.Struct, array_like=True):
    generation: int
    scope: Scope
    result: Result  # Without places in the suite, which shift.
    culprit: str | None = None  # A test's key.
    strays: set[int] | None = None  # Their marks. None is any function.


Entries = dict[str, dict[str, Entry]]  # By subject, then by code.


@dataclass(frozen=True)
class Recalled:
    result: Result | None = None  # If it stands.
    owed: Sequence[int] = ()  # Else, for a survivor: the only tests that it has not yet passed as they are now.


class Verdicts:
    def __init__(
        self, state: State, survey: Survey, planner: Planner, subjects: Iterable[Subject], scrub: Callable[[str], str]
    ) -> None:
        """`subjects` are all those of the files in question, selected or not. `scrub` takes secrets out of a text."""
        self._state, self._survey, self._planner, self._scrub = state, survey, planner, scrub
        self._places = {test.key: place for place, test in enumerate(survey.tests)}
        self._ages = [state.ages.tests.get(test.key, 0) for test in survey.tests]
        self._touching = {site for name in survey.writers for site in survey.mentions.get(name, ())}
        self._marks, self._newest_function = Marks(survey), max(state.ages.functions.values(), default=0)
        self._subjects: defaultdict[str, list[Subject]] = defaultdict(list)
        for subject in subjects:
            self._subjects[subject.path].append(subject)
        self._keys: dict[Subject, str] = {}
        self._entries: dict[str, Entries] = {}
        self._changed: set[str] = set()
        self._owing: set[Mutation] = set()
        self._concerns: dict[tuple[str, tuple[int, ...]], list[int]] = {}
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
            self._entries[path] = {
                key: stored.get(key, {}) for key in map(self._keys.__getitem__, self._subjects[path])
            }
        return self._entries[path][self._keys[subject]]

    def _scope(self, mutation: Mutation) -> Scope:
        survey, sites, subject = self._survey, self._planner.sites(mutation), mutation.subject
        if subject.path in survey.read_at_import or not survey.at_import.isdisjoint(sites):
            return Scope.IMPORT
        uses_globals = self._touching and not self._touching.isdisjoint(self._planner.sites(subject))
        is_stateful = survey.ending_decides or uses_globals or not survey.stateful.isdisjoint(sites)
        return Scope.STATE if is_stateful else Scope.REACHING

    def _concerned(self, mutation: Mutation) -> list[int]:
        """The tests that run it or read it, and those that they are bound up with."""
        survey, path, sites = self._survey, mutation.subject.path, tuple(self._planner.sites(mutation))
        if (path, sites) not in self._concerns:
            tests = survey.reaching(sites) | survey.readers.get(path, set()) | survey.opaque
            self._concerns[path, sites] = self._planner.in_order(tests)
        return self._concerns[path, sites]

    def _younger_than(self, generation: int) -> frozenset[int]:
        if generation not in self._younger:
            self._younger[generation] = frozenset(test for test, age in enumerate(self._ages) if age > generation)
        return self._younger[generation]

    def neutral(self, subject: Subject) -> Result | None:
        entry = self._of(subject).get(NEUTRAL)
        return replace(entry.result, subject=subject.identification) if entry else None

    def recall(self, mutation: Mutation, is_suspect: Callable[[int], bool]) -> Recalled:
        if not (entry := self._of(mutation.subject).get(mutation.code)):
            return Recalled()
        ages, scope, trial = self._state.ages, self._scope(mutation), entry.result.trial
        if scope is not entry.scope or (trial is None) != (self._planner.plan(mutation) is None):
            return Recalled()
        if entry.generation < max(ages.everything, ages.imports if scope is Scope.IMPORT else 0):
            return Recalled()
        if trial and not self._strays_stand(entry):
            return Recalled()
        if entry.culprit:
            killer, confirmed = self._places.get(entry.culprit), {control.test for control in entry.result.controls}
            if killer is None or (is_suspect(killer) and self._survey.tests[killer].id not in confirmed):
                return Recalled()
        younger = self._younger_than(entry.generation)
        tests = self._concerned(mutation) if younger else []
        stale = younger.intersection(tests) if scope is Scope.REACHING and younger else younger
        if trial and trial.passed and stale:
            self._owing.add(mutation)
            owed = stale.union(tests) if scope is Scope.STATE else stale
            return Recalled(owed=() if self._survey.ending_decides else sorted(owed))
        if trial and not trial.passed and not self._kill_stands(entry, trial, tests, younger, stale):
            return Recalled()
        if trial and entry.culprit:
            trial = replace(trial, killer=self._places[entry.culprit])
        return Recalled(replace(entry.result, subject=mutation.subject.identification, trial=trial))

    def _strays_stand(self, entry: Entry) -> bool:
        ages = self._state.ages.functions
        return entry.generation >= self._newest_function or (
            entry.strays is not None and all(ages.get(mark, 0) <= entry.generation for mark in entry.strays)
        )

    def _kill_stands(
        self, entry: Entry, trial: Trial, tests: list[int], younger: frozenset[int], stale: frozenset[int]
    ) -> bool:
        if entry.culprit is None:  # It failed while collecting, or after the last test.
            return entry.generation >= self._state.ages.collection and not (trial.started and younger)
        if not younger:
            return True
        killer = self._places[entry.culprit]
        witnesses = self._planner.prepared([killer])
        if trial.started > len(witnesses):  # Tests that ran before it may have had a part.
            witnesses += [test for test in tests if test < killer]
        return younger.isdisjoint(witnesses) and (entry.scope is not Scope.REACHING or killer in tests or not stale)

    def keep(self, subject: Subject, mutation: Mutation | None, result: Result, strays: Iterable[int] | None) -> None:
        """`mutation` is None for a control. A result in any doubt drops the one that was there."""
        scrub = self._scrub
        entries, code = self._of(subject), mutation.code if mutation else NEUTRAL
        self._changed.add(subject.path)
        is_sure = result.verdict is not Verdict.INCONCLUSIVE and all(one.confirmed for one in result.controls)
        if not mutation and (result.kind != NEUTRAL or result.verdict is not Verdict.SURVIVED):
            entries.clear()
        elif not is_sure or (mutation and NEUTRAL not in entries):
            entries.pop(code, None)
        else:
            tests, trial = self._survey.tests, result.trial
            culprit = tests[trial.killer].key if trial and trial.killer is not None and not trial.passed else None
            if trial:
                texts = {
                    "output": scrub(trial.output),
                    "log": scrub(trial.log),
                    "failed": tuple(map(scrub, trial.failed)),
                }
                trial = replace(trial, killer=None, tolerated=(), **texts)  # type: ignore[arg-type]
            scope = self._scope(mutation) if mutation else Scope.REACHING
            bare = replace(result, subject="", trial=trial, killers=None)
            marks = None if strays is None else self._marks.of(strays)
            if mutation in self._owing and code in entries:  # It still rests on the tests that it did not run again.
                earlier = entries[code].strays
                marks = None if marks is None or earlier is None else marks | earlier
            entries[code] = Entry(self._state.ages.now, scope, bare, culprit, marks)

    def store(self) -> Collection[str]:
        """Returns the files whose verdicts have changed."""
        changed, self._changed = self._changed, set()
        for path in changed:
            self._state.verdicts.pop(path, None)
            with suppress(UnicodeError):
                self._state.verdicts[path] = msgspec.Raw(msgspec.msgpack.encode(self._entries[path]))
        return changed
