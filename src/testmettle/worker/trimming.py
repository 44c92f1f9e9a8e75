"""Trims what pytest spends on each test for the sake of a reader. Whatever can change an outcome stays.

A trim that meets a pytest or a plugin that it does not know is left undone.
"""

import gc
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from types import SimpleNamespace
from typing import Any

import pytest

REPORTING_HOOKS = ("pytest_runtest_logstart", "pytest_runtest_logreport", "pytest_runtest_logfinish")
REPORTERS = ("terminalreporter", "logging-plugin", "lfplugin", "nfplugin", "stepwiseplugin")
SELDOM = 100_003
PASSED = SimpleNamespace(passed=True, failed=False, skipped=False, outcome="passed")
# Their report hooks only act on a failure, an xfail mark or `tmp_path`.
QUIET_ON_A_PASS = ("_pytest.", "_hypothesis_pytestplugin", __name__.rpartition(".")[0] + ".")


def trim(session: pytest.Session, project: str) -> None:
    """Once the tests are collected."""
    config: Any = session.config
    session.gethookproxy = _per_conftest_count(session.gethookproxy, config.pluginmanager)  # type: ignore[method-assign,assignment]
    _spare_signatures()
    endings = (*config.hook.pytest_sessionfinish.get_hookimpls(), *config.hook.pytest_terminal_summary.get_hookimpls())
    if any(_file(ending.function).startswith(project) for ending in endings):
        return  # It may judge the run by what was reported.
    drop_hooks(config, REPORTING_HOOKS)
    if (capturing := config.pluginmanager.get_plugin("capturemanager")) and config.option.capture == "fd":
        _read_output_only_if_any(capturing)
    _skip_reports_of_passing_phases(session)


def drop_hooks(config: Any, names: Iterable[str]) -> None:
    """Those of pytest's own reporters."""
    for name in names:
        hook = getattr(config.hook, name)
        for implementation in hook.get_hookimpls():
            if implementation.plugin_name in REPORTERS:
                hook._remove_plugin(implementation.plugin)


@cache
def has_listeners(config: Any) -> bool:
    """Whether a conftest, or a plugin that we do not know, is given the tests' reports."""
    hooks = config.hook
    runners = (one for one in hooks.pytest_runtest_protocol.get_hookimpls() if not _is_wrapper(one))
    listeners = (
        *hooks.pytest_runtest_makereport.get_hookimpls(),
        *hooks.pytest_runtest_logreport.get_hookimpls(),
        *runners,
    )
    return not all(str(getattr(one.function, "__module__", "")).startswith(QUIET_ON_A_PASS) for one in listeners)


def _is_wrapper(implementation: Any) -> bool:
    return bool(implementation.hookwrapper or getattr(implementation, "wrapper", False))


def _file(function: Any) -> str:
    return str(getattr(getattr(function, "__code__", None), "co_filename", ""))


def _per_conftest_count(find: Callable[[Any], Any], plugins: Any) -> Callable[[Any], Any]:
    """Pytest works out which conftests apply to a path a dozen times for each test."""
    cached = cache(lambda path, count: find(path))
    return lambda path: cached(path, len(plugins._conftest_plugins))


def _spare_signatures() -> None:
    """Each use of `request` inspects the signature of a `lambda: request`."""
    fixtures: Any = sys.modules["_pytest.fixtures"]
    if inspect := getattr(fixtures, "getfuncargnames", None):

        def names(function: Any, **options: Any) -> Any:
            return () if options.get("name") == "request" else inspect(function, **options)

        fixtures.getfuncargnames = names


def _read_output_only_if_any(capturing: Any) -> None:
    streams = [getattr(getattr(capturing._global_capturing, name, None), "tmpfile", None) for name in ("out", "err")]
    if None in streams:
        return
    (out, err), read, seek = (stream.fileno() for stream in streams), capturing.read_global_capture, os.lseek  # type: ignore[union-attr]

    def read_if_any() -> Any:
        is_open = not (streams[0].closed or streams[1].closed)  # type: ignore[union-attr]
        return ("", "") if is_open and not (seek(out, 0, 1) or seek(err, 0, 1)) else read()

    capturing.read_global_capture = read_if_any


def _skip_reports_of_passing_phases(session: pytest.Session) -> None:
    hooks: Any = session.config.hook
    runner: Any = sys.modules["_pytest.runner"]
    if has_listeners(session.config):
        return
    in_full, xfail = runner.call_and_report, getattr(sys.modules["_pytest.skipping"], "xfailed_key", None)

    def call_and_report(item: Any, when: Any, log: bool = True, **arguments: Any) -> Any:
        if item.session is not session or not (log and xfail):  # A test may run a pytest of its own.
            return in_full(item, when, log, **arguments)
        hook, ending = getattr(item.ihook, f"pytest_runtest_{when}"), (pytest.exit.Exception, KeyboardInterrupt)
        call = pytest.CallInfo.from_call(lambda: hook(item=item, **arguments), when, ending)
        is_plain_pass = call.excinfo is None and not getattr(item, "_excinfo", None)  # Where unittest keeps errors.
        if is_plain_pass and not (when == "call" and (item.stash.get(xfail, None) or _has_tmp_path(item))):
            return PASSED
        report = item.ihook.pytest_runtest_makereport(item=item, call=call)
        item.ihook.pytest_runtest_logreport(report=report)
        return report

    def protocol(item: Any, nextitem: Any) -> bool:
        runner.runtestprotocol(item, nextitem=nextitem)
        return True

    runner.call_and_report = call_and_report
    if not (hooks.pytest_runtest_logstart.get_hookimpls() or hooks.pytest_runtest_logfinish.get_hookimpls()):
        # Announcing a test to nobody would still look up its place in its file.
        for implementation in hooks.pytest_runtest_protocol.get_hookimpls():
            if implementation.plugin is runner:
                implementation.function = protocol


def _has_tmp_path(item: Any) -> bool:
    """Its teardown asks how the call ended."""
    return "tmp_path" in getattr(getattr(item, "_request", None), "fixturenames", ["tmp_path"])


@contextmanager
def seldom_collecting_garbage() -> Iterator[None]:
    """While tests are collected, nearly all new objects are there to stay."""
    usual = gc.get_threshold()
    gc.set_threshold(SELDOM)
    yield
    if gc.get_threshold()[0] == SELDOM:  # Else the suite has set its own.
        gc.set_threshold(*usual)


def collect_garbage_briefly(config: Any, passes: int) -> None:
    """As it ends, pytest looks for unraisable exceptions with five full collections."""
    if key := getattr(sys.modules.get("_pytest.unraisableexception"), "gc_collect_iterations_key", None):
        config.stash[key] = passes
