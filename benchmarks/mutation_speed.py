"""mettle and mutmut side by side, with the same number of workers, set-up included.

    python benchmarks/mutation_speed.py [PROJECT ...] [--python PY] [--jobs N] [--without mutmut|default|one-worker]

Downloads the projects and the tools into a temporary folder. Run it on an idle machine: it takes about 25 minutes.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from collections import Counter
from statistics import geometric_mean

from meter import measure
from projects import ENVIRONMENT, FOUR, Workbench, last_journal, mutmut_statuses

# Run as a script in the project, so that it needs no installing.
TIMER = """
import collections, json, sys, pytest
seconds = collections.Counter()
class Timer:
    def pytest_runtest_logreport(self, report):
        seconds[report.nodeid] += report.duration
pytest.main(["--no-cov"], [Timer()])
print("\\n" + json.dumps(seconds))
"""


def show(label, tried, reading):
    print(
        f"  {label:22} {tried:5} mutants {reading.wall:6.1f} s {tried / reading.wall:6.1f}/s "
        f"{1000 * reading.cpu / tried:5.0f} CPU ms each {reading.peak >> 20:5} MB",
        flush=True,
    )
    return tried / reading.wall


def with_mutmut(bench, name, jobs):
    project = bench.copy(name, "mutmut")
    reading = measure(bench.mutmut(project, jobs), project)
    if not (tried := len(mutmut_statuses(project))):
        sys.exit(reading.output[-3000:])
    return show("mutmut", tried, reading)


def with_mettle(bench, name, label, *arguments):
    project = bench.copy(name, label.replace(" ", "-"))
    reading = measure(bench.mettle("run", *arguments), project)
    if reading.status not in (0, 1):
        sys.exit(reading.output[-3000:])
    journal = last_journal(project)
    evil = (line for line in journal if line.get("result", {}).get("kind") == "evil")
    lines = {(line["result"]["subject"], line["result"]["code"]): line for line in evil}
    tried = [line for line in lines.values() if line["result"]["trial"]]
    rate = show(label, len(tried), reading)
    explain(reading, journal[-1]["account"], floor(bench, project, journal, tried) / len(tried))
    return rate, {name: line["verdict"] for name, line in lines.items()}


def floor(bench, project, journal, tried):
    """The seconds that plain pytest gives for each killer, and for the tests that reach each survivor."""
    command = [bench.scripts / "python", "-c", TIMER]
    timed = subprocess.run(command, cwd=project, env=ENVIRONMENT, capture_output=True, text=True, check=True)
    by_id = json.loads(timed.stdout.splitlines()[-1])
    seconds = [by_id.get(test, 0) for test in journal[1]["tests"]]
    reaches = {line["reach"]: line["places"] for line in journal if "places" in line}
    total = 0
    for line in tried:
        if line["verdict"] == "survived":
            total += sum(seconds[place] for place in reaches.get(line.get("reach"), range(len(seconds))))
        elif (killer := line["result"]["trial"]["culprit"]) is not None:
            total += seconds[killer]
    return total


def explain(reading, account, floor_seconds):
    start, end = account["trials_from"], account["trials_until"]
    print(
        f"      floor {1000 * floor_seconds:.0f} ms each; set-up and survey {start - reading.began:.1f} s, "
        f"trials {end - start:.1f} s with the cores {reading.busy(start, end):.0%} busy, "
        f"ending {reading.began + reading.wall - end:.1f} s; main process {reading.main_peak >> 20} MB"
    )
    dearest = sorted(account["trials"], key=lambda kind: -kind["seconds"])[:8]
    print("     ", ", ".join("{route} {purpose} {seconds:.1f} s/{trials}".format(**kind) for kind in dearest))


def compare(one, other):
    """How many mutations are caught in one of two runs only."""
    caught = ("killed", "timed out", "crashed")
    return sum((verdict in caught) != (other[name] in caught) for name, verdict in one.items())


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("projects", nargs="*", default=FOUR)
    parser.add_argument("--python", default=sys.executable)
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--without", action="append", default=[], choices=["mutmut", "default", "one-worker"])
    options = parser.parse_args()
    ratios = {"--functions-only": [], "default set": []}
    with tempfile.TemporaryDirectory() as scratch:
        bench = Workbench(scratch, options.python)
        for name in options.projects:
            print(name, flush=True)
            rate, verdicts = with_mettle(bench, name, "functions only", "-j", options.jobs, "--functions-only")
            rates = {"--functions-only": rate}
            if "one-worker" not in options.without:
                alone, its_verdicts = with_mettle(bench, name, "with one worker", "-j", 1, "--functions-only")
                print(f"      gain {rate / alone:.2f}; {compare(verdicts, its_verdicts)} verdicts differ")
            if "default" not in options.without:
                rates["default set"], its_verdicts = with_mettle(bench, name, "default set", "-j", options.jobs)
                print(
                    f"      {dict(Counter(its_verdicts.values()))}; {compare(verdicts, its_verdicts)} verdicts differ"
                )
            if "mutmut" not in options.without:
                theirs = with_mutmut(bench, name, options.jobs)
                for kind, ours in rates.items():
                    ratios[kind].append(ours / theirs)
    for kind, found in ratios.items():
        if found:
            each = ", ".join(f"{name} {ratio:.1f}" for name, ratio in zip(options.projects, found, strict=True))
            print(f"{kind}: {geometric_mean(found):.1f} times mutmut's rate as a geometric mean ({each})")


if __name__ == "__main__":
    main()
