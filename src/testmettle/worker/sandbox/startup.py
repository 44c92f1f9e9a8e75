"""Runs at the start of every interpreter in the overlay, the tests' own children too.

It and what it imports load nothing that `site` has not loaded, so that they cost little and leave no trace.
"""

from __future__ import annotations

import marshal
import os
import site
import sys

from .modules import namespaces

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from typing import Any

state: dict[str, Any] = {}


def start(state_path: str) -> None:
    if state:  # `site` reads an environment's path files twice.
        return
    with open(state_path, "rb") as file:
        state.update(marshal.load(file))
    for folder in state["site_folders"]:
        site.addsitedir(folder)
    sys.path[:] = map(redirected, sys.path)
    for space in namespaces().values():  # Old-style namespace packages are made by path files.
        if isinstance(paths := space.get("__path__"), list):
            paths[:] = map(redirected, paths)
    sys.path_hooks.insert(0, _finder_in_copy)
    sys.meta_path[:] = [
        finder if finder.__module__ in STANDARD_FINDERS else RedirectingFinder(finder) for finder in sys.meta_path
    ]
    if state["audit"] == "observe":
        from .observer import Observer

        Observer(state).install()
    elif state["audit"] == "guard":
        from .guard import Guard

        Guard(state).install()
    elif state["links_data"]:
        from .audit import Auditor

        Auditor(state).install()
    if state["probes"]:
        from .loading import load_with_probes

        load_with_probes(state)


STANDARD_FINDERS = ("_frozen_importlib", "_frozen_importlib_external", "_distutils_hack", "_virtualenv")


def is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip(os.sep) + os.sep)


def redirected(path: str) -> str:
    """The copy's counterpart of a path in the project; any other path as it is."""
    if not os.path.isabs(path):
        return path
    root: str = state["root"]
    real = os.path.normpath(path)
    if not is_within(real, root):
        real = os.path.realpath(path)
    # The scratch folder itself may lie in the project.
    if not is_within(real, root) or any(is_within(real, folder) for folder in (state["scratch"], *state["left_out"])):
        return path
    copy: str = state["project"]
    return copy + real[len(root) :]


def _finder_in_copy(entry: str) -> Any:
    """For a path into the project that is added later, as by a conftest."""
    # mettle's own code may lie in the project, when it tests itself.
    if not is_within(entry, state["package"]) and (target := redirected(entry)) != entry:
        for hook in sys.path_hooks:
            try:
                return hook(target)
            except ImportError:
                continue
    raise ImportError


class RedirectingFinder:
    """Wraps the finder of an editable install, which knows the project by its real path."""

    def __init__(self, finder: Any) -> None:
        self._finder = finder

    def __getattr__(self, name: str) -> Any:
        return getattr(self._finder, name)

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        spec: ModuleSpec | None = getattr(self._finder, "find_spec", lambda *_: None)(name, path, target)
        if spec is None:
            return None
        folders = spec.submodule_search_locations and [redirected(item) for item in spec.submodule_search_locations]
        if spec.origin and (origin := redirected(spec.origin)) != spec.origin:
            from importlib.util import spec_from_file_location

            return spec_from_file_location(name, origin, submodule_search_locations=folders)
        if isinstance(spec.submodule_search_locations, list):
            spec.submodule_search_locations = folders
        return spec
