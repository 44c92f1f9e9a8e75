"""Spares freezegun its walk through every name of every module, which costs more than the tests that freeze time."""

import sys
from types import ModuleType
from typing import Any

INTERNALS = ("_get_module_attributes_hash", "_setup_module_cache")


def hasten_freezegun(will_fork: bool) -> None:
    api: Any = sys.modules.get("freezegun.api")
    if not all(hasattr(api, name) for name in INTERNALS):
        return
    in_full = api._get_module_attributes_hash

    def version_of_names(module: Any) -> Any:
        if not _is_plain(module):
            return in_full(module)
        return id(module), len(vars(module)), next(reversed(vars(module)))  # A new name comes last.

    api._get_module_attributes_hash = version_of_names
    for module in list(sys.modules.values()) if will_fork else ():
        if _is_plain(module):
            api._setup_module_cache(module)


def _is_plain(module: object) -> bool:
    """Listing and reading its names runs no code."""
    return type(module) is ModuleType and "__dir__" not in vars(module) and "__name__" in vars(module)
