"""Spare workers, on which mutants that make a test wait can do their waiting while the cores stay busy."""

import threading
from collections.abc import Callable
from concurrent.futures import Future

from testmettle.engine.survey import Survey
from testmettle.engine.workers import Worker
from testmettle.model.results import Result

SPARES_PER_WORKER = 3
LONGEST_STARTUP = 10.0  # A spare collects the suite once more.


class Waits(Exception):
    """A spare is set aside for this mutation."""


class Spares:
    def __init__(self, most: int = 0) -> None:
        self._places = threading.Semaphore(most)
        self._idle: list[Worker] = []

    @classmethod
    def beside(cls, workers: int, survey: Survey) -> "Spares":
        """A spare has the number of a running worker, so the suite must use nothing outside its copy."""
        is_contained = not (survey.claims or survey.opaque or any(test.exclusive for test in survey.tests))
        is_worthwhile = workers > 1 and survey.startup < LONGEST_STARTUP
        return cls(SPARES_PER_WORKER * workers if is_contained and is_worthwhile else 0)

    def step_aside(self, worker: Worker) -> None:
        """Returns only if there is no spare."""
        if worker.can_have_spares() and self._places.acquire(blocking=False):
            raise Waits

    def submit(self, model: Worker, decide: Callable[[Worker], Result]) -> Future[Result]:
        future: Future[Result] = Future()

        def work() -> None:
            try:
                spare = self._take(model)
                result = decide(spare)
            except Exception as error:
                future.set_exception(error)
            else:
                self._idle.append(spare)
                self._places.release()
                future.set_result(result)

        threading.Thread(target=work, daemon=True).start()
        return future

    def _take(self, model: Worker) -> Worker:
        try:
            return self._idle.pop()
        except IndexError:
            return model.spare()
