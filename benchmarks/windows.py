"""Does Windows' own Python give Linux's verdicts, and at what cost in CPU time?

    .venv/bin/python benchmarks/windows.py PROJECT [SELECTION ...]

PROJECT is an unpacked project with a `src` folder, whose tests need at most pytest and pytest-cov. Both systems run
`--functions-only` on one worker. Run scripts/test-on-windows once before, to make the environment under Wine. The CPU
time there includes Wine's own processes.
"""

import argparse
import json
import os
import shutil
import signal
import subprocess
import sys
from collections import Counter
from pathlib import Path

from projects import ENVIRONMENT, REPOSITORY, last_journal

from testmettle.model.trials import Verdict
from testmettle.worker.sandbox.linux import adopt_orphans, children

HOME = REPOSITORY.resolve() / ".venv" / "windows"
COMMON = {
    "PYTHONPATH": "src",
    "METTLE_TIMEOUT": "3",  # Windows waits out each deadlock.
    "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
    "PYTEST_PLUGINS": "pytest_cov.plugin",
}
WINE = {  # As in scripts/test-on-windows.
    "WINEPREFIX": str(HOME / "wine"),
    "WINEDEBUG": "-all",
    "WINEPATH": f"Z:{HOME}/python/Library/bin",
    "WINEDLLOVERRIDES": "mountmgr.sys=d",
}
SYSTEMS = {"Linux": [sys.executable], "Windows": ["wine", HOME / "env" / "Scripts" / "python.exe"]}
# Wine 8's server tends to crash after three minutes of trials. So it is ended before, and the run carries on.
PART_SECONDS = 130


def run_to_the_end(system, project, selection):
    """Give the run's JSON, and the number of its parts."""
    command = [*SYSTEMS[system], "-m", "testmettle", "run", "--jobs", "1", "--functions-only", "--json", *selection]
    shutil.rmtree(project / ".mettle", ignore_errors=True)
    parts = 0
    while True:
        parts += 1
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        with subprocess.Popen(command, cwd=project, env=ENVIRONMENT | COMMON | WINE, **pipes) as run:
            try:
                output, errors = run.communicate(timeout=PART_SECONDS if system == "Windows" else None)
            except subprocess.TimeoutExpired:
                output = None
            end_descendants()
        if output:
            return json.loads(output), parts
        if output is not None and b"WinError 1359" not in errors:  # That is the server failing.
            sys.exit(errors.decode(errors="replace"))


def end_descendants():
    """Their CPU time counts once they have been waited for."""
    while pids := children(os.getpid()):
        for pid in pids:
            os.kill(pid, signal.SIGKILL)
            os.waitpid(pid, 0)


def kind_of(verdict):
    """A mutant that makes one test hang and another fail gets either verdict, by which of them is tried first."""
    return "caught" if Verdict(verdict).is_caught else verdict


def verdicts(project):
    lines = (line for line in last_journal(project) if line.get("result", {}).get("kind") == "evil")
    return {(line["result"]["subject"], line["result"]["code"]): kind_of(line["verdict"]) for line in lines}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("project", type=Path)
    parser.add_argument("selection", nargs="*")
    options = parser.parse_args()
    adopt_orphans()  # Wine's processes leave their parents, and would not be counted.

    found = {}
    for system in SYSTEMS:
        before = sum(os.times()[2:4])
        result, parts = run_to_the_end(system, options.project, options.selection)
        cpu, found[system] = sum(os.times()[2:4]) - before, verdicts(options.project)
        print(f"{system}: {len(found[system])} mutations in {cpu:.1f} s of CPU and {parts} parts")
        print(f"  {dict(Counter(found[system].values()))}, by routes {result['routes']}", flush=True)
    differing = sorted({mutation for mutation, _ in found["Linux"].items() ^ found["Windows"].items()})
    for mutation in differing:
        print(*mutation, *(f"{system}: {found[system].get(mutation)}" for system in SYSTEMS))
    print(f"{len(differing)} verdicts differ")
    return bool(differing)


if __name__ == "__main__":
    sys.exit(main())
