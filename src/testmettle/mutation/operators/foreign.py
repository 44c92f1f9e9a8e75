"""Operators from plugins. They may yield any text or tree, so the whole node is written anew."""

import ast
import copy
import re
import types
import typing
from collections.abc import Callable, Iterator
from typing import Any

from ...model.errors import UserError
from ..nodes import Written
from ..places import Place
from .base import Operator

_REMEDY = "Correct the plugin. docs/reference/plugins.md shows how an operator is written."


def foreign_operator(function: Callable[[Any], Any]) -> Operator:
    name = getattr(function, "__name__", repr(function))
    if not re.fullmatch(r"[A-Za-z]\w*", name):
        raise UserError(f"A plugin offers `{name}` as an operator, which is no named function.", _REMEDY)

    def propose(node: ast.AST, place: Place) -> Iterator[Written]:
        if not _is_replaceable(node, place):
            return
        try:
            # A copy, so that the function may change it and yield it.
            yield from [_written(new, node) for new in function(copy.deepcopy(node)) or ()]
        except Exception as error:
            where = f"`{ast.unparse(node)[:80]}`"
            raise UserError(f"The operator `{name}` failed on {where}: {error!r}.", _REMEDY) from error

    return Operator(name, " ".join((function.__doc__ or "").split()), {}, True, _accepted(function, name), propose)


def _accepted(function: Callable[[Any], Any], name: str) -> Any:
    try:
        wanted = typing.get_type_hints(function)["node"]
    except Exception as error:
        raise UserError(f"The operator `{name}` has no parameter `node` with a usable annotation.", _REMEDY) from error
    kinds = typing.get_args(wanted) if typing.get_origin(wanted) in (typing.Union, types.UnionType) else (wanted,)
    for kind in kinds:
        is_class = isinstance(kind, type) and not typing.get_origin(kind)  # To Python 3.10, `list[int]` is a type.
        is_node = is_class and (kind is ast.AST or issubclass(kind, ast.expr | ast.stmt))
        if not is_node or (issubclass(kind, ast.stmt) and {"body", "cases"} & set(kind._fields)):
            raise UserError(f"The operator `{name}` takes {kind}, which is no expression or simple statement.", _REMEDY)
    return kinds


def _is_replaceable(node: ast.AST, place: Place) -> bool:
    if isinstance(node, ast.stmt):
        return not {"body", "cases"} & set(node._fields)
    is_part_of_text = isinstance(node, ast.FormattedValue) or place.field == "format_spec"
    return isinstance(node, ast.expr) and not is_part_of_text and not isinstance(node, ast.Slice | ast.Starred)


def _written(new: object, old: ast.AST) -> Written:
    if not isinstance(new, str | ast.AST):
        raise TypeError(f"it yielded {new!r}, which is neither text nor a node")
    text = new.strip() if isinstance(new, str) else ast.unparse(ast.fix_missing_locations(new))
    if isinstance(old, ast.stmt):
        block = ast.parse(text)
        return Written(ast.unparse(block) if "\n" in text else text or "pass", block)
    tree = ast.parse(text, mode="eval").body
    return Written(ast.unparse(tree) if "\n" in text or "#" in text else text, tree)
