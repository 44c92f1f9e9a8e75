"""The operators. Their names appear in settings and accepted lists, so a name is never changed."""

from collections.abc import Sequence

from ...core.errors import UserError
from . import arithmetic, blocks, calls, comparisons, containers, exceptions, literals, logic, statements
from .base import Operator

__all__ = ["OPERATORS", "Operator", "add_operator", "require_operators", "select_operators"]

# Of two mutations that compile to the same code, the earlier operator's is kept. So swaps come first.
FAMILIES = (comparisons, arithmetic, literals, logic, containers, calls, statements, exceptions, blocks)

OPERATORS: dict[str, Operator] = {
    value.name: value for family in FAMILIES for value in vars(family).values() if isinstance(value, Operator)
}


SETS = ("all", "default")


def add_operator(operator: Operator) -> None:
    """A plugin's, in a worker's process."""
    if operator.name in (*OPERATORS, *SETS):
        raise UserError(f"A plugin offers the operator `{operator.name}`, and that name is taken.", "Rename it.")
    OPERATORS[operator.name] = operator


def select_operators(names: Sequence[str]) -> list[Operator]:
    """`default` and `all` stand for sets, and `-name` takes one out. Where none is put in, `default` is."""
    wanted = {name for name in names if not name.startswith("-")} or {"default"}
    require_operators([name.removeprefix("-") for name in names if name not in SETS])
    return [
        operator
        for name, operator in OPERATORS.items()
        if (name in wanted or "all" in wanted or (operator.default and "default" in wanted)) and f"-{name}" not in names
    ]


def require_operators(names: Sequence[str], where: str = "") -> None:
    for name in names:
        if name not in OPERATORS:
            from difflib import get_close_matches

            close = get_close_matches(name, [*OPERATORS, *(set(SETS) - {name})], n=1, cutoff=0.5)
            suggestion = f"Did you mean `{close[0]}`? " if close else ""
            raise UserError(
                f"{where}There is no operator `{name}`.", f"{suggestion}`mettle list operators` shows them all."
            )
