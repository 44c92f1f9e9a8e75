"""A worker's own copy of the project, temporary folder and environment."""

import errno
import marshal
import os
import shutil
from collections.abc import Collection, Mapping
from pathlib import Path
from types import CodeType
from typing import Literal

from ...model.secrets import Secrets
from ...protocol import Setup
from ..integrations import xdist
from ..probes import empty_counters
from . import startup
from .borrowing import borrow_bytecode
from .copies import Contents, Copy, remove
from .layout import Layout
from .loading import bytecode_name
from .overlay import PACKAGE, build_overlay, site_folders

# The beginning and the end of a trial's output, each of this many bytes, are kept.
LOG_CAP = 8192
NON_ASCII = bytes(range(0x80, 0x100))
# With less than this free, tests fail whatever the mutant does.
LOW_SPACE = 256 << 10
Files = tuple[Contents, Contents]
"""What the copy and the temporary folder hold."""


class Sandbox:
    def __init__(self, setup: Setup) -> None:
        self.setup, self.layout = setup, Layout(setup)
        layout = self.layout
        remove(layout.folder)
        (layout.control / "empty" / layout.pytest_temporary.name).mkdir(parents=True)
        for folder in (layout.databases, layout.bytecode, layout.mutated_bytecode):
            folder.mkdir(exist_ok=True)
        self._code = Copy(layout.code, Path(setup.original))
        self._temporary = Copy(layout.temporary, layout.control / "empty")
        self.pristine: Files = self._code.pristine, self._temporary.pristine
        files = (Path(name) for name in self._code.pristine if name.endswith(".py"))
        inside = (file.relative_to(setup.inside) for file in files if file.is_relative_to(setup.inside))
        borrow_bytecode(Path(setup.root), layout.project, inside)
        self.python = build_overlay(layout.overlay, layout.state)
        examples = Path(os.environ.get("HYPOTHESIS_STORAGE_DIRECTORY") or layout.project / ".hypothesis")
        if examples.is_dir():
            shutil.copytree(examples, layout.hypothesis)
        for path in (layout.log, layout.stamp, layout.notes):
            path.touch()
        self.sources: Mapping[str, str] = {}
        self.claims: frozenset[str] = frozenset()
        self.suites_variables: Mapping[str, str] = {}
        self.is_serial = False
        self.use_probes({}, 0)
        self._places = {
            "root": setup.root,
            "scratch": setup.scratch,
            "sandbox": str(layout.folder),
            "project": str(layout.project),
            "temporary": str(layout.temporary),
            "package": str(PACKAGE),
            "left_out": [os.path.join(setup.root, folder) for folder in setup.left_out],
            "site_folders": site_folders(),
            "private": [*map(str, (layout.code, layout.temporary, layout.control, layout.databases)), setup.lock],
            "stamp": str(layout.stamp),
            "notes": str(layout.notes),
            "counters": str(layout.counters),
            "bytecode": [str(layout.bytecode), str(layout.mutated_bytecode)],
            "probe_name": setup.probe_name,
            "has_command": bool(setup.command),
            "links_data": setup.links_data,
            "allowed": [],
        }
        startup.state.update(self._places)
        self.environment = self._make_environment()

    def renew(self, changed: Collection[str]) -> None:
        """Follow the original, in which these entries are new, gone or different."""
        self._code.renew(changed)
        self.pristine = self._code.pristine, self._temporary.pristine

    def use_probes(self, first_sites: Mapping[str, int], site_count: int) -> None:
        self.first_sites, self.site_count = dict(first_sites), site_count
        self.layout.counters.write_bytes(empty_counters(site_count))
        self._mode: object = None

    def clear_observations(self) -> None:
        self.layout.notes.write_bytes(b"")
        self.clear_counters()
        self.take_log()

    def clear_counters(self) -> None:
        with self.layout.counters.open("r+b") as counters:  # Windows cannot cut a file that a process has mapped.
            counters.write(bytes(self.layout.counters.stat().st_size))

    def watch(self, audit: Literal["observe", "guard"] | None, has_probes: bool) -> None:
        """Choose what goes into the interpreters that start from now on."""
        if self._mode != (mode := (audit, has_probes, self.claims)):
            self._mode = mode
            probes = self.first_sites if has_probes else {}
            state = {"audit": audit, "probes": probes, "sources": dict(self.sources), "claims": self.claims}
            self.start_state = self._places | state
            self.layout.state.write_bytes(marshal.dumps(self.start_state))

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
    def test_environment(self) -> dict[str, str]:
        """Only a project that asks for xdist's variables gets them, since some plugins act on them."""
        as_xdist = xdist.variables(self.setup) if self.setup.reads_xdist_variables and not self.is_serial else {}
        return self.environment | {"METTLE_WORKER": str(self.setup.number)} | as_xdist

    @property
    def pytest_args(self) -> list[str]:
        return [argument.replace(self.setup.root, str(self.layout.project)) for argument in self.setup.pytest_args]

    def reset(self, files: Files) -> None:
        self._code.restore(files[0])
        self._code.edit(None)
        self._temporary.restore(files[1])

    def edit(self, path: str, source: bytes, code: CodeType | None) -> None:
        """Save a mutated file until the next reset. An import takes `code` for it, if there is any."""
        self._code.edit((f"{self.setup.inside}/{path}", source))
        folder = self.layout.mutated_bytecode
        for name in os.listdir(folder):
            os.unlink(folder / name)
        if code:
            name = bytecode_name(self.first_sites[path], os.stat(self.layout.project / path))
            (folder / name).write_bytes(marshal.dumps(code))

    def doubt_files(self) -> None:
        self._code.doubt()
        self._temporary.doubt()

    def changed_files(self) -> set[str]:
        """Give the project's files that differ since the last reset."""
        return {name.replace(os.sep, "/").removeprefix(f"{self.setup.inside}/") for name in self._code.changed()}

    def require_space(self) -> None:
        """Raise the error of a full disk. What the mutant itself wrote does not count."""
        if shutil.disk_usage(self.layout.folder).free < LOW_SPACE:
            self.reset(self.pristine)
            if shutil.disk_usage(self.layout.folder).free < LOW_SPACE:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    def keep_changes(self, name: str) -> Files:
        """Keep what a lasting process did to the files while it started, since each of its trials needs that."""
        store = self.layout.control / name
        return self._code.keep_changes(store / "code"), self._temporary.keep_changes(store / "tmp")

    def shown(self, text: str) -> str:
        """Give what tests printed as it would be in the user's folder, without secrets."""
        secrets = Secrets.of(self.environment, self.suites_variables)
        return secrets.mask(self.layout.outside(text))

    def take_log(self) -> str:
        """Give the beginning and the end of what was printed since the last call, one character per byte."""
        if not (size := os.path.getsize(self.layout.log)):
            return ""
        with self.layout.log.open("r+b") as log:
            head = log.read(min(size, 4 * LOG_CAP))
            log.seek(max(len(head), size - 2 * LOG_CAP))
            tail = log.read(2 * LOG_CAP)
            log.truncate(0)
        # Secrets are masked before anything is cut, since half of one would not be recognised.
        text = self.shown((head + tail).decode(errors="surrogateescape")).encode(errors="surrogateescape")
        if len(text) > 2 * LOG_CAP:
            # Cut between characters, so that text stays text.
            head, tail = text[:LOG_CAP].rstrip(NON_ASCII), text[-LOG_CAP:].lstrip(NON_ASCII[:64])
            text = head + f"\n[{size - 2 * LOG_CAP} bytes left out]\n".encode() + tail
        return text.decode("latin-1")
