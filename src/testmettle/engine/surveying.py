"""Runs the survey's passes, and gets to the bottom of a pass that fails."""

import threading
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from testmettle.engine.baseline import is_sound, ran_to_the_end, require_own_source, why_unsound
from testmettle.engine.survey import Surveyed, failures, notes, of_kind
from testmettle.engine.workers import Worker, on_each
from testmettle.model.flaky import FlakyTests
from testmettle.model.trials import TestId
from testmettle.worker.messages import Pass, Record

SKIPPING_ROUNDS = 4
SECOND_CHANCES, MOST_DOUBTED = 5, 5
GRACE = 20.0


@dataclass
class Surveyor:
    workers: Sequence[Worker]
    probed: Sequence[str]
    modules: Mapping[str, str]
    folder: Path
    suspects: FlakyTests
    skip_failing: bool = False
    is_command: bool = False
    serial_tests: list[TestId] = field(default_factory=list)
    skipped: list[Record] = field(default_factory=list)
    contended: set[str] = field(default_factory=set)
    is_blind: bool = False
    files: Sequence[str] | None = None  # The only test files to collect.
    _passes: list[Pass] = field(default_factory=list)

    def everything(self) -> Surveyed:
        forward, backward = self._side_by_side()
        if self._needs_serial(forward):
            self.workers = self.workers[:1]
            forward, backward = self._side_by_side()
        side_by_side_failures = {record.key for run in (forward, backward) if run for record in failures(run)}
        if not is_sound(forward):
            forward, backward = self._investigate(), None
        require_own_source(forward, self.modules)
        if not backward or not (is_sound(backward) or self._fails_by_order(backward, 3 * forward.wall + GRACE)):
            backward = self._pass(self.workers[:2][-1], reverse=True, patience=3 * forward.wall + GRACE)
        if len(self.workers) > 1:
            still_failing = (*failures(forward), *failures(backward), *self.skipped)
            self.contended = side_by_side_failures - {record.key for record in still_failing}
        return Surveyed(
            _bare(forward),
            _bare(backward),
            list(self.probed),
            min(len(self.workers), 2),
            contended=sorted(self.contended),
            wavering=sorted({record.key for run in self._passes for record in failures(run)}),
            is_blind=self.is_blind,
            is_settled=not (self.skipped or self.serial_tests or self.is_blind),
        )

    def some(self, files: Sequence[str], but: Sequence[str], idle: Mapping[str, int]) -> tuple[Pass, Pass]:
        """Both passes of the tests in these files, but for those with these keys. A failure is not looked into.

        `idle` has the number of sites in each file that they seem not to import, and that so needs no probes.
        """
        part = {"files": files, "skipped": but, "idle": idle}
        forward, backward = self._side_by_side(**part)
        if not backward and is_sound(forward) and len(of_kind(forward, "test")) > 1:
            backward = self._pass(self.workers[0], reverse=True, patience=3 * forward.wall + GRACE, part=part)
        self._passes = []
        backward = backward or forward
        opened = {path for run in (forward, backward) for kind in ("load", "read") for path in notes(run.records, kind)}
        return (forward, backward) if opened.isdisjoint(idle) else self.some(files, but, {})

    def _fails_by_order(self, backward: Pass, patience: float) -> bool:
        """Whether its failures come again in their own files, with no other pass beside. That spares repeating all."""
        failed = failures(backward)
        if not ran_to_the_end(backward) or any(record.kind != "test" for record in failed):
            return False
        part = {"files": sorted({record.file for record in failed})}
        again = self._pass(self.workers[:2][-1], reverse=True, patience=patience, part=part)
        return [record.key for record in failures(again)] == [record.key for record in failed]

    def _needs_serial(self, forward: Pass) -> bool:
        """Some suites skip tests, or their set-up, when the environment says that this is an xdist worker."""
        passed = _passing(forward).keys()
        has_skips = len(passed) < len(of_kind(forward, "test")) or any(notes(forward.records, "skipped"))
        if (is_sound(forward) and not has_skips) or not _mentions_xdist(self.folder):
            return False
        worker = self.workers[0]
        as_worker = passed if is_sound(forward) else _passing(self._pass(worker, probes=False)).keys()
        worker.set_up("be_serial", serial=True)
        serial = _passing(self._pass(worker, probes=False))
        if serial.keys() > as_worker:
            self.serial_tests = [test for key, test in serial.items() if key not in as_worker]
        else:
            worker.set_up("be_serial", serial=False)
        return bool(self.serial_tests)

    def _side_by_side(self, **part: object) -> tuple[Pass, Pass | None]:
        # A command has one name for its test database, so two passes at once would destroy each other's.
        if len(self.workers) == 1 or self.is_command:
            alone = self._pass(self.workers[0], part=part)
            uses_database = any(claim.startswith("database ") for claim in notes(alone.records, "claim"))
            if len(self.workers) == 1 or uses_database or not is_sound(alone):
                return alone, None
        pair, timers = self.workers[:2], []

        def run(worker: Worker) -> Pass:
            started = time.monotonic()
            done = self._pass(worker, reverse=worker is pair[1], part=part)
            # The other may be waiting for ever, for something that this one took or that its order lacks.
            timers.append(_after(3 * (time.monotonic() - started) + GRACE, pair[worker is pair[0]]))
            return done

        try:
            forward, backward = on_each(pair, run)
        finally:
            for timer in timers:
                timer.cancel()
        return forward, backward

    def _investigate(self) -> Pass:
        """The passes may have shared a port or a database, and probes slow a test that checks a time."""
        worker = self.workers[0]
        for _ in range(SKIPPING_ROUNDS):
            bare = self._pass(worker, probes=False)
            new = [record for record in failures(bare) if record.key not in self._skipped_keys()]
            if ran_to_the_end(bare):
                new = self._always_failing(new)
                self.skipped += [record for record in new if self.suspects(record.id)]
                new = [record for record in new if not self.suspects(record.id)]
            if not (self.skip_failing and new and ran_to_the_end(bare)):
                break
            self.skipped += new
        if new or not ran_to_the_end(bare):
            raise why_unsound(bare)
        for _ in range(SECOND_CHANCES):
            alone = self._pass(worker, patience=10 * bare.wall + GRACE)
            # A test that has passed with probes can do so again, and only then is all its reach known.
            if not self._ever_passed(failures(alone), with_probes=True):
                break
        collects = all(record.kind == "test" or record.key in self._skipped_keys() for record in failures(alone))
        self.is_blind = not (ran_to_the_end(alone) and collects)
        return bare if self.is_blind else alone

    def _always_failing(self, failed: list[Record]) -> list[Record]:
        """A test that only fails now and then is no reason to stop."""
        worker = self.workers[0]
        doubted = {record.key: record for record in failed if record.kind == "test"}
        if sum(not self.suspects(record.id) for record in doubted.values()) > MOST_DOUBTED:
            return failed
        for _ in range(SECOND_CHANCES):
            if never := [key for key, record in doubted.items() if not self._ever_passed([record])]:
                self._pass(worker, probes=False, part={"only": never})
        hopeful, cleared = {key for key, record in doubted.items() if self._ever_passed([record])}, set[str]()
        for _ in range(SECOND_CHANCES):  # By itself or reversed is not enough: an earlier test may pollute it.
            if hopeful - cleared:
                cleared |= _passing(self._pass(worker, probes=False)).keys()
        return [record for record in failed if record.key not in hopeful & cleared]

    def _ever_passed(self, records: list[Record], with_probes: bool = False) -> bool:
        passes = [_passing(run) for run in self._passes if run.first_sites or not with_probes]
        return any(record.key in passing for passing in passes for record in records)

    def _skipped_keys(self) -> list[str]:
        return [record.key for record in self.skipped]

    def _pass(
        self,
        worker: Worker,
        reverse: bool = False,
        probes: bool = True,
        patience: float | None = None,
        part: Mapping[str, object] | None = None,
    ) -> Pass:
        """`part` narrows the job to some files or tests."""
        timer = _after(patience, worker) if patience else None
        try:
            # The first pass draws the random numbers that trials will.
            salt = f"{reverse} {len(self._passes)} " if reverse or self._passes else ""
            job = {"reverse": reverse, "skipped": self._skipped_keys(), "only": [], "salt": salt, "files": self.files}
            probed = self.probed if probes and not self.is_blind else []
            fields = worker.ask("survey", probed=probed, job=job | {"trims": bool(probed), **(part or {})})
        finally:
            if timer:
                timer.cancel()
        self._passes.append(done := Pass(**fields | {"records": [Record(**record) for record in fields["records"]]}))
        return done


def _bare(run: Pass) -> Pass:
    """Without what the tests printed, which may be long or secret."""
    return replace(run, log="", records=[replace(one, message="") if one.message else one for one in run.records])


def _passing(run: Pass) -> dict[str, TestId]:
    return {record.key: record.id for record in of_kind(run, "test") if record.outcome == "passed"}


def _mentions_xdist(folder: Path) -> bool:
    return any(b"PYTEST_XDIST_" in path.read_bytes() for path in folder.rglob("*.py") if path.is_file())


def _after(seconds: float, worker: Worker) -> threading.Timer:
    timer = threading.Timer(seconds, worker.give_up)
    timer.daemon = True
    timer.start()
    return timer
