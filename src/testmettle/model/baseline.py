"""The baseline: what each test covers, needs and costs when nothing is mutated."""

from array import array
from bisect import bisect_left
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from .trials import TestId

Outcome = Literal["passed", "skipped", "failed"]
Note = tuple[str, str]
"""A kind and a text, such as ("data", path). `worker/sandbox/observer.py` lists the kinds."""

STARTUP, ENDING = "<startup>", "<ending>"
"""The keys of the records of what happens before the first test and after the last."""


@dataclass(frozen=True)
class Case:
    """A test as it is collected."""

    key: str  # `file::function#digest of the parameters`: the same in every process, and free of secrets.
    id: TestId
    file: str  # From the project's root, with `/`.


def function_of(key: str) -> str:
    """Give the part of a case's key that all the cases of its function share."""
    return key.rpartition("#")[0]


def function_name(key: str) -> str:
    """Give the name of a case's function, without its file and its classes."""
    return function_of(key).rpartition("::")[2]


@dataclass(frozen=True)
class Effect:
    """What a test left changed in its process."""

    cells: frozenset[int] = frozenset()  # A checksum of the name of each object that it changed.
    digest: str = ""  # Of their new contents.
    is_lasting: bool = False  # A rollback cannot undo it.


@dataclass(frozen=True)
class Record:
    """What was observed of a test, a fixture that is wider than a test, a file that failed, or the time outside."""

    kind: Literal["test", "fixture", "collector", "outside"]
    key: str
    outcome: Outcome = "passed"
    message: str = ""
    cpu: float = 0.0
    wall: float = 0.0
    sites: bytes = b""  # The numbers of those that ran, packed: a large suite has millions.
    counts: bytes = b""  # How often each one ran.
    effect: Effect | None = None
    warnings: int = 0
    fixtures: tuple[str, ...] = ()  # The keys of the wide fixtures that were alive during a test.
    notes: frozenset[Note] = frozenset()

    @property
    def site_numbers(self) -> Sequence[int]:
        return array("I", self.sites)

    @property
    def hits(self) -> dict[int, int]:
        return dict(zip(self.site_numbers, array("Q", self.counts), strict=True))

    def noted(self, *kinds: str) -> Iterator[str]:
        return (text for kind, text in self.notes if kind in kinds)


def is_session_fixture(key: str) -> bool:
    return key.startswith("session ")


@dataclass(frozen=True)
class Test:
    """A test of the suite, with all that follows from its record and its neighbours'."""

    case: Case
    record: Record
    cpu: float  # With its wide fixtures, which it pays for when it runs alone.
    wall: float
    is_writer: bool = False  # It changes something that a later test can see, so it is a prerequisite of those.
    opens_session_fixture: bool = False
    may_start_prepared: bool = True  # What its prerequisites leave can be put back, and need not be made again.
    may_run_in_place: bool = True
    starts_programs: bool = False
    opens: frozenset[str] = frozenset()  # The source files that it imports or reads.
    uses_files: bool = False
    writes_outside: bool = False
    is_exclusive: bool = False  # It uses something that two workers cannot share.
    start: int = 0  # The latest test before which the state can be put back without running a fixture again.
    earliest: int = 0  # The earliest test before which its session's fixtures are all set up.

    def needs_on_disk(self, path: str) -> bool:
        """Say whether it may take a mutation of this file from the disk."""
        return self.starts_programs or path in self.opens


@dataclass(frozen=True)
class Resource:
    """Files or databases through which some tests can affect others."""

    writers: frozenset[int]
    users: tuple[int, ...]


@dataclass(frozen=True)
class Step:
    """A test to run in place."""

    test: int
    state: int | None  # First put back the state that the suite has before this test. None keeps what there is.


@dataclass(frozen=True)
class Baseline:
    """Tests are known by their place in the suite, and sites by their number in the whole project."""

    tests: Sequence[Test]
    fixtures: Mapping[str, Record]
    startup: Record
    ending: Record
    resources: Sequence[Resource] = ()
    opaque: frozenset[int] = frozenset()  # They fail with probes, so only the user's own command can run them.
    flaky: frozenset[int] = frozenset()  # They passed in one run of the suite and failed in another.
    left_out: Mapping[str, TestId] = field(default_factory=dict)  # The failing tests and files, by key.
    shared: frozenset[str] = frozenset()  # The fixed ports, paths and databases that tests use.
    is_blind: bool = False  # The suite only runs without probes, so nothing is known of its reach.
    is_serial: bool = False  # Some tests only pass if they do not seem to be under xdist.

    @cached_property
    def places(self) -> dict[str, int]:
        return {test.case.key: place for place, test in enumerate(self.tests)}

    @cached_property
    def writers(self) -> list[int]:
        return [place for place, test in enumerate(self.tests) if test.is_writer]

    @cached_property
    def preparing(self) -> list[int]:
        """The tests that a process runs once, before it runs any test in place."""
        return [place for place, test in enumerate(self.tests) if test.is_writer or test.opens_session_fixture]

    @cached_property
    def quickest(self) -> list[int]:
        """The tests that pass, from the one that is cheapest to run by itself."""
        passing = [place for place, test in enumerate(self.tests) if test.record.outcome == "passed"]
        steady = set(passing) - self.flaky - self.opaque
        return sorted(steady, key=lambda place: (not self.tests[place].may_run_in_place, self.tests[place].wall))

    @cached_property
    def seconds(self) -> float:
        """How long the tests take, without starting and collecting."""
        return sum(record.wall for record in (*(test.record for test in self.tests), *self.fixtures.values()))

    @cached_property
    def has_exclusive_startup(self) -> bool:
        """Importing the tests takes something that workers cannot share. A log is no reason to take turns."""
        return not self.shared.isdisjoint({*self.startup.noted("claim")} - {*self.startup.noted("append")})

    def records(self) -> Iterator[Record]:
        yield from (self.startup, self.ending, *self.fixtures.values())
        yield from (test.record for test in self.tests)

    def noted(self, *kinds: str) -> set[str]:
        return {text for record in self.records() for text in record.noted(*kinds)}

    def with_prerequisites(self, tests: Collection[int]) -> list[int]:
        """Add the tests that must run before these in a new process, and put all in the suite's order."""
        return sorted({*tests, *self._writers_between(0, max(tests, default=0))})

    def seconds_of_prerequisites(self, tests: Collection[int]) -> float:
        return sum(self.tests[test].record.wall for test in self._writers_between(0, max(tests, default=0)))

    def steps(self, tests: Iterable[int]) -> list[Step]:
        """Say how to run these tests in place, in the order given, so that each starts as it does in the suite."""
        steps: list[Step] = []
        for place in tests:
            start = self.tests[place].start
            last = steps[-1].test if steps else -1
            if start <= last < place:
                steps += [Step(test, None) for test in (*self._writers_between(last + 1, place), place)]
            else:
                first, *rest = *self._writers_between(start, place), place
                steps += [Step(first, start), *(Step(test, None) for test in rest)]
        return steps

    def _writers_between(self, start: int, stop: int) -> list[int]:
        return self.writers[bisect_left(self.writers, start) : bisect_left(self.writers, stop)]
