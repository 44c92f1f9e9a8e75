"""Finds the few tests, among many, that make the difference. Pure."""

from collections.abc import Callable
from functools import cache

Tests = tuple[int, ...]


class _Unsteady(Exception):
    pass


def smallest(tests: Tests, is_enough: Callable[[Tests], bool]) -> Tests | None:
    """Some of them, in their order, that are enough, while no fewer are. None if the answers do not repeat."""
    afresh, is_enough = is_enough, cache(is_enough)

    def narrowed(before: Tests, doubted: Tests, after: Tests) -> Tests:
        if len(doubted) <= 1:
            return doubted
        early, late = doubted[: len(doubted) // 2], doubted[len(doubted) // 2 :]
        for half in (late, early):
            if is_enough(before + half + after):
                return narrowed(before, half, after)
        if not afresh(before + doubted + after):  # Or every test would seem to be needed, at great cost.
            raise _Unsteady
        early = narrowed(before, early, late + after)
        return early + narrowed(before + early, late, after)

    try:
        found = narrowed((), tests, ())
    except _Unsteady:
        return None
    # A test that undoes another's doing can make one look needed that is not.
    while fewer := next((rest for rest in _each_left_out(found) if rest and is_enough(rest)), None):
        found = fewer
    return found


def _each_left_out(tests: Tests) -> list[Tests]:
    return [tests[:place] + tests[place + 1 :] for place in range(len(tests))]
