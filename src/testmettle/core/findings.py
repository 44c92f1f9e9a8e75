"""What a hunt finds: why a test is flaky, and how to see it fail."""

from dataclasses import dataclass
from typing import Literal

from .trials import TestId

Cause = Literal["order", "hash_seed", "timezone", "random"]


@dataclass(frozen=True)
class Finding:
    """One cause of one test's flakiness. A test may have several."""

    test: TestId
    cause: Cause
    command: str = ""  # Plain pytest, for a shell in the project's root.
    # For `order`: the tests after which it fails, or without which it fails, in the order in which they run.
    culprits: tuple[TestId, ...] = ()
    relation: Literal["polluted_by", "needs"] | None = None
    # For `hash_seed` and `timezone`: values of PYTHONHASHSEED or TZ.
    passes_with: str | None = None
    fails_with: str | None = None
    # How it fared in the runs that `command` stands for. For `random`, that is its rate.
    runs: int = 0
    failures: int = 0
    message: str = ""  # Of a failure.
    # How it was made to fail, for a later hunt to try again: the tests before it, and the variables.
    after: tuple[TestId, ...] = ()
    environment: tuple[tuple[str, str], ...] = ()
    found_at: float = 0.0  # Unix seconds.
    code: str = ""  # A digest of the tests and the code that they ran on.
