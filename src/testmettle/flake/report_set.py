"""Reads one command's files, and hands back their results a partition at a time.

Cases are dealt into partitions by test, so that all of a test's attempts meet while only one partition is in memory.
"""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain

from testmettle.flake.attempts import MOST_ATTEMPTS, fold, thin, total_milliseconds
from testmettle.flake.model import FAILED, Attempt, Counts, Results, TestRow, key_of, outcome_of
from testmettle.flake.readers.cases import Case
from testmettle.flake.readers.report_file import ReportFile
from testmettle.flake.readers.spool import Spool
from testmettle.flake.readers.values import LONGEST_MESSAGE
from testmettle.flake.secrets import blanked
from testmettle.model.test_ids import history_id

_BYTES_PER_PARTITION = 8 * 2**20
_MOST_PARTITIONS = 1024
_HELD_BYTES = 16 * 2**20
_BYTES_PER_CASE = 400


@dataclass
class Layer(Results):
    """A test's first result goes in the first layer, and one from another report or host in the next."""

    reports: set[int] = field(default_factory=set)
    suites: set[str] = field(default_factory=set)


@dataclass
class Partition:
    tests: list[TestRow] = field(default_factory=list)
    layers: defaultdict[int, Layer] = field(default_factory=lambda: defaultdict(Layer))


class ReportSet:
    def __init__(self, spool: Spool, size: int, suite: str | None = None, secrets: Iterable[str] = ()) -> None:
        """`size` is about that of all the files, in bytes. `secrets` are blanked out of failure messages."""
        self.reports: list[ReportFile] = []
        self.counts = Counts()
        self.is_empty = True
        self._spool = spool
        self._suite = suite
        self._secrets = list(secrets)
        self._held: list[list[Case]] = [[] for _ in range(min(size // _BYTES_PER_PARTITION + 1, _MOST_PARTITIONS))]
        self._held_bytes = 0

    def read(self, report: ReportFile) -> None:
        number, held, partitions = len(self.reports), self._held, len(self._held)
        self.reports.append(report)
        for cases in report.cases():
            self.is_empty &= not cases
            report.is_empty &= not cases
            self._held_bytes += len(cases) * _BYTES_PER_CASE
            for case in cases:
                case.report = number
                if case.message:
                    case.message = blanked(case.message, self._secrets)[:LONGEST_MESSAGE]
                    self._held_bytes += len(case.message)
                held[hash((self._suite or case.suite, case.classname, case.name)) % partitions].append(case)
            if self._held_bytes > _HELD_BYTES:
                self._spill()

    def partitions(self, known: Container[int] = (), copies: Container[int] = ()) -> Iterator[Partition]:
        """Results from `known` reports are only counted. Those from `copies` of another report are dropped."""
        hiding_retries = {number for number, report in enumerate(self.reports) if report.summary.hides_retries}
        for number, held in enumerate(self._held):
            by_test: defaultdict[str, list[Case]] = defaultdict(list)
            for case in chain(chain.from_iterable(self._spool.take(number)), held):
                if case.report not in copies:
                    cases = by_test[history_id(self._suite or case.suite, case.classname, case.name)]
                    cases.append(case)
                    if len(cases) >= MOST_ATTEMPTS:
                        thin(cases)
            held.clear()
            if self._suite:
                _part_namesakes(by_test, self._suite)
            yield self._partition(by_test, hiding_retries, known)

    def _partition(self, by_test: dict[str, list[Case]], hiding_retries: set[int], known: Container[int]) -> Partition:
        partition, outcomes = Partition(), bytearray()
        for test_id, cases in by_test.items():
            key, depth = key_of(test_id), 0
            is_plain = len(cases) == 1 and cases[0].outcome != FAILED
            results: Sequence[tuple[Case, list[Attempt] | None]]
            results = [(cases[0], None)] if is_plain else fold(cases, hiding_retries)
            for case, attempts in results:
                outcome = outcome_of(attempts) if attempts else case.outcome
                outcomes.append(outcome)
                if case.report in known:
                    continue
                layer = partition.layers[depth]
                layer.add(key, outcome, total_milliseconds(attempts) if attempts else case.milliseconds)
                layer.reports.add(case.report)
                layer.suites.add(self._suite or case.suite)
                if attempts and (len(attempts) > 1 or outcome == FAILED):
                    layer.attempts[key] = attempts
                depth += 1
            if depth:
                partition.tests.append((key, test_id, self._suite or case.suite, case.classname, case.name))
        self.counts.add(outcomes)
        return partition

    def _spill(self) -> None:
        for number, cases in enumerate(self._held):
            if cases:
                self._spool.put(number, cases)
                cases.clear()
        self._held_bytes = 0


def _part_namesakes(by_test: dict[str, list[Case]], suite: str) -> None:
    """One name for all suites must not merge tests that a report tells apart by their suite alone."""
    for test_id, cases in list(by_test.items()):
        if len(cases) > 1 and len({(case.report, case.suite) for case in cases}) > len({case.report for case in cases}):
            for case in by_test.pop(test_id):
                case.classname = f"{case.suite} {case.classname}".strip()
                by_test.setdefault(history_id(suite, case.classname, case.name), []).append(case)
