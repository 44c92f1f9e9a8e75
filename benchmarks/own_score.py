"""A lower bound on the score of all of mettle's source, from a random sample of its mutations.

`mettle run` cannot give this score: most tests start mettle, which does not work inside one of its own trials. So each
sampled mutation is saved in a clone of the last commit, and plain pytest runs the suite there, nearest tests first.
A mutation that no test has failed on when its time is up counts as alive.

These mutants delete files and end processes with no guard around them. Run this only in a throwaway container.

Usage: python benchmarks/own_score.py [--sample N] [--seconds N] [--seed N] [--jobs N]
"""

import argparse
import os
import random
import re
import signal
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue

from projects import REPOSITORY

from testmettle.flake.status.probability import interval
from testmettle.mutation.generate import mutations_in
from testmettle.mutation.operators import select_operators
from testmettle.mutation.source import decode, parse, with_subject
from testmettle.mutation.subjects import subjects_in

NEAREST_TESTS = {
    "run/cache": ["reuse"],
    "pool/dask": ["scaling/test_cluster"],
    "model": ["model", "unit", "runners"],
    "run": ["unit", "end_to_end", "reuse", "scaling"],
    "pool": ["end_to_end", "runners", "reuse"],
    "worker": ["unit", "runners", "end_to_end", "reuse"],
    "flake": ["flake", "pages"],
    "mutation": ["mutation"],
    "project": ["project", "daily"],
    "results": ["results", "daily", "scaling"],
    "": ["daily", "results", "report", "release", "pages", "flake"],
}


def all_mutations(clone):
    for path in sorted(clone.glob("src/**/*.py")):
        name = ".".join(path.relative_to(clone / "src").with_suffix("").parts).removesuffix(".__init__")
        file = decode(path.relative_to(clone).as_posix(), name, path.read_bytes())
        tree = parse(file)
        yield from mutations_in(file, tree, subjects_in(file, tree), select_operators([]))


def stems(path):
    return {word[:4] for word in re.findall("[a-z]+", path.removesuffix(".py").split("/", 2)[2])} - {"test"}


def nearest_first(clone, subject):
    """Test files that import its module, then those with a word of its path in their name, then its package's."""
    folders = next(tests for part, tests in NEAREST_TESTS.items() if subject.path.startswith(f"src/testmettle/{part}"))

    def distance(path):
        rank = next((rank for rank, folder in enumerate(folders) if path.startswith(f"tests/{folder}")), len(folders))
        return (
            f"from {subject.module} " not in (clone / path).read_text(),
            stems(path).isdisjoint(stems(subject.path)),
            rank,
        )

    return sorted(sorted(path.relative_to(clone).as_posix() for path in clone.glob("tests/*/test_*.py")), key=distance)


def first_failure(clone, tests, seconds):
    """Its node id, if there is one in time."""
    command = [".venv/bin/python", "-m", "pytest", "-xq", "--tb=no", "-rfE", f"--basetemp={clone}.tmp", *tests]
    quiet = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(command, cwd=clone, start_new_session=True, text=True, **quiet) as run:
        try:
            output, _ = run.communicate(timeout=seconds)
        except subprocess.TimeoutExpired:
            return None
        finally:
            with suppress(ProcessLookupError):
                os.killpg(run.pid, signal.SIGKILL)
    named = re.search(r"^(?:FAILED|ERROR) ([^\s\[]+)", output, re.MULTILINE)
    return (named[1] if named else tests[0]) if run.returncode else None


def killer(clone, mutation, seconds):
    subject = mutation.subject
    path = clone / subject.path
    original = path.read_bytes()
    path.write_bytes(with_subject(decode(subject.path, subject.module, original), subject, mutation.source))
    try:
        failure = first_failure(clone, nearest_first(clone, subject), seconds)
    finally:
        path.write_bytes(original)
    return None if not failure or first_failure(clone, [failure], None) else failure


def make_clone(folder):
    subprocess.run(["git", "clone", "--quiet", REPOSITORY, folder], check=True)
    subprocess.run([folder / "scripts/setup"], check=True)
    return folder


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--sample", type=int, default=40)
    parser.add_argument("--seconds", type=int, default=100, help="for each mutation")
    parser.add_argument("--seed", type=int, default=2)
    parser.add_argument("--jobs", type=int, default=2)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(options.jobs) as pool:
        idle = SimpleQueue()
        for clone in pool.map(make_clone, [Path(scratch, f"clone{job}") for job in range(options.jobs)]):
            idle.put(clone)
        mutations = list(all_mutations(clone))

        def is_caught(mutation):
            found = killer(clone := idle.get(), mutation, options.seconds)
            idle.put(clone)
            print(f"{mutation.subject.path}:{mutation.line} {mutation.code}: {found or 'not caught'}", flush=True)
            return bool(found)

        caught = sum(pool.map(is_caught, random.Random(options.seed).sample(mutations, options.sample)))
    low, high = interval(caught, options.sample)
    print(f"Caught {caught} of {options.sample}, from {len(mutations):,} (95% interval {low:.0%} to {high:.0%}).")


if __name__ == "__main__":
    main()
