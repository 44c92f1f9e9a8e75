"""Finds the reports that only ran an earlier one's failures again, as `pytest || pytest --lf` does. Pure."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field

from testmettle.flake.model import FAILED, PASSED
from testmettle.flake.readers.cases import Case

_LARGEST_RERUN = 10_000  # Tests. Nobody retries more, and following larger reports would cost their size in memory.


@dataclass
class ReportTests:
    """The tests that one report ran, by the hashes of their ids."""

    ran: set[int] = field(default_factory=set)
    failed: set[int] = field(default_factory=set)
    started_at: float | None = None
    saved_at: float = 0  # The file's own time, for reports that have none.

    def add(self, case: Case, test: int) -> None:
        if case.outcome == FAILED:
            self.failed.add(test)
        if case.outcome in (PASSED, FAILED) and len(self.ran) <= _LARGEST_RERUN:
            self.ran.add(test)

    def is_before(self, other: "ReportTests") -> bool:
        if self.started_at is None or other.started_at is None or self.started_at == other.started_at:
            return (self.saved_at, -len(self.ran)) < (other.saved_at, -len(other.ran))
        return self.started_at < other.started_at


def find_reruns(reports: Mapping[int, ReportTests]) -> dict[int, list[int]]:
    """Map each rerun to the reports whose failures it retried, oldest first."""
    failed_in: defaultdict[int, list[int]] = defaultdict(list)
    for number, report in reports.items():
        for test in report.failed:
            failed_in[test].append(number)
    reruns = {}
    for number, report in reports.items():
        if len(report.ran) > _LARGEST_RERUN or not report.ran <= failed_in.keys():
            continue
        sources = [{other for other in failed_in[test] if reports[other].is_before(report)} for test in report.ran]
        earlier = set[int]().union(*sources)
        # Reports of the very same tests are more likely the jobs of a matrix.
        if all(sources) and any(reports[other].ran - report.ran for other in earlier):
            reruns[number] = sorted(
                earlier, key=lambda other: (reports[other].started_at or 0, reports[other].saved_at)
            )
    return reruns
