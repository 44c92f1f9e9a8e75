"""Tests that may fail whatever a mutation does, and the evidence that makes such a failure count."""

from collections.abc import Callable
from dataclasses import dataclass

from .trials import TestId

FlakyTests = Callable[[TestId], str | None]
"""Says why a test counts as flaky, in words that follow its name. Gives None for any other test."""


@dataclass(frozen=True)
class Control:
    """How a flaky test fared by itself, with a mutation and without."""

    test: TestId
    runs_with: int
    failures_with: int
    runs_without: int
    failures_without: int
    confirmed: bool
