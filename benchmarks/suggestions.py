"""How many survivors the diff of `mettle suggest` catches, whether it holds under plain pytest, and what it costs.

    python benchmarks/suggestions.py FOLDER [--jobs N] [--python PATH] PROJECT [-- ARGUMENT OF `mettle run` ...]

PROJECT is an unpacked source distribution, which is copied to FOLDER. `--python` has its test dependencies. The copy
keeps its first run, so a second measurement repeats only the rest.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

METTLE = str(Path(sys.executable).with_name("mettle"))
PLAIN_RUNS = 10


def timed(command, folder, **variables):
    """Give what a command printed, its exit status, and the seconds of CPU and of the clock that it took."""
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    environment |= {"PYTHONPATH": str(folder / "src"), **variables}
    before, began = os.times(), time.monotonic()
    done = subprocess.run(list(map(str, command)), cwd=folder, env=environment, stdout=subprocess.PIPE, text=True)
    after = os.times()
    cpu = after.children_user + after.children_system - before.children_user - before.children_system
    return {"output": done.stdout, "status": done.returncode, "cpu": cpu, "wall": time.monotonic() - began}


def first_run(project, folder, flags, arguments):
    copy = folder / project.name
    if not (record := folder / f"{project.name}.json").exists():
        shutil.rmtree(copy, ignore_errors=True)
        shutil.copytree(project, copy)
        record.write_text(json.dumps(timed([METTLE, "run", "--json", *flags, *arguments], copy)))
    return copy, json.loads(record.read_text())


def measure(project, folder, python, jobs, arguments):
    flags = ["--quiet", "--python", python, "--jobs", jobs]
    original, first = first_run(project, folder, flags, arguments)
    copy = folder / f"{project.name}-suggested"
    shutil.rmtree(copy, ignore_errors=True)
    shutil.copytree(original, copy)
    findings = json.loads(timed([METTLE, "session", "show", "--json"], copy)["output"])["findings"]
    survivors = [one["id"] for one in findings if one["verdict"] == "survived"]

    suggesting = timed([METTLE, "suggest", "--json", *flags], copy)
    (folder / f"{project.name}-suggested.json").write_text(suggesting["output"])
    suggested = json.loads(suggesting["output"])
    subprocess.run(["git", "apply", "--allow-empty"], cwd=copy, input=suggested["diff"].encode(), check=True)
    plain = [timed([python, "-m", "pytest", "-q"], copy, PYTHONHASHSEED=str(seed)) for seed in range(PLAIN_RUNS)]
    again = json.loads(timed([METTLE, "run", "--json", *flags, *survivors], copy)["output"])
    assert again["mutations"] == len(survivors)
    kinds = [one["kind"] for one in suggested["suggestions"]]
    return {
        "project": project.name,
        "mutations": json.loads(first["output"])["mutations"],
        "survivors": len(survivors),
        "claimed": sum(len(one["catches"]) for one in suggested["suggestions"]),
        "caught": again["caught"],
        "share": round(again["caught"] / len(survivors), 3),
        "assertions": kinds.count("assertion"),
        "tests": kinds.count("test"),
        "plain runs passed": sum(run["status"] == 0 for run in plain),
        **{f"{clock} against the first run": round(suggesting[clock] / first[clock], 2) for clock in ("cpu", "wall")},
        "cpu seconds": [round(run["cpu"], 1) for run in (first, suggesting)],
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("project", type=Path)
    parser.add_argument("arguments", nargs="*")
    parser.add_argument("--python", default=sys.executable)
    parser.add_argument("--jobs", default="2")
    given = parser.parse_args()
    given.folder.mkdir(parents=True, exist_ok=True)
    print(json.dumps(measure(given.project, given.folder.resolve(), given.python, given.jobs, given.arguments)))


if __name__ == "__main__":
    main()
