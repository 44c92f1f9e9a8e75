"""The workers of one command and their scratch folder, from start to clean end."""

import importlib.util
import itertools
import os
import re
import tempfile
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from testmettle.engine.master import Edits, Master, take_master
from testmettle.engine.workers import LocalWorker, Worker, WorkerFailed, disk_full, on_each
from testmettle.model.errors import UserError
from testmettle.model.installing import install_command, missing_extra
from testmettle.project.root import hidden_folder
from testmettle.project.settings import Settings
from testmettle.worker.copies import remove
from testmettle.worker.locks import try_lock
from testmettle.worker.messages import Setup

if TYPE_CHECKING:
    from testmettle.engine.cluster.client import Cluster

OLDEST_PYTEST = 7
PYTEST = re.compile(r"pytest-([1-9]\d*)\.")


@dataclass
class Workshop:
    root: Path
    workers: list[Worker]
    version: str  # Of the workers' Python.
    packages: list[str]
    has_pytest: bool
    scratch: Path
    cluster: "Cluster | None" = None

    def join_cluster(self, address: str) -> None:
        """Have trials run on a Dask cluster. Fails now, before any survey, if it cannot be used."""
        if not importlib.util.find_spec("distributed"):
            raise missing_extra("`--scheduler` needs Dask, which is not installed.", "dask")
        from testmettle.engine.cluster.client import Cluster

        self.cluster = Cluster(address, self.root, self.workers[0], max(one.number for one in self.workers) + 1)
        self.cluster.connect()

    def trial_workers(self, local: Sequence[Worker]) -> list[Worker]:
        """Once they are briefed: the cluster's workers if there is one, else these."""
        return self.cluster.enlist(local[0], self.scratch) if self.cluster else list(local)

    def leave_cluster(self) -> None:
        if self.cluster:
            self.cluster.leave()

    def remarks(self) -> list[str]:
        return self.cluster.remarks() if self.cluster else []

    def stop(self) -> None:
        """From any thread. Whatever waits for a worker, or asks one later, gets `Closed`."""
        for worker in self.workers:
            worker.close()
        if self.cluster:
            self.cluster.stop()

    def read(self, folder: Path, modules: dict[str, str]) -> None:
        """Have the workers take their source from this folder."""
        on_each(self.workers, lambda worker: worker.set_up("open", folder=str(folder), sources=modules))

    def copy_project(self, settings: Settings, unwanted: Collection[Path], edits: Edits | None = None) -> Master:
        if not settings.test_command:
            self._require_pytest()
        master = take_master(self.root, self.scratch / "master", {self.scratch, *unwanted}, edits)
        lock = hidden_folder(self.root, ".mettle", "cache") / "shared.lock"

        def prepare(worker: Worker) -> None:
            setup = Setup(
                number=worker.number,
                workers=max(other.number for other in self.workers) + 1,
                root=str(self.root),
                scratch=str(self.scratch),
                master=str(master.folder),
                inside=master.inside,
                left_out=master.left_out,
                lock=str(lock),
                pytest_args=list(settings.pytest_args),
                hash_seed=hash_seed(),
                environment=settings.env,
                command=list(settings.test_command),
            )
            worker.set_up("prepare", setup=asdict(setup))

        on_each(self.workers, prepare)
        return master

    def _require_pytest(self) -> None:
        python = self.workers[0].python
        has_pip = any(name.startswith("pip-") and name[4].isdigit() for name in self.packages)
        install = install_command(python, has_pip, f"pytest>={OLDEST_PYTEST}")
        if not self.has_pytest:
            raise UserError(
                f"pytest is not installed for {python}.",
                f"Install it with `{install}`, or name another interpreter with `--python`.",
            )
        # The system's pytest may be listed too, behind a newer one.
        newest = max((int(found[1]) for name in self.packages if (found := PYTEST.match(name))), default=OLDEST_PYTEST)
        if newest < OLDEST_PYTEST:
            raise UserError(
                f"mettle needs pytest {OLDEST_PYTEST} or later, and {python} has pytest {newest}.",
                f"Upgrade it with `{install}`, or use the `test-command` setting.",
            )


def hash_seed() -> str:
    """Fixed, so that one run gives the verdicts of the next."""
    chosen = os.environ.get("PYTHONHASHSEED", "")
    return chosen if chosen.isdecimal() else "1"


def usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    with suppress(OSError, ValueError):  # A container's quota, if it has one.
        quota, period = map(int, Path("/sys/fs/cgroup/cpu.max").read_text().split())
        cores = min(cores, max(1, round(quota / period)))
    return cores


@contextmanager
def open_workshop(root: Path, python: str, jobs: int, runs_tests: bool = True) -> Iterator[Workshop]:
    with ExitStack() as stack:
        try:
            scratch = Path(tempfile.mkdtemp(prefix="mettle-")).resolve()
        except OSError as error:
            raise disk_full("the temporary folder") from error
        stack.callback(remove, scratch)
        numbers = _free_numbers(root, stack) if runs_tests else itertools.count()
        workers: list[LocalWorker] = []
        try:
            workers.extend(LocalWorker(python, number) for number in itertools.islice(numbers, jobs))
            try:
                hello = workers[0].ask("hello")
            except WorkerFailed as failure:
                raise UserError(
                    f"{python} cannot run mettle's worker.",
                    "Name a Python 3.10 or later with `--python`.",
                    failure.detail,
                ) from failure
            workshop = Workshop(root, list(workers), scratch=scratch, **hello)
            stack.callback(workshop.leave_cluster)
            yield workshop
        finally:
            for worker in workers:
                worker.close()
            for worker in workers:
                worker.join()


def _free_numbers(root: Path, stack: ExitStack) -> Iterator[int]:
    """Two runs at once in one project must not give two workers the same number, and so the same database."""
    folder = hidden_folder(root, ".mettle", "cache")
    for number in itertools.count():
        try:
            lock = try_lock(folder / f"worker-{number}.lock")
        except OSError as error:
            raise UserError(
                f"Cannot write to {folder}: {error.strerror}.", "Make the folder writable, or free some disk space."
            ) from error
        if lock is not None:
            stack.callback(os.close, lock)
            yield number
