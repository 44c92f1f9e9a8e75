"""What the search for a mutation's verdict starts from, and what it ends in."""

from collections.abc import Generator, Sequence
from dataclasses import dataclass
from typing import TypeVar

from .flaky import Control
from .plan import Plan
from .shortcuts import SHORTCUTS, Shortcut
from .trials import TestId, Trial, TrialRequest, Verdict

Answer = TypeVar("Answer")
Steps = Generator[TrialRequest, Trial, Answer]
"""A part of the search. It yields the trials that it wants, and is sent what they showed."""


@dataclass(frozen=True)
class Search:
    """A plan, with what is known by now about its tests."""

    plan: Plan
    ranked: Sequence[int] = ()  # The tests that may kill the mutation, likeliest first.
    flaky: Sequence[tuple[int, TestId]] = ()  # All of the suite's.
    coins: int = 0  # Random bits, which order the two runs of each pair.
    finds_all_killers: bool = False
    suite: Sequence[int] = ()  # All tests, likeliest first. Only for code that runs at import.
    suite_size: int = 0
    has_unsteady_test: bool = False  # One of the plan's never leaves the same twice, so all later tests must run.
    favourite: int | None = None  # A test that is so likely to kill it that it is worth a fresh import of its own.
    shortcuts: frozenset[Shortcut] = frozenset(SHORTCUTS)  # Those that are worth taking.


@dataclass(frozen=True)
class Judgement:
    """A verdict with its evidence."""

    verdict: Verdict
    trial: Trial | None = None  # The one that decided.
    controls: tuple[Control, ...] = ()
    killers: tuple[int, ...] | None = None
