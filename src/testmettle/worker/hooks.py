"""The hooks that a plugin may have. It takes only the arguments that it needs."""

import ast
from collections.abc import Callable, Iterable
from typing import Any

import pluggy

hookspec = pluggy.HookspecMarker("mettle")


class Hooks:
    @hookspec
    def mettle_operators(self) -> Iterable[Callable[[Any], Iterable[str | ast.AST]]] | None:
        """More operators. Each takes a `node`, whose annotation says which, and yields what it becomes."""

    @hookspec
    def mettle_ignore_mutation(
        self, path: str, subject: str, line: int, operator: str, source: str, mutated: str
    ) -> bool | None:
        """True leaves the mutation out. `source` and `mutated` are the subject's lines, before and after."""

    @hookspec
    def mettle_worker_setup(self, worker: int, environment: dict[str, str]) -> None:
        """Once in each worker, before any test. Its tests get the variables in `environment`."""

    @hookspec
    def mettle_worker_teardown(self, worker: int) -> None:
        """When a worker ends, after its last test."""

    @hookspec
    def mettle_trial_setup(self, worker: int) -> None:
        """In the process of each trial and each unmutated pass, after collection and before the first test."""


class _Manager(pluggy.PluginManager):
    def parse_hookimpl_opts(self, plugin: object, name: str) -> Any:
        """As in pytest, its name is enough to make a function a hook. So a plugin needs to import nothing."""
        if not name.startswith("mettle_") or not callable(getattr(plugin, name)):
            return None
        return super().parse_hookimpl_opts(plugin, name) or {}


def new_manager() -> pluggy.PluginManager:
    manager = _Manager("mettle")
    manager.add_hookspecs(Hooks)
    return manager
