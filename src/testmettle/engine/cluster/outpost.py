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
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from distributed import get_worker

from testmettle.engine.cluster.likeness import Likeness, environment_with, likeness
from testmettle.engine.cluster.parcel import Parcel
from testmettle.engine.workers import Closed, LocalWorker, WorkerFailed
from testmettle.model.errors import UserError
from testmettle.model.trials import HarnessError
from testmettle.worker.copies import remove

LEASE_CHECK = 1.0

_outposts: dict[str, "Outpost"] = {}  # By lease. Several runs may share a cluster.


class Gone:
    """The answer of a Dask worker that no longer has what a run set up."""


@dataclass(frozen=True)
class Refusal:
    """A `UserError`."""

    problem: str
    remedy: str
    detail: str


class Outpost:
    def __init__(self, run: str) -> None:
        self.workers: dict[int, LocalWorker] = {}
        self.ended = threading.Event()
        self._scratch = Path(tempfile.mkdtemp(prefix="mettle-")).resolve()
        self._lock_file = Path(tempfile.gettempdir(), f"mettle-{run}.lock")
        self._changing = threading.Lock()

    def open(self, parcel: Parcel, python: str, variables: Mapping[str, str], numbers: Sequence[int]) -> None:
        with self._changing:
            standing = parcel.unpack(self._scratch)
            for number in numbers:
                self.workers[number] = worker = LocalWorker(_interpreter(python), number, environment_with(variables))
                for name, arguments in standing:
                    worker.set_up(name, **self._own(arguments, number) if name == "prepare" else arguments)

    def _own(self, arguments: dict[str, Any], number: int) -> dict[str, Any]:
        setup = arguments["setup"]
        # All the workers on a machine must take the same lock for its ports and paths.
        lock = setup["lock"] if os.access(os.path.dirname(setup["lock"]), os.W_OK) else str(self._lock_file)
        workers = max(setup["workers"], number + 1)
        return arguments | {"setup": setup | {"number": number, "workers": workers, "lock": lock}}

    def close(self) -> None:
        with self._changing:
            self.ended.set()
            workers, self.workers = list(self.workers.values()), {}
            for worker in workers:
                worker.close()
            for worker in workers:
                worker.join()
            remove(self._scratch)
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
        _outposts[lease] = outpost = Outpost(_run_of(lease))
        threading.Thread(target=_watch, args=(lease, outpost, lambda: lease in tasks), daemon=True).start()
        outpost.open(parcel, python, variables, numbers)
    except Exception as error:
        return _failure(error)
    return None


def ask(lease: str, number: int, name: str, arguments: dict[str, Any]) -> Any:
    try:
        worker = _outposts[lease].workers[number]
    except KeyError:
        return Gone()
    try:
        return worker.ask(name, **arguments)
    except WorkerFailed as failure:
        return failure.error
    except UserError as error:
        return Refusal(error.problem, error.remedy, error.detail)
    except Closed:
        return Gone()


def give_up(lease: str, number: int) -> None:
    with suppress(KeyError):
        _outposts[lease].workers[number].give_up()


async def dismiss(run: str) -> None:
    """Outside Dask's task threads, which the run's last trials may still hold."""
    for lease in [lease for lease in list(_outposts) if _run_of(lease) == run]:
        await asyncio.to_thread(_close, lease)


def _watch(lease: str, outpost: Outpost, is_leased: Callable[[], bool]) -> None:
    while not outpost.ended.wait(LEASE_CHECK):
        if not is_leased():
            _close(lease)


def _close(lease: str) -> None:
    if outpost := _outposts.get(lease):
        outpost.close()
        _outposts.pop(lease, None)


def _run_of(lease: str) -> str:
    return lease.split("-")[1]


def _interpreter(python: str) -> str:
    return shutil.which(python) or sys.executable


def _failure(error: Exception) -> HarnessError:
    if isinstance(error, WorkerFailed):
        return error.error
    return HarnessError(type(error).__name__, str(error), tuple(traceback.format_tb(error.__traceback__)))
