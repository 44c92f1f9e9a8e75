"""Makes each thread of a Dask cluster a worker, and finds another place for the work of one that is lost."""

import itertools
import os
import threading
import time
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from testmettle import protocol
from testmettle.model.errors import CannotJudge, UserError
from testmettle.model.trials import HarnessError, TrialRequest
from testmettle.pool.dask import remote
from testmettle.pool.dask.connection import POLL, Connection, Lost
from testmettle.pool.dask.likeness import likeness, mettle_digest, shared_variables
from testmettle.pool.dask.parcel import pack
from testmettle.pool.workers import TRIES, Answer, Closed, OnEvent, Worker, WorkerFailed, unwrapped

WORKER_PATIENCE = 30
SET_UP_AT_ONCE = 64
NAMED = 10


@dataclass(eq=False)
class Slot:
    """A worker's process on the cluster."""

    host: str  # The address of its Dask worker.
    lease: Any  # The future that keeps it there.
    number: int
    users: int = 0
    turn: threading.Lock = field(default_factory=threading.Lock)


class RemoteWorker(Worker):
    def __init__(self, cluster: "Cluster", slot: Slot, may_move: bool = True) -> None:
        super().__init__(cluster.python, slot.number)
        self._cluster, self._slot, self._may_move = cluster, slot, may_move

    def ask(self, request: protocol.Request[Answer], on_event: OnEvent = lambda event: None) -> Answer:
        for _ in range(TRIES):
            try:
                with self._slot.turn:
                    answer: Answer = self._cluster.exchange(self._slot, request, on_event)
                    return answer
            except Lost:
                if not self._may_move:
                    raise
                self._slot = self._cluster.replacement(self._slot)
        raise WorkerFailed(HarnessError("WorkerLost", "each Dask worker that was given this trial left the cluster."))

    def close(self) -> None:
        self._cluster.stop()


class Cluster:
    def __init__(self, address: str, root: Path, local: Worker, first_number: int) -> None:
        self.python, self._address, self._root, self._local = local.python, address, root, local
        self._run = os.urandom(8).hex()
        self._numbers = itertools.count(first_number)  # Unique, since machines may share a database server.
        self._stopped, self._mending = threading.Event(), threading.Lock()
        self._slots: list[Slot] = []
        self._known: set[str] = set()  # The Dask workers that have been considered.
        self._troubles: list[str] = []
        self._lost: list[str] = []
        self._is_connected = False

    def connect(self) -> None:
        self.connection, self._is_connected = Connection(self._address, self._stopped), True
        self._likeness = likeness(self._local, str(self._root))
        for _ in self._while_patient():
            if hosts := self.connection.threads(afresh=True):
                return self._require_alike(hosts)
        raise UserError(
            f"The Dask scheduler at `{self._address}` has no workers.", f"Start some: `dask worker {self._address}`."
        )

    def enlist(self, model: Worker, scratch: Path) -> list[Worker]:
        """`model` is briefed, and the cluster's workers are made like it."""
        self._parcel = pack(scratch, model.standing)
        self._is_serial = any(isinstance(one, protocol.Brief) and one.baseline.is_serial for one in model.standing)
        self._recruit()
        if not self._slots:
            raise CannotJudge(
                "The tests pass here, but on none of the cluster's workers.",
                "Give the workers what the tests need: services, environment variables, and the project's path.",
                "\n".join(self._troubles[:NAMED]),
            )
        slots = self._slots[:1] if self._is_serial else self._slots
        for slot in slots:
            slot.users = 1
        return [RemoteWorker(self, slot) for slot in slots]

    def exchange(self, slot: Slot, request: protocol.Request[Any], on_event: OnEvent) -> Any:
        # Bound beforehand, or Dask would take the lease's key for a reference to that task.
        task = partial(remote.ask, slot.lease.key, slot.number, request)
        events, answer = self.connection.result(slot.host, self.connection.submit(slot.host, task))
        for event in events:
            on_event(event)
        if isinstance(answer, remote.Gone):
            raise Lost
        if isinstance(answer, protocol.Refused):
            answer = replace(answer, problem=f"On {slot.host}: {answer.problem}")
        return unwrapped(answer)

    def replacement(self, lost: Slot) -> Slot:
        """On a Dask worker that has joined since, if there is one. Else two workers take turns in one slot."""
        with self._mending:
            if lost in self._slots:
                self._lost.append(lost.host)
                self._slots = [slot for slot in self._slots if slot.lease is not lost.lease]
                if self._lost.count(lost.host) < TRIES:  # It may come back at the same address.
                    self._known.discard(lost.host)
            for _ in self._while_patient():
                self._recruit()
                hosts = self.connection.threads()
                if slots := [slot for slot in self._slots if slot.host in hosts]:
                    slot = min(slots, key=lambda slot: slot.users)
                    slot.users += 1
                    return slot
        raise UserError(
            "The cluster has lost all its usable workers.",
            "Start others. The same command then carries on from here.",
            "\n".join(self._troubles[:NAMED]),
        )

    def remarks(self) -> list[str]:
        lost = [f"Lost the Dask worker at {host}. Its trials were run again elsewhere." for host in self._lost]
        return [*lost[:NAMED], *(f"Not used: {trouble}" for trouble in self._troubles[:NAMED])]

    def stop(self) -> None:
        self._stopped.set()

    def leave(self) -> None:
        self.stop()
        if self._is_connected:
            with suppress(Closed):  # Then each machine's workers end when they find their lease gone.
                hosts = self._known & self.connection.threads(afresh=True).keys()
                self.connection.on_all(hosts, remote.dismiss, self._run)
            self.connection.close()

    def _while_patient(self) -> Iterator[None]:
        deadline = time.monotonic() + WORKER_PATIENCE
        while time.monotonic() < deadline:
            yield
            if self._stopped.wait(POLL):
                raise Closed

    def _require_alike(self, hosts: Collection[str]) -> None:
        if unlike := [line for lines in self._differences(hosts).values() for line in lines]:
            raise UserError(
                "The cluster's workers do not have the same code as this machine, so their verdicts could differ.",
                "Give every worker the same mettle, Python and packages, as one container image does.",
                "\n".join(unlike[:NAMED]),
            )

    def _differences(self, hosts: Collection[str]) -> dict[str, list[str]]:
        ours, digests = mettle_digest(), self.connection.on_all(hosts, mettle_digest)
        question = remote.describe, self.python, str(self._root), shared_variables()
        answers = {host: self.connection.submit(host, *question) for host in hosts if digests.get(host) == ours}
        found: dict[str, list[str]] = {}
        for host in hosts:
            with suppress(Lost):
                if host not in answers:
                    is_present = host in self.connection.threads()
                    lines = ["has another version of mettle, or none"] if is_present else []
                elif isinstance(theirs := self.connection.result(host, answers[host]), HarnessError):
                    lines = [f"cannot start Python: {theirs.message.rstrip('.')}"]
                else:
                    lines = list(self._likeness.differences(theirs, self._root))
                found[host] = [f"{host} {line}." for line in lines]
        return found

    def _recruit(self) -> None:
        threads = self.connection.threads(afresh=True)
        new = sorted(threads.keys() - self._known)
        self._known.update(new)
        differences = self._differences(new) if new else {}
        self._troubles += [line for lines in differences.values() for line in lines]
        alike = [host for host, lines in differences.items() if not lines]
        numbers = [list(itertools.islice(self._numbers, 1 if self._is_serial else threads[host])) for host in alike]
        pool = ThreadPoolExecutor(1 if self._is_serial else SET_UP_AT_ONCE)
        try:
            slots = [slot for slots in pool.map(self._establish, alike, numbers) for slot in slots]
            troubles = pool.map(self._trouble, slots)
            for slot, trouble in zip(slots, troubles, strict=True):
                if trouble:
                    self._troubles.append(f"{slot.host}: {trouble}.")
                else:
                    self._slots.append(slot)
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

    def _establish(self, host: str, numbers: Sequence[int]) -> list[Slot]:
        key = f"mettle-{self._run}-{numbers[0]}"
        try:
            parcel = self.connection.send(host, self._parcel)
            establish = partial(remote.establish, key, self.python, shared_variables(), numbers)
            lease = self.connection.submit(host, establish, parcel, key=key)
            if not (failure := self.connection.result(host, lease)):
                return [Slot(host, lease, number) for number in numbers]
            self._troubles.append(f"{host} could not be set up: {failure.kind}: {failure.message}")
        except Lost:
            self._troubles.append(f"{host} left the cluster.")
        return []

    def _trouble(self, slot: Slot) -> str:
        """Where the suite fails unmutated, every mutation would look caught."""
        check = protocol.Check(TrialRequest("subprocess", None, is_mutated=False))
        try:
            if (trial := RemoteWorker(self, slot, may_move=False).ask(check)).is_clean:
                return ""
        except Lost:
            return "it left the cluster"
        except WorkerFailed as failure:
            return failure.error.message.rstrip(".")
        if trial.error:
            return trial.error.message.rstrip(".")
        return f"{trial.failed[0] if trial.failed else 'the suite'} fails there unmutated"
