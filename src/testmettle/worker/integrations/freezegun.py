"""Spares freezegun its walk through every name of every module, which costs more than the tests that freeze time."""

import sys
from contextlib import suppress
from types import ModuleType
from typing import Any

INTERNALS = ("_get_module_attributes_hash", "_get_cached_module_attributes", "sys")


def hasten() -> None:
    """Do nothing if freezegun is not loaded, or not as we know it."""
    api: Any = sys.modules.get("freezegun.api")
    if not all(hasattr(api, name) for name in INTERNALS):
        return
    in_full = api._get_module_attributes_hash

    def version_of_names(module: Any) -> Any:
        if not _is_plain(module):
            return in_full(module)
        return object.__hash__(module), len(vars(module)), next(reversed(vars(module)))  # A new name comes last.

    api._get_module_attributes_hash = version_of_names
    api.sys = _Sys(_Modules(api._get_cached_module_attributes))


def walk_ahead() -> None:
    """Make its first walk now, which would otherwise be repeated in every fork."""
    api: Any = sys.modules.get("freezegun.api")
    if all(hasattr(api, name) for name in INTERNALS):
        with suppress(Exception):  # Then the test that freezes time meets the same.
            api.sys.modules.items()


class _Sys:
    def __init__(self, modules: "_Modules") -> None:
        self.modules = modules

    def __getattr__(self, name: str) -> Any:
        return getattr(sys, name)


class _Modules:
    """`sys.modules`, but a walk through it leaves out those that hold no clock, while their names stay the same."""

    def __init__(self, clocks_in: Any) -> None:
        self._clocks_in = clocks_in
        self._spaces: list[dict[str, Any]] = []
        self._version: object = None
        self._items: list[tuple[str, Any]] = []

    def __getattr__(self, name: str) -> Any:
        return getattr(sys.modules, name)

    def __getitem__(self, name: str) -> Any:
        return sys.modules[name]

    def items(self) -> list[tuple[str, Any]]:
        if self._version != self._now():
            self._spaces, self._items = [], []
            for name, module in list(sys.modules.items()):
                if _is_plain(module) and not self._clocks_in(module):
                    self._spaces.append(vars(module))
                else:
                    self._items.append((name, module))
            self._version = self._now()
        return self._items

    def _now(self) -> object:
        last_names = list(map(next, map(reversed, filter(None, self._spaces))))
        return list(map(object.__hash__, sys.modules.values())), list(map(len, self._spaces)), last_names


def _is_plain(module: object) -> bool:
    """Listing and reading its names runs no code."""
    return type(module) is ModuleType and "__dir__" not in vars(module) and "__name__" in vars(module)
