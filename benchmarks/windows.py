"""Does Windows' own Python give Linux's verdicts, and at what cost in CPU time?

    .venv/bin/python benchmarks/windows.py PROJECT [SELECTION ...]

PROJECT is an unpacked project with a `src` folder, whose tests need at most pytest and pytest-cov. Both systems run
`--functions-only` on one worker. Run scripts/test-on-windows once before, to make the environment under Wine. The CPU
time there includes Wine's own processes.
"""

import argparse
import json
import os
import subprocess
import sys
from collections import Counter
from contextlib import suppress
from pathlib import Path

from projects import ENVIRONMENT, REPOSITORY, last_journal

from testmettle.worker.sandbox.linux import adopt_orphans

HOME = REPOSITORY.resolve() / ".venv" / "windows"
COMMON = {
    "PYTHONPATH": "src",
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


def mettle(system, project, *arguments):
    command = [*SYSTEMS[system], "-m", "testmettle", *arguments, "--functions-only", "--json"]
    done = subprocess.run(command, cwd=project, env=ENVIRONMENT | COMMON | WINE, input=b"", capture_output=True)
    with suppress(ChildProcessError):  # Wine's server ends by itself, soon after its last program.
        while True:
            os.wait()
    if done.returncode > 1:
        sys.exit(done.stderr.decode(errors="replace"))
    return json.loads(done.stdout)


def verdicts(project):
    lines = (line for line in last_journal(project) if line.get("result", {}).get("kind") == "evil")
    return {(line["result"]["subject"], line["result"]["code"]): line["verdict"] for line in lines}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("project", type=Path)
    parser.add_argument("selection", nargs="*")
    options = parser.parse_args()
    adopt_orphans()  # Wine's processes leave their parents, and would not be counted.

    found = {}
    for system in SYSTEMS:
        before = sum(os.times()[2:4])
        routes = mettle(system, options.project, "run", "--jobs", "1", "--no-cache", *options.selection)["routes"]
        cpu, found[system] = sum(os.times()[2:4]) - before, verdicts(options.project)
        print(f"{system}: {len(found[system])} mutations in {cpu:.1f} s of CPU")
        print(f"  {dict(Counter(found[system].values()))}, by routes {routes}", flush=True)
    differing = sorted({mutation for mutation, _ in found["Linux"].items() ^ found["Windows"].items()})
    for mutation in differing:
        print(*mutation, *(f"{system}: {found[system].get(mutation)}" for system in SYSTEMS))
    print(f"{len(differing)} verdicts differ")
    return bool(differing)


if __name__ == "__main__":
    sys.exit(main())
