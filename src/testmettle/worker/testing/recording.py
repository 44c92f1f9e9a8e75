"""Charges what happens in a test process to the test or the wide fixture that is running."""

import time
from array import array
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, Literal

from ...model.baseline import Effect, Note, Outcome, Record
from ..probes import take_counts
from .leftovers import Touched, count_left, take_touched
from .state.timeline import Timeline
from .state.tracking import Change, State

# Tests freeze the clocks.
_cpu_clock, _wall_clock = time.process_time, time.perf_counter


@dataclass
class Account:
    kind: Literal["test", "fixture", "outside"]
    key: str
    hits: dict[int, int] = field(default_factory=dict)
    notes: set[Note] = field(default_factory=set)
    changes: list[Change] = field(default_factory=list)
    fixtures: list[str] = field(default_factory=list)
    touched: Touched = field(default_factory=dict)
    cpu: float = 0.0
    wall: float = 0.0
    warnings: int = 0


class Recorder:
    def __init__(self, counters: Any, take_notes: Callable[[], Iterable[Note]], startup: str) -> None:
        self.counters = counters
        self.state: State | None = None
        self.timeline: Timeline | None = None
        self.describes = True  # Else an effect only says which objects have changed.
        self.finished: list[Record] = []  # Of fixtures.
        self.take_notes = take_notes
        self._is_watched = True
        self._open = [Account("outside", startup)]
        self._alive: list[str] = []
        self._since = _cpu_clock(), _wall_clock()

    @property
    def current(self) -> Account:
        return self._open[-1]

    def begin(self, kind: Literal["test", "outside"], key: str, is_watched: bool = True) -> None:
        """Open an account. Nothing of the project's has run since the last one was closed."""
        if self.state and is_watched and not self._is_watched:
            self.state.changes()
        if self.state and self.state.has_written:
            self.state.has_written = False
            take_counts(self.counters)
        self._is_watched = is_watched
        self._catch_up()
        self._open = [Account(kind, key, fixtures=list(self._alive))]
        self._since = _cpu_clock(), _wall_clock()

    def end(self, outcome: Outcome = "passed", message: str = "") -> Record:
        self._book()
        account = self._open[0]
        for key in account.fixtures:  # A test that changes a fixture's value is tied to the others that use it.
            if any(change.cell.name.startswith(f"<{key}>") for change in account.changes):
                self.finished.append(Record("fixture", key, effect=Effect()))
        self._open = [Account("outside", "")]
        return self._record(account, outcome, message)

    def enter_fixture(self, key: str) -> None:
        """Charge what follows, which is its set-up or its teardown, to a wide fixture."""
        self._book()
        self._catch_up()
        self._open.append(Account("fixture", key))

    def leave_fixture(self, key: str, is_alive: bool, value: object = None) -> None:
        if self.current.key != key:  # Its set-up failed.
            return
        self._book()
        self._catch_up()
        self.finished.append(self._record(self._open.pop()))
        if is_alive:
            self._alive.append(key)
            self._open[0].fixtures.append(key)
            if self.state:
                self.state.track([(f"<{key}>", value)])
        elif key in self._alive:
            self._alive.remove(key)

    def _catch_up(self) -> None:
        """This waits until more is to run, since a rollback often makes it needless."""
        if self.state:
            self.state.catch_up()

    def _book(self) -> None:
        account = self.current
        account.cpu += _cpu_clock() - self._since[0]
        account.wall += _wall_clock() - self._since[1]
        hits = take_counts(self.counters)
        account.hits = dict(Counter(account.hits) + Counter(hits)) if account.hits else hits
        account.notes.update(self.take_notes())
        account.touched = take_touched() | account.touched
        if self.state and self._is_watched and (changes := self.state.changes()):
            account.changes += changes
            if self.timeline:
                self.timeline.note(changes)
        self._since = _cpu_clock(), _wall_clock()

    def _record(self, account: Account, outcome: Outcome = "passed", message: str = "") -> Record:
        sites = sorted(account.hits)
        if account.touched and (left := count_left(account.touched)):
            account.notes.add(("leaves", str(left)))
        has_digest = self.describes and outcome != "failed"
        effect = self.state.effect_of(account.changes, has_digest) if self.state and account.changes else None
        return Record(
            account.kind,
            account.key,
            outcome,
            message,
            cpu=account.cpu,
            wall=account.wall,
            sites=array("I", sites).tobytes(),
            counts=array("Q", map(account.hits.__getitem__, sites)).tobytes(),
            effect=effect,
            warnings=account.warnings,
            fixtures=tuple(account.fixtures),
            notes=frozenset(account.notes),
        )
