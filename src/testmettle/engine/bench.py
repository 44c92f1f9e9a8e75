"""Runs trials for the engine's threads, and remembers which runs pass unmutated."""

import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from testmettle.engine.workers import Worker, WorkerFailed
from testmettle.model.trials import HarnessError, Route, Trial
from testmettle.worker.messages import Edit, Order

Tests = Sequence[int] | None

FEWEST_LOOKS, MOST_LOOKS, LOOKING_SECONDS = 5, 24, 5.0


@dataclass
class Cost:
    trials: int = 0
    seconds: float = 0.0


class Bench:
    def __init__(self) -> None:
        self.costs: defaultdict[tuple[str, str], Cost] = defaultdict(Cost)  # By route and purpose.
        self.suspects: dict[int, str] = {}  # With the reason. Their failures end no trial.
        self.prepared: Callable[[Iterable[int]], list[int]] = sorted  # Adds the tests that must run before these.
        self._looked_at: set[int] = set()
        self.shaky: set[int] = set()  # Tests that failed unmutated beside another trial, and passed by themselves.
        self._strays: dict[Edit, set[int] | None] = {}
        self._controls: dict[Any, Trial] = {}
        self._checking: defaultdict[Any, threading.Lock] = defaultdict(threading.Lock)
        self._turn = threading.Condition()
        self._running = 0
        self._is_reserved = False

    def run(self, worker: Worker, order: Order, alone: bool = False) -> Trial:
        """A harness error is tried again before it is believed."""
        if order.tolerated is None and self.suspects:
            order = replace(order, tolerated=list(self.suspects))
        for _ in range(2):
            with self._admitted(alone):
                started = time.monotonic()
                trial, strays = _trial(worker, order)
            if order.edit and order.purpose != "control":
                earlier = self._strays.get(order.edit, set())
                self._strays[order.edit] = None if strays is None or earlier is None else earlier.union(strays)
            cost = self.costs["scout" if order.scouts else trial.route, _purpose(order, trial)]
            cost.trials, cost.seconds = cost.trials + 1, cost.seconds + time.monotonic() - started
            if not trial.error:
                break
        return trial

    def take_strays(self, edit: Edit) -> set[int] | None:
        """Of all its trials since the last call. None if one of them could not show any."""
        return self._strays.pop(edit, None)

    @property
    def seconds(self) -> float:
        return sum(cost.seconds for cost in list(self.costs.values()))

    def account(self) -> list[dict[str, object]]:
        return [
            {"route": route, "purpose": purpose, **vars(cost)} for (route, purpose), cost in self.costs.copy().items()
        ]

    def look_for_wavering(self, worker: Worker, route: Route, test: int) -> bool:
        """Makes it a suspect if, unmutated and with nothing else running, it both passes and fails."""
        with self._checking["wavering", test]:
            order = Order(route, self.prepared([test]), fresh_chance=True, purpose="vetting")
            outcomes, seconds = list[bool](), 0.0
            while test not in self._looked_at and test not in self.suspects:
                trial = self.run(worker, order, alone=True)
                outcomes.append(trial.killer == test)
                seconds += trial.runtime
                if len(set(outcomes)) > 1:
                    self.suspects[test] = "both passed and failed in this run, with nothing mutated"
                elif len(outcomes) >= (MOST_LOOKS if seconds < LOOKING_SECONDS else FEWEST_LOOKS):
                    self._looked_at.add(test)
            return test in self.suspects

    def control(
        self, worker: Worker, route: Route, tests: Tests, edit: Edit | None = None, afresh: bool = False
    ) -> Trial:
        """The tests, run this way without a change of behaviour. `edit` is a neutral mutation."""
        # Only a warm neutral does anything that another subject's would not: on disk it leaves the same bytes.
        key = route, None if tests is None else tuple(tests), edit if route == "warm" else None
        with self._checking[key]:
            if key in self._controls and not afresh and self._controls[key].killer not in self.suspects:
                return self._controls[key]
            order = Order(route, None if tests is None else list(tests), edit, purpose="control")
            trial = self.run(worker, order)
            if not holds(trial) and not trial.refusal:
                culprit, trial = trial.killer, self.run(worker, order, alone=True)
                if holds(trial) and culprit is not None:
                    self.shaky.add(culprit)
                    self.look_for_wavering(worker, route, culprit)
                while trial.failed and trial.killer is not None and self.look_for_wavering(worker, route, trial.killer):
                    trial = self.run(worker, order, alone=True)
            if not trial.refusal:
                self._controls[key] = trial
            return trial

    def noop(self, worker: Worker) -> Trial:
        """The whole suite with nothing inserted, once a neutral mutation has failed on every route."""
        with self._checking["noop"]:
            if "noop" not in self._controls:
                self._controls["noop"] = self.run(worker, Order("process", None, purpose="control"), alone=True)
            return self._controls["noop"]

    @contextmanager
    def _admitted(self, alone: bool) -> Iterator[None]:
        with self._turn:
            self._turn.wait_for(lambda: not self._is_reserved)
            if alone:
                self._is_reserved = True
                self._turn.wait_for(lambda: not self._running)
            self._running += 1
        try:
            yield
        finally:
            with self._turn:
                self._running -= 1
                if alone:
                    self._is_reserved = False
                self._turn.notify_all()


def holds(trial: Trial) -> bool:
    """Every test passed, and the run ended as pytest's runs do."""
    return trial.passed and trial.finished


def _purpose(order: Order, trial: Trial) -> str:
    if order.purpose != "search":
        return order.purpose
    return "hang" if trial.exceeded else "pass" if trial.passed or trial.refusal else "kill"


def _trial(worker: Worker, order: Order) -> tuple[Trial, list[int] | None]:
    try:
        fields = worker.ask("trial", **vars(order) | {"edit": order.edit and vars(order.edit)})
    except WorkerFailed as failure:
        return Trial(order.route, worker.number, error=failure.error), []
    error, strays = fields["error"] and HarnessError(**fields["error"]), fields.pop("strays")
    fields |= {"failed": tuple(fields["failed"]), "tolerated": tuple(fields["tolerated"]), "error": error}
    return Trial(**fields), strays
