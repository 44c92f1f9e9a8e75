"""Shares the mutations out among the workers, and hands on each result as it arrives."""

import queue
import re
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Sequence
from concurrent.futures import Future
from itertools import groupby

from testmettle.engine.workers import Worker
from testmettle.model.results import Result
from testmettle.model.subjects import Mutation

LONGEST_SHARE = 24
MAY_HANG = re.compile(r"while|wait|sleep|lock|acquire|timeout", re.IGNORECASE)

Judging = Callable[[Worker, Mutation], Iterable[Result | Future[Result]]]


def slow_at_the_ends(mutations: Sequence[Mutation]) -> list[Mutation]:
    """Workers start from both ends. A limit that is waited out last leaves the others with nothing to do."""
    subjects = [list(group) for _, group in groupby(mutations, lambda mutation: mutation.subject)]
    risks = {id(group): len(MAY_HANG.findall(group[0].subject.source)) for group in subjects}
    risky = sorted((group for group in subjects if risks[id(group)]), key=lambda group: -risks[id(group)])
    rest = [group for group in subjects if not risks[id(group)]]
    return [mutation for group in (*risky[::2], *rest, *reversed(risky[1::2])) for mutation in group]


def stream(workers: Sequence[Worker], mutations: Sequence[Mutation], judge: Judging) -> Generator[Result, None, None]:
    pending, taking, stopped = deque(mutations), threading.Lock(), threading.Event()
    arrivals: queue.SimpleQueue[Result | Future[Result] | BaseException | None] = queue.SimpleQueue()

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

    def hand_on(future: Future[Result]) -> None:
        arrivals.put(future.exception() or future.result())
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
            if isinstance(arrival, BaseException):
                raise arrival
            if isinstance(arrival, Future):
                working += 1
                arrival.add_done_callback(hand_on)
            elif arrival:
                yield arrival
            else:
                working -= 1
    finally:
        stopped.set()
