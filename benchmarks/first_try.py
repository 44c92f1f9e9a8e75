"""Does mettle work, with no settings, on twenty projects from PyPI?

    .venv/bin/python benchmarks/first_try.py FOLDER [PROJECT ...] [--sample 10] [--replays 1] [--python PYTHON]

Each project is installed in a `.venv` of its own, which has pytest only if the project uses it. mettle tries a seeded
sample of its mutations. Some of the caught and some of the alive ones are then saved on disk, and judged by the
project's own command. FOLDER keeps the projects for the next time.
"""

import argparse
import json
import os
import random
import resource
import shlex
import signal
import subprocess
import sys
import tarfile
import tokenize
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from projects import ENVIRONMENT, quietly

UV = Path(sys.executable).with_name("uv")
BUILD_TOOLS = ("pip", "setuptools", "setuptools-scm", "flit-core", "hatchling", "hatch-vcs")
PYTEST = "-m pytest -x"
SEED = 0
# A replay that uses this many times the CPU time of the unmutated command, or waits as long, counts as failing.
PATIENCE, PATIENCE_SECONDS = 5, 5
MEMORY = 4 << 30


class Project(NamedTuple):
    version: str
    shape: str
    command: str  # What follows `python`.
    needs: str = ""


PROJECTS = {
    "schedule": Project("1.2.2", "unittest, in one file", "-m unittest", "pytz"),
    "colorama": Project("0.4.6", "unittest, in `*_test.py`", "-m unittest discover -p *_test.py"),
    "pyflakes": Project("4.1.0", "unittest, inside the package", "-m unittest discover pyflakes"),
    "simplejson": Project("4.3.0", "unittest, C extension", "-m unittest discover"),
    "aioitertools": Project("0.13.0", "unittest, asyncio", "-m aioitertools.tests"),
    "aiosqlite": Project("0.22.1", "unittest, asyncio, threads", "-m aiosqlite.tests"),
    "django-filter": Project("26.2", "Django, `runtests.py`", "runtests.py", "djangorestframework markdown pytz"),
    "django-appconf": Project("1.2.0", "Django, two settings files", "-m django test --settings=tests.test_settings"),
    "django-solo": Project("2.8.0", "Django, tests in the package", "-m django test --settings=solo.tests.settings"),
    "async-timeout": Project("5.0.1", "asyncio, `--cov`", f"{PYTEST} --no-cov", "pytest-asyncio pytest-cov"),
    "blinker": Project("1.9.0", "asyncio, weak references", PYTEST, "pytest-asyncio==0.23.8"),
    "utm": Project("0.9.0", "numpy", PYTEST, "pytest numpy"),
    "pymap3d": Project("3.2.0", "numpy, tests inside the package", PYTEST, "pytest<9 numpy python-dateutil"),
    "openapi-pydantic": Project("0.6.0", "pydantic", PYTEST, "pytest openapi-spec-validator<=0.8.3"),
    "markupsafe": Project("3.0.4", "C extension", PYTEST, "pytest"),
    "humanize": Project("4.17.0", "pytest-benchmark, warnings as errors", PYTEST, ".[tests]"),
    "iniconfig": Project("2.3.1", "pytest itself imports it", PYTEST, "pytest"),
    "python-dotenv": Project("1.2.5", "console script", PYTEST, "pytest click ipython"),
    "jaraco.functools": Project("4.6.0", "namespace package, doctests", PYTEST, "pytest jaraco.classes"),
    "parse": Project("1.22.4", "one module, doctests in the README", f"{PYTEST} --no-cov", "pytest-cov"),
}


class Failure(Exception):
    pass


def install(name, folder, python):
    project = PROJECTS[name]
    root = folder / f"{name.replace('-', '_').replace('.', '_')}-{project.version}"
    if not (tools := folder / "tools").exists():
        quietly(UV, "venv", "--python", sys.executable, tools)
        quietly(UV, "pip", "install", "--python", tools, *BUILD_TOOLS)
    if not (archive := Path(f"{root}.tar.gz")).exists():
        flags = ("--no-deps", "--no-build-isolation", "--no-binary", name, "--dest", folder)
        quietly(tools / "bin" / "pip", "download", *flags, f"{name}=={project.version}")
    if not root.exists():
        with tarfile.open(archive) as packed:
            packed.extraction_filter = getattr(tarfile, "data_filter", None)  # Python 3.11.2 has no filters.
            packed.extractall(folder)
        quietly(UV, "venv", "--no-project", "--python", python, root / ".venv")
        quietly(UV, "pip", "install", "--directory", root, "--python", ".venv", "-e", ".", *project.needs.split())
    return root


def try_project(name, root, options):
    """Give the cells of the project's row. Raises `Failure`."""
    command = [root / ".venv" / "bin" / "python", *shlex.split(PROJECTS[name].command)]
    before = cpu_seconds()
    if not passes(command, root, 600, ENVIRONMENT):
        raise Failure("its own command fails")
    limit = int(PATIENCE * (cpu_seconds() - before) + PATIENCE_SECONDS)

    chance = random.Random(SEED)
    ids = [mutation["id"] for mutation in mettle(options.mettle, root, "list", "mutations")]
    sample = chance.sample(ids, min(options.sample, len(ids)))
    counts = mettle(options.mettle, root, "run", "--jobs", "1", "--no-cache", *sample)
    if counts["inconclusive"] or counts["mutations"] != len(sample):
        raise Failure(f"{counts['inconclusive']} of {counts['mutations']} are inconclusive")

    mutants, replayed = sorted(read_mutants(root)), 0
    for is_caught in (True, False):
        group = [mutant for mutant in mutants if mutant[1] == is_caught]
        for identification, _, path, text in chance.sample(group, min(options.replays, len(group))):
            if passes_with(path, text, command, root, limit) == is_caught:
                raise Failure(f"false {'kill' if is_caught else 'survivor'}: {identification}")
            replayed += 1
    return f"{counts['caught']} of {counts['mutations']} caught", f"{replayed} replays agree"


def mettle(program, root, *arguments):
    done = subprocess.run([program, *arguments, "--json"], cwd=root, env=ENVIRONMENT, capture_output=True, text=True)
    Path(f"{root}.log").write_text(done.stderr + done.stdout)
    if done.returncode > 1 or not done.stdout:
        raise Failure(f"exit status {done.returncode}, see {root.name}.log")
    return json.loads(done.stdout)


def read_mutants(root):
    """Give the id of each mutation in the newest session, whether it was caught, and the file that it makes."""
    session = json.loads(max((root / ".mutant" / "results").glob("*.json")).read_bytes())
    for subject in session["subject_results"]:
        path, first = root / subject["source_path"], int(subject["identification"].rpartition(":")[2]) - 1
        with tokenize.open(path) as file:
            lines, encoding = file.read().split("\n"), file.encoding
        for result in subject["coverage_results"]:
            mutation, last = result["mutation_result"], first + subject["source"].count("\n")
            if mutation["mutation_type"] == "evil":
                text = "\n".join([*lines[:first], mutation["mutation_source"], *lines[last + 1 :]]).encode(encoding)
                yield mutation["mutation_identification"], any(result["criteria_result"].values()), path, text


def passes_with(path, text, command, root, limit):
    original, found = path.read_bytes(), path.stat()
    path.write_bytes(text)
    try:
        return passes(command, root, limit, ENVIRONMENT | {"PYTHONDONTWRITEBYTECODE": "1"})
    finally:
        path.write_bytes(original)
        os.utime(path, ns=(found.st_atime_ns, found.st_mtime_ns))


def passes(command, root, limit, environment):
    def confine():
        resource.setrlimit(resource.RLIMIT_CPU, (limit, limit))
        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY, MEMORY))

    environment = environment | {"PATH": f"{command[0].parent}{os.pathsep}{environment['PATH']}"}
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    run = subprocess.Popen(command, cwd=root, env=environment, start_new_session=True, preexec_fn=confine, **streams)
    with suppress(subprocess.TimeoutExpired):
        run.wait(PATIENCE * limit)
    with suppress(ProcessLookupError):
        os.killpg(run.pid, signal.SIGKILL)
    return run.wait() == 0


def cpu_seconds():
    return sum(os.times()[2:4])


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("projects", nargs="*", metavar="PROJECT", help=", ".join(PROJECTS))
    parser.add_argument("--sample", type=int, default=10, help="mutations of each project")
    parser.add_argument("--replays", type=int, default=1, help="of the caught ones, and of the alive ones")
    parser.add_argument("--python", default=sys.executable, help="for the projects: 3.11.4 or later")
    parser.add_argument("--mettle", default=Path(sys.executable).with_name("mettle"))
    options = parser.parse_intermixed_args()
    options.folder.mkdir(parents=True, exist_ok=True)

    names, worked = options.projects or list(PROJECTS), 0
    for name in names:
        root, before = install(name, options.folder.resolve(), options.python), cpu_seconds()
        try:
            cells = try_project(name, root, options)
            worked += 1
        except Failure as failure:
            cells = "FAILED", str(failure)
        print(name, PROJECTS[name].shape, *cells, f"{cpu_seconds() - before:.0f} s of CPU", sep=" | ", flush=True)
    print(f"{worked} of {len(names)} work")
    return worked < len(names)


if __name__ == "__main__":
    sys.exit(main())
