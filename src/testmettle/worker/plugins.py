"""Finds and loads mettle's plugins in the project's interpreter. With none, pluggy is not even imported."""

import hashlib
import importlib
import json
import os
import sys
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from types import ModuleType
from typing import Any

from ..model.errors import UserError
from ..model.installing import missing_package

GROUP = "mettle"
FOR_TRIALS = "_METTLE_TRIAL_PLUGINS"  # Tells a worker's processes which plugins set up trials.
PLUGIN_REMEDY = "Correct the plugin, uninstall it, or take it out of `plugins` in [tool.mettle]."


class Plugins:
    def __init__(self, names: Sequence[str], folder: Path) -> None:
        """A name is a module's, or a file's path from `folder`."""
        self.names = list(dict.fromkeys(names))
        self._worker: int | None = None
        self._files: list[Path] = []
        if self.names:
            try:
                from .hooks import new_manager
            except ImportError as error:  # Pytest brings it, but a `test-command` needs no pytest.
                raise missing_package("Plugins need pluggy, which the tests' Python lacks.", "pluggy") from error
            self._manager = new_manager()
        for name in self.names:
            with _blamed(f"The plugin `{name}` cannot be loaded"):
                if not self._manager.is_registered(plugin := self._load(name, folder)):
                    self._manager.register(plugin, name)
                self._manager.check_pending()

    def _load(self, name: str, folder: Path) -> object:
        if name.endswith(".py"):  # Not imported, which would leave bytecode beside it.
            self._files.append(path := folder / name)
            module = ModuleType(f"_mettle_plugin_{len(self._files)}")
            module.__file__, sys.modules[module.__name__] = str(path), module
            exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), vars(module))
            return module
        module_name, _, attribute = name.partition(":")
        module = importlib.import_module(module_name)
        package = module_name.partition(".")[0]
        parts = (part for title, part in sorted(sys.modules.items()) if title.partition(".")[0] == package)
        self._files += [Path(file) for part in parts if (file := getattr(part, "__file__", None))]
        return getattr(module, attribute) if attribute else module

    @property
    def fingerprint(self) -> str:
        """Of the plugins' code. Empty with none."""
        digest = hashlib.sha256(repr(self.names).encode())
        for file in self._files:
            with suppress(OSError):
                digest.update(file.read_bytes())
        return digest.hexdigest() if self.names else ""

    def implementing(self, hook: str) -> list[str]:
        return [one.plugin_name for one in getattr(self._manager.hook, hook).get_hookimpls()] if self.names else []

    def call(self, hook: str, **arguments: object) -> list[Any]:
        """What the plugins answer, other than None."""
        if not (names := self.implementing(hook)):
            return []
        with _blamed(f"The hook `{hook}` of {' or '.join(f'`{name}`' for name in names)} failed"):
            answers = getattr(self._manager.hook, hook)(**arguments)
            return [list(answer) if isinstance(answer, Iterator) else answer for answer in answers]

    def set_up_worker(self, number: int, environment: dict[str, str]) -> None:
        """`environment` is that of all the worker's test processes."""
        self._worker = number
        self.call("mettle_worker_setup", worker=number, environment=environment)
        if wrong := [name for name, value in environment.items() if not isinstance(value, str)]:
            raise UserError(f"A plugin set the variable {wrong[0]} to something that is no string.", "Correct it.")
        environment.pop(FOR_TRIALS, None)
        if names := self.implementing("mettle_trial_setup"):
            environment[FOR_TRIALS] = json.dumps(names)

    def tear_down_worker(self) -> None:
        if self._worker is not None:
            with suppress(UserError):  # Nobody is left to tell, and the worker has its own clearing up to do.
                self.call("mettle_worker_teardown", worker=self._worker)


def set_up_trial(worker: int, project: Path) -> None:
    if names := os.environ.pop(FOR_TRIALS, None):
        Plugins(json.loads(names), project).call("mettle_trial_setup", worker=worker)


def installed_plugins() -> list[str]:
    """The entry points of our group. `importlib.metadata` takes ten times as long to find that there are none."""
    found = []
    for folder in sys.path:
        with suppress(OSError):
            for name in sorted(os.listdir(folder)):
                if name.endswith("-info"):
                    found += _entry_points(os.path.join(folder, name, "entry_points.txt"))
    return found


def _entry_points(path: str) -> list[str]:
    try:
        with open(path, encoding="utf-8", errors="replace") as file:
            section = f"\n{file.read()}".partition(f"\n[{GROUP}]")[2].partition("\n[")[0]
    except OSError:
        return []
    return ["".join(line.partition("=")[2].partition("[")[0].split()) for line in section.split("\n") if "=" in line]


@contextmanager
def _blamed(what: str) -> Iterator[None]:
    try:
        yield
    except (Exception, SystemExit) as error:
        ours = (os.path.dirname(__file__), os.path.dirname(importlib.__file__), "<frozen")
        frames = traceback.extract_tb(error.__traceback__)
        theirs = [one for one in frames if not one.filename.startswith(ours) and "pluggy" not in one.filename]
        raise UserError(
            f"{what}: {type(error).__name__}: {error}",
            PLUGIN_REMEDY,
            "".join(traceback.format_list(theirs)),
        ) from error
