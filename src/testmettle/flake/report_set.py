"""Reads one command's files, and hands back their results a partition at a time.

Cases are partitioned by test, so that all of a test's attempts meet while only one partition is in memory.
"""

import os
import posixpath
from collections import defaultdict
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path

from testmettle.flake.attempts import MOST_ATTEMPTS, RetryRules, fold, thin, total_milliseconds
from testmettle.flake.model import (
    EVER_FAILED,
    FAILED,
    SKIPPED,
    UNTIMED,
    Counts,
    Results,
    Test,
    TestRow,
    key_of,
    outcome_of,
)
from testmettle.flake.readers.cases import Case
from testmettle.flake.readers.report_file import ReportFile
from testmettle.flake.readers.spool import Spool
from testmettle.flake.readers.values import LONGEST_MESSAGE
from testmettle.flake.reruns import ReportTests, find_reruns
from testmettle.model.secrets import Secrets
from testmettle.model.test_ids import SUITE_SEPARATOR, history_id, without_addresses

_BYTES_PER_PARTITION = 8 * 2**20  # Of report. Its cases then take some 50 MB in memory.
_MOST_PARTITIONS = 1024  # With more, each would be spooled in batches too small to read back quickly.
_HELD_BYTES = 16 * 2**20  # An ordinary report stays below this, and is never spooled.
_BYTES_PER_CASE = 400  # In memory, with its names.
_SIZE_OF_A_PIPE = 2**28  # Unknown, so allow for a large report.


@dataclass(frozen=True)
class Failure:
    """A test that ended by failing."""

    test: Test
    messages: tuple[str, ...]  # Of its failed attempts.


@dataclass
class Layer(Results):
    """The results that make one run. A test's result from a second report or host goes in a second layer."""

    reports: set[int] = field(default_factory=set)
    suites: set[str] = field(default_factory=set)


@dataclass
class Partition:
    tests: list[TestRow] = field(default_factory=list)
    layers: defaultdict[int, Layer] = field(default_factory=lambda: defaultdict(Layer))
    failures: list[Failure] = field(default_factory=list)


class ReportSet:
    def __init__(
        self,
        spool: Spool,
        files: Sequence[Path],
        suite: str | None = None,
        repeats_are_retries: bool = False,
        secrets: Secrets | None = None,
    ) -> None:
        """Read the files. `suite` replaces their suites' names. `secrets` are masked in names and messages."""
        self.reports = [ReportFile(file, secrets=secrets) for file in files]
        self.counts = Counts()  # This and the next are whole once every partition has been taken.
        self.ambiguous: list[str] = []  # Ids that a failure and a pass share, which may or may not be a retry.
        self._spool = spool
        self._suite = suite
        self._repeats_are_retries = repeats_are_retries
        size = sum(os.path.getsize(file) if os.path.isfile(file) else _SIZE_OF_A_PIPE for file in files)
        self._held: list[list[Case]] = [[] for _ in range(min(size // _BYTES_PER_PARTITION + 1, _MOST_PARTITIONS))]
        self._held_bytes = 0
        self._tests = [self._read(number, report) for number, report in enumerate(self.reports)]

    def partitions(self, known: Container[int] = (), copies: Container[int] = ()) -> Iterator[Partition]:
        """Yield the results. Those of `known` reports are only counted. Those of `copies` of another are dropped."""
        rules = self._retry_rules(known, copies)
        for number, held in enumerate(self._held):
            by_test: defaultdict[str, list[Case]] = defaultdict(list)
            for case in chain(chain.from_iterable(self._spool.take(number)), held):
                if case.report not in copies:
                    cases = by_test[history_id(self._suite or case.suite, case.classname, case.name)]
                    cases.append(case)
                    if len(cases) >= MOST_ATTEMPTS:
                        thin(cases)
            held.clear()
            self._part_namesakes(by_test)
            yield self._partition(by_test, rules, known)

    def _read(self, number: int, report: ReportFile) -> ReportTests:
        tests = ReportTests()
        held = self._held
        may_be_rerun = len(self.reports) > 1
        for cases in report.cases():
            report.is_empty &= not cases
            report.is_cached &= all(case.is_cached for case in cases)
            self._held_bytes += len(cases) * _BYTES_PER_CASE
            for case in cases:
                case.report = number
                if "0x" in case.name or "@" in case.name:
                    case.name = without_addresses(case.name)
                if case.message:
                    case.message = case.message[:LONGEST_MESSAGE]
                    self._held_bytes += len(case.message)
                test = hash((self._suite or case.suite, case.classname, case.name))
                held[test % len(held)].append(case)
                if may_be_rerun:
                    tests.add(case, test)
            if self._held_bytes > _HELD_BYTES:
                self._spill()
        tests.started_at = max((start for start, _ in report.summary.spans), default=None)
        tests.saved_at = report.saved_at
        return tests

    def _spill(self) -> None:
        for number, cases in enumerate(self._held):
            if cases:
                self._spool.put(number, cases)
                cases.clear()
        self._held_bytes = 0

    def _retry_rules(self, known: Container[int], copies: Container[int]) -> RetryRules:
        reruns = find_reruns({number: tests for number, tests in enumerate(self._tests) if number not in copies})
        return RetryRules(
            self._repeats_are_retries,
            hiding_retries={number for number, report in enumerate(self.reports) if report.summary.hides_retries},
            # A stored run is not changed, so a new rerun of it is a run of its own.
            reruns={
                number: [other for other in earlier if (other in known) == (number in known)]
                for number, earlier in reruns.items()
            },
        )

    def _part_namesakes(self, by_test: dict[str, list[Case]]) -> None:
        """Give ids of their own to tests that share one, and that a report tells apart by their suite or file."""
        for test_id, cases in [pair for pair in by_test.items() if len(pair[1]) > 1]:
            places = {(case.report, case.suite, case.file or case.listed_suite) for case in cases}
            if len(places) == len({case.report for case in cases}):
                continue
            files: defaultdict[int, set[str]] = defaultdict(set)
            for case in cases:
                files[case.report].add(case.file)
            for case in by_test.pop(test_id):
                suite = _distinct_suite(case, files[case.report])
                if self._suite:
                    case.classname = f"{suite} {case.classname}".strip()
                else:
                    case.suite = suite
                by_test.setdefault(history_id(self._suite or suite, case.classname, case.name), []).append(case)

    def _partition(self, by_test: dict[str, list[Case]], rules: RetryRules, known: Container[int]) -> Partition:
        partition = Partition()
        outcomes = bytearray()
        for test_id, cases in by_test.items():
            first = cases[0]
            suite = self._suite or first.listed_suite or first.suite
            row = (key_of(test_id), test_id, suite, first.classname, first.name, first.file or None)
            if len(cases) > 1 or first.outcome == FAILED or first.is_cached:
                outcomes += self._add_folded(partition, row, cases, rules, known)
                continue
            outcomes.append(first.outcome)
            if first.report not in known:  # Nearly every test takes this short way.
                layer = partition.layers[0]
                layer.add(row[0], first.outcome, first.milliseconds)
                layer.reports.add(first.report)
                layer.suites.add(suite)
                partition.tests.append(row)
        self.counts.add(outcomes)
        return partition

    def _add_folded(
        self, partition: Partition, row: TestRow, cases: list[Case], rules: RetryRules, known: Container[int]
    ) -> bytes:
        """Add a test's results to the layers, and return their outcomes."""
        key, test_id, suite = row[:3]
        results = fold(cases, rules)
        new = [result for result in results if result.case.report not in known]
        for depth, result in enumerate(new):
            layer = partition.layers[depth]
            outcome = outcome_of(result.attempts)
            if result.case.is_cached and outcome not in EVER_FAILED:  # The test still exists, but did not run.
                layer.add(key, SKIPPED, UNTIMED)
            else:
                layer.add(key, outcome, total_milliseconds(result.attempts))
                if len(result.attempts) > 1 or outcome == FAILED:
                    layer.attempts[key] = result.attempts
            layer.reports.add(result.case.report)
            layer.suites.add(suite or "")
            if result.messages:
                partition.failures.append(Failure(Test(*row[1:]), tuple(result.messages)))
        if new:
            partition.tests.append(row)
        if any(result.is_ambiguous for result in results):
            self.ambiguous.append(test_id)
        return bytes(outcome_of(result.attempts) for result in results)


def _distinct_suite(case: Case, files: set[str]) -> str:
    """Name a case's suite with as much of its file's path as tells it from the other files."""
    if len(files) == 1 or not case.file:
        return case.listed_suite or case.suite
    shared_folder = posixpath.dirname(os.path.commonprefix(list(files)))  # noqa: RUF071 (it is cut to a folder)
    path = case.file.removeprefix(f"{shared_folder}/")
    return path + SUITE_SEPARATOR + case.suite.removeprefix(posixpath.basename(path) + SUITE_SEPARATOR)
