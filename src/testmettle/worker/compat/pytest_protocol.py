"""Runs a test through pytest's own hooks, without the work around them that only serves a reader.

Pytest captures output and logs afresh for set-up, call and teardown, and makes a report of each. For a quick test that
is most of the cost.
"""

import logging
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import pytest

Phase = Literal["setup", "call", "teardown"]
PHASES: tuple[Phase, ...] = ("setup", "call", "teardown")
CAPTURING = ("capturemanager", "logging-plugin")
REPORT_HOOKS = (
    *("pytest_runtest_protocol", "pytest_runtest_makereport", "pytest_runtest_logreport"),
    *("pytest_runtest_logstart", "pytest_runtest_logfinish", "pytest_exception_interact"),
)
KNOWN_PLUGINS = ("_pytest.", "_mettle.", "_hypothesis")
# Through these a test can ask which phase a record was logged in.
SEEING_PHASES = frozenset({"caplog", "request"})


@dataclass(frozen=True)
class _Hook:
    run: Callable[..., object]  # All that plugins do in a phase, but for capturing.
    captures: list[Callable[..., Iterator[None]]]  # The outermost first.


class ShortProtocol:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._hooks: dict[Path, dict[Phase, _Hook] | None] = {}
        self._captures: list[Iterator[None]] = []
        self._surroundings: object = None

    def forget_plugins(self) -> None:
        self._hooks.clear()

    def has_listeners(self, item: pytest.Item) -> bool:
        """Say whether a conftest or another plugin is given the test's reports."""
        return self._hooks_of(item) is None

    def run(self, item: Any, following: pytest.Item | None) -> bool:
        """Say whether it has run the test. If not, pytest must."""
        hooks, has_request = self._hooks_of(item), hasattr(item, "_request") and hasattr(item, "_initrequest")
        if not (hooks and has_request):
            return False
        if not item._request:
            item._initrequest()
        try:
            if self._run_phase(item, hooks, "setup"):
                self._run_phase(item, hooks, "call")
            is_last = item.session.shouldfail or item.session.shouldstop
            self._run_phase(item, hooks, "teardown", nextitem=None if is_last else following)
        finally:
            self._end_captures()
            item._request, item.funcargs = False, None
        return True

    def _run_phase(self, item: Any, hooks: dict[Phase, _Hook], phase: Phase, **arguments: object) -> bool:
        """Say whether it has passed."""
        hook = hooks[phase]
        if not (self._captures and SEEING_PHASES.isdisjoint(item.fixturenames) and self._is_undisturbed()):
            self._end_captures()
            self._begin_captures(item, hook)
        stopping = pytest.exit.Exception, KeyboardInterrupt
        call = pytest.CallInfo.from_call(lambda: hook.run(item=item, **arguments), phase, stopping)
        if call.excinfo or getattr(item, "_excinfo", None):
            self._end_captures()  # So that the report has the output.
        elif phase != "call":  # That one can fail with no exception, as under a strict `xfail`.
            return True
        report = item.ihook.pytest_runtest_makereport(item=item, call=call)
        item.ihook.pytest_runtest_logreport(report=report)
        return bool(report.passed)

    def _begin_captures(self, item: pytest.Item, hook: _Hook) -> None:
        for capture in hook.captures:
            self._captures.append(capture(item))
            next(self._captures[-1])
        self._surroundings = _surroundings()

    def _end_captures(self) -> None:
        while self._captures:
            next(self._captures.pop(), None)

    def _is_undisturbed(self) -> bool:
        """Say whether capturing afresh would change nothing."""
        return _surroundings() == self._surroundings

    def _hooks_of(self, item: pytest.Item) -> dict[Phase, _Hook] | None:
        if item.path not in self._hooks:
            functions = (one.function for name in REPORT_HOOKS for one in getattr(item.ihook, name).get_hookimpls())
            is_unheard = all(str(getattr(one, "__module__", "")).startswith(KNOWN_PLUGINS) for one in functions)
            is_usual = is_unheard and not getattr(self._config.option, "setuponly", False)
            self._hooks[item.path] = {phase: self._hook(item, phase) for phase in PHASES} if is_usual else None
        return self._hooks[item.path]

    def _hook(self, item: pytest.Item, phase: Phase) -> _Hook:
        name = f"pytest_runtest_{phase}"
        applying = getattr(item.ihook, name).get_hookimpls()
        captures = [one for one in reversed(applying) if one.plugin_name in CAPTURING]
        everywhere = getattr(self._config.hook, name).get_hookimpls()
        left_out = [one.plugin for one in everywhere if one in captures or one not in applying]
        return _Hook(self._config.pluginmanager.subset_hook_caller(name, left_out), [one.function for one in captures])


def _surroundings() -> object:
    """Give all that pytest sets as it begins to capture."""
    root = logging.root
    named = list(root.manager.loggerDict.values())
    loggers = [root, *(one for one in named if isinstance(one, logging.Logger) and not one.propagate)]
    streams = [id(getattr(sys, name, None)) for name in ("stdin", "stdout", "stderr")]
    return streams, root.level, [list(logger.handlers) for logger in loggers]
