"""Mutants a second of `mettle run --functions-only` and of mutmut, on one machine in one run, set-up included.

    python benchmarks/mutation_speed.py [PROJECT ...] [--python PY] [--jobs N]

Downloads each project's source and the tools into a temporary folder. Run it on an idle machine.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
import time
from pathlib import Path

REPOSITORY = Path(__file__).parent.parent
MUTMUT = "mutmut==3.10.0"
VERSIONS = {"semver": "3.2.2", "cachetools": "8.0.5"}
# mettle gets no settings. These are the ones without which mutmut does not start.
MUTMUT_SETTINGS = {
    "semver": """
[tool.mutmut]
also_copy = [".pytest.ini", "docs/"]
process_isolation = "forkserver"
pytest_add_cli_args = [
    "--no-cov", "--deselect", "tests/test_pysemver-cli.py::test_main_file_should_run_package_directly",
]
""",
    "cachetools": "",
}


def quietly(*command, **options):
    subprocess.run([str(word) for word in command], check=True, stdout=subprocess.DEVNULL, **options)


def fetch(name, folder, python):
    wanted = f"{name}=={VERSIONS[name]}"
    quietly(python, "-m", "pip", "download", "--no-deps", "--no-binary", name, "--dest", folder, wanted)
    with tarfile.open(folder / f"{name}-{VERSIONS[name]}.tar.gz") as archive:
        archive.extractall(folder, filter="data")
    return folder / f"{name}-{VERSIONS[name]}"


def timed(command, project):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    started = time.monotonic()
    done = subprocess.run(command, cwd=project, env=environment, capture_output=True, text=True)
    return done, time.monotonic() - started


def with_mettle(project, scripts, jobs):
    done, seconds = timed([scripts / "mettle", "run", "--functions-only", "--json", "-j", str(jobs)], project)
    if done.returncode not in (0, 1):
        sys.exit(done.stderr)
    return json.loads(done.stdout)["mutations"], seconds


def with_mutmut(project, scripts, jobs):
    with (project / "pyproject.toml").open("a") as settings:
        settings.write(MUTMUT_SETTINGS[project.name.partition("-")[0]])
    done, seconds = timed([scripts / "mutmut", "run", "--max-children", str(jobs)], project)
    records = (json.loads(path.read_bytes()) for path in (project / "mutants").rglob("*.meta"))
    tried = sum(status is not None for record in records for status in record["exit_code_by_key"].values())
    if not tried:
        sys.exit(done.stdout[-2000:] + done.stderr[-2000:])
    return tried, seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("projects", nargs="*", default=list(VERSIONS))
    parser.add_argument("--python", default=sys.executable)
    parser.add_argument("--jobs", type=int, default=2)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        scripts = folder / "env" / "bin"
        quietly(options.python, "-m", "venv", scripts.parent)
        install = [scripts / "python", "-m", "pip", "install"]
        quietly(*install, "pytest", "pytest-cov", MUTMUT, REPOSITORY)
        for name in options.projects:
            original, rates = fetch(name, folder, scripts / "python"), {}
            for tool, run in (("mettle", with_mettle), ("mutmut", with_mutmut)):
                project = Path(shutil.copytree(original, folder / tool / original.name))
                quietly(*install, "--editable", project)
                count, seconds = run(project, scripts, options.jobs)
                rates[tool] = count / seconds
                print(f"{name}: {tool} tried {count} mutants in {seconds:.1f} s, {rates[tool]:.1f}/s", flush=True)
            print(f"{name}: ratio {rates['mettle'] / rates['mutmut']:.2f}", flush=True)


if __name__ == "__main__":
    main()
