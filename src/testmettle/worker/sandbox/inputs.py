"""Notes, in the baseline, all that a test takes in besides code with probes: files, folders, variables and programs."""

from __future__ import annotations

import os
import sys

from .startup import is_within

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from types import FrameType
    from typing import Any

# What these look up is either the same for every test, or noted in another way.
MACHINERY = frozenset({"_pytest", "pytest", "pluggy", "_mettle", "importlib_metadata", "iniconfig"})
IMPORTING = ("importlib._bootstrap", "_frozen_importlib", "importlib.metadata", "_pytest.assertion.rewrite")
UNSTEADY = ("/proc/", "/sys/", "/dev/", "/run/")


class Inputs:
    def __init__(self, state: dict[str, Any], note: Callable[[str, str], None]) -> None:
        self._state, self._note = state, note
        self._project = state["project"] + os.sep
        self._standard = os.path.dirname(os.path.realpath(os.__file__))
        self._noted: set[tuple[str, str]] = set()

    def file(self, path: str, is_import: bool) -> None:
        """`path` has no links in it."""
        if (name := self._inside(path)) is None:
            self._outside(path)
        elif is_import:
            self._note("imports", name)
        elif not _is_machinery(sys._getframe(1)):
            self._note("data", name)

    def written(self, path: str) -> None:
        if (name := self._inside(path)) is not None and not _is_machinery(sys._getframe(1)):
            self._note("wrote", name)

    def folder(self, path: str) -> None:
        if not _is_machinery(sys._getframe(1)):
            if (name := self._inside(path + os.sep)) is not None:
                self._note("lists", name.rstrip("/"))
            elif not any(is_within(path, folder) for folder in sys.path if isinstance(folder, str) and folder):
                self._outside(path)

    def _inside(self, path: str) -> str | None:
        """Give a path from the project's root, or from `<tmp>` for one in the temporary folder."""
        for folder, name in ((self._project, ""), (self._state["temporary"] + os.sep, "<tmp>/")):
            if path.startswith(folder):
                return name + path[len(folder) :].replace(os.sep, "/")
        return None

    def _outside(self, path: str) -> None:
        state = self._state
        if is_within(path, state["private"][0]):  # In the copy of what surrounds the project.
            above, root = state["project"], state["root"]
            while not is_within(path, above):
                above, root = os.path.dirname(above), os.path.dirname(root)
            path = root + path[len(above) :]
        elif is_within(path, state["scratch"]) or path.startswith(UNSTEADY) or f"-info{os.sep}" in path:
            return
        if "-packages" in path or not is_within(path, self._standard):
            self._once("outside", path)

    def _once(self, kind: str, text: str) -> None:
        """For what counts against the whole suite, whoever uses it."""
        if (kind, text) not in self._noted:
            self._noted.add((kind, text))
            self._note(kind, text)

    def watch_environment(self) -> None:
        """There is no audit event for this."""
        kind: Any = type(os.environ)
        get, iterate = kind.__getitem__, kind.__iter__
        listed: dict[Any, Any] = {}

        def getting(environment: Any, name: Any) -> Any:
            # The very object that a listing gave is part of that listing, and no interest in this variable.
            if (
                isinstance(name, (str, bytes))
                and listed.get(name) is not name
                and ("variable", name) not in self._noted
            ):
                text = name if isinstance(name, str) else name.decode(errors="replace")
                if not _is_machinery(sys._getframe(1)):
                    self._once("variable", text)
            return get(environment, name)

        def iterating(environment: Any) -> Iterator[Any]:
            if not _is_machinery(caller := sys._getframe(1)):
                # What a module makes of it while being imported lasts for all later tests.
                is_lasting = any(module.startswith(IMPORTING) for module in _modules(caller))
                self._once("variable", "") if is_lasting else self._note("environment", "")
            for name in iterate(environment):
                listed[name] = name
                yield name

        kind.__getitem__, kind.__iter__ = getting, iterating


def _modules(frame: FrameType | None) -> Iterator[str]:
    """Who is calling, from the innermost outwards, apart from the observer itself."""
    while frame:
        module = frame.f_globals.get("__name__")
        if module not in ("_mettle.worker.sandbox.observer", "_mettle.worker.sandbox.audit", __name__):
            yield module if isinstance(module, str) else ""
        frame = frame.f_back


def _is_machinery(frame: FrameType | None) -> bool:
    for module in _modules(frame):
        package = module.partition(".")[0]
        if package in MACHINERY or module.startswith(IMPORTING):
            return True
        if package not in sys.stdlib_module_names or package in ("doctest", "runpy"):
            return False
    return False
