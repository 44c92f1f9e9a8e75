"""What a run costs with the cache, in plain pytest runs; and how a first run grows with the project.

    python benchmarks/mutation_reuse.py cache [PROJECT ...]   nothing changed, and one function edited
    python benchmarks/mutation_reuse.py watch [PROJECT ...]   --watch, from saving a new test to its verdicts
    python benchmarks/mutation_reuse.py since [--tests 6000]  --since on a ten-line change, with main's cache
    python benchmarks/mutation_reuse.py growth [--tests 6000] that project against a tenth of it
    python benchmarks/mutation_reuse.py memory [PROJECT]      the main process's peak, on markdown-it-py

Downloads what it needs into a temporary folder. Run it on an idle machine.
"""

import argparse
import ast
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import textwrap
import time
from statistics import median
from typing import NamedTuple

import psutil
from generated_project import generate, module
from meter import measure
from projects import ENVIRONMENT, FOUR, Workbench

REPEATS, EDITED_FUNCTIONS, NEW_TESTS = 3, 5, 5


class Cost(NamedTuple):
    """Seconds. CPU time is that of all the processes together."""

    wall: float
    cpu: float


def timed(command, project):
    started, before = time.monotonic(), sum(os.times()[2:4])
    done = subprocess.run(list(map(str, command)), cwd=project, env=ENVIRONMENT, capture_output=True, text=True)
    if done.returncode not in (0, 1):
        sys.exit(done.stdout + done.stderr)
    return Cost(time.monotonic() - started, sum(os.times()[2:4]) - before), done.stdout


def middle(costs):
    return Cost(*map(median, zip(*costs, strict=True)))


def in_runs(costs, plain):
    """Put costs in words, as multiples of a plain run's."""
    walls, cpus = (sorted(getattr(cost, kind) / getattr(plain, kind) for cost in costs) for kind in Cost._fields)
    wall, cpu = (f"{median(one):.2f}" + f" ({one[0]:.1f} to {one[-1]:.1f})" * (len(one) > 1) for one in (walls, cpus))
    return f"{wall} by the clock, {cpu} in CPU time"


def plain_pytest(bench, project, *files):
    """With its bytecode cached, and without coverage."""
    command = [bench.scripts / "python", "-m", "pytest", "-q", "--no-cov", *files]
    return middle([timed(command, project)[0] for _ in range(1 + REPEATS)][1:])


def mettle(bench, project, options, *arguments):
    cost, output = timed(bench.mettle("run", "--json", "-j", options.jobs, *arguments), project)
    return cost, json.loads(output)


def typical_functions(bench, project):
    """Those in the middle, by their number of mutations, as the path and line of the last statement of each."""
    mutations, functions = json.loads(timed(bench.mettle("list", "mutations", "--json"), project)[1]), []
    for path in sorted({mutation["path"] for mutation in mutations}):
        lines = [mutation["line"] for mutation in mutations if mutation["path"] == path]
        for node in ast.walk(ast.parse((project / path).read_bytes())):
            if isinstance(node, ast.FunctionDef) and node.body[-1].lineno > node.lineno:
                count = sum(node.lineno <= line <= node.end_lineno for line in lines)
                functions += [(count, path, node.body[-1].lineno)] if count else []
    start = (len(functions) - EDITED_FUNCTIONS) // 2
    return sorted((place[1:] for place in sorted(functions)[start : start + EDITED_FUNCTIONS]), reverse=True)


def cache(bench, options):
    for name in options.projects or FOUR:
        project = bench.copy(name, "cache")
        plain = plain_pytest(bench, project)
        print(f"{name}, in plain pytest runs of {plain.wall:.2f} s and {plain.cpu:.2f} s of CPU")
        print(f"  first run: {in_runs([mettle(bench, project, options)[0]], plain)}", flush=True)
        again = [mettle(bench, project, options)[0] for _ in range(REPEATS)]
        print(f"  nothing changed: {in_runs(again, plain)}", flush=True)
        edits = []
        for path, line in typical_functions(bench, project):
            indentation = re.match(r"\s*", (project / path).read_text().splitlines()[line - 1])[0]
            insert(project / path, line - 1, f"{indentation}pass\n")
            edits.append(mettle(bench, project, options)[0])
        print(f"  one function edited: {in_runs(edits, plain)}", flush=True)


def watch(bench, options):
    for name in options.projects or FOUR:
        project = bench.copy(name, "watch")
        additions = [(test, plain_pytest(bench, project, test[0])) for test in typical_tests(bench, project)]
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        command, ratios = bench.mettle("run", "--watch", "-j", options.jobs), []
        with subprocess.Popen(command, cwd=project, env=ENVIRONMENT, **streams) as process:
            try:
                for test, plain in additions:
                    read_until(process, "Watching")
                    started, before = time.monotonic(), cpu_of(process.pid)
                    insert(*test)
                    read_until(process, "Score")
                    wall, cpu = time.monotonic() - started, cpu_of(process.pid) - before
                    ratios.append(Cost(wall / plain.wall, cpu / plain.cpu))
            finally:
                process.terminate()
                process.stdout.read()
        print(
            f"{name}, from saving a new test to its verdicts, in plain runs of its file: {in_runs(ratios, Cost(1, 1))}"
        )


def typical_tests(bench, project):
    """Copies under new names of tests that are spread evenly over the suite, each with its file and line."""
    collected = timed(
        [bench.scripts / "python", "-m", "pytest", "--no-cov", "--collect-only", "--verbosity=-1"], project
    )
    found = []
    for name in sorted(set(re.findall(r"(?m)^(\S+\.py)::\S*\btest", collected[1]))):
        tree = ast.parse((project / name).read_bytes())
        scopes = [tree, *(node for node in tree.body if isinstance(node, ast.ClassDef))]
        functions = (node for scope in scopes for node in scope.body if isinstance(node, ast.FunctionDef))
        found += sorted(
            ((project / name, one) for one in functions if one.name.startswith("test")), key=lambda pair: pair[1].lineno
        )
    for number in reversed(range(NEW_TESTS)):  # From the end, so that no addition moves the place of the next.
        path, function = found[len(found) * (2 * number + 1) // (2 * NEW_TESTS)]
        function.name += "_again"
        yield path, function.end_lineno, textwrap.indent(f"{ast.unparse(function)}\n", " " * function.col_offset)


def insert(path, after_line, text):
    lines = path.read_text().splitlines(keepends=True)
    path.write_text("".join([*lines[:after_line], text, *lines[after_line:]]))


def read_until(process, word):
    for line in process.stdout:
        if line.startswith("Error"):
            sys.exit(line)
        if line.startswith(word):
            return
    sys.exit(f"The watch ended before it said `{word}`.")


def cpu_of(pid):
    """Seconds, of a running process and all that it has started."""
    process = psutil.Process(pid)
    return sum(sum(one.cpu_times()[:4]) for one in (process, *process.children(recursive=True)))


def since(bench, options):
    main = generate(bench.folder / "main", options.tests, options.test_ms)
    identity = ["-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.org"]
    for words in (["init", "-b", "main"], ["add", "."], [*identity, "commit", "-m", "Begin"]):
        timed(["git", *words], main)
    plain = plain_pytest(bench, main)
    mettle(bench, main, options)
    runs = []
    for number in range(REPEATS):
        branch = bench.folder / f"branch{number}"
        timed(["git", "clone", main, branch], main)
        shutil.copytree(main / ".mettle" / "cache", branch / ".mettle" / "cache")
        (branch / "src/shop/part0.py").write_text(module(edited=True))
        runs.append(mettle(bench, branch, options, "--since", "origin/main"))
    share = in_runs([cost for cost, _ in runs], plain)
    print(f"--since, for {runs[0][1]['mutations']} mutations, in plain pytest runs of {plain.wall:.1f} s: {share}")


def growth(bench, options):
    projects = (
        generate(bench.folder / str(size), size, options.test_ms) for size in (options.tests // 10, options.tests)
    )
    (short, few), (long, many) = (mettle(bench, project, options) for project in projects)
    print(f"{few['mutations']} mutations took {short.wall:.1f} s. {many['mutations']} took: {in_runs([long], short)}")


def memory(bench, options):
    for name in options.projects or ["markdown-it-py"]:
        project = bench.copy(name, "memory")
        for label in ("first run", "from the cache"):
            run = measure(bench.mettle("run", "-q", "-j", options.jobs), project)
            print(f"{name}, {label}: exit status {run.status}, peak {run.main_peak >> 20} MB", flush=True)


def main():
    parts = {part.__name__: part for part in (cache, watch, since, growth, memory)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("part", choices=parts)
    parser.add_argument("projects", nargs="*")
    parser.add_argument("--tests", type=int, default=6000, help="in the generated project")
    parser.add_argument("--test-ms", type=float, default=0, help="CPU time that each generated test spends besides")
    parser.add_argument("--python", default=sys.executable)
    parser.add_argument("--jobs", type=int, default=2)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        parts[options.part](Workbench(scratch, options.python), options)


if __name__ == "__main__":
    main()
