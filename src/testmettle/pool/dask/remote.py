"""Runs inside a Dask worker: keeps a copy of the project and some local workers there, for as long as a run lasts.

Our exceptions do not survive pickling, so each task returns its failure as a value.
"""

import asyncio
import os
import shutil
import sys
import tempfile
import threading
import traceback
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

from distributed import get_worker

from testmettle import protocol
from testmettle.model.errors import UserError
from testmettle.model.trials import HarnessError
from testmettle.pool.dask.likeness import Likeness, environment_with, likeness
from testmettle.pool.dask.parcel import Parcel
from testmettle.pool.scratch import scratch_folder
from testmettle.pool.workers import Closed, LocalWorker, WorkerFailed
from testmettle.worker.sandbox.copies import remove

LEASE_CHECK = 1.0

_machines: dict[str, "Machine"] = {}  # By lease. Several runs may share a cluster.


class Gone:
    """The answer of a Dask worker that no longer has what a run set up."""


class Machine:
    def __init__(self, run: str) -> None:
        self.workers: dict[int, LocalWorker] = {}
        self.ended = threading.Event()
        self._folders = ExitStack()
        self._scratch = self._folders.enter_context(scratch_folder())
        self._lock_file = Path(tempfile.gettempdir(), f"mettle-{run}.lock")
        self._changing = threading.Lock()

    def open(self, parcel: Parcel, python: str, variables: Mapping[str, str], numbers: Sequence[int]) -> None:
        with self._changing:
            standing = parcel.unpack(self._scratch)
            for number in numbers:
                self.workers[number] = worker = LocalWorker(_interpreter(python), number, environment_with(variables))
                for request in standing:
                    worker.set_up(
                        self._own(request.setup, number) if isinstance(request, protocol.Prepare) else request
                    )

    def _own(self, setup: protocol.Setup, number: int) -> protocol.Request[Any]:
        # All the workers on a machine must take the same lock for its ports and paths.
        lock = setup.lock if os.access(os.path.dirname(setup.lock), os.W_OK) else str(self._lock_file)
        return protocol.Prepare(replace(setup, number=number, workers=max(setup.workers, number + 1), lock=lock))

    def close(self) -> None:
        with self._changing:
            self.ended.set()
            workers, self.workers = list(self.workers.values()), {}
            for worker in workers:
                worker.close()
            for worker in workers:
                worker.join()
            self._folders.close()
            remove(self._lock_file)


def describe(python: str, root: str, variables: Mapping[str, str]) -> Likeness | HarnessError:
    try:
        worker = LocalWorker(_interpreter(python), 0, environment_with(variables))
        try:
            return likeness(worker, root)
        finally:
            worker.close()
            worker.join()
    except Exception as error:
        return _failure(error)


def establish(
    lease: str, python: str, variables: Mapping[str, str], numbers: Sequence[int], parcel: Parcel
) -> HarnessError | None:
    """`lease` is this task's own key. Dask forgets it when the run's client goes, however it goes."""
    tasks = get_worker().state.tasks
    try:
        _machines[lease] = machine = Machine(_run_of(lease))
        threading.Thread(target=_watch, args=(lease, machine, lambda: lease in tasks), daemon=True).start()
        machine.open(parcel, python, variables, numbers)
    except Exception as error:
        return _failure(error)
    return None


def ask(lease: str, number: int, request: protocol.Request[Any]) -> tuple[list[protocol.Event], Any]:
    """Give the events that came meanwhile, and the answer."""
    events: list[protocol.Event] = []
    try:
        return events, _machines[lease].workers[number].ask(request, events.append)
    except WorkerFailed as failure:
        return events, protocol.Broke(failure.error)
    except UserError as error:
        return events, protocol.Refused(error.problem, error.remedy, error.detail)
    except (KeyError, Closed):
        return events, Gone()


async def dismiss(run: str) -> None:
    """Outside Dask's task threads, which the run's last trials may still hold."""
    for lease in [lease for lease in list(_machines) if _run_of(lease) == run]:
        await asyncio.to_thread(_close, lease)


def _watch(lease: str, machine: Machine, is_leased: Callable[[], bool]) -> None:
    while not machine.ended.wait(LEASE_CHECK):
        if not is_leased():
            _close(lease)


def _close(lease: str) -> None:
    if machine := _machines.get(lease):
        machine.close()
        _machines.pop(lease, None)


def _run_of(lease: str) -> str:
    return lease.split("-")[1]


def _interpreter(python: str) -> str:
    return shutil.which(python) or sys.executable


def _failure(error: Exception) -> HarnessError:
    if isinstance(error, WorkerFailed):
        return error.error
    return HarnessError(type(error).__name__, str(error), tuple(traceback.format_tb(error.__traceback__)))
