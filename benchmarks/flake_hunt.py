"""How right and how quick `mettle flake hunt` is.

planted   names the cause and the culprits of flakes planted among 500 tests
projects  makes no false finding on the four benchmark projects: each finding is checked with plain pytest
race      finds a polluter among 500 tests, beside detect-test-pollution

Usage: python benchmarks/flake_hunt.py [planted] [projects] [race] [--seeds N] [--jobs N]
"""

import argparse
import json
import re
import shlex
import subprocess
import sys
import tempfile
import time
from itertools import product

from planted_flakes import BROKEN, FLAKES, HELPERS, plant
from projects import ENVIRONMENT, FOUR, Workbench

PEER = "detect-test-pollution==1.2.0"
TARGET = 5
MILLISECONDS = (0, 10)  # That each test of the race takes.
HIDDEN_POLLUTER = """exec("shop.SETTINGS['currency'] = 'USD'")"""
TRIES_TO_PASS = 30


def run(command, folder):
    return subprocess.run(
        command, cwd=folder, env=ENVIRONMENT, capture_output=True, text=True, shell=type(command) is str
    )


def hunt(bench, folder, jobs, *tests):
    done = run(bench.mettle("flake", "hunt", *tests, "-j", jobs, "--json"), folder)
    if done.returncode not in (0, 1):
        sys.exit(done.stderr)
    return json.loads(done.stdout), done.stderr


def is_true(finding, bench, folder):
    """Its command fails, and the test passes once the cause is taken away."""
    command, test = finding["command"], finding["test_id"]
    pytest = [bench.scripts / "python", "-m", "pytest"]
    if finding["cause"] == "order":
        passing = [*pytest, *(finding["culprits"] if finding["relation"] == "needs" else ()), test]
    elif finding["cause"] == "random":
        passing = [*pytest, test]
    else:
        name = {"hash_seed": "PYTHONHASHSEED", "timezone": "TZ"}[finding["cause"]]
        passing = re.sub(rf"\b{name}=\S+", f"{name}={shlex.quote(finding['passes_with'])}", command)
    tries = TRIES_TO_PASS if finding["cause"] == "random" else 1
    return run(command, folder).returncode == 1 and any(run(passing, folder).returncode == 0 for _ in range(tries))


def planted(bench, arguments):
    print(
        "| Seed | Planted | Right cause and culprits | Commands that reproduce | Other findings | Broken, not flaky |"
    )
    print("|--:|--:|--:|--:|--:|---|")
    for seed in range(arguments.seeds):
        folder = bench.folder / f"planted-{seed}"
        ids = plant(folder, HELPERS | {name: flake[0] for name, flake in FLAKES.items()} | BROKEN, seed)
        expected = {
            (ids[name], cause, frozenset(map(ids.get, culprits))) for name, (_, cause, culprits) in FLAKES.items()
        }
        findings, remarks = hunt(bench, folder, arguments.jobs)
        found = {(one["test_id"], one["cause"], frozenset(one["culprits"])) for one in findings}
        true = sum(is_true(one, bench, folder) for one in findings)
        is_apart = all(re.search(rf"failing +{ids[name]}\n", remarks) for name in BROKEN)
        counts = [seed, len(expected), len(found & expected), true, len(found - expected), "yes" if is_apart else "no"]
        print(f"| {' | '.join(map(str, counts))} |", flush=True)
        for difference in found ^ expected:
            print("missed" if difference in expected else "wrong", *difference, file=sys.stderr)
        yield found == expected and true == len(findings) and is_apart


def projects(bench, arguments):
    print("| Project | Findings | False | The hunt's summary |\n|---|--:|--:|---|")
    for name in FOUR:
        folder = bench.copy(name, "hunted")
        findings, remarks = hunt(bench, folder, arguments.jobs)
        false = [one for one in findings if not is_true(one, bench, folder)]
        summary = re.search(r"[\d,]+ tests in .*", remarks)[0]
        print(f"| {name} | {len(findings)} | {len(false)} | {summary} |", flush=True)
        for one in findings:
            print("false" if one in false else "true", one["cause"], one["command"], file=sys.stderr)
        yield not false


def race(bench, arguments):
    print("| The polluter | Each test takes | mettle, s | detect-test-pollution, s | Ratio |\n|---|--:|--:|--:|--:|")
    victim, (body, _, [polluter]) = "test_currency", FLAKES["test_currency"]
    polluters = {"names what it changes": HELPERS[polluter], "shares no name with its victim": HIDDEN_POLLUTER}
    for (kind, pollution), milliseconds in product(polluters.items(), MILLISECONDS):
        ours = theirs = 0.0
        for seed in range(arguments.seeds):
            folder = bench.folder / f"race-{kind[:5]}-{milliseconds}-{seed}"
            ids = plant(folder, {victim: body, polluter: pollution}, seed, milliseconds)
            run([bench.scripts / "pytest", "--collect-only"], folder)  # Both start with bytecode.
            started = time.monotonic()
            [finding], _ = hunt(bench, folder, arguments.jobs, ids[victim])
            between = time.monotonic()
            peer = run(
                [bench.scripts / "detect-test-pollution", "--failing-test", ids[victim], "--tests", "tests"], folder
            )
            ours, theirs = ours + between - started, theirs + time.monotonic() - between
            if finding["culprits"] != [ids[polluter]] or ids[polluter] not in peer.stdout:
                sys.exit(f"The polluter was missed:\n{finding}\n{peer.stdout}{peer.stderr}")
        means = f"{ours / arguments.seeds:.1f} | {theirs / arguments.seeds:.1f}"
        print(f"| {kind} | {milliseconds} ms | {means} | {theirs / ours:.1f} |", flush=True)
        yield theirs >= TARGET * ours


def main():
    parts = {part.__name__: part for part in (planted, projects, race)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", type=parts.__getitem__)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--jobs", type=int, default=2)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        bench = Workbench(folder, sys.executable, PEER)
        met = [is_met for part in arguments.parts or parts.values() for is_met in part(bench, arguments)]
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
