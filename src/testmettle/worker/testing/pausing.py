"""Stops a process just before it imports a file, which is the latest point from which that import can be repeated."""

import os
import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from typing import Any


def pause_before_import(path: str, pause: Callable[[], None]) -> None:
    """Call `pause` once, when a module is asked for whose name fits the file's."""
    folder, file = os.path.split(path.removesuffix(".py"))
    wanted = os.path.basename(folder) if file == "__init__" else file

    class Finder:
        def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
            if name.rpartition(".")[2] == wanted and self in sys.meta_path:
                # A new list, since the import system is going through the old one.
                sys.meta_path = [finder for finder in sys.meta_path if finder is not self]
                pause()
            return None

    sys.meta_path.insert(0, Finder())
