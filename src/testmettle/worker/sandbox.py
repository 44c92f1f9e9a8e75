"""A worker's own copy of the project, temporary folder and environment, and the starting of processes in them."""

import errno
import hashlib
import json
import marshal
import os
import shutil
import subprocess
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from . import startup
from .copies import Baseline, Copy, remove
from .layout import Layout
from .messages import Setup
from .overlay import build_overlay, site_folders
from .supervisor import Process

LOG_CAP = 8192
LOW_SPACE = 256 << 10
# The working folder leaves the path while our own modules load, in case the project shadows one of Python's.
LAUNCH = "import sys; sys.path[:] = filter(None, sys.path); from _mettle.worker.child import main; main(sys.argv[1])"
Baselines = tuple[Baseline, Baseline]


class Sandbox:
    def __init__(self, setup: Setup) -> None:
        self.setup, self.layout = setup, Layout(setup)
        layout = self.layout
        remove(layout.folder)
        (layout.control / "empty").mkdir(parents=True)
        layout.databases.mkdir(exist_ok=True)
        self._code = Copy(layout.code, Path(setup.master))
        self._temporary = Copy(layout.temporary, layout.control / "empty")
        self.pristine: Baselines = self._code.pristine, self._temporary.pristine
        self.is_serial = False
        self.python = build_overlay(layout.overlay, layout.state)
        examples = Path(os.environ.get("HYPOTHESIS_STORAGE_DIRECTORY") or layout.project / ".hypothesis")
        if examples.is_dir():
            shutil.copytree(examples, layout.hypothesis)
        for path in (layout.log, layout.stamp, layout.progress):
            path.touch()
        self._places = {
            "root": setup.root,
            "scratch": setup.scratch,
            "project": str(layout.project),
            "left_out": [os.path.join(setup.root, folder) for folder in setup.left_out],
            "site_folders": site_folders(),
            "private": [*map(str, (layout.code, layout.temporary, layout.control, layout.databases)), setup.lock],
            "overlay": str(layout.overlay),
            "stamp": str(layout.stamp),
            "notes": str(layout.notes),
            "has_command": bool(setup.command),
        }
        startup.state.update(self._places)
        self.environment = self._make_environment()

    def audit(self, kind: str | None, **details: object) -> None:
        """Choose what watches the processes that start from now on."""
        self.layout.state.write_bytes(marshal.dumps(self._places | details | {"audit": kind}))

    def _make_environment(self) -> dict[str, str]:
        layout = self.layout
        environment = {**os.environ, **self.setup.environment}
        environment.pop("PYTHONPYCACHEPREFIX", None)
        for name in ("PATH", "PYTHONPATH"):
            if name in environment:
                environment[name] = os.pathsep.join(map(startup.redirected, environment[name].split(os.pathsep)))
        return environment | {
            "PATH": os.pathsep.join([str(self.python.parent), environment.get("PATH", os.defpath)]),
            "PWD": str(layout.project),
            **dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(layout.temporary)),
            "PYTHONHASHSEED": self.setup.hash_seed,
            "HYPOTHESIS_STORAGE_DIRECTORY": str(layout.hypothesis),
        }

    @property
    def pytest_args(self) -> list[str]:
        return [argument.replace(self.setup.root, str(self.layout.project)) for argument in self.setup.pytest_args]

    def start(
        self, job: dict[str, Any], descriptors: Sequence[int] = (), variables: dict[str, str] | None = None
    ) -> Process:
        path = self.layout.control / "job.json"
        path.write_text(json.dumps({"setup": asdict(self.setup), "arguments": self.pytest_args} | job))
        number = self.setup.number
        as_worker = {
            "METTLE_WORKER": str(number),
            "PYTEST_XDIST_WORKER": f"gw{number}",
            "PYTEST_XDIST_WORKER_COUNT": str(self.setup.workers),
            "PYTEST_XDIST_TESTRUNUID": hashlib.sha256(os.fsencode(self.setup.scratch)).hexdigest()[:32],
        }
        if self.is_serial:
            as_worker = {"METTLE_WORKER": str(number)}
        command = [str(self.python), "-c", LAUNCH, str(path)]
        return self.spawn(
            command, str(self.layout.project), self.environment | as_worker | (variables or {}), descriptors
        )

    def spawn(
        self, command: list[str], folder: str, environment: dict[str, str], descriptors: Sequence[int] = ()
    ) -> Process:
        with self.layout.log.open("ab") as log:
            streams: dict[str, Any] = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
            return Process(subprocess.Popen(command, cwd=folder, env=environment, pass_fds=descriptors, **streams))

    def reset(self, baselines: Baselines, edit: tuple[str, bytes] | None = None) -> None:
        """`edit` is a source file's path in the project, and its mutated content."""
        self._code.restore(baselines[0])
        self._code.edit(edit and (f"{self.setup.inside}/{edit[0]}", edit[1]))
        self._temporary.restore(baselines[1])
        if os.path.getsize(self.layout.log):
            os.truncate(self.layout.log, 0)

    def require_space(self) -> None:
        """On a full disk tests fail whatever the mutant does. What the mutant itself wrote does not count."""
        if shutil.disk_usage(self.layout.folder).free < LOW_SPACE:
            self.reset(self.pristine)
            if shutil.disk_usage(self.layout.folder).free < LOW_SPACE:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    def keep_changes(self, name: str) -> Baselines:
        """What a host did to the files while it started must be there for each of its forks."""
        store = self.layout.control / name
        return self._code.keep_changes(store / "code"), self._temporary.keep_changes(store / "tmp")

    def links_to(self, paths: Sequence[Path]) -> dict[Path, list[Path]]:
        """Other names of these files, as in the link tree of a strict editable install."""
        names = (self.layout.code / name for name in self._code.pristine if name.endswith(".py"))
        found: dict[Path, list[Path]] = {path: [] for path in paths}
        for link in filter(Path.is_symlink, names):
            found.get(link.resolve(), []).append(link)
        return found

    def read_log(self) -> str:
        """Its beginning and end, one character per byte."""
        with self.layout.log.open("rb") as log:
            head = log.read(LOG_CAP)
            skipped = os.fstat(log.fileno()).st_size - 2 * LOG_CAP
            if skipped <= 0:
                return (head + log.read(LOG_CAP)).decode("latin-1")
            log.seek(LOG_CAP + skipped)
            tail = log.read(LOG_CAP)
        # Cut between characters, so that text stays text.
        head, tail = head.rstrip(NON_ASCII), tail.lstrip(NON_ASCII[:64])
        return (head + f"\n[{skipped} bytes left out]\n".encode() + tail).decode("latin-1")


NON_ASCII = bytes(range(0x80, 0x100))
