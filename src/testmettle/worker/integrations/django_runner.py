"""Fits Django's own test runner, or a subclass of it, to a worker's sandbox."""

import unittest
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from ...model.baseline import Note

SHUFFLE_SEED = 1
# To the engine, tests that write to the database with no rollback are like tests that share a file.
DATABASE = "<tmp>/<database>"


class DjangoRunner:
    """Make this before the user's command starts.

    Django makes its test databases before it runs the first test. Deferred to that test, they are like a session's
    fixture: a process that has only collected holds none, and each fork of it gets a clean clone.
    """

    def __init__(self, on_start: Callable[[], None] | None, defers_databases: bool) -> None:
        """`on_start` is called when the settings are loaded, and no test is yet."""
        from django.test.runner import DiscoverRunner

        self._base = DiscoverRunner
        self._deferred: list[Callable[[], object]] = []
        self.may_decide_status = False  # The runner is the project's, and can fail a run whose tests all pass.
        usual = DiscoverRunner.run_tests

        def run_tests(runner: Any, *arguments: Any, **options: Any) -> Any:
            DiscoverRunner.run_tests = usual
            self._adjust(runner)
            if on_start:
                on_start()
            if defers_databases and self._runs_suite_as_usual(runner):
                self._defer(runner)
            return usual(runner, *arguments, **options)

        DiscoverRunner.run_tests = run_tests

    @property
    def has_deferred(self) -> bool:
        return bool(self._deferred)

    def set_up_databases(self) -> None:
        """Make the test databases, and run the system checks. After a failure, the next call tries again."""
        while self._deferred:
            self._deferred[0]()
            del self._deferred[0]

    def _adjust(self, runner: Any) -> None:
        """Turn off what would wait for a user, or make one run differ from the next."""
        runner.interactive = runner.pdb = runner.failfast = False
        runner.parallel = 0
        if getattr(runner, "shuffle", False) is None:
            runner.shuffle = SHUFFLE_SEED
        self.may_decide_status = any(self._overrides(runner, name) for name in ("suite_result", "run_suite"))

    def _overrides(self, runner: Any, name: str) -> bool:
        return getattr(type(runner), name) is not getattr(self._base, name)

    def _runs_suite_as_usual(self, runner: Any) -> bool:
        """Say whether none of the project's code comes between the making of the databases and the first test."""
        is_usual = runner.test_runner is unittest.TextTestRunner and runner.test_suite is unittest.TestSuite
        return is_usual and not self._overrides(runner, "run_suite") and not runner.get_resultclass()

    def _defer(self, runner: Any) -> None:
        set_up, check, tear_down = runner.setup_databases, runner.run_checks, runner.teardown_databases
        made: list[object] = []

        def tear_down_if_made(placeholder: None, **options: Any) -> None:
            if made:
                tear_down(made[0], **options)

        runner.setup_databases = lambda **options: self._deferred.append(lambda: made.append(set_up(**options)))
        runner.run_checks = lambda *arguments: self._deferred.append(lambda: check(*arguments))
        runner.teardown_databases = tear_down_if_made

    @contextmanager
    def noting_commits(self, test: Any, notes: set[Note]) -> Iterator[None]:
        """Note whether a test changes the database outside a transaction that Django rolls back."""
        from django.db import connections
        from django.test import SimpleTestCase, TestCase, TransactionTestCase

        def on_query(execute: Callable[..., Any], *arguments: Any) -> Any:
            notes.update([("commits", ""), ("wrote", DATABASE)])
            return execute(*arguments)

        if isinstance(test, TransactionTestCase) and not isinstance(test, TestCase):
            notes.add(("commits", ""))
        with ExitStack() as stack:
            is_unguarded = not isinstance(test, SimpleTestCase) or (
                bool(test.databases) and not isinstance(test, TransactionTestCase)
            )
            for connection in connections.all() if is_unguarded else ():
                stack.enter_context(connection.execute_wrapper(on_query))
            yield
