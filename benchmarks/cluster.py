"""What each mutation costs the two processes that a whole cluster shares: the coordinator and Dask's scheduler.

A generated project is run at two sizes, so that the difference leaves out start and baseline. The scheduler runs
in this process, and its two workers in others. A local run gives the cost without Dask, and the verdicts to expect.

Usage: python benchmarks/cluster.py [FUNCTIONS]
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil
from distributed import LocalCluster

SMALL = 10  # Functions.
LIMITS = ", ".join(f"n > {limit}" for limit in range(10))


def write_project(root, functions):
    root.mkdir()
    (root / "pyproject.toml").write_text('[tool.pytest.ini_options]\npythonpath = ["."]\n')
    (root / "bands.py").write_text("".join(f"def band_{k}(n):\n    return [{LIMITS}]\n" for k in range(functions)))
    check = "def test_{0}_{1}():\n    assert [sum(band_{0}(n)) for n in range({1}, 8, 3)] == list(range({1}, 8, 3))\n"
    tests = (check.format(k, start) for k in range(functions) for start in range(3))
    (root / "test_bands.py").write_text("from bands import *\n" + "".join(tests))
    return root


def run(root, *more):
    """The run's counts, and the CPU seconds of its main process and of this one."""
    command = [sys.executable, "-m", "testmettle", "run", "--operator", "shift_boundary", "--no-cache", "--json", "-q"]
    before = time.process_time()
    with subprocess.Popen([*command, "-j", "2", *more], cwd=root, stdout=subprocess.PIPE) as process:
        printed = json.load(process.stdout)
        os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)  # Its own time can be read until it is reaped.
        coordinator = sum(psutil.Process(process.pid).cpu_times()[:2])
    return (printed["mutations"], printed["caught"]), coordinator, time.process_time() - before


def margins(projects, *more):
    small, large = (run(root, *more) for root in projects)
    mutations = large[0][0] - small[0][0]
    return large[0], 1000 * (large[1] - small[1]) / mutations, 1000 * (large[2] - small[2]) / mutations


def main(functions=200):
    with tempfile.TemporaryDirectory() as folder:
        projects = [write_project(Path(folder, str(size)), size) for size in (SMALL, SMALL + int(functions))]
        expected, local, _ = margins(projects)
        with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster:
            counts, coordinator, scheduler = margins(projects, "--scheduler", cluster.scheduler_address)
    print(f"CPU milliseconds for each of {counts[0]:,} mutations")
    print(f"  coordinator, local workers  {local:6.1f}")
    print(f"  coordinator, Dask           {coordinator:6.1f}  ({coordinator / local:.1f} times that)")
    print(f"  scheduler                   {scheduler:6.1f}")
    print(f"So one coordinator and scheduler pass {1000 / max(coordinator, scheduler):.0f} mutations a second at most.")
    if counts != expected:
        sys.exit(f"The cluster caught {counts[1]:,} and the local run {expected[1]:,}.")


if __name__ == "__main__":
    main(*sys.argv[1:])
