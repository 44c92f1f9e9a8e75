"""The operators of every module in this folder. Settings and pragmas name them, so a name is never changed."""

import pkgutil
from collections.abc import Iterator, Sequence
from importlib import import_module

from ...model.errors import UserError
from .base import Operator

__all__ = ["OPERATORS", "Operator", "add_operator", "require_operators", "select_operators"]

# Of two mutations that compile to the same code, the earlier operator's is kept. So swaps come first, and
# a module that is not named here comes last.
_FIRST = ("comparisons", "arithmetic", "literals", "logic", "containers", "calls", "statements", "exceptions", "blocks")

SETS = ("all", "default")
OPERATORS: dict[str, Operator] = {}


def add_operator(operator: Operator, origin: str = "A plugin") -> None:
    if operator.name in (*OPERATORS, *SETS):
        raise UserError(f"{origin} offers the operator `{operator.name}`, and that name is taken.", "Rename it.")
    OPERATORS[operator.name] = operator


def _defined_in(name: str) -> Iterator[Operator]:
    module = import_module(f".{name}", __name__)
    for value in vars(module).values():
        if isinstance(value, Operator) and value.propose.__module__ == module.__name__:
            yield value


for _name in dict.fromkeys([*_FIRST, *(module.name for module in pkgutil.iter_modules(__path__))]):
    for _operator in _defined_in(_name):
        add_operator(_operator, f"operators/{_name}.py")


def select_operators(names: Sequence[str]) -> list[Operator]:
    """Pick operators by name. `default` and `all` are sets, `-name` takes one out, and no name means `default`."""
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
