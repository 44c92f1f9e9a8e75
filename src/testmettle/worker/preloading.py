"""Loads the libraries that the suite will import, once, so that each cold trial need not."""

import functools
import importlib
import os
import sys
import warnings
from collections.abc import Collection, Sequence

from .forking import fork, reason_not_to_fork
from .modules import namespaces
from .wire import Wire


def loaded_from(folder: str) -> set[str]:
    """The real paths of the modules that were imported from this folder."""
    files = (space.get("__file__") for space in namespaces().values())
    paths = (os.path.realpath(file) for file in files if isinstance(file, str) and "/site-packages/" not in file)
    return {path for path in paths if path.startswith(folder)}


def preload(names: Sequence[str], folder: str, ours: Collection[int]) -> None:
    """An import cannot be undone, so each list is first tried in a fork."""
    names = [name for name in names if name not in sys.modules]
    standard = [name for name in names if name.partition(".")[0] in sys.stdlib_module_names]
    for wanted in (names, standard):
        importable, harmless = _rehearse(wanted, folder, ours)
        if len(importable) < len(wanted):
            importable, harmless = _rehearse(importable, folder, ours)
        if harmless:
            before = set(sys.modules)
            _import_all(importable)
            _excuse(sys.modules.keys() - before)
            return


def _excuse(preloaded: Collection[str]) -> None:
    """Pytest warns, perhaps fatally, if a conftest names a plugin that is loaded already."""
    hook = sys.modules["_pytest.assertion.rewrite"].AssertionRewritingHook
    if warn := getattr(hook, "_warn_already_imported", None):
        hook._warn_already_imported = lambda self, name: name in preloaded or warn(self, name)


def index_builtin_fixtures() -> None:
    """Each session searches all names in pytest's own plugins for fixtures, which is a seventh of a cold trial."""
    for name, space in namespaces().items():
        if name.startswith("_pytest."):
            names = [key for key, value in space.items() if key.startswith("pytest_") or _is_fixture(value)]
            space["__dir__"] = names.copy
    manager = sys.modules["_pytest.fixtures"].FixtureManager
    search = manager.pytest_plugin_registered

    @functools.wraps(search)
    def search_if_any(self: object, plugin: object, *arguments: object) -> None:
        kinds = type(plugin).__mro__
        is_known = kinds[0].__module__.startswith(("_pytest.", f"{__package__}."))
        if not is_known or any(_is_fixture(value) for kind in kinds for value in vars(kind).values()):
            search(self, plugin, *arguments)

    manager.pytest_plugin_registered = search_if_any


def _is_fixture(value: object) -> bool:
    return "Fixture" in type(value).__name__ or (callable(value) and hasattr(value, "_pytestfixturefunction"))


def _rehearse(names: Sequence[str], folder: str, ours: Collection[int]) -> tuple[list[str], bool]:
    wire = Wire(*os.pipe())
    if not (pid := fork()):
        try:
            before = loaded_from(folder)
            importable = _import_all(names)
            unsafe = reason_not_to_fork({*ours, wire.reading, wire.writing})
            wire.send((importable, not unsafe and len(importable) == len(names) and loaded_from(folder) == before))
        finally:
            os._exit(0)
    os.close(wire.writing)
    try:
        importable, harmless = wire.receive()
    except EOFError:
        importable, harmless = [], False
    os.close(wire.reading)
    os.waitpid(pid, 0)
    return importable, harmless


def _import_all(names: Sequence[str]) -> list[str]:
    imported = []
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for name in names:
            try:
                importlib.import_module(name)
            except BaseException:  # Many modules only import once the project has configured them.
                continue
            imported.append(name)
    return imported
