"""Runs the real `mettle` command on a scratch project."""

import json
import os
import shutil
import subprocess
import sys
import textwrap
from dataclasses import dataclass
from pathlib import Path

import pytest

METTLE = str(Path(sys.executable).with_name("mettle"))
TOOL_FOLDERS = {".mutant", ".mettle", "__pycache__", ".pytest_cache", ".git"}
OUTER_RUN = ("PYTEST_", "METTLE_", "CI", "GITHUB_", "GITLAB_", "BUILD", "GIT_", "JENKINS_", "PYTHONDONTWRITEBYTECODE")
# Loading the installed plugins slows each of a run's many starts of pytest, so a test that needs them asks.
PLUGINS = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": ""}
# Each worker starts several interpreters, so a test that needs more than one asks: with `-j`, or with this.
OWN_JOBS = {"METTLE_JOBS": None}
WINDOWS = sys.platform == "win32"
LONGEST_COMMAND = 900 if WINDOWS else 180  # Seconds. Under Wine, each start of pytest takes two.


def not_on_windows(reason):
    return pytest.mark.skipif(WINDOWS, reason=f"Windows {reason}")


def not_under_wine(reason):
    return pytest.mark.skipif(WINDOWS and "WINEPREFIX" in os.environ, reason=f"Wine {reason}")


def require(program):
    """Skip a test whose program this Windows lacks. Elsewhere `.ci/run` installs it, so its absence is a failure."""
    if WINDOWS and not shutil.which(program):
        pytest.skip(f"there is no `{program}`")


def python_in(environment):
    return environment / ("Scripts/python.exe" if WINDOWS else "bin/python")


def clean_environment(**extra):
    """Our environment, without what the surrounding test run or CI system put there."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith(OUTER_RUN)}
    wanted = kept | dict.fromkeys([*PLUGINS, *OWN_JOBS], "1") | extra
    return {name: value for name, value in wanted.items() if value is not None}


@dataclass
class Result:
    exit_code: int
    stdout: str
    stderr: str

    @property
    def json(self):
        return json.loads(self.stdout)

    @property
    def output(self):
        return self.stdout + self.stderr


class Project:
    def __init__(self, root):
        self.root = Path(root)
        self.before = {}

    def write(self, files):
        self.root.mkdir(parents=True, exist_ok=True)
        for name, content in files.items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else textwrap.dedent(content).lstrip("\n").encode())
        self.before = self.files()
        return self

    def run(self, *command, cwd=".", env=None, timeout=LONGEST_COMMAND):
        for program in {"git", "sh", "bash"}.intersection(command):
            require(program)
        done = subprocess.run(
            [str(word) for word in command],
            cwd=self.root / cwd,
            env=clean_environment(**(env or {})),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=timeout,
        )
        return Result(done.returncode, done.stdout, done.stderr)

    def shell(self, line, **options):
        """Run a line as if it were typed into this system's shell."""
        if not WINDOWS:
            return self.run("sh", "-c", line, **options)
        (script := self.root.with_suffix(".cmd")).write_text(line.replace("%", "%%"))
        return self.run("cmd", "/c", script, **options)

    def mettle(self, *arguments, **options):
        result = self.run(METTLE, *arguments, **options)
        assert 'testmettle/cli/main.py", line' not in result.stderr, result.stderr
        return result

    def files(self):
        paths = (path.relative_to(self.root) for path in self.root.rglob("*") if path.is_file())
        return {
            path.as_posix(): (self.root / path).read_bytes() for path in paths if TOOL_FOLDERS.isdisjoint(path.parts)
        }

    def changed_files(self):
        """What was edited, lost or left behind since the last `write`."""
        return sorted({name for name, _ in self.before.items() ^ self.files().items()})
