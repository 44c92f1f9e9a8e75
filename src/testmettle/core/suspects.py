"""Tests that may fail whatever a mutation does, and the evidence that makes such a failure count."""

from collections.abc import Callable
from dataclasses import dataclass

from .trials import TestId


@dataclass(frozen=True)
class Suspicion:
    reason: str  # Completes "it is a suspect because it ...".
    rate: float | None = None  # An upper bound on how often it fails unmutated, where one is known.


Suspects = Callable[[TestId], Suspicion | None]


@dataclass(frozen=True)
class Control:
    """How a suspect fared by itself, with a mutation and without."""

    test: TestId
    runs_with: int
    failures_with: int
    runs_without: int
    failures_without: int
    confirmed: bool
