"""Tests that may fail whatever a mutation does, and the evidence that makes such a failure count."""

from collections.abc import Callable
from dataclasses import dataclass

from .trials import TestId

Suspects = Callable[[TestId], str | None]
"""Why a test is a suspect, in words that follow its name. None for any other test."""


@dataclass(frozen=True)
class Control:
    """How a suspect fared by itself, with a mutation and without."""

    test: TestId
    runs_with: int
    failures_with: int
    runs_without: int
    failures_without: int
    confirmed: bool
