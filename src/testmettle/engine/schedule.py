"""Shares the mutations out among the workers, and hands on each result as it arrives."""

import queue
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Sequence

from testmettle.core.results import Result
from testmettle.core.subjects import Mutation
from testmettle.engine.workers import Worker

LONGEST_SHARE = 24


def stream(
    workers: Sequence[Worker], mutations: Sequence[Mutation], judge: Callable[[Worker, Mutation], Iterable[Result]]
) -> Generator[Result, None, None]:
    pending, taking, stopped = deque(mutations), threading.Lock(), threading.Event()
    arrivals: queue.SimpleQueue[Result | Exception | None] = queue.SimpleQueue()

    def take(end: int) -> list[Mutation]:
        """A run of one subject's mutations, so that its killers are learned before they are needed."""
        with taking:
            share: list[Mutation] = []
            size = min(LONGEST_SHARE, 1 + len(pending) // (4 * len(workers)))
            while pending and len(share) < size and (not share or pending[end].subject == share[0].subject):
                share.append(pending.pop() if end else pending.popleft())
            return share

    def work(worker: Worker) -> None:
        try:
            # From both ends, so that two workers seldom wait for the same neutral mutation.
            while share := take(-(workers.index(worker) % 2)):
                for mutation in share:
                    if stopped.is_set():
                        return
                    for result in judge(worker, mutation):
                        arrivals.put(result)
        except Exception as error:
            arrivals.put(error)
        finally:
            arrivals.put(None)

    for worker in workers:
        threading.Thread(target=work, args=(worker,), daemon=True).start()
    try:
        working = len(workers)
        while working:
            try:
                arrival = arrivals.get(timeout=0.5)  # On Windows, Ctrl-C does not end an untimed wait.
            except queue.Empty:
                continue
            if isinstance(arrival, Exception):
                raise arrival
            if arrival:
                yield arrival
            else:
                working -= 1
    finally:
        stopped.set()
