"""Gives each test the same random numbers in every run, unless the suite seeds `random` itself."""

import functools
import random
import sys
from typing import Any

RESEEDING_PLUGIN = "pytest_randomly"  # It seeds before each test, so no test draws from another's stream.

_seed = random.seed
_is_seeded = False


def watch_seeding() -> None:
    """Call this before any of the project is imported."""

    @functools.wraps(_seed)
    def seed(*arguments: Any, **options: Any) -> None:
        global _is_seeded
        _is_seeded |= sys._getframe(1).f_globals.get("__name__") != RESEEDING_PLUGIN
        _seed(*arguments, **options)

    random.seed = seed


def fix(seed: str | None) -> None:
    """Seed the next test. None is a fresh seed."""
    if not _is_seeded:
        _seed(seed)


def seeded_state() -> Any:
    """Give the generator's state if the suite has seeded it, which makes it state like any other."""
    return random.getstate() if _is_seeded else None


def restore(state: Any) -> None:
    global _is_seeded
    _is_seeded = state is not None
    if _is_seeded:
        random.setstate(state)
