"""Trials, which report observations, and the verdicts that follow from them."""

from dataclasses import dataclass
from enum import Enum
from typing import Literal

TestId = str
"""A pytest node id."""

COMMAND_TEST: TestId = "test-command"
"""The one test of a suite that a command runs."""

RunnerName = Literal["in place", "fork", "fresh import", "subprocess"]
RUNNERS: tuple[RunnerName, ...] = ("in place", "fork", "fresh import", "subprocess")

Route = Literal["warm", "cold", "process"]
"""What reports say of a trial's process: it had collected the tests, had not imported the project, or was new."""
ROUTES: dict[RunnerName, Route] = {"in place": "warm", "fork": "warm", "fresh import": "cold", "subprocess": "process"}

Exceeded = Literal["cpu", "wall", "spin", "deadlock"]
"""The limit that a test ran past. With the last two it had not yet, but certainly would have."""

INTERNAL_ERROR, USAGE_ERROR, NO_TESTS = 3, 4, 5  # Exit statuses of pytest.
SIGNALLED = 128  # Death by signal N is this status + N.


@dataclass(frozen=True)
class HarnessError:
    """A fault of mettle's or of the machine's, which says nothing about a mutant."""

    kind: str
    message: str
    backtrace: tuple[str, ...] = ()


@dataclass(frozen=True)
class Difference:
    """What a mutated import leaves otherwise. It holds for as long as the imports evaluate the same code."""

    slots: bytes = b""  # Their names, packed.
    is_none: bool = False  # Nothing differs, and nothing was beyond comparing.


@dataclass(frozen=True)
class TrialRequest:
    """A trial to run. Tests are given by their places in the suite, and the runner adds their prerequisites."""

    runner: RunnerName
    tests: tuple[int, ...] | None  # None is all that the framework collects, and its ending too.
    is_mutated: bool = True
    is_hasty: bool = False  # Give up soon on a test that takes long.
    is_guess: bool = False  # Only a failure will count, so a pass needs no proof that it ran the mutation.
    is_alone: bool = False  # Start from a state that owes nothing to earlier tests.
    may_be_prepared: bool = True  # A fork may put back what the prerequisites leave, and not run them.
    skipped: tuple[int, ...] = ()
    tolerates_all: bool = False  # Go on after a failure, as is always done after a flaky test's.
    compares: bool = False  # Run no test, and compare what the imports leave with what they leave unmutated.
    infection_probes: int = 0  # Import the source with so many of them, and note what each test infects.
    judges_flaky: bool = False  # Draw fresh random numbers, and stop if one of `tests` fails, flaky or not.


@dataclass(frozen=True)
class Trial:
    """One run of some tests with one mutation inserted."""

    route: Route
    worker: int = 0
    status: int | None = None
    finished: bool = False  # The framework got to its end.
    started: int = 0  # How many tests began.
    failed: tuple[TestId, ...] = ()
    killer: int | None = None  # The place in the suite of the test that failed, or that never ended.
    tolerated: tuple[int, ...] = ()  # The places of those that failed and did not end the trial.
    exceeded: Exceeded | None = None
    limit: float | None = None
    runtime: float = 0.0
    output: str = ""  # What failed, and why.
    log: str = ""  # Standard output and error, one character per byte.
    error: HarnessError | None = None
    refusal: str = ""  # Why the runner would not be sound here. Nothing ran.

    # These choose the next trial, and are not stored.
    cleared: tuple[int, ...] = ()  # The requested tests that passed.
    left_out: tuple[int, ...] = ()  # Those that the runner cannot run as they run in the suite.
    leaves_other_state: bool = False  # A test passed, and left what it does not leave unmutated, or that is unknown.
    readers: tuple[int, ...] | None = None  # The tests that can tell what the imports left otherwise. None is unknown.
    difference: Difference | None = None  # What those readers can tell.
    imports_differ: bool = False  # And not only as they do from one unmutated run to the next.
    was_prepared: bool = False  # So its control must be too, and otherwise not.
    was_lightened: bool = False  # It ran with fewer probes, which no control does.
    pollutes: bool = False  # A test changed something that it does not touch unmutated.
    sites: frozenset[int] | None = None  # Those that only the mutant led the tests to. None if they are not known.

    @property
    def has_run(self) -> bool:
        return not (self.error or self.refusal)

    @property
    def passed(self) -> bool:
        return judge(self) is Verdict.SURVIVED

    @property
    def is_clean(self) -> bool:
        """Every test passed, and the process did not leave early."""
        return self.passed and self.finished

    @property
    def is_slow(self) -> bool:
        """A test ran out of time, and might yet have passed."""
        return self.exceeded in ("cpu", "wall") and not self.failed


class Verdict(str, Enum):
    KILLED = "killed"
    TIMED_OUT = "timed out"
    CRASHED = "crashed"
    SURVIVED = "survived"
    UNREACHED = "unreached"
    INCONCLUSIVE = "inconclusive"

    def __reduce_ex__(self, protocol: object) -> tuple[type, tuple[str]]:
        """Travel by value between processes. Some Pythons would send a call of `getattr`."""
        return type(self), (self.value,)

    @property
    def is_caught(self) -> bool:
        return self in (Verdict.KILLED, Verdict.TIMED_OUT, Verdict.CRASHED)


def judge(trial: Trial | None) -> Verdict:
    """Give the verdict that one trial points to. Whether it can be trusted is for `next_step` to find out."""
    if trial is None:
        return Verdict.UNREACHED
    if not trial.has_run:
        return Verdict.INCONCLUSIVE
    if trial.failed:
        return Verdict.KILLED
    if trial.exceeded:
        return Verdict.TIMED_OUT
    if trial.status == 0:
        return Verdict.SURVIVED
    is_frameworks_own = trial.finished and trial.status != INTERNAL_ERROR and (trial.status or 0) < SIGNALLED
    return Verdict.KILLED if is_frameworks_own else Verdict.CRASHED
