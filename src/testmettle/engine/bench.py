"""Runs trials for the engine's threads, and remembers which runs pass unmutated."""

import threading
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from testmettle.core.trials import HarnessError, Route, Trial
from testmettle.engine.workers import Worker, WorkerFailed
from testmettle.worker.messages import Edit, Order

Tests = Sequence[int] | None


class Bench:
    def __init__(self) -> None:
        self.trials: Counter[Route] = Counter()
        self.shaky: set[int] = set()  # Tests that failed unmutated beside another trial, and passed by themselves.
        self._controls: dict[Any, Trial] = {}
        self._checking: defaultdict[Any, threading.Lock] = defaultdict(threading.Lock)
        self._turn = threading.Condition()
        self._running = 0
        self._is_reserved = False

    def run(self, worker: Worker, order: Order, alone: bool = False) -> Trial:
        """A harness error is tried again before it is believed."""
        for _ in range(2):
            with self._admitted(alone):
                trial = _trial(worker, order)
            if not trial.error:
                break
        self.trials[order.route] += not trial.refusal
        return trial

    def control(
        self, worker: Worker, route: Route, tests: Tests, edit: Edit | None = None, afresh: bool = False
    ) -> Trial:
        """The tests, run this way without a change of behaviour. `edit` is a neutral mutation."""
        # Only a warm neutral does anything that another subject's would not: on disk it leaves the same bytes.
        key = route, None if tests is None else tuple(tests), edit if route == "warm" else None
        with self._checking[key]:
            if key in self._controls and not afresh:
                return self._controls[key]
            order = Order(route, None if tests is None else list(tests), edit)
            trial = self.run(worker, order)
            if not holds(trial) and not trial.refusal:
                culprit, trial = trial.culprit, self.run(worker, order, alone=True)
                if holds(trial) and culprit is not None:
                    self.shaky.add(culprit)
            if not trial.refusal:
                self._controls[key] = trial
            return trial

    def noop(self, worker: Worker) -> Trial:
        """The whole suite with nothing inserted, once a neutral mutation has failed on every route."""
        with self._checking["noop"]:
            if "noop" not in self._controls:
                self._controls["noop"] = self.run(worker, Order("process", None), alone=True)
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


def _trial(worker: Worker, order: Order) -> Trial:
    try:
        fields = worker.ask("trial", **vars(order) | {"edit": order.edit and vars(order.edit)})
    except WorkerFailed as failure:
        return Trial(order.route, worker.number, error=failure.error)
    error = fields["error"] and HarnessError(**fields["error"])
    return Trial(**fields | {"failed": tuple(fields["failed"]), "culprits": tuple(fields["culprits"]), "error": error})
