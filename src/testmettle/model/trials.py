"""Trials, which report observations, and the verdicts that follow from them."""

from dataclasses import dataclass
from enum import Enum
from typing import Literal

TestId = str
"""A pytest node id."""

COMMAND_TEST: TestId = "test-command"
"""The one test of a suite that a command runs."""

Route = Literal["warm", "cold", "process"]
ROUTES: tuple[Route, ...] = ("warm", "cold", "process")

USAGE_ERROR, NO_TESTS = 4, 5  # Exit statuses of pytest.
# Tests failed, collection failed, a conftest did not import, or nothing was collected.
PYTEST_FAILURES = (1, 2, USAGE_ERROR, NO_TESTS)


@dataclass(frozen=True)
class HarnessError:
    """A fault of mettle's or of the machine's, which says nothing about a mutant."""

    kind: str
    message: str
    backtrace: tuple[str, ...] = ()


@dataclass(frozen=True)
class Trial:
    """One run of some tests with one mutation inserted."""

    route: Route
    worker: int = 0
    status: int | None = None  # Death by signal N is 128 + N.
    finished: bool = False  # Pytest got to its end.
    started: int = 0  # How many tests began.
    failed: tuple[TestId, ...] = ()
    killer: int | None = None  # The place in the suite of the test that failed, or that never ended.
    tolerated: tuple[int, ...] = ()  # The places of all that failed and did not end the trial.
    exceeded: Literal["cpu", "wall", "spin", "deadlock"] | None = None  # The last two would have, for certain.
    limit: float | None = None
    runtime: float = 0.0
    output: str = ""  # What failed, and why.
    log: str = ""  # Standard output and error, one character per byte.
    error: HarnessError | None = None
    refusal: str = ""  # Why the route would not be sound here. Nothing ran.

    @property
    def passed(self) -> bool:
        return judge(self) is Verdict.SURVIVED


class Verdict(str, Enum):
    KILLED = "killed"
    TIMED_OUT = "timed out"
    CRASHED = "crashed"
    SURVIVED = "survived"
    UNREACHED = "unreached"
    INCONCLUSIVE = "inconclusive"

    @property
    def is_caught(self) -> bool:
        return self in (Verdict.KILLED, Verdict.TIMED_OUT, Verdict.CRASHED)


def judge(trial: Trial | None) -> Verdict:
    """Give the verdict of one trial, provided that its tests pass unmutated."""
    if trial is None:
        return Verdict.UNREACHED
    if trial.error or trial.refusal:
        return Verdict.INCONCLUSIVE
    if trial.failed:
        return Verdict.KILLED
    if trial.exceeded:
        return Verdict.TIMED_OUT
    if trial.status == 0:
        return Verdict.SURVIVED
    return Verdict.KILLED if trial.finished and trial.status in PYTEST_FAILURES else Verdict.CRASHED
