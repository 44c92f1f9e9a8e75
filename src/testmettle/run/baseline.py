"""Runs the suite unmutated, and gets to the bottom of a run that fails."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol

from testmettle import protocol
from testmettle.model.baseline import ENDING, STARTUP, Case, Record
from testmettle.model.flaky import FlakyTests
from testmettle.model.trials import NO_TESTS, TestId
from testmettle.pool.workers import Worker, on_each
from testmettle.run.recording import Recording, baseline_from, merged_fixtures
from testmettle.run.refusals import stopped_suite, test_fails

# A test that fails half the time gets through one of five more tries, in 31 cases of 32.
SECOND_CHANCES = 5
# More failing tests than this are a broken suite, and no bad luck.
MOST_DOUBTED = 5
# A test that runs this much longer than the whole suite once did is waiting for something that another run holds.
PATIENCE_TIMES, PATIENCE_SECONDS = 10, 20.0


class Progress(Protocol):
    def announce(self, step: str) -> None: ...
    def collected(self, tests: int) -> None: ...
    def ran(self, test: TestId, has_failed: bool) -> None: ...


@dataclass
class SuiteRun:
    """One run of some tests, in a process of their own."""

    collection: protocol.Collection
    ending: protocol.Ending = protocol.Ending(0, False, "", "")  # noqa: RUF009
    records: list[Record] = field(default_factory=list)
    chosen: Sequence[str] = ()  # The keys of the tests that are to run.

    @property
    def tests(self) -> dict[str, Record]:
        return {record.key: record for record in self.records if record.kind == "test"}

    @property
    def failures(self) -> dict[str, Record]:
        return {
            record.key: record for record in (*self.collection.records, *self.records) if record.outcome == "failed"
        }

    @property
    def passing(self) -> set[str]:
        return {key for key, record in self.tests.items() if record.outcome == "passed"}

    @property
    def is_whole(self) -> bool:
        """It got to its end, and failing tests are all that may be wrong."""
        has_no_tests = self.ending.status == NO_TESTS and bool(self.failures)
        return self.ending.is_finished and (self.ending.status in (0, int(bool(self.failures))) or has_no_tests)

    def id_of(self, key: str) -> TestId:
        return next((case.id for case in self.collection.cases if case.key == key), key)

    def recording(self) -> Recording:
        outside = {
            record.key: record for record in (*self.collection.records, *self.records) if record.kind == "outside"
        }
        recording = Recording(list(self.collection.cases), self.tests, merged_fixtures(self.records))
        recording.startup, recording.ending = (
            outside.get(STARTUP, recording.startup),
            outside.get(ENDING, recording.ending),
        )
        recording.state, recording.fallbacks = dict(self.collection.state), list(self.collection.fallbacks)
        return recording


Choose = Callable[[protocol.Collection], Collection[str] | None]
"""Gives the keys of the collected tests to run, or None for all."""


@dataclass
class Recorder:
    workers: Sequence[Worker]
    flaky: FlakyTests
    progress: Progress
    skips_failing: bool = False
    reads_xdist_variables: bool = False
    on_collected: Callable[[protocol.Collection], None] = lambda collection: None
    command: str = ""  # That of a unittest or Django suite.
    left_out: dict[str, Record] = field(default_factory=dict)  # With the id in place of the key.
    serial_tests: list[TestId] = field(default_factory=list)
    shown: SuiteRun | None = None  # The last run whose progress was shown, as far as it has got.
    _patience: float | None = None

    def run(
        self,
        choose: Choose = lambda collection: None,
        *,
        keys: Sequence[str] | None = None,
        worker_number: int = 0,
        is_plain: bool = False,
        is_serial: bool = False,
        is_shown: bool = False,
        is_reversed: bool = False,
        stops: bool = False,
        fresh_chance: bool = False,
    ) -> SuiteRun:
        """Run the chosen tests once. With `keys`, only those are collected and run. `stops` at the first failure."""
        worker = self.workers[worker_number]
        start = protocol.StartBaseline(is_plain, is_serial or bool(self.serial_tests), not fresh_chance, keys)
        if isinstance(collection := worker.ask(start), protocol.Ending):
            return SuiteRun(protocol.Collection([], []), collection)
        run, chosen = SuiteRun(collection), choose(collection) if keys is None else set(keys)
        cases = {
            case.key: case for case in collection.cases[:: -1 if is_reversed else 1] if self._is_wanted(case, chosen)
        }
        if stops and run.failures.keys() - self.left_out.keys():
            cases = {}
        run.chosen = list(cases)
        if is_shown:
            self.shown = run
            self.on_collected(collection)
            self.progress.collected(len(cases))

        def on_event(event: protocol.Recorded) -> None:
            run.records.append(record := event.record)
            if is_shown and record.kind == "test":
                self.progress.ran(cases[record.key].id, record.outcome == "failed")

        tolerated = [key for key, case in cases.items() if self.flaky(case.id)] if stops else None
        run.ending = worker.ask(protocol.FinishBaseline(list(cases), tolerated, self._patience, fresh_chance), on_event)
        return run

    def _is_wanted(self, case: Case, chosen: Collection[str] | None) -> bool:
        is_left_out = case.key in self.left_out or any(case.id == record.key for record in self.left_out.values())
        return not is_left_out and (chosen is None or case.key in chosen)

    def record(self, choose: Choose = lambda collection: None, first: SuiteRun | None = None) -> Recording:
        """Record the chosen tests. Raises `SuiteFails` unless each passes, or may be left out."""
        first = first or self.run(choose, is_shown=True, stops=not (self.skips_failing or self.reads_xdist_variables))
        if self._needs_serial(first, choose):
            first = self.run(choose)
        recording = first.recording() if first.is_whole and not first.failures else self._investigate(first, choose)
        recording.left_out = {key: record.key for key, record in self.left_out.items()}
        recording.serial_tests = self.serial_tests
        self.find_shared(recording)
        return recording

    def _needs_serial(self, first: SuiteRun, choose: Choose) -> bool:
        """Some suites skip tests, or their set-up, when the environment says that this is an xdist worker."""
        has_skips = len(first.passing) < len(first.tests) or any(
            any(one.noted("skips")) for one in first.collection.records
        )
        if not self.reads_xdist_variables or (first.is_whole and not (first.failures or has_skips)):
            return False
        serial = self.run(choose, is_serial=True)
        if serial.passing > first.passing:
            self.serial_tests = [serial.id_of(key) for key in serial.tests if key in serial.passing - first.passing]
        return bool(self.serial_tests)

    def _investigate(self, first: SuiteRun, choose: Choose) -> Recording:
        """Tell a failing suite from a flaky one, and from one that only fails with probes."""
        runs = [first]
        plain = self._plain_run(choose, runs)
        self._patience = PATIENCE_TIMES * sum(record.wall for record in plain.records) + PATIENCE_SECONDS
        tests: dict[str, Record] = {}
        fixtures: list[Record] = []
        for _ in range(SECOND_CHANCES):
            runs.append(run := self.run(choose, fresh_chance=True))
            if not run.is_whole or any(
                record.kind != "test" for key, record in run.failures.items() if key not in self.left_out
            ):
                return replace(plain.recording(), is_blind=True)
            # A test that has passed with probes can do so again, and only then is all its reach known.
            tests = run.tests | {key: record for key, record in tests.items() if record.outcome != "failed"}
            fixtures += run.records
            failing = {key for key, record in tests.items() if record.outcome == "failed"}
            if not failing:
                break
        recording = replace(run.recording(), tests={key: tests[key] for key in run.tests}, opaque=failing)
        recording.fixtures = merged_fixtures(fixtures) | recording.fixtures
        recording.flaky = {key for one in runs for key in one.failures if key in tests} - failing
        return recording

    def _plain_run(self, choose: Choose, runs: list[SuiteRun]) -> SuiteRun:
        """Run the user's own command until no test fails that is neither flaky nor left out."""
        excused: set[str] = set()
        while True:
            runs.append(plain := self.run(choose, is_plain=True, stops=not self.skips_failing and not excused))
            if not plain.is_whole:
                raise stopped_suite(plain.ending, self.command)
            failed = {
                key: one for key, one in plain.failures.items() if key not in self.left_out and key not in excused
            }
            hopeless = self._never_passing(failed, runs, choose)
            for key in hopeless:
                record = replace(failed[key], key=plain.id_of(key))
                if not (self.skips_failing or self.flaky(record.key)):
                    others = {one.id_of(other) for one in runs for other in one.failures if other not in self.left_out}
                    raise test_fails(record, sorted(others - {record.key}), self.command)
                self.left_out[key] = record
            was_cut_short = failed and not self.skips_failing and not excused
            excused.update(failed)
            if not (was_cut_short or (hopeless and self.skips_failing)):
                return plain

    def _never_passing(self, failed: dict[str, Record], runs: list[SuiteRun], choose: Choose) -> list[str]:
        """Give these failing tests more chances: first by themselves, which is quick, and then in the suite."""
        doubted = {key for key, record in failed.items() if record.kind == "test"}
        if sum(not self.flaky(runs[-1].id_of(key)) for key in doubted) > MOST_DOUBTED:
            return list(failed)
        in_suite = doubted & {key for run in runs for key in run.passing}
        alone: set[str] = set()
        for _ in range(SECOND_CHANCES):
            if never := doubted - in_suite - alone:
                alone |= self.run(keys=sorted(never), is_plain=True).passing
        for _ in range(SECOND_CHANCES):  # Passing by itself is not enough: an earlier test may pollute it.
            if alone - in_suite:
                in_suite |= self.run(choose, is_plain=True).passing
        return [key for key in failed if key not in in_suite]

    def find_shared(self, recording: Recording) -> None:
        """Run again the tests that use something outside their sandbox. What they use both times is fixed."""
        baseline = baseline_from(recording)
        claims, has_two = recording.noted("claim"), len(self.workers) > 1 and not self.serial_tests
        doubted = [
            place
            for place, test in enumerate(baseline.tests)
            for record in (test.record, *(recording.fixtures[key] for key in test.record.fixtures))
            if any(kind in ("claim", "program") for kind, _ in record.notes)
        ]
        if recording.is_blind or not (claims or (doubted and has_two)):
            return
        self._patience = PATIENCE_TIMES * baseline.seconds + PATIENCE_SECONDS
        alone, as_in_suite = sorted(set(doubted)), baseline.with_prerequisites(doubted)

        def again(worker: int, tests: Sequence[int] = as_in_suite) -> SuiteRun:
            keys = [baseline.tests[place].case.key for place in tests]
            return self.run(keys=keys, worker_number=worker, fresh_chance=True)

        def failures_side_by_side(tests: Sequence[int]) -> set[str]:
            runs = on_each(self.workers[:2], lambda worker: again(self.workers.index(worker), tests))
            return {key for run in runs for key in run.failures}

        second = again(int(has_two)).recording() if claims else Recording([])
        # Django's database server is fixed too, but each worker has its own database there.
        migrating = [record for record in recording.records() if ("migrates", "") in record.notes]
        own = {
            claim for record in migrating for claim in record.noted("claim") if claim.startswith(("port ", "database "))
        }
        recording.shared |= (claims & second.noted("claim")) - own
        # Nothing shows which ports or locks another program takes, unless two of them collide.
        if has_two and not recording.shared and recording.noted("program"):
            failures = failures_side_by_side(alone)
            recording.contended |= failures_side_by_side(as_in_suite) if failures and alone != as_in_suite else failures
