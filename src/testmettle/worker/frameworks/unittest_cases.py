"""What every run of unittest in a sandbox shares: starting the user's command, and naming and hearing its tests."""

import os
import runpy
import sys
import traceback
import unittest
from collections.abc import Callable, Iterator, Sequence
from types import SimpleNamespace
from typing import Any

from ...model.baseline import Case, Outcome, Record
from ...model.secrets import Secrets
from ...protocol import Setup
from ..integrations import hypothesis
from ..sandbox.layout import Layout
from ..testing.cases import keys_of

# Enough for an exception and where it came from, and little enough to keep for every kill.
MESSAGE_CAP = 4000
# The tests that stand for a module which failed to import, or skipped itself, are made there.
LOADER = "unittest.loader"
INTERNALS = (unittest.TestResult, unittest.TestSuite, unittest.TestLoader)


def run_command(arguments: Sequence[str], on_suite: Callable[[unittest.TestSuite, Any], None]) -> None:
    """Do what `python` does with these arguments. `on_suite` stands in for the first suite's `run`."""
    usual = unittest.TestSuite.run

    def run(suite: unittest.TestSuite, result: Any, debug: bool = False) -> Any:
        unittest.TestSuite.run = usual  # type: ignore[method-assign]
        on_suite(suite, result)
        return result

    unittest.TestSuite.run = run  # type: ignore[method-assign,assignment]
    if arguments[0] == "-m":
        sys.argv = list(arguments[1:])
        runpy.run_module(arguments[1], run_name="__main__", alter_sys=True)
    else:
        sys.argv = list(arguments)
        sys.path[0] = os.path.dirname(script := os.path.abspath(arguments[0]))
        runpy.run_path(script, run_name="__main__")


def is_internal(thing: object) -> bool:
    kind, is_standard_stream = type(thing), thing is sys.__stdout__ or thing is sys.__stderr__
    return is_standard_stream or issubclass(kind, INTERNALS) or str(vars(kind).get("__module__")).startswith("_mettle")


def prepare_hypothesis(test: Any) -> bool:
    """Get ready for a test, and say whether it is one of Hypothesis's."""
    if "hypothesis" not in sys.modules:
        return False
    name = test.id().rpartition(".")[2] if isinstance(test, unittest.TestCase) else ""
    return hypothesis.prepare(SimpleNamespace(obj=getattr(test, name, None), originalname=name), is_repeatable=True)


class Collected:
    """A suite's tests, with the ids that pytest would give them, so that they have one name in the flake history."""

    def __init__(self, suite: unittest.TestSuite, setup: Setup) -> None:
        self._layout = Layout(setup)
        self._secrets = Secrets.of(os.environ)
        self.tests: list[Any] = []
        self.failures: list[Record] = []  # Of the modules that cannot be imported.
        self.skipped_files: list[str] = []
        for test in _leaves(suite):
            self._take_unloaded(test) if type(test).__module__ == LOADER else self.tests.append(test)
        ids = [self._id_of(test) for test in self.tests]
        keys = keys_of([(test_id, {}) for test_id in ids], self._layout, is_internal)
        self.cases = [Case(key, self.shown(one), one.partition("::")[0]) for key, one in zip(keys, ids, strict=True)]

    def shown(self, text: str) -> str:
        """Give a test's id or failure as it would be in the user's folder, without secrets."""
        text = self._secrets.mask(self._layout.outside(text))
        if len(text) > MESSAGE_CAP:
            text = f"{text[: MESSAGE_CAP // 2]}\n...\n{text[-MESSAGE_CAP // 2 :]}"
        return text.encode("utf-8", "backslashreplace").decode()

    def _take_unloaded(self, stand_in: unittest.TestCase) -> None:
        result = unittest.TestResult()
        stand_in(result)
        name = stand_in.id().removeprefix(f"{LOADER}.{type(stand_in).__name__}.")
        files = (os.path.join(folder, *name.split(".")) + ".py" for folder in sys.path)
        path = next(map(self._relative, filter(os.path.exists, files)), name)
        self.failures += [Record("collector", path, "failed", self.shown(text)) for _, text in result.errors]
        self.skipped_files += [path] if result.skipped else []

    def _id_of(self, test: Any) -> str:
        kind = type(test)
        module, own = kind.__module__, f"{kind.__module__}.{kind.__qualname__}."
        name = str(test.id()) if hasattr(test, "id") else own + "run"
        if name.startswith(own):
            name = f"{kind.__qualname__}::{name.removeprefix(own)}"
        else:  # A doctest is named after what it documents.
            module = name
            while module and module not in sys.modules:
                module = module.rpartition(".")[0]
        file = getattr(sys.modules.get(module), "__file__", None) or ""
        is_inside = os.path.abspath(file).startswith(str(self._layout.code)) and file
        return f"{self._relative(file) if is_inside else module or 'unittest'}::{name}"

    def _relative(self, file: str) -> str:
        return os.path.relpath(file, self._layout.project).replace(os.sep, "/")


def _leaves(suite: unittest.TestSuite) -> Iterator[Any]:
    """Give the tests in their order. A suite that runs its tests in a way of its own counts as one test."""
    for test in suite:
        kind = type(test)
        if isinstance(test, unittest.TestSuite) and kind.run is unittest.TestSuite.run and not _has_own_call(kind):
            yield from _leaves(test)
        else:
            yield test


def _has_own_call(kind: type) -> bool:
    return kind.__call__ is not unittest.TestSuite.__call__


class Listener:
    """Hears what a result is told, and sums it up for the running test."""

    def __init__(self, result: Any, describe: Callable[[Any], str], on_failure: Callable[[str], None]) -> None:
        """`describe` puts an exception into words. `on_failure` gets those of a test's first."""
        self.result, self._describe, self._on_failure = result, describe, on_failure
        self.outcome: Outcome | None = None
        self.message = ""
        self.keeps_failures = True  # Else the result is not told of them.
        self._hear("startTest", self._on_start)
        self._hear("addSkip", self._on_skip)
        self._hear("addError", lambda test, error: self.fail(error))
        self._hear("addFailure", lambda test, error: self.fail(error))
        self._hear("addSubTest", lambda test, subtest, error: not error or self.fail(error))
        self._hear("addUnexpectedSuccess", lambda test: self.fail("It is expected to fail, and has passed."))

    def begin(self, keeps_failures: bool) -> None:
        self.outcome, self.message, self.keeps_failures = None, "", keeps_failures

    def fail(self, error: Any) -> bool:
        """Take in a failure, and say whether the result is to hear of it."""
        if self.outcome != "failed":
            self.outcome, self.message = "failed", error if isinstance(error, str) else self._describe(error)
            self._on_failure(self.message)
        return self.keeps_failures

    def _on_start(self, test: Any) -> bool:
        self.outcome = self.outcome or "passed"
        return True

    def _on_skip(self, test: Any, reason: str) -> bool:
        is_subtest = hasattr(test, "test_case") and hasattr(test, "params")
        if self.outcome != "failed" and not is_subtest:
            self.outcome = "skipped"
        return True

    def _hear(self, name: str, hear: Callable[..., bool]) -> None:
        if usual := getattr(self.result, name, None):
            setattr(self.result, name, lambda *arguments: hear(*arguments) and usual(*arguments))


def in_full(error: Any) -> str:
    """Put an exception into words, with the frames that are not unittest's or mettle's."""
    kind, value, trace = error
    while trace and str(trace.tb_frame.f_globals.get("__name__")).startswith(("unittest.", "_mettle.")):
        trace = trace.tb_next
    return "".join(traceback.format_exception(kind, value, trace)).rstrip()


def in_brief(error: Any) -> str:
    """Put an exception into words, without its traceback, which costs more to render than most tests take."""
    return "".join(traceback.format_exception_only(error[1])).rstrip()
