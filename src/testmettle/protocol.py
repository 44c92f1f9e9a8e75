"""Every message between processes.

The coordinator sends requests to its workers, and a worker sends requests to its test processes. Each request gets
one answer, of the type that it names. Events may come before the answer.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from types import CodeType
from typing import Any, Generic, Literal, TypeVar

from .model.baseline import Baseline, Case, Record
from .model.infection import Infection
from .model.plan import DatabaseUse, Plan, Reach
from .model.results import Result
from .model.subjects import Mutation, Subject
from .model.trials import Difference, HarnessError, RunnerName, TestId, Trial, TrialRequest

Answer = TypeVar("Answer")


class Request(Generic[Answer]):
    """A message that gets an answer."""


class Event:
    """A message that says how a request is getting on."""


@dataclass(frozen=True)
class Refused:
    """Stands in for any answer: a `UserError`."""

    problem: str
    remedy: str
    detail: str = ""


@dataclass(frozen=True)
class Broke:
    """Stands in for any answer: a fault of mettle's or of the machine's."""

    error: HarnessError
    errno: int | None = None


# From the coordinator to a worker: reading the source.


@dataclass(frozen=True)
class Interpreter:
    version: str
    has_pytest: bool
    packages: Sequence[str]


@dataclass(frozen=True)
class Hello(Request[Interpreter]):
    pass


@dataclass(frozen=True)
class Extensions:
    fingerprint: str  # Of the plugins' code. Empty with none.
    operators: Mapping[str, str]  # The summary of each that the plugins add.


@dataclass(frozen=True)
class Open(Request[Extensions]):
    """Take the source from this folder, and load the plugins."""

    folder: str
    modules: Mapping[str, str]  # The import name of each source file.
    plugins: Sequence[str] = ()
    ignore_calls: Sequence[str] = ()
    operators: Sequence[str] = ()


@dataclass(frozen=True)
class Listing:
    """A source file's subjects and sites. Sites are numbered within the file."""

    subjects: list[Subject]
    sites: list[list[int]]  # Of each subject.
    units: list[str]  # For each site, a digest of the function that it is in, or else of the rest of the file.
    headings: str  # A digest of the functions' decorators and signatures.


@dataclass(frozen=True)
class Unreadable:
    problem: str
    line: int | None


@dataclass(frozen=True)
class ListSubjects(Request[Listing | Unreadable]):
    path: str


@dataclass(frozen=True)
class ListMutations(Request[list[tuple[Mutation, Reach]]]):
    path: str
    subjects: Sequence[int]  # Their places in the file's listing.
    operators: Sequence[str]
    functions_only: bool


@dataclass(frozen=True)
class CompileProbes(Request[None]):
    """Save a file's bytecode with probes, where every worker's processes will find it."""

    path: str
    first_site: int


# From the coordinator to a worker: the baseline.


@dataclass(frozen=True)
class Setup:
    """All that a worker needs to make its sandbox."""

    number: int
    workers: int
    root: str  # The user's project, which a worker only reads.
    scratch: str  # The run's temporary folder.
    original: str  # The untouched copy that all others are made from.
    inside: str  # The project's place in a copy, which may have folders of a monorepo above it.
    left_out: Sequence[str]  # The project's folders that copies lack.
    lock: str
    probe_name: str  # Unique, so that a project that itself runs mettle keeps the two sets of counts apart.
    pytest_args: Sequence[str]
    hash_seed: str
    environment: Mapping[str, str]  # What the settings add.
    command: Sequence[str]  # What stands in for pytest, if anything.
    reads_xdist_variables: bool = False
    framework: str = "pytest"  # Or "unittest" or "django". Then `pytest_args` is all that follows `python`.
    links_data: bool = False  # The copies' large files are links to the user's.


@dataclass(frozen=True)
class Prepare(Request[None]):
    setup: Setup


@dataclass(frozen=True)
class StandBy(Request[None]):
    """End this run's test processes, and start those that the next run will need first."""

    has_baseline: bool


@dataclass(frozen=True)
class Renew(Request[None]):
    """The original has been taken again, and these of its entries are new, gone or different."""

    changed: Sequence[str]


@dataclass(frozen=True)
class UseProbes(Request[None]):
    first_sites: Mapping[str, int]
    site_count: int


@dataclass(frozen=True)
class ImportState:
    """What importing the project and all its tests has left."""

    graph: bytes = b""  # Marshalled. Empty if it cannot be told.
    names: frozenset[str] = frozenset()  # The attributes of libraries that the graph has.
    reads: Mapping[str, str] = field(default_factory=dict)  # The slots that making each file's tests has read.


@dataclass(frozen=True)
class Collection:
    """The answer of a process that has collected its tests."""

    cases: Sequence[Case]
    records: Sequence[Record]  # Of the start, and of each file that cannot be collected.
    state: Mapping[str, str] = field(default_factory=dict)  # A digest of each thing that the imports left, by name.
    fallbacks: Sequence[str] = ()
    imports: ImportState | None = None


@dataclass(frozen=True)
class Ending:
    """How a process that ran unmutated tests has ended."""

    status: int
    is_finished: bool  # The framework got to its end.
    stuck_in: TestId
    log: str


@dataclass(frozen=True)
class StartBaseline(Request[Collection | Ending]):
    is_plain: bool = False  # By the user's own command, which shows only outcomes.
    is_serial: bool = False
    saves_template: bool = True  # Of the test database.
    keys: Sequence[str] | None = None  # Other functions need not be collected.


@dataclass(frozen=True)
class Recorded(Event):
    record: Record


@dataclass(frozen=True)
class FinishBaseline(Request[Ending]):
    """Run these of the collected tests, and send a record of each."""

    keys: Sequence[str]
    tolerated: Sequence[str] | None = None  # The run goes on after their failures. None is all.
    patience: float | None = None  # Seconds for each test.
    fresh_chance: bool = False


@dataclass(frozen=True)
class PlainRun:
    status: int = 0
    failures: Sequence[str] = ()  # Pytest's summary lines, each beginning with a node id.
    ending: str = ""


@dataclass(frozen=True)
class RunPytest(Request[PlainRun]):
    """Run pytest with nothing of mettle's in it."""

    in_users_folder: bool
    flags: Sequence[str] = ()  # For pytest in the copy, before the user's.


# From the coordinator to a worker: trials.


@dataclass(frozen=True)
class WarmUp(Request[None]):
    """Start the processes that trials will need."""


@dataclass(frozen=True)
class Limits:
    cpu: float  # Seconds for each test, on top of ten times its usual time.
    wall: float
    memory: int


@dataclass(frozen=True)
class Brief(Request[None]):
    baseline: Baseline
    limits: Limits
    kept: Mapping[str, str | None]  # For each fixed path outside the copy: a copy of it, or None if it is absent.
    flaky: frozenset[int]


@dataclass(frozen=True)
class Task:
    mutation: Mutation
    reach: Reach
    plan: Plan
    hint: int | None = None  # The test that killed it in an earlier run.
    infection: Infection | None = None


@dataclass(frozen=True)
class Knowledge:
    """What workers find out about tests, and tell each other through the coordinator."""

    flaky: frozenset[int] = frozenset()
    repeatable: frozenset[int] = frozenset()


@dataclass(frozen=True)
class Decided(Event):
    result: Result
    sites: frozenset[int] | None = None  # Those that only the mutant led tests to. None if they are not known.
    runner: RunnerName | None = None  # Of the deciding trial.
    needed_whole_suite: bool = False
    difference: Difference | None = None  # If its imports were compared, and that chose its tests.
    detour: str = ""  # Why it took a slower runner than planned.


@dataclass(frozen=True)
class Decide(Request[Knowledge]):
    """Decide some mutations. One that makes a test wait may be reported during a later request."""

    tasks: Sequence[Task]
    news: Knowledge = Knowledge()
    finds_all_killers: bool = False
    waits_for_all: bool = False


@dataclass(frozen=True)
class FindReaders(Request[list[tuple[int, ...] | None]]):
    """Give the tests that can tell each of these, or None where that is unknown. It takes a run of the suite."""

    differences: Sequence[Difference]


@dataclass(frozen=True)
class FindInfections(Request[list[Infection | None]]):
    """Learn in which of their tests these make no difference. It takes a slow run of all those tests."""

    tasks: Sequence[Task]


@dataclass(frozen=True)
class Vet(Request[Knowledge]):
    """Run each test so many times unmutated, to see whether it is flaky."""

    repeats: Mapping[int, int]


@dataclass(frozen=True)
class Check(Request[Trial]):
    """Run one unmutated trial."""

    request: TrialRequest


@dataclass(frozen=True)
class Cost:
    runner: RunnerName
    purpose: str
    trials: int = 0
    seconds: float = 0.0
    test_seconds: float = 0.0  # The CPU time of the tests themselves.


@dataclass(frozen=True)
class Account(Request[list[Cost]]):
    """Say where the time has gone."""


# From the coordinator to a worker: hunting the cause of a flaky test.


@dataclass(frozen=True)
class HuntedSuite:
    cases: Sequence[Case]
    words: Sequence[Sequence[str]]  # The names and strings that each case's code uses.
    uncollectable: Mapping[str, str]  # With the error.
    arguments: Sequence[str]  # What plain pytest needs to run tests as the hunt does.
    has_generators: bool  # Forks of one process may draw the same "random" numbers.
    can_fork: bool = False


@dataclass(frozen=True)
class StartHunt(Request[HuntedSuite | Ending]):
    may_fork: bool
    saves_template: bool


@dataclass(frozen=True)
class HuntRun:
    records: Sequence[Record]  # Of the tests that ended, in their order.
    fatal: tuple[str, str] | None = None  # The key of a test that ended the process or hung, and which it did.


@dataclass(frozen=True)
class Hunt(Request[HuntRun]):
    cases: Sequence[Case]
    limit: float  # Seconds for each test.
    stop_at: frozenset[str] = frozenset()  # The run ends when a test with one of these keys fails.
    variables: Mapping[str, str] = field(default_factory=dict)
    arguments: Sequence[str] | None = None  # Then the user's own command runs, with these.


class Observing(Request[Answer]):
    """A request of `mettle show` or `mettle suggest`. They are in `worker.observing.messages`."""


# From a worker to a test process.


@dataclass(frozen=True)
class Confinement:
    memory: int = 0  # Bytes. 0 is no limit.
    writable: Sequence[str] | None = None  # The only folders that the kernel is to let it change. None is all.
    claims: frozenset[str] = frozenset()  # The paths outside the copy that the unmutated suite writes.


@dataclass(frozen=True)
class Paused:
    """The process waits for more requests, at its start or before an import."""

    loaded: frozenset[str] = frozenset()  # The source files that it has imported by now.


@dataclass(frozen=True)
class Job(Request[Paused]):
    """The first message to a new interpreter."""

    setup: Setup
    role: Literal["baseline", "trial", "hunt", "clean-up"]
    board: str
    arguments: Sequence[str]
    confinement: Confinement = Confinement()
    preload: Sequence[str] = ()
    saves_template: bool = False  # Of the test database.


Pattern = tuple[str | bytes, int]
"""A regular expression, with its flags."""


@dataclass(frozen=True)
class Forked:
    pid: int = 0
    refusal: str = ""


@dataclass(frozen=True)
class Fork(Request[Forked]):
    """Fork a child, which takes its requests from other pipes."""

    requests: str
    answers: str
    board: str
    confinement: Confinement
    shares_counters: bool
    patterns: Sequence[Pattern] = ()  # To compile first.


@dataclass(frozen=True)
class Poll(Request[int | None]):
    """Give a child's exit status, if it has ended."""

    pid: int
    waits: bool = False


@dataclass(frozen=True)
class PauseBefore(Request[Paused | Collection]):
    """Go on until this source file is about to be imported."""

    path: str


@dataclass(frozen=True)
class Collect(Request[Collection]):
    keys: Sequence[str] | None = None  # Other functions need not be collected.
    tracks_state: bool = True
    describes_state: bool = False
    ends_normally: bool = False  # So the framework must keep its reports.
    imports_all: bool = False  # Also the files that hold none of `keys`.
    stops_at_failure: bool = False
    graph: Literal["", "only", "watched"] = ""  # Give an `ImportState`; and then note which slots each test reads.
    names: frozenset[str] = frozenset()  # The attributes of libraries that the graph is to have in any case.
    infection_probes: int = 0  # Import the source with so many of them.


@dataclass(frozen=True)
class DescribeSuite(Request[HuntedSuite]):
    pass


@dataclass(frozen=True)
class RunStep:
    key: str
    items: Sequence[int]  # Places in the process's own collection. Several, if the case cannot be identified there.
    state: int | None = None  # First put back the state that so many of the kept tests leave.
    closes_fixtures: bool = False
    is_tolerated: bool = False
    is_watched: bool = True  # What it leaves matters.


@dataclass(frozen=True)
class Ran:
    records: Sequence[Record] = ()
    refusal: str = ""
    is_spoilt: bool = False  # Something is left that a rollback could not undo.
    has_written: bool = True  # Python code has changed a file in the sandbox.


Swap = tuple[str, bytes, CodeType | None, tuple[Any, ...]]
"""A function's tag and its instructions; the code that it is to run instead, or None if no live function could; and,
if one of its defaults changes, the place of that parameter with the old and the new value."""


@dataclass(frozen=True)
class Run(Request[Ran]):
    """Run tests until one fails that is not tolerated."""

    steps: Sequence[RunStep]
    swaps: bytes = b""  # Marshalled: a worker and its processes run the same Python.
    afterwards: Literal["roll back", "keep", "end"] = "end"
    describes: bool = True  # Give a digest of what each test leaves.
    streams: bool = False  # Send every record as it is made.
    fresh_chance: bool = False
    database: DatabaseUse = "template"
    edited: str = ""  # The mutated file, by its whole path.
    lightening: bytes = b""  # Marshalled pairs: a function's code, and the same with fewer probes.


@dataclass(frozen=True)
class Failing(Event):
    """The running test has failed, and is yet to be torn down."""

    key: str
    message: str
    outside: Sequence[str] = ()  # New paths outside the sandbox: the guard let them be written, and the kernel may not.


@dataclass(frozen=True)
class Variables(Event):
    """The environment once the tests are imported. The worker masks its secrets too, and passes it to nobody."""

    values: Mapping[str, str]


@dataclass(frozen=True)
class Compiled(Event):
    """The regular expressions that a process has compiled since it last said."""

    patterns: Sequence[Pattern]


@dataclass(frozen=True)
class Spun(Event):
    """The running test is in a loop that will never end."""


@dataclass(frozen=True)
class Finished:
    """The framework has got to its end. This stands in for any answer."""

    status: int
    record: Record


@dataclass(frozen=True)
class End(Request[Finished]):
    """End as the framework does."""
