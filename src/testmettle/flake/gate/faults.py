"""Finds the reasons not to trust a run, whatever its failures are. Each is a sentence. Pure."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence

from testmettle.flake.model import Test
from testmettle.flake.readers.report_file import ReportFile
from testmettle.model.test_ids import is_former_id, outermost_suite, without_addresses

# From here up, `timeout` and the shell say that a command was stopped, never started, or died of a signal.
_FIRST_STATUS_OF_A_STOP = 124


def report_faults(reports: Sequence[ReportFile]) -> Iterator[str]:
    has_tests = not all(report.is_empty for report in reports)
    for report in reports:
        # Maven and Gradle write a file for each class, also for one that only holds other classes.
        is_one_class = has_tests and os.path.basename(report.path).startswith("TEST-")
        if report.summary.status == "interrupted":
            yield f"{report.title} is of a run that was interrupted."
        elif report.summary.has_failure_outside_tests:
            yield f"{report.title} has a failure outside any test."
        elif report.is_empty and not is_one_class:
            yield f"{report.title} holds no test."


def status_faults(exit_code: int, reports: Sequence[ReportFile], has_failures: bool) -> Iterator[str]:
    """Object to a runner's exit status that failing tests do not explain."""
    if exit_code == 0:
        return
    if exit_code < 0:
        yield f"The runner was killed by signal {-exit_code}."
    elif exit_code >= _FIRST_STATUS_OF_A_STOP:
        yield f"The runner exited with {exit_code}, which means that it was killed, crashed or could not start."
    elif not has_failures:
        yield f"The runner exited with {exit_code}, though no test in the reports failed. Its output should say why."
    elif any(exit_code in report.summary.abnormal_statuses for report in reports):
        yield f"The runner exited with {exit_code}, which is not how it says that tests failed."


class ReportedTests:
    """The tests of this run, for comparing with an earlier one's."""

    def __init__(self) -> None:
        self.count = 0
        self._ids_by_name: defaultdict[str, list[str]] = defaultdict(list)
        self._suites: set[tuple[str, str]] = set()

    def add(self, tests: Iterable[Test]) -> None:
        for test in tests:
            self.count += 1
            self._ids_by_name[test.name].append(test.test_id)
            self._suites.add(_suite_of(test))

    def ids(self) -> Iterator[str]:
        return (test_id for ids in self._ids_by_name.values() for test_id in ids)

    def has(self, test: Test) -> bool:
        ids = self._ids_by_name.get(without_addresses(test.name), ())
        return test.test_id in ids or any(is_former_id(test.test_id, test_id) for test_id in ids)

    def missing_suites(self, earlier: Collection[Test]) -> list[str]:
        """Name the suites of these tests of which this run has neither a test nor the name."""
        present = self._suites | {_suite_of(test) for test in earlier if self.has(test)}
        missing = set(map(_suite_of, earlier)) - present
        partly_present = {suite for suite, _ in present}
        return sorted({module if module and suite in partly_present else suite for suite, module in missing})


def _suite_of(test: Test) -> tuple[str, str]:
    """Identify what a runner loads or leaves out as a whole: a file, a class or a package.

    pytest and RSpec put all tests in one suite, so the classname counts too, unless it only repeats the test's name.
    """
    module = test.module or ""
    is_title = test.name.endswith(module) or module.endswith(f" {test.name}")
    return outermost_suite(test.suite or ""), "" if is_title else outermost_suite(module)
