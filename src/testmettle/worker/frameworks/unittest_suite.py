"""Drives unittest for a test process. The user's command loads the tests, and mettle runs them one at a time."""

import sys
import unittest
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import Context
from dataclasses import dataclass
from typing import Any

from ...model.baseline import Case, Outcome, Record
from ...model.errors import UserError
from ...protocol import HuntedSuite
from ..integrations import freezegun
from ..integrations.django_runner import DjangoRunner
from ..plugins import set_up_trial
from ..testing.bytecode import caching_bytecode
from ..testing.process import SESSION, TestProcess
from .unittest_cases import Collected, Listener, in_brief, in_full, is_internal, prepare_hypothesis, run_command

PLAIN_RESULTS = (unittest.TestResult, unittest.TextTestResult)
DATABASES = "session databases"
# Where `doClassCleanups` leaves the errors of the functions that it called.
CLEANUP_ERRORS = "tearDown_exceptions"


def run_unittest(process: TestProcess) -> int:
    """Gives 0, unless the command exits with another status."""
    suite = UnittestSuite(process)
    process.at_start()
    suite.run_command()
    return 0


@dataclass
class Fixture:
    """What is set up around the tests of a module or a class."""

    owner: Any
    key: str  # Empty if it does nothing.
    tear_down: list[Callable[[], object]]
    outcome: Outcome | None = None  # Of all its tests, if setting it up failed or skipped.
    message: str = ""


class UnittestSuite:
    is_internal = staticmethod(is_internal)

    def __init__(self, process: TestProcess) -> None:
        self._process, self._recorder, self._setup = process, process.recorder, process.job.setup
        self._is_baseline = process.job.role == "baseline"
        self.cases: list[Case] = []
        self.failures: list[Record] = []
        self._tests: list[Any] = []
        self._fixtures: list[Fixture] = []  # The module's, and then the class's.
        self._collecting = ExitStack()
        self._django: DjangoRunner | None = None
        self._has_run = False

    def run_command(self) -> None:
        if self._setup.framework == "django":
            is_clean_up = self._process.job.role == "clean-up"
            self._django = DjangoRunner(self._drop_databases if is_clean_up else None, defers_databases=True)
        with self._collecting:
            self._collecting.enter_context(caching_bytecode(self._process.layout.project))
            run_command(self._process.job.arguments, self._take_over)

    def _drop_databases(self) -> None:
        self._process.databases.drop_all()
        sys.exit(0)

    def _take_over(self, suite: unittest.TestSuite, result: Any) -> None:
        self._collecting.close()
        process, notes, collected = self._process, self._recorder.current.notes, Collected(suite, self._setup)
        self._tests, self.cases, self.failures = collected.tests, collected.cases, collected.failures
        notes.update(("skips", path) for path in collected.skipped_files)
        if type(result) not in PLAIN_RESULTS or (self._django and self._django.may_decide_status):
            notes.add(("decides-status", ""))
        if not process.wanted.ends_normally:  # Nobody reads the runner's own report.
            result, buffers = unittest.TestResult(), getattr(result, "buffer", False)
            result.buffer = buffers
        describe = in_full if self._is_baseline else in_brief
        self._listener = Listener(result, lambda error: collected.shown(describe(error)), process.report_failure)
        freezegun.hasten()
        try:
            process.after_collection(self)
        except UserError:
            raise
        except Exception as error:
            process.fail(error)
        self.tear_down(keeps_session=False)

    # What the test process asks for.

    def parameters(self, item: int) -> object:
        """Give what a test's own `__init__` has put on it."""
        test = self._tests[item]
        if not isinstance(test, unittest.TestCase) or type(test).__init__.__module__.startswith(
            ("unittest", "doctest")
        ):
            return None
        usual = vars(unittest.TestCase())
        return tuple(value for name, value in vars(test).items() if name not in usual and "asyncio" not in name)

    def describe(self) -> HuntedSuite:
        raise NotImplementedError("a hunt runs pytest")

    @contextmanager
    def running(self) -> Iterator[None]:
        if not self._has_run:
            self._has_run = True
            set_up_trial(self._setup.number, self._process.layout.project)
        yield

    def run(self, item: int, following: int | None, is_tolerated: bool) -> tuple[Outcome, str]:
        test, listener = self._tests[item], self._listener
        listener.begin(keeps_failures=self._process.wanted.ends_normally and not is_tolerated)
        listener.result.failfast = not is_tolerated  # So a test ends with its first failing subtest.
        if prepare_hypothesis(test):
            self._recorder.current.notes.add(("tries-literals", ""))
        if self._set_up_databases() and self._set_up(test):
            with ExitStack() as stack:
                if self._django and self._is_baseline:
                    stack.enter_context(self._django.noting_commits(test, self._recorder.current.notes))
                stack.enter_context(_as_new(test))
                test(listener.result)
        needed = () if following is None or following == SESSION else _owners(self._tests[following])
        self._tear_down_all_but(needed)
        return listener.outcome or "passed", listener.message

    def tear_down(self, keeps_session: bool) -> bool:
        self._listener.begin(keeps_failures=self._process.wanted.ends_normally)
        self._tear_down_all_but(())
        return self._listener.outcome != "failed"

    # Fixtures, as `unittest.TestSuite` has them.

    def _set_up_databases(self) -> bool:
        if not (self._django and self._django.has_deferred):
            return True
        self._recorder.enter_fixture(DATABASES)
        is_set_up = self._call(self._django.set_up_databases)
        self._recorder.leave_fixture(DATABASES, is_alive=True)
        return is_set_up

    def _set_up(self, test: Any) -> bool:
        """Set up the test's module and class, where they are not yet, and say whether the test is to run."""
        owners = _owners(test)
        self._tear_down_all_but(owners)
        for depth, owner in enumerate(owners):
            if depth == len(self._fixtures):
                self._fixtures.append(self._set_up_class(owner) if depth else self._set_up_module(owner))
            if (fixture := self._fixtures[depth]).outcome:
                self._listener.outcome, self._listener.message = fixture.outcome, fixture.message
                return False
        return True

    def _set_up_module(self, name: str) -> Fixture:
        module = sys.modules.get(name)
        set_up, tear_down = getattr(module, "setUpModule", None), getattr(module, "tearDownModule", None)
        fixture = Fixture(name, f"module {name}" if set_up or tear_down else "", [unittest.case.doModuleCleanups])
        return self._enter(fixture, set_up, tear_down)

    def _set_up_class(self, kind: Any) -> Fixture:
        if getattr(kind, "__unittest_skip__", False):
            return Fixture(kind, "", [])
        set_up, tear_down = (_own_method(kind, name) for name in ("setUpClass", "tearDownClass"))
        key = f"class {kind.__module__}.{kind.__qualname__}" if set_up or tear_down else ""
        return self._enter(Fixture(kind, key, [lambda: _clean_up_class(kind)]), set_up, tear_down)

    def _enter(self, fixture: Fixture, set_up: Any, tear_down: Any) -> Fixture:
        if not fixture.key:
            return fixture
        self._recorder.enter_fixture(fixture.key)
        if not set_up or self._call(set_up):
            fixture.tear_down[:0] = [tear_down] if tear_down else []
        else:
            fixture.outcome, fixture.message = self._listener.outcome, self._listener.message
        self._recorder.leave_fixture(fixture.key, is_alive=True)
        return fixture

    def _tear_down_all_but(self, owners: tuple[Any, ...]) -> None:
        while self._fixtures and [one.owner for one in self._fixtures] != list(owners[: len(self._fixtures)]):
            fixture = self._fixtures.pop()
            if fixture.key:
                self._recorder.enter_fixture(fixture.key)
            for step in fixture.tear_down:
                self._call(step)
            if fixture.key:
                self._recorder.leave_fixture(fixture.key, is_alive=False)

    def _call(self, function: Callable[[], object]) -> bool:
        """Call a part of a fixture, charge its failure to the running test, and say whether it got to its end."""
        try:
            function()
        except unittest.SkipTest:
            self._listener.outcome = self._listener.outcome or "skipped"
            return False
        except Exception:
            self._listener.result.addError(unittest.FunctionTestCase(function), sys.exc_info())
            return False
        return True


def _owners(test: Any) -> tuple[Any, ...]:
    """Give a test's module and class. A suite that counts as one test sets its own up."""
    return () if isinstance(test, unittest.TestSuite) else (type(test).__module__, type(test))


def _own_method(kind: type, name: str) -> Any:
    """Give a class method, unless it is `TestCase`'s, which does nothing."""
    method = getattr(kind, name, None)
    return None if getattr(method, "__func__", None) is getattr(unittest.TestCase, name).__func__ else method


def _clean_up_class(kind: Any) -> None:
    if hasattr(kind, "doClassCleanups"):
        kind.doClassCleanups()
        errors = vars(kind).get(CLEANUP_ERRORS)
        if errors is not None:
            delattr(kind, CLEANUP_ERRORS)  # It would count as a change of state.
        if errors:
            raise errors[0][1]


@contextmanager
def _as_new(test: Any) -> Iterator[None]:
    """Leave a test as it was loaded. That frees what it made, as unittest does by dropping it."""
    space = getattr(test, "__dict__", {})
    before = dict(space)
    space.update({name: value.copy() for name, value in before.items() if type(value) is Context})
    try:
        yield
    finally:
        space.clear()
        space.update(before)
