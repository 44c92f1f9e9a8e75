"""A Dask cluster of separate processes on loopback. Each worker has a temporary folder of its own."""

import json
import subprocess
import sys
import time
from contextlib import suppress

from harness import clean_environment

ON_LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")


def until(condition):
    deadline = time.monotonic() + 90
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return value


class DaskCluster:
    def __init__(self, folder):
        self.folder, self.processes = folder, {}
        self._start("scheduler", "scheduler", "--port", "0", "--scheduler-file", folder / "scheduler.json")
        self.address = until(self._announced)

    def _announced(self):
        with suppress(OSError, ValueError):
            return json.loads((self.folder / "scheduler.json").read_text())["address"]
        return None

    def _start(self, name, *arguments, **variables):
        home = self.folder / name
        home.mkdir()
        with (self.folder / f"{name}.log").open("wb") as log:
            self.processes[name] = subprocess.Popen(
                [sys.executable, "-m", "dask", *arguments, *ON_LOOPBACK],
                cwd=home,
                env=clean_environment(TMPDIR=str(home), **variables),
                stdout=log,
                stderr=log,
            )

    def add_worker(self, name, threads=1, **variables):
        self._start(name, "worker", self.address, "--no-nanny", "--nthreads", str(threads), **variables)
        until(lambda: "Registered to" in (self.folder / f"{name}.log").read_text())

    def end(self, name):
        process = self.processes.pop(name)
        process.kill()
        process.wait()

    def end_workers(self):
        for name in self.processes.keys() - {"scheduler"}:
            self.end(name)

    def leftovers(self):
        return list(self.folder.glob("*/mettle-*"))

    def close(self):
        for name in list(self.processes):
            self.end(name)
