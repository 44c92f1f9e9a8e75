"""Shares tasks out among the workers in batches, and hands on each result as it arrives."""

import queue
import threading
from collections import Counter, deque
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from testmettle import protocol
from testmettle.model.results import Result
from testmettle.model.trials import ROUTES, HarnessError, Trial, TrialRequest, Verdict
from testmettle.pool.workers import TRIES, Closed, OnEvent, Worker, WorkerFailed, on_each

# Enough of a subject's mutations for its killers to be learned, and few enough to keep the workers' ends close.
LARGEST_BATCH = 24
# Towards the end a batch is at most this part of a worker's share of what is left.
PARTS_PER_WORKER = 4
# On Windows, Ctrl-C does not end an untimed wait.
WAKING_SECONDS = 0.5


@dataclass
class Executor:
    workers: list[Worker]
    flaky: set[int] = field(default_factory=set)
    finds_all_killers: bool = False
    proven: Worker | None = None  # The suite is known to pass on this one.
    unfit: dict[int, str] = field(default_factory=dict)  # By number, with what fails there unmutated.
    _repeatable: set[int] = field(default_factory=set)

    def decide(
        self, tasks: Sequence[protocol.Task], urgent: int = 0, finds_infections: bool = False
    ) -> Generator[protocol.Decided, None, None]:
        """Give each task's result, and those of the subjects' controls. The first `urgent` tasks start first."""
        pending, losses = list(tasks), Counter[str]()
        while pending:
            done = set()
            for decided in _Round(self, pending, urgent, is_careful=bool(losses)).results(finds_infections):
                if decided.result.identification not in done:
                    done.add(decided.result.identification)
                    yield decided
            pending, urgent = [task for task in pending if task.mutation.identification not in done], 0
            finds_infections = False
            losses.update(task.mutation.identification for task in pending)
            yield from (_lost(task) for task in pending if losses[task.mutation.identification] == TRIES)
            pending = [task for task in pending if losses[task.mutation.identification] < TRIES]

    def learn(self, knowledge: protocol.Knowledge) -> None:
        self.flaky |= knowledge.flaky
        self._repeatable |= knowledge.repeatable

    def news_for(self, told: protocol.Knowledge) -> protocol.Knowledge:
        return protocol.Knowledge(frozenset(self.flaky) - told.flaky, frozenset(self._repeatable) - told.repeatable)

    def vet(self, repeats: Mapping[int, int]) -> None:
        """Run these tests so many times unmutated. Those that prove flaky join `flaky`."""
        tests = sorted(repeats)

        def vet_share(worker: Worker) -> protocol.Knowledge:
            worker.ask(protocol.Decide((), self.news_for(protocol.Knowledge())))
            share = tests[self.workers.index(worker) :: len(self.workers)]
            return worker.ask(protocol.Vet({test: repeats[test] for test in share}))

        for knowledge in on_each(self.workers, vet_share):
            self.learn(knowledge)

    def account(self) -> list[protocol.Cost]:
        with suppress(Closed, WorkerFailed):
            return [cost for worker in self.workers for cost in worker.ask(protocol.Account())]
        return []


class _Round:
    """Gives each task to one worker. Those of a worker that is lost or unfit get no result."""

    def __init__(self, executor: Executor, tasks: Sequence[protocol.Task], urgent: int, is_careful: bool) -> None:
        self._executor, self._workers = executor, list(executor.workers)
        self._urgent, self._pending = deque(tasks[:urgent]), deque(tasks[urgent:])
        self._largest = 1 if is_careful else LARGEST_BATCH  # One of the tasks may be what kills its worker.
        self._taking, self._stopped = threading.Lock(), threading.Event()
        self._arrivals: queue.SimpleQueue[protocol.Decided | BaseException | None] = queue.SimpleQueue()

    def results(self, finds_infections: bool) -> Iterator[protocol.Decided]:
        """With `finds_infections` one worker learns those, while the others begin."""
        for worker in self._workers:
            is_finder = finds_infections and worker is self._workers[0]  # The others have collected the tests by now.
            threading.Thread(target=self._work, args=(worker, is_finder), daemon=True).start()
        try:
            working = len(self._workers)
            while working:
                with suppress(queue.Empty):
                    arrival = self._arrivals.get(timeout=WAKING_SECONDS)
                    if isinstance(arrival, BaseException):
                        raise arrival
                    yield from [arrival] if arrival else ()
                    working -= arrival is None
        finally:
            self._stopped.set()

    def _take(self, worker: Worker) -> list[protocol.Task]:
        """Give a run of one subject's mutations. Workers start from both ends, so they seldom share a file."""
        with self._taking:
            pending = self._urgent or self._pending
            end = -(self._workers.index(worker) % 2) if pending is self._pending else 0
            size = min(
                self._largest, 1 + (len(self._urgent) + len(self._pending)) // (PARTS_PER_WORKER * len(self._workers))
            )
            batch: list[protocol.Task] = []
            while (
                pending
                and len(batch) < size
                and (not batch or pending[end].mutation.subject == batch[0].mutation.subject)
            ):
                batch.append(pending.pop() if end else pending.popleft())
            return batch[::-1] if end else batch

    def _find_infections(self, worker: Worker, on_event: OnEvent) -> None:
        """Give the tasks that are still waiting what is learned of them."""
        with self._taking:
            tasks = [task for task in (*self._urgent, *self._pending) if task.plan.tests]
        infections = worker.ask(protocol.FindInfections(tasks), on_event) if tasks else []
        found = dict(zip(map(id, tasks), infections, strict=True))
        with self._taking:
            self._urgent, self._pending = (
                deque(replace(task, infection=found.get(id(task))) for task in waiting)
                for waiting in (self._urgent, self._pending)
            )

    def _work(self, worker: Worker, is_finder: bool) -> None:
        executor, told, doubtful = self._executor, protocol.Knowledge(), list[protocol.Decided]()

        def on_event(decided: protocol.Decided) -> None:
            result = decided.result
            has_failed = (
                result.verdict is Verdict.INCONCLUSIVE
                if result.kind == "evil"
                else result.verdict is not Verdict.SURVIVED
            )
            (doubtful.append if has_failed and worker is not executor.proven else self._arrivals.put)(decided)

        try:
            is_last, owes_first_verdicts = False, len(self._workers) == 1
            while not (is_last or self._stopped.is_set()):
                try:
                    if is_finder and not owes_first_verdicts:
                        is_finder = False
                        self._find_infections(worker, on_event)
                    is_last, owes_first_verdicts = not (batch := self._take(worker)), False
                    request = protocol.Decide(batch, executor.news_for(told), executor.finds_all_killers, is_last)
                    executor.learn(told := worker.ask(request, on_event))
                except WorkerFailed as failure:
                    if failure.error.kind != "WorkerLost":
                        raise
                if doubtful and not self._is_fit(worker):
                    return
                while doubtful:
                    self._arrivals.put(doubtful.pop(0))
        except Exception as error:
            self._arrivals.put(error)
        finally:
            self._arrivals.put(None)

    def _is_fit(self, worker: Worker) -> bool:
        """Retire a worker on which the suite fails, as when a database is missing for its number."""
        executor = self._executor
        trial = worker.ask(protocol.Check(TrialRequest("subprocess", None, is_mutated=False)))
        with self._taking:
            if trial.is_clean or len(executor.workers) == 1:
                return True
            executor.unfit[worker.number] = trial.failed[0] if trial.failed else "the suite"
            executor.workers.remove(worker)
            return False


def _lost(task: protocol.Task) -> protocol.Decided:
    mutation = task.mutation
    trial = Trial(ROUTES[task.plan.runner], error=HarnessError("WorkerLost", "Its worker died each time."))
    return protocol.Decided(Result("evil", mutation.subject.identification, mutation.code, Verdict.INCONCLUSIVE, trial))
