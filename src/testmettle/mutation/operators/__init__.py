"""The operators. Their names appear in settings and accepted lists, so a name is never changed."""

from collections.abc import Sequence

from ...core.errors import UserError
from . import arithmetic, blocks, calls, comparisons, containers, exceptions, literals, logic, statements
from .base import Operator

__all__ = ["OPERATORS", "Operator", "select_operators"]

# Of two mutations that compile to the same code, the earlier operator's is kept. So swaps come first.
FAMILIES = (comparisons, arithmetic, literals, logic, containers, calls, statements, exceptions, blocks)

OPERATORS: dict[str, Operator] = {
    value.name: value for family in FAMILIES for value in vars(family).values() if isinstance(value, Operator)
}


def select_operators(names: Sequence[str]) -> list[Operator]:
    """The operators named, where `default` and `all` stand for sets. No name means `default`."""
    wanted = set(names or ["default"])
    for name in names:
        if name not in OPERATORS and name not in ("all", "default"):
            raise _unknown(name)
    return [
        operator
        for name, operator in OPERATORS.items()
        if name in wanted or "all" in wanted or (operator.default and "default" in wanted)
    ]


def _unknown(name: str) -> UserError:
    from difflib import get_close_matches

    close = get_close_matches(name, [*OPERATORS, "all", "default"], n=1, cutoff=0.5)
    suggestion = f"Did you mean `{close[0]}`? " if close else ""
    return UserError(f"There is no operator `{name}`.", f"{suggestion}`mettle list operators` shows them all.")
