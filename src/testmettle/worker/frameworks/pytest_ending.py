"""Tells whether a plugin or a conftest can fail a run in which every test has passed."""

from collections.abc import Iterator
from types import CodeType, FunctionType
from typing import Any

import pytest

HOOKS = ("pytest_sessionfinish", "pytest_terminal_summary", "pytest_unconfigure", "pytest_runtestloop")
# Pytest's own limit on warnings is not here. Under it, only a mutant that adds a warning needs the whole suite.
# The rest only act on options that mettle turns off.
HARMLESS = ("_pytest.", "_mettle.", "testmettle.", "xdist.", "pytest_cov.", "pytest_html.", "_hypothesis")
# These plugins leave the status alone unless the user has set this option.
DECIDING_OPTIONS = {"pytest_rerunfailures": "fail_on_flaky"}
DECIDING = frozenset({"exitstatus", "testsfailed", "exit", "_exit", "fail", "SystemExit", "AssertionError"})
# A hook that hands its work to a helper, which hands it to another.
DEPTH = 2


def may_decide_status(config: pytest.Config) -> bool:
    hooks = [one.function for name in HOOKS for one in getattr(config.hook, name).get_hookimpls()]
    idle = (plugin for plugin, option in DECIDING_OPTIONS.items() if not getattr(config.option, option, True))
    harmless = (*HARMLESS, *idle)
    suspected = [hook for hook in hooks if not str(getattr(hook, "__module__", "")).startswith(harmless)]
    return any(not DECIDING.isdisjoint(_names_used(hook, DEPTH)) for hook in suspected)


def limits_warnings(config: pytest.Config) -> bool:
    """Say whether too many warnings fail the run, which pytest can do from version 9.1 on."""
    if not hasattr(config.option, "max_warnings"):
        return False
    return config.option.max_warnings is not None or config.getini("max_warnings") not in (None, "")


def _names_used(function: Any, depth: int) -> Iterator[str]:
    owner, function = getattr(function, "__self__", None), getattr(function, "__func__", function)
    if type(function) is FunctionType:
        for name in _names_in(function.__code__):
            yield name
            if depth:
                yield from _names_used(function.__globals__.get(name) or vars(type(owner)).get(name), depth - 1)


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if type(constant) is CodeType:
            yield from _names_in(constant)
