"""What a hunt finds: why a test is flaky, and how to see it fail."""

from dataclasses import dataclass, field
from typing import Literal

from .trials import Route, TestId

Cause = Literal["order", "hash_seed", "timezone", "random"]
VARIABLES: dict[Cause, str] = {"hash_seed": "PYTHONHASHSEED", "timezone": "TZ"}


@dataclass(frozen=True)
class Finding:
    """One cause of one test's flakiness. A test may have several."""

    test: TestId
    cause: Cause
    command: str = ""  # Plain pytest, for a shell in the project's root.
    # For `order`: the tests after which it fails, or without which it fails, in the order in which they run. A file
    # stands here when importing it is enough.
    culprits: tuple[TestId, ...] = ()
    relation: Literal["polluted_by", "needs"] | None = None
    # For `hash_seed` and `timezone`: values of PYTHONHASHSEED or TZ.
    passes_with: str | None = None
    fails_with: str | None = None
    # How it fared in the runs that `command` stands for. For `random`, that is its rate.
    runs: int = 0
    failures: int = 0
    message: str = ""  # Of a failure.
    # How it was made to fail, for a later hunt to try again.
    after: tuple[TestId, ...] = ()
    imports: tuple[TestId, ...] = ()  # Tests that need only be collected.
    environment: tuple[tuple[str, str], ...] = ()
    route: Route = "process"
    found_at: float = 0.0  # Unix seconds.
    code: str = ""  # A digest of the tests and the code that they ran on.


@dataclass(frozen=True)
class Hunted:
    """All that one hunt learned."""

    findings: list[Finding]
    failing: dict[TestId, str]  # They never passed. With a message.
    unexplained: list[TestId]  # They ended both ways, and could not be made to do so again.
    tests: int
    skipped: int
    rounds: int | None  # Through the whole suite. None when tests were named.
    runs: int
    not_alone: int  # Tests that there was no time to run by themselves.
    went_serial: bool  # Because tests failed beside another worker.
    is_complete: bool
    is_out_of_time: bool = False
    not_run: int = 0  # Tests that the budget left no time for at all.
    lapsed: list[Finding] = field(default_factory=list)
    kept: list[Finding] = field(default_factory=list)  # Earlier ones that did not show, though no code has changed.
