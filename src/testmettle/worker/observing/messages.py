"""The messages of observing, which only `mettle show` and `mettle suggest` load."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from ...model.baseline import Outcome
from ...model.observations import Candidate, Observation
from ...model.subjects import Subject
from ...model.trials import TestId
from ...protocol import Observing, Request
from .scripts import Script

Facts = dict[str, str]
"""Expressions about a value, in which `ROOT` stands for it, and what each comes to."""
ROOT = "\0"
Imports = dict[str, dict[str, str]]
"""For each test file, the names that it lacks and the statements that bring them."""
Line = tuple[str, int]


@dataclass(frozen=True)
class Survivor:
    id: str
    subject: Subject
    source: str  # The subject's, with the edit made.
    line: int
    tests: Sequence[TestId]  # Those that run the line.
    needs_import: bool  # Its code runs at import.


@dataclass(frozen=True)
class Test:
    """A collected test."""

    id: TestId
    file: str  # That it is collected from.
    line: int = 1  # Of its function, if it has one, or else in its file.
    function: tuple[str, str] | None = None  # The file that defines it, which may be another, and its name.
    holder: str = ""  # The name of its class.
    is_unittest: bool = False


@dataclass(frozen=True)
class Ending:
    test: Test
    outcome: Outcome
    lines: frozenset[Line] = frozenset()  # Those of its traceback.


# From the coordinator to a worker.


@dataclass(frozen=True)
class Start(Observing[None]):
    tests: Sequence[TestId] | None  # Only their files need collecting.
    memory: int
    timeout: float | None
    leads: bool  # This worker saves the template of the test database.


@dataclass(frozen=True)
class Seen:
    observation: Observation
    candidates: Sequence[Candidate] = ()
    files: Sequence[str] = ()  # Those that it rests on.


@dataclass(frozen=True)
class Observe(Observing[list[Seen]]):
    survivors: Sequence[Survivor]  # Of one subject.
    suggests: bool


@dataclass(frozen=True)
class RunEdited(Observing[list[Ending]]):
    """Run the tests of some files in a new interpreter, unmutated."""

    paths: Sequence[str] | None  # None is all.
    edited: Mapping[str, bytes]
    variables: Mapping[str, str]
    only: Sequence[TestId] | None = None


@dataclass(frozen=True)
class Challenge(Observing[list[Ending]]):
    """Run one test function with a mutation, until a case fails."""

    edited: Mapping[str, bytes]
    survivor: Survivor
    function: tuple[str, str]


# From a worker to a test process.


@dataclass(frozen=True)
class Collect(Request[list[Test]]):
    files: frozenset[str] | None  # As node ids begin.


@dataclass(frozen=True)
class Swap(Request[bool]):
    """Give live functions other code. Says whether they could all take it."""

    path: str
    swaps: bytes  # Marshalled: each function's first line and name, and its code, or None if it cannot have any.


@dataclass(frozen=True)
class Focus:
    """The lines whose calls are followed."""

    path: str
    first: int
    last: int
    is_function: bool
    name: str


@dataclass(frozen=True)
class Call:
    text: str
    facts: Mapping[str, Facts]  # Of `returns`, `yields` or `raises`, and of each argument afterwards.
    is_resumed: bool  # It is a later stretch of a generator or a coroutine.


@dataclass
class Watched:
    """What one test did."""

    outcome: Outcome = "passed"
    seconds: float = 0.0
    lines: frozenset[Line] = frozenset()
    values: dict[tuple[int, str, int], Facts] = field(default_factory=dict)  # By point, variable and repetition.
    calls: list[Call] = field(default_factory=list)
    is_chancy: bool = False  # It read the date or drew a random number.
    scripts: list[Script] = field(default_factory=list)
    probed: dict[Script, "Replayed"] = field(default_factory=dict)


@dataclass
class Hints:
    """What a subject's inputs could be. Values are given as source."""

    constants: dict[str, None] = field(default_factory=dict)  # The literals that it uses or computes, in their order.
    keywords: dict[str, str] = field(default_factory=dict)  # The parameters that its `**kwargs` may get to.

    def add(self, more: "Hints") -> None:
        self.constants |= more.constants
        self.keywords |= more.keywords


@dataclass(frozen=True)
class Ran:
    tests: dict[TestId, Watched]
    imports: Imports
    hints: Hints = field(default_factory=Hints)


@dataclass(frozen=True)
class Run(Request[Ran]):
    tests: Sequence[TestId]
    focus: Focus | None = None
    instrumented: bytes = b""  # Marshalled: the code of test functions, by file, first line and name.
    records: bool = False  # Make scripts, and notice what reads the date or draws a number.
    home: str = ""  # The file for scripts that come from no function, such as a doctest's.
    probes: Sequence[Script] = ()  # With these, nothing else is watched.
    imports: Imports = field(default_factory=dict)
    is_mutated: bool = False
    stops_at_failure: bool = False


@dataclass(frozen=True)
class Replayed:
    """What a script did."""

    digest: int  # Of all that could be seen of it, private or not.
    lines: frozenset[int] = frozenset()
    path: int = 0  # A digest of the subject's instructions that ran.
    work: int = 0  # The events that were traced and the values that were looked at, with some for any script.
    facts: Mapping[str, Facts] = field(default_factory=dict)  # Of `result`, `error`, `warning` and its variables.
    raises: str = ""
    warns: str = ""
    finisher: str = ""  # What must be called on an iterator or a coroutine to get `result`.


@dataclass(frozen=True)
class Replay(Request[tuple[dict[int, Replayed], Imports]]):
    """Run scripts. Those that are unfit for a test are left out of the answer."""

    scripts: Sequence[Script]
    imports: Imports
    focus: Focus
    is_detailed: bool = False
    unless: Sequence[int] | None = None  # Give only the first few whose digests are not these.
