"""What a run tells of its progress. Only the command line prints it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from testmettle.model.results import Result
from testmettle.model.trials import TestId, Verdict
from testmettle.results.shards import Shard


@dataclass(frozen=True)
class Outlook:
    """What lies ahead, once the plans are made."""

    mutations: int
    subjects: int
    tests: int
    jobs: int
    reused: int
    cached: int  # The rest of the reused results come from an unfinished run.
    routes: Mapping[str, int]
    work: float  # Estimated seconds, over all workers.
    lightest: str  # A module with a fair part of the work, for someone who would not wait for all.
    left_out: Sequence[TestId]
    serial_tests: Sequence[TestId]
    shard: Shard | None


@dataclass(frozen=True)
class Disagreement:
    mutation: str
    verdict: Verdict
    reference: Verdict


class Listener:
    """This one ignores it all."""

    def announce(self, step: str) -> None:
        pass

    def collected(self, tests: int) -> None:
        """The baseline is about to run so many tests."""

    def ran(self, test: TestId, has_failed: bool) -> None:
        """The baseline has run a test."""

    def planned(self, outlook: Outlook) -> None:
        pass

    def slowed(self, reason: str) -> None:
        """Many of the planned mutations take a slow runner."""

    def judged(self, result: Result, estimate: float) -> None:
        pass

    def verifying(self, count: int) -> None:
        pass
