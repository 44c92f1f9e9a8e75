"""Loads the suite's libraries and compiles its regular expressions, once, so that each fork need not."""

import importlib
import os
import re
import sys
import warnings
from collections.abc import Collection, Sequence
from contextlib import suppress

from ...protocol import Pattern
from ..compat.cpython import compiled_patterns
from ..sandbox.modules import namespaces
from .forking import fork, reason_not_to_fork


def loaded_from(folder: str) -> set[str]:
    """Give the real paths of the modules that were imported from this folder."""
    files = (space.get("__file__") for space in namespaces().values())
    paths = (os.path.realpath(file) for file in files if isinstance(file, str) and "/site-packages/" not in file)
    return {path for path in paths if path.startswith(folder)}


def preload(names: Sequence[str], folder: str, ours: Collection[int]) -> None:
    """Import all of these, or else those of the standard library, if a trial in a fork shows that to be harmless."""
    names = [name for name in names if name not in sys.modules]
    standard = [name for name in names if name.partition(".")[0] in sys.stdlib_module_names]
    for wanted in (names, standard):
        if wanted == standard or _is_harmless(wanted, folder, ours):
            _import_all(wanted)
            return


def _is_harmless(names: Sequence[str], folder: str, ours: Collection[int]) -> bool:
    if pid := fork():
        return os.waitpid(pid, 0)[1] == 0
    try:
        before = loaded_from(folder)
        os._exit(not _import_all(names) or loaded_from(folder) != before or bool(reason_not_to_fork(ours)))
    finally:
        os._exit(1)


def _import_all(names: Sequence[str]) -> bool:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            for name in names:
                importlib.import_module(name)
        except BaseException:  # Many modules only import once the project has configured them.
            return False
    return True


class Patterns:
    """The regular expressions that this process has compiled."""

    def __init__(self) -> None:
        self._known: set[Pattern] = set()

    def new(self) -> list[Pattern]:
        """Give those that have come since the last call."""
        found = [pattern for pattern in compiled_patterns() if pattern not in self._known]
        self._known.update(found)
        return found

    def compile(self, patterns: Sequence[Pattern]) -> None:
        """Leave out any that warn, since a test may expect that."""
        for text, flags in patterns:
            with warnings.catch_warnings(), suppress(Exception):
                warnings.simplefilter("error")
                re.compile(text, flags)
            self._known.add((text, flags))
