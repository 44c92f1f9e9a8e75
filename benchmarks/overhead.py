"""What a mutation costs besides its tests: the CPU time of all processes, on a generated project of quick tests.

    python benchmarks/overhead.py

Two sizes of the project are run. Their difference leaves out what a run costs whatever its size.
"""

import resource
import subprocess
import sys
import tempfile

from generated_project import generate
from projects import ENVIRONMENT, last_journal

SMALL, LARGE = 60, 660


def used():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def run(tests):
    """Give the number of mutations, and the CPU seconds of the run, of its trials' tests, and of plain pytest."""
    with tempfile.TemporaryDirectory() as folder:
        project, seconds = generate(folder, tests, milliseconds=0), []
        for command in (["pytest"], ["pytest"], ["testmettle", "run", "--functions-only"]):
            before = used()
            subprocess.run([sys.executable, "-m", *command], cwd=project, env=ENVIRONMENT, capture_output=True)
            seconds.append(used() - before)
        journal = last_journal(project)
    mutations = sum(line.get("result", {}).get("kind") == "evil" for line in journal)
    return mutations, seconds[2], sum(cost["test_seconds"] for cost in journal[-1]["account"]["trials"]), seconds[1]


def main():
    mutations, whole, tests, plain = (large - small for small, large in zip(run(SMALL), run(LARGE), strict=True))
    print(f"{mutations} more mutations cost {1000 * whole / mutations:.1f} ms of CPU each:")
    print(f"  {1000 * (tests + plain) / mutations:.1f} ms in tests, with one run of the suite for the baseline")
    print(f"  {1000 * (whole - tests - plain) / mutations:.1f} ms outside them")


if __name__ == "__main__":
    main()
