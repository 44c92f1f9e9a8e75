"""The workers of one command and their scratch folder, from start to clean end."""

import importlib.util
import itertools
import os
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from testmettle import protocol
from testmettle.model.errors import UserError
from testmettle.model.installing import install_command, missing_extra
from testmettle.pool.original import Edits, Original, copy_original
from testmettle.pool.recopying import copy_again
from testmettle.pool.scratch import scratch_folder
from testmettle.pool.workers import LocalWorker, Worker, WorkerFailed, on_each, share_out
from testmettle.project.layout import read_code
from testmettle.project.root import hidden_folder
from testmettle.project.settings import Settings
from testmettle.worker.sandbox.locks import try_lock

if TYPE_CHECKING:
    from testmettle.pool.dask.client import Cluster

OLDEST_PYTEST = 7
PYTEST = re.compile(r"pytest-([1-9]\d*)\.")


@dataclass
class Pool:
    root: Path
    workers: list[Worker]
    interpreter: protocol.Interpreter
    scratch: Path
    cluster: "Cluster | None" = None
    reads_xdist_variables: bool = False
    may_be_kept: bool = False  # For another run. A worker cannot load a plugin twice.
    _setup: protocol.Setup | None = None
    _probed: dict[str, int] = field(default_factory=dict)  # The first site of each file whose probes are compiled.

    def join_cluster(self, address: str) -> None:
        """Have trials run on a Dask cluster. Fails now, before the baseline, if it cannot be used."""
        if not importlib.util.find_spec("distributed"):
            raise missing_extra("`--scheduler` needs Dask, which is not installed.", "dask")
        from testmettle.pool.dask.client import Cluster

        self.cluster = Cluster(address, self.root, self.workers[0], max(one.number for one in self.workers) + 1)
        self.cluster.connect()

    def trial_workers(self, local: Sequence[Worker]) -> list[Worker]:
        """Once these are briefed, give the cluster's workers if there is one, and else these."""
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

    def open(self, folder: Path, modules: Mapping[str, str], settings: Settings) -> protocol.Extensions:
        """Have the workers load the plugins, and take their source from this folder."""
        request = protocol.Open(str(folder), modules, settings.plugins, settings.ignore_calls, settings.operators)
        extensions = on_each(self.workers, lambda worker: worker.set_up(request))[0]
        self.may_be_kept = not extensions.fingerprint
        return extensions

    def use_probes(self, first_sites: Mapping[str, int], site_count: int) -> None:
        due = [file for file in first_sites.items() if file not in self._probed.items()]
        share_out(self.workers, due, lambda worker, file: worker.ask(protocol.CompileProbes(*file)))
        on_each(self.workers, lambda worker: worker.set_up(protocol.UseProbes(first_sites, site_count)))
        self._probed = dict(first_sites)

    def copy_project(
        self,
        settings: Settings,
        unwanted: Collection[Path],
        edits: Edits | None = None,
        copied_data: Collection[str] | None = None,
    ) -> Original:
        """Give each worker its sandbox, or renew the one that it has.

        Large files but `copied_data` are linked, unless that is None.
        """
        self.may_be_kept = False
        framework = "pytest" if settings.framework == "auto" else settings.framework
        if framework == "pytest" and not settings.test_command:
            self._require_pytest()
        unwanted, copies = {self.scratch, *unwanted, *settings.left_out(self.root)}, len(self.workers) + 1
        folder = self.scratch / "original"
        copy = partial(copy_original, self.root, folder, unwanted, edits, copies, copied_data)
        original, changed = copy_again(folder, copy) if self._setup else (copy(), [])
        self.reads_xdist_variables = _mentions_xdist(original.project)
        setup = protocol.Setup(
            number=0,
            workers=max(worker.number for worker in self.workers) + 1,
            root=str(self.root),
            scratch=str(self.scratch),
            original=str(original.folder),
            inside=original.inside,
            left_out=original.left_out,
            lock=str(hidden_folder(self.root, ".mettle", "cache") / "shared.lock"),
            probe_name=self._setup.probe_name if self._setup else f"__mettle_{os.urandom(4).hex()}__",
            pytest_args=list(settings.pytest_args),
            hash_seed=hash_seed(),
            environment=settings.env,
            command=list(settings.test_command),
            reads_xdist_variables=self.reads_xdist_variables,
            framework=framework,
            links_data=bool(original.linked),
        )
        on_each(self.workers, lambda worker: self._prepare(worker, setup, changed))
        self._setup, names = setup, set(map(Path, changed))
        self._probed = {path: site for path, site in self._probed.items() if Path(original.inside, path) not in names}
        return original

    def _prepare(self, worker: Worker, setup: protocol.Setup, changed: Sequence[str]) -> None:
        prepare = protocol.Prepare(replace(setup, number=worker.number))
        worker.ask(protocol.Renew(changed) if setup == self._setup else prepare)
        worker.standing = [prepare]

    def _require_pytest(self) -> None:
        python = self.workers[0].python
        has_pip = any(name.startswith("pip-") and name[4].isdigit() for name in self.interpreter.packages)
        install = install_command(python, has_pip, f"pytest>={OLDEST_PYTEST}")
        if not self.interpreter.has_pytest:
            raise UserError(
                f"pytest is not installed for {python}.",
                f"Install it with `{install}`, or name another interpreter with `--python`.",
            )
        # The system's pytest may be listed too, behind a newer one.
        newest = max(
            (int(found[1]) for name in self.interpreter.packages if (found := PYTEST.match(name))),
            default=OLDEST_PYTEST,
        )
        if newest < OLDEST_PYTEST:
            raise UserError(
                f"mettle needs pytest {OLDEST_PYTEST} or later, and {python} has pytest {newest}.",
                f"Upgrade it with `{install}`, or use the `test-command` setting.",
            )


def _mentions_xdist(project: Path) -> bool:
    files = (path for pattern in ("*.py", "*.toml", "*.ini", "*.cfg", ".env*") for path in project.rglob(pattern))
    return any(b"PYTEST_XDIST_" in read_code(path) for path in files)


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
def open_pool(root: Path, python: str, jobs: int, runs_tests: bool = True) -> Iterator[Pool]:
    with ExitStack() as stack:
        scratch = stack.enter_context(scratch_folder())
        numbers = _free_numbers(root, stack) if runs_tests else itertools.count()
        workers: list[LocalWorker] = []
        try:
            workers.extend(LocalWorker(python, number) for number in itertools.islice(numbers, jobs))
            try:
                hello = workers[0].ask(protocol.Hello())
            except WorkerFailed as failure:
                raise UserError(
                    f"{python} cannot run mettle's worker.",
                    "Name a Python 3.10 or later with `--python`.",
                    failure.detail,
                ) from failure
            pool = Pool(root, list(workers), hello, scratch)
            stack.callback(pool.leave_cluster)
            yield pool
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
