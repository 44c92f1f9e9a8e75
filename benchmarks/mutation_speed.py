"""mettle and mutmut side by side, with the same number of workers, set-up included.

    python benchmarks/mutation_speed.py [PROJECT ...] [--sample N] [--without mutmut|default] [--folder DIR]

Downloads the projects and the tools. Run it on an idle machine. On two cores it takes some hours, most of them
mutmut's; with `--sample 150`, under one.
"""

import argparse
import json
import os
import random
import re
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from statistics import geometric_mean

from chart import chart
from meter import measure
from projects import ENVIRONMENT, FILES, SEVEN, Workbench, last_journal, mutmut_records, mutmut_statuses

CAUGHT = ("killed", "timed out", "crashed")


def show(label, tried, wall, details):
    print(f"  {label:15} {tried:5} mutants {wall:7.1f} s {tried / wall:6.1f}/s  {details}", flush=True)
    return tried / wall


def costs(reading, tried):
    return f"{1000 * reading.cpu / tried:.0f} CPU ms each, {reading.peak >> 20} MB"


def prepared(bench, name, label):
    """Give a copy in which plain pytest has run, as it has for a user, and the seconds that a run then takes."""
    project = bench.copy(name, label)
    command = [bench.scripts / "python", "-m", "pytest", "-q", "--no-cov"]
    subprocess.run(command, cwd=project, env=ENVIRONMENT, capture_output=True, check=True)
    return project, measure(command, project).wall


def with_mutmut(bench, name, options):
    project = bench.copy(name, "mutmut")
    command = bench.mutmut(project, options.jobs)
    if options.sample:
        return with_sample_of_mutmut(command, project, options)
    reading = measure(command, project)
    if not (tried := len(mutmut_statuses(project))):
        sys.exit(reading.output[-3000:])
    return show("mutmut", tried, reading.wall, costs(reading, tried))


def with_sample_of_mutmut(command, project, options):
    """Time its whole set-up and a random sample of its mutants."""
    first = measure([*command, "no-such-mutant"], project)  # It makes the mutants, learns their tests, and stops.
    if not (stats := project / "mutants" / "mutmut-stats.json").exists():
        sys.exit(first.output[-3000:])
    tests = json.loads(stats.read_bytes())["tests_by_mangled_function_name"]
    names = sorted(name for record in mutmut_records(project) for name in record["exit_code_by_key"])
    reached = [name for name in names if tests.get(name.partition("__mutmut_")[0].replace("__init__.", ""))]
    sample = random.Random(0).sample(reached, min(options.sample, len(reached)))
    second = measure([*command, *sample], project)
    if not (rate := re.search(r"([\d.]+) mutations/second", second.output)):
        sys.exit(second.output[-3000:])
    trials, end = len(sample) / float(rate[1]), second.began + second.wall
    set_up = first.wall + second.wall - trials
    # A small sample leaves a core idle at its end, so only CPU time counts. That favours mutmut.
    each = trials * second.busy(end - trials, end) * os.cpu_count() / len(sample)
    details = f"from a set-up of {set_up:.0f} s, and {len(sample)} mutants at {1000 * each:.0f} CPU ms each"
    return show("mutmut", len(reached), set_up + each * len(reached) / options.jobs, details)


def with_mettle(bench, name, label, *arguments):
    project, plain = prepared(bench, name, label.replace(" ", "-"))
    reading = measure(bench.mettle("run", *FILES.get(name, ()), *arguments), project)
    if reading.status not in (0, 1):
        sys.exit(reading.output[-3000:])
    journal = last_journal(project)
    evil = [line for line in journal if line.get("result", {}).get("kind") == "evil"]
    lines = {(line["result"]["subject"], line["result"]["code"]): line for line in evil}
    tried = sum(bool(line["result"]["trial"]) for line in lines.values())
    rate = show(label, tried, reading.wall, costs(reading, tried))
    account = journal[-1]["account"]
    first_verdict = account["trials_from"] - reading.began + evil[0]["result"]["runtime"]
    print(
        f"      first verdict after {first_verdict:.1f} s, or {first_verdict / plain:.1f} plain runs of {plain:.1f} s"
    )
    seconds, trials = Counter(), Counter()
    for cost in account["trials"]:
        seconds["{runner} {purpose}".format(**cost)] += cost["seconds"]
        trials["{runner} {purpose}".format(**cost)] += cost["trials"]
    print("     ", ", ".join(f"{kind} {total:.1f} s/{trials[kind]}" for kind, total in seconds.most_common(8)))
    return rate, {name: line["verdict"] for name, line in lines.items()}


def compare(bench, name, options):
    """Give mettle's rates as multiples of mutmut's."""
    print(name, flush=True)
    rates = {}
    rates["--functions-only"], verdicts = with_mettle(
        bench, name, "functions only", "-j", options.jobs, "--functions-only"
    )
    if "default" not in options.without:
        rates["default set"], others = with_mettle(bench, name, "default set", "-j", options.jobs)
        differing = sum((verdict in CAUGHT) != (others[key] in CAUGHT) for key, verdict in verdicts.items())
        print(f"      {dict(Counter(others.values()))}; {differing} verdicts differ between the two runs", flush=True)
    if "mutmut" in options.without:
        return {}
    theirs = with_mutmut(bench, name, options)
    return {kind: ours / theirs for kind, ours in rates.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("projects", nargs="*", default=SEVEN)
    parser.add_argument("--python", default=sys.executable)
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--sample", type=int, help="estimate mutmut's time from so many of its mutants")
    parser.add_argument("--without", action="append", default=[], choices=["mutmut", "default"])
    parser.add_argument("--folder", help="keep the projects and their sessions here")
    parser.add_argument("--chart", type=Path, help="draw the ratios in this SVG file")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        bench = Workbench(options.folder or scratch, options.python)
        ratios = {name: compare(bench, name, options) for name in options.projects}
    if options.chart:
        options.chart.write_text(chart(ratios))
    for kind in ratios[options.projects[0]]:
        mean = geometric_mean(found[kind] for found in ratios.values())
        each = ", ".join(f"{name} {found[kind]:.1f}" for name, found in ratios.items())
        print(f"{kind}: {mean:.1f} times mutmut's rate as a geometric mean ({each})")


if __name__ == "__main__":
    main()
