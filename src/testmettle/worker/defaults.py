"""Tells a mutation that only gives a parameter another literal default. That can be set in a live function. Pure."""

import ast
import warnings
from typing import Any, NamedTuple

from ..mutation.compiling import Unit
from .sites import FUNCTIONS


class Default(NamedTuple):
    place: int  # Of its parameter, with the keyword-only ones last.
    old: object
    new: object


def edited_default(unit: Unit, source: str, mutated: str) -> Default | None:
    """Compare two versions of a subject that is a function."""
    before, after = (_function_in(unit.text(text)) for text in (source, mutated))
    if not (before and after):
        return None
    old, new = _defaults_of(before), _defaults_of(after)
    places = [place for place in old.keys() & new.keys() if ast.dump(old[place]) != ast.dump(new[place])]
    if len(places) != 1 or not (_is_literal(old[places[0]]) and _is_literal(new[places[0]])):
        return None
    [place] = places
    if _without(before, old[place]) != _without(after, new[place]):
        return None
    return Default(place, ast.literal_eval(old[place]), ast.literal_eval(new[place]))


def _function_in(text: str) -> Any:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        tree = ast.parse(text)
    return next((node for node in ast.walk(tree) if isinstance(node, FUNCTIONS)), None)


def _defaults_of(function: Any) -> dict[int, ast.expr]:
    arguments = function.args
    first = len(arguments.posonlyargs) + len(arguments.args) - len(arguments.defaults)
    defaults = enumerate([*arguments.defaults, *arguments.kw_defaults], first)
    return {place: default for place, default in defaults if default}


def _is_literal(node: ast.expr) -> bool:
    """Evaluating it does nothing else, and nothing can change its value."""
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub):
        return isinstance(node.operand, ast.Constant) and type(node.operand.value) in (int, float)
    return isinstance(node, ast.Constant)


def _without(function: Any, default: ast.expr) -> str:
    """Give all of a function but one default. This changes the function."""
    for defaults in (function.args.defaults, function.args.kw_defaults):
        defaults[:] = [None if one is default else one for one in defaults]
    return ast.dump(function)
