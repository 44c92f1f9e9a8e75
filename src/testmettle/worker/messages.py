"""What the engine and a worker tell each other, as JSON."""

from dataclasses import dataclass, field
from typing import Literal

from ..model.trials import Route, TestId

HASTY_CPU_LIMIT, HASTY_WALL_LIMIT = 0.15, 0.4


@dataclass(frozen=True)
class Setup:
    """All that a worker needs to make its sandbox."""

    number: int
    workers: int
    root: str  # The user's project, which a worker only reads.
    scratch: str
    master: str  # The untouched copy that all others are made from.
    inside: str  # The project's place in a copy, which may have folders of a monorepo above it.
    left_out: list[str]  # The project's folders that copies lack.
    lock: str
    pytest_args: list[str]
    hash_seed: str
    environment: dict[str, str]  # What the settings add.
    command: list[str]  # What stands in for pytest, if anything.
    spare: int = 0  # Tells apart the spares of one worker.


@dataclass(frozen=True)
class Test:
    id: TestId
    key: str  # Finds the test again even when its parameters' ids differ from process to process.
    file: str
    cpu: float = 0.0
    wall: float = 0.0
    exclusive: bool = False  # It uses something that two workers cannot share.
    own_wall: float = 0.0  # Without its wide fixtures, which `cpu` and `wall` include.
    claims: bool = False  # It uses something outside the sandbox, fixed or not.


@dataclass(frozen=True)
class Briefing:
    """What the survey taught, as far as trials need it."""

    tests: list[Test] = field(default_factory=list)  # In the suite's order. An order names tests by their place here.
    skipped: list[str] = field(default_factory=list)  # Keys of failing tests.
    uncollectable: list[str] = field(default_factory=list)
    startup: float = 0.0  # Seconds outside tests: starting, collecting and finishing.
    exclusive_startup: bool = False
    preload: list[str] = field(default_factory=list)
    claims: list[str] = field(default_factory=list)  # Paths outside the copy that the unmutated suite writes.
    kept: dict[str, str | None] = field(default_factory=dict)  # For the fixed ones: a copy, or None if it is absent.
    memory: int = 0
    cpu_limit: float = 0.0
    wall_limit: float = 0.0
    files: list[str] | None = None  # The test files that the warm host collects, if not all.
    functions: dict[str, int] = field(default_factory=dict)  # How many each file has, if they are to get tripwires.
    expected: list[list[int]] = field(default_factory=list)  # For each test, the functions that it runs unmutated.
    expected_at_import: list[int] = field(default_factory=list)

    def limits(self, place: int | None, hasty: bool, cpu_share: float = 1) -> tuple[float, float]:
        """The CPU and wall seconds for a test, or for the time outside tests."""
        test = None if place is None else self.tests[place]
        cpu, wall = (test.cpu, test.wall) if test else (self.startup, self.startup)
        # A test that is cut short does not clear up, which only does no harm inside the sandbox.
        if hasty and test and not test.exclusive:
            return round(HASTY_CPU_LIMIT + 3 * cpu, 3), round(HASTY_WALL_LIMIT + 5 * wall, 3)
        return round(self.cpu_limit * cpu_share + 10 * cpu, 3), round(self.wall_limit + 10 * wall, 3)


@dataclass(frozen=True)
class Edit:
    path: str
    subject: int  # Its place among the file's subjects.
    source: str


@dataclass(frozen=True)
class Order:
    """A trial to run."""

    route: Route
    tests: list[int] | None  # None is whatever pytest collects.
    edit: Edit | None = None
    hasty: bool = False  # Give up on a test soon: the engine will come back to it.
    database: Literal["template", "check", "migrate"] = "template"
    cpu_share: float = 1  # Of the usual allowance.
    tolerated: list[int] | None = None  # Their failures only go into `Trial.tolerated`, and the trial goes on.
    fresh_chance: bool = False  # Seed `random` afresh, and not by the test's name.
    environment: dict[str, str] | None = None  # Variables to set. Only a fresh interpreter can have them.
    scouts: bool = False  # Let a scout look for a kill. Tests that are unfit for that are left out.
    purpose: str = "search"  # For the account of where time goes.


@dataclass(frozen=True)
class Record:
    """What a test, a wide fixture, a failing collector or the time outside tests did in a survey."""

    kind: Literal["test", "fixture", "outside", "collector"]
    key: str
    sites: list[int]
    counts: list[int]
    notes: list[list[str]]  # Pairs, such as ["read", path] and ["claim", resource].
    cpu: float
    wall: float
    id: TestId = ""
    file: str = ""
    outcome: Literal["passed", "skipped", "failed"] = "passed"
    message: str = ""
    fixtures: list[str] = field(default_factory=list)  # The wide ones that a test uses.


@dataclass(frozen=True)
class Pass:
    """One run of the unmutated suite."""

    records: list[Record]
    first_sites: dict[str, int]  # Each file's sites are numbered from here.
    site_count: int
    status: int
    finished: bool
    stuck_in: str  # The test that was running when the process ended.
    log: str
    wall: float
