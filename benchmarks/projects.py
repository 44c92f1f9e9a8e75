"""Fetches the benchmark projects, and runs mettle and mutmut on copies of them."""

import json
import os
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

REPOSITORY = Path(__file__).parent.parent
MUTMUT = "mutmut==3.10.0"
VERSIONS = {
    "semver": "3.2.2",
    "cachetools": "8.0.5",
    "itsdangerous": "2.2.0",
    "toolz": "1.2.0",
    "marshmallow": "4.4.0",
    "jinja2": "3.1.6",
    "click": "8.5.1",
    "markdown-it-py": "4.4.0",
}
FOUR = ("semver", "cachetools", "itsdangerous", "toolz")
SEVEN = (*FOUR, "marshmallow", "jinja2", "click")
# Both tools mutate only these files of the largest projects.
FILES = {
    "jinja2": ["src/jinja2/filters.py", "src/jinja2/lexer.py"],
    "click": ["src/click/types.py", "src/click/parser.py"],
}
TEST_NEEDS = ("pytest", "pytest-cov", "freezegun", "simplejson", "tzdata", "trio")
EXTRAS = {"markdown-it-py": "[testing,linkify]"}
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
    "toolz": """
[tool.mutmut]
source_paths = ["toolz/"]
also_copy = ["tlz/", "toolz.egg-info/"]
do_not_mutate = ["*/tests/*"]
pytest_add_cli_args = ["-k", "not test_curried_namespace and not test_curried_operator"]
""",
    "marshmallow": """
[tool.mutmut]
process_isolation = "forkserver"
pytest_add_cli_args = ["--deselect", "tests/test_registry.py", "-k", "not test_invalid_datetime_deserialization"]
""",
    **{name: f'\n[tool.mutmut]\nsource_paths = ["src/"]\nonly_mutate = {files}\n' for name, files in FILES.items()},
}
# mutmut uses click itself, and the tests would get that copy of it and not the mutated one.
WITHOUT_CLICK = """
import sys
from mutmut.__main__ import _run
for name in [name for name in sys.modules if name.partition(".")[0] == "click"]:
    del sys.modules[name]
_, _, _, jobs, *mutants = sys.argv
_run(mutants, int(jobs))
"""
MUTMUT_UNTRIED = (None, 5, 33, 34)  # Not checked, no tests collected, no tests reach it, skipped.
MUTMUT_SURVIVED = 0
ENVIRONMENT = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}


class Workbench:
    """A folder with one environment, which holds both tools and one copy of each project at a time."""

    def __init__(self, folder, python=sys.executable, *packages):
        self.folder, self.scripts = Path(folder), Path(folder, "env", "bin")
        quietly(python, "-m", "venv", self.scripts.parent)
        self.install(*TEST_NEEDS, MUTMUT, *packages, REPOSITORY)

    def install(self, *arguments):
        quietly(self.scripts / "python", "-m", "pip", "install", *arguments)

    def copy(self, name, label):
        """A fresh copy of a project, installed in editable mode in place of any earlier one."""
        original = self.folder / f"{name.replace('-', '_')}-{VERSIONS[name]}"
        if not original.exists():
            download = ("download", "--no-deps", "--no-binary", name, "--dest", self.folder)
            quietly(self.scripts / "python", "-m", "pip", *download, f"{name}=={VERSIONS[name]}")
            with tarfile.open(f"{original}.tar.gz") as archive:
                archive.extraction_filter = getattr(tarfile, "data_filter", None)  # Python 3.11.2 has no filters.
                archive.extractall(self.folder)
        project = Path(shutil.copytree(original, self.folder / label / name))
        self.install("--editable", f"{project}{EXTRAS.get(name, '')}")
        return project

    def mettle(self, *arguments):
        return [str(self.scripts / "mettle"), *map(str, arguments)]

    def mutmut(self, project, jobs):
        """The command, once the project has the settings that mutmut needs."""
        with (project / "pyproject.toml").open("a") as settings:
            settings.write(MUTMUT_SETTINGS.get(project.name, ""))
        command = (
            [self.scripts / "python", "-c", WITHOUT_CLICK] if project.name == "click" else [self.scripts / "mutmut"]
        )
        return [*map(str, command), "run", "--max-children", str(jobs)]


def mutmut_records(project):
    return [json.loads(path.read_bytes()) for path in (project / "mutants").rglob("*.meta")]


def mutmut_statuses(project):
    """The exit status of each mutant whose tests ran."""
    records = mutmut_records(project)
    statuses = (pair for record in records for pair in record["exit_code_by_key"].items())
    return {name: status for name, status in statuses if status not in MUTMUT_UNTRIED}


def last_journal(project):
    return [json.loads(line) for line in max((project / ".mettle" / "sessions").iterdir()).read_text().splitlines()]


def quietly(*command):
    done = subprocess.run(list(map(str, command)), env=ENVIRONMENT, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stdout + done.stderr)
