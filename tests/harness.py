"""Runs the real `mettle` command on a scratch project."""

import json
import os
import subprocess
import sys
import textwrap
from dataclasses import dataclass
from pathlib import Path

METTLE = str(Path(sys.executable).with_name("mettle"))
TOOL_FOLDERS = {".mutant", ".mettle", "__pycache__", ".pytest_cache", ".git"}
OUTER_RUN = ("PYTEST_", "METTLE_", "CI", "GITHUB_", "GITLAB_", "BUILD", "GIT_", "JENKINS_", "PYTHONDONTWRITEBYTECODE")
# Loading the installed plugins slows each of a run's many starts of pytest, so a test that needs them asks.
PLUGINS = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": ""}
# Each worker starts several interpreters, so a test that needs more than one asks: with `-j`, or with this.
OWN_JOBS = {"METTLE_JOBS": None}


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

    def run(self, *command, cwd=".", env=None, timeout=180):
        done = subprocess.run(
            [str(word) for word in command],
            cwd=self.root / cwd,
            env=clean_environment(**(env or {})),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=timeout,
        )
        return Result(done.returncode, done.stdout, done.stderr)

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
