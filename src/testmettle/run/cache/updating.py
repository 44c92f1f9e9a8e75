"""Brings a cached recording up to date by running only the tests that a change touches."""

from collections.abc import Collection
from dataclasses import replace

from testmettle import protocol
from testmettle.model.baseline import STARTUP, Record
from testmettle.run.baseline import Recorder, SuiteRun
from testmettle.run.cache.changes import Comparison, Everything
from testmettle.run.recording import Recording, baseline_from, joined_fixture


class Update:
    """`old` has today's site numbers. Afterwards, the comparison's change has every test that is affected."""

    def __init__(self, old: Recording, comparison: Comparison, recorder: Recorder) -> None:
        self._old, self._comparison, self._recorder = old, comparison, recorder
        self._change = comparison.change
        baseline = baseline_from(old)
        self._writers = {baseline.tests[place].case.key for place in baseline.writers}
        self._due: set[str] = set()
        self.reason = ""  # Why any test may be affected, if that turns out to be so.

    def recording(self) -> Recording:
        first = self._recorder.run(self._choose, is_shown=True, stops=not self._recorder.skips_failing)
        if len(first.tests) < len(first.collection.cases) and first.is_whole and not first.failures:
            merged = self._merged(first)
            if self._old.unfinished or not self._spreads(merged, first.tests.keys()):
                if self._old.unfinished or first.recording().noted("claim") - self._old.shared:
                    self._recorder.find_shared(merged)
                return merged
        is_all = len(first.tests) == len(first.collection.cases) or not first.is_whole or bool(first.failures)
        recording = self._recorder.record(first=first if is_all else None)
        self._spreads(recording, recording.tests.keys())
        return recording

    def _choose(self, collection: protocol.Collection) -> Collection[str] | None:
        keys = [case.key for case in collection.cases]
        for startup in (record for record in collection.records if record.key == STARTUP):
            self._comparison.compare_startup(self._old.startup, startup)
        try:
            self._comparison.compare_imports(collection.state, keys)
        except Everything as everything:
            self.reason = str(everything)
            self._recorder.progress.announce(f"The cache is not used after all, because {self.reason}.")
        old = self._old
        is_unsettled = old.opaque or old.left_out or old.serial_tests or self._writers.difference(keys)
        if self.reason or self._change.must_run_all or is_unsettled:
            return None
        stale = self._change.touched | old.unfinished
        due = [place for place, key in enumerate(keys) if key in stale or key not in old.tests]
        self._due = {keys[place] for place in due}
        return {*self._due, *self._writers.intersection(keys[: max(due, default=0)])}

    def as_far_as(self, run: SuiteRun) -> Recording:
        """Give all that is known, where this run was cut short."""
        return run.recording() if len(run.chosen) == len(run.collection.cases) else self._merged(run)

    def _merged(self, run: SuiteRun) -> Recording:
        """Give the old recording, with this run's records in place of those that it had."""
        old, fresh = self._old, run.recording()
        tests = {case.key: old.tests[case.key] for case in fresh.cases if case.key in old.tests}
        for key, record in fresh.tests.items():
            # A mere prerequisite may run other lines here than in the suite, as when it is first to import something.
            if key in tests and key not in self._due and _ends_alike(tests[key], record):
                continue
            # Fixtures that earlier tests set up were alive during it in the whole suite, though not in this run.
            alive = dict.fromkeys([*(tests[key].fixtures if key in tests else ()), *record.fixtures])
            tests[key] = replace(record, fixtures=tuple(alive))
        used = {key for record in tests.values() for key in record.fixtures}
        fixtures = {key: record for key, record in (old.fixtures | fresh.fixtures).items() if key in used}
        used_unseen = {fixture for key in tests.keys() - fresh.tests.keys() for fixture in tests[key].fixtures}
        for key in used_unseen & fresh.fixtures.keys():
            fixtures[key] = joined_fixture(old.fixtures[key], fresh.fixtures[key])
        lasting = frozenset(
            note for record in old.records() for note in record.notes if note[0] in ("variable", "outside", "defaults")
        )
        notes = old.ending.notes | fresh.ending.notes | lasting
        return replace(
            old,
            cases=fresh.cases,
            tests=tests,
            fixtures=fixtures,
            startup=fresh.startup,
            ending=replace(fresh.ending if old.unfinished else old.ending, notes=notes),
            state=fresh.state,
            unfinished=old.unfinished & tests.keys() - fresh.tests.keys(),
        )

    def _spreads(self, new: Recording, ran: Collection[str]) -> bool:
        """Mark the tests that now act otherwise, and all after one that leaves another state.

        Says whether any of those has not been run.
        """
        old, touched = self._old, self._change.touched
        baseline = baseline_from(new)
        sharing = {baseline.tests[place].case.key for resource in baseline.resources for place in resource.writers}
        old_writers = [case.key for case in old.cases if case.key in self._writers]
        new_writers = {baseline.tests[place].case.key for place in baseline.writers}
        turns = iter(old_writers)
        has_other_state = not self._writers.issubset(new.tests)
        is_incomplete = False
        for test in baseline.tests:
            key, record, before = test.case.key, test.record, old.tests.get(test.case.key)
            if has_other_state or not before or (key in ran and _differs(before, record)):
                touched.add(key)
                is_incomplete |= key not in ran
            if key in self._writers or key in new_writers:
                is_same = before is not None and before.effect == record.effect and next(turns, None) == key
                is_comparable = key not in sharing and bool(record.effect and record.effect.digest)
                has_other_state |= not is_same or (key in touched and not is_comparable)
        return is_incomplete


def _ends_alike(before: Record, after: Record) -> bool:
    return (before.outcome, before.effect) == (after.outcome, after.effect)


def _differs(before: Record, after: Record) -> bool:
    return (before.outcome, before.sites) != (after.outcome, after.sites)
