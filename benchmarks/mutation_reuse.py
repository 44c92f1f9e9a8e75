"""What a run costs with the cache, in plain pytest runs; and how a first run grows with the project.

    python benchmarks/mutation_reuse.py cache [PROJECT ...]   nothing changed, and one function edited
    python benchmarks/mutation_reuse.py since [--tests 6000]  --since on a ten-line change, with main's cache
    python benchmarks/mutation_reuse.py growth [--tests 6000] that project against a tenth of it
    python benchmarks/mutation_reuse.py memory [PROJECT]      the main process's peak, on markdown-it-py

Downloads what it needs into a temporary folder. Run it on an idle machine.
"""

import argparse
import ast
import json
import re
import shutil
import subprocess
import sys
import tempfile
import time
from statistics import median

from generated_project import generate, module
from meter import measure
from projects import ENVIRONMENT, FOUR, Workbench

REPEATS, EDITED_FUNCTIONS = 3, 5


def timed(command, project):
    started = time.monotonic()
    done = subprocess.run(list(map(str, command)), cwd=project, env=ENVIRONMENT, capture_output=True, text=True)
    if done.returncode not in (0, 1):
        sys.exit(done.stdout + done.stderr)
    return time.monotonic() - started, done.stdout


def plain_pytest(bench, project):
    """With its bytecode cached, and without coverage."""
    command = [bench.scripts / "python", "-m", "pytest", "-q", "--no-cov"]
    return median([timed(command, project)[0] for _ in range(1 + REPEATS)][1:])


def mettle(bench, project, options, *arguments):
    seconds, output = timed(bench.mettle("run", "--json", "-j", options.jobs, *arguments), project)
    return seconds, json.loads(output)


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
        first, _ = mettle(bench, project, options)
        again = median(mettle(bench, project, options)[0] for _ in range(REPEATS))
        edits = []
        for path, line in typical_functions(bench, project):
            lines = (project / path).read_text().splitlines(keepends=True)
            lines.insert(line - 1, re.match(r"\s*", lines[line - 1])[0] + "pass\n")
            (project / path).write_text("".join(lines))
            edits.append(mettle(bench, project, options)[0] / plain)
        print(
            f"{name}: pytest {plain:.2f} s; first run {first / plain:.1f}x; nothing changed {again / plain:.2f}x; "
            f"one function edited {median(edits):.1f}x (from {min(edits):.1f} to {max(edits):.1f})",
            flush=True,
        )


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
    seconds = median(seconds for seconds, _ in runs)
    print(
        f"pytest {plain:.1f} s; --since {seconds:.2f} s for {runs[0][1]['mutations']} mutations: {seconds / plain:.2f}x"
    )


def growth(bench, options):
    projects = (
        generate(bench.folder / str(size), size, options.test_ms) for size in (options.tests // 10, options.tests)
    )
    (short, few), (long, many) = (mettle(bench, project, options) for project in projects)
    print(f"{few['mutations']} mutations took {short:.1f} s, {many['mutations']} {long:.1f} s: {long / short:.1f}x")


def memory(bench, options):
    for name in options.projects or ["markdown-it-py"]:
        project = bench.copy(name, "memory")
        for label in ("first run", "from the cache"):
            run = measure(bench.mettle("run", "-q", "-j", options.jobs), project)
            print(f"{name}, {label}: exit status {run.status}, peak {run.main_peak >> 20} MB", flush=True)


def main():
    parts = {part.__name__: part for part in (cache, since, growth, memory)}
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
