"""What pytest's public interface has no way to do."""

import os
import re
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import pytest

from . import fall_back

# These only serve a reader. In a process that lives long they would also keep every report.
REPORTERS = ("terminalreporter", "logging-plugin", "lfplugin", "nfplugin", "stepwiseplugin")
REPORTING_HOOKS = ("logstart", "logreport", "logfinish")
ASSERT = re.compile(rb"\bassert\b")


def probe(session: Any) -> None:
    """Note each of the names below that this pytest lacks, whether or not this process will need it."""
    if not fixture_closer(session):
        fall_back("Pytest's teardown", "wide fixtures are set up again for each test")
    if not all(hasattr(item, "_report_sections") for item in session.items[:1]):
        fall_back("Pytest's record of output", "a failure may come with what its test printed in earlier trials")
    if not hasattr(pytest.Function, "_initrequest"):
        fall_back("Pytest's request for fixtures", "each test takes a little longer")
    if not hasattr(session.config.hook.pytest_runtest_logreport, "_remove_plugin"):
        fall_back("Pluggy's list of hooks", "pytest spends time on reports that nobody reads")


def fixture_closer(session: Any) -> Callable[[Any], None] | None:
    """Give a function that tears down the fixtures of all but a node and those above it."""
    close: Callable[[Any], None] | None = getattr(getattr(session, "_setupstate", None), "teardown_exact", None)
    return close


def forget_output(item: Any) -> None:
    """Keep a test's earlier output out of its next report."""
    getattr(item, "_report_sections", []).clear()


def silence_reporters(config: Any) -> None:
    for name in (*(f"pytest_runtest_{name}" for name in REPORTING_HOOKS), "pytest_warning_recorded"):
        hook = getattr(config.hook, name)
        for implementation in hook.get_hookimpls():
            if implementation.plugin_name in REPORTERS and hasattr(hook, "_remove_plugin"):
                hook._remove_plugin(implementation.plugin)


def spare_signatures() -> None:
    """Keep pytest from inspecting a `lambda: request` several times for each test. A pytest that does not is fine."""
    fixtures: Any = sys.modules.get("_pytest.fixtures")
    if usual := getattr(fixtures, "getfuncargnames", None):

        def argument_names(function: Any, **options: Any) -> Any:
            return () if options.get("name") == "request" else usual(function, **options)

        fixtures.getfuncargnames = argument_names


def spare_from_rewriting(project: Path, sources: Iterable[str]) -> None:
    """Keep pytest from rewriting source that has no `assert`, as it would all of a package that is a plugin.

    That changes nothing which such a module does, and lets it have probes.
    """
    hook: Any = getattr(sys.modules.get("_pytest.assertion.rewrite"), "AssertionRewritingHook", None)
    usual = getattr(hook, "_should_rewrite", None)
    if not usual or "_rewritten_names" not in hook.__init__.__code__.co_names:
        fall_back("Pytest's rewriting of asserts", "source that pytest rewrites is tried against the whole suite")
        return
    files = {os.path.normpath(project / path) for path in sources}

    def should_rewrite(self: Any, name: str, file: str, state: Any) -> bool:
        if not usual(self, name, file, state):
            return False
        if file not in files or ASSERT.search(Path(file).read_bytes()):
            return True
        self._rewritten_names[name] = Path(file)  # Or pytest warns that it was imported too early.
        return False

    hook._should_rewrite = should_rewrite
