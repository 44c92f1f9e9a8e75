"""Reduces a mutation to two expressions, one of which takes the other's place. Pure."""

import ast
import copy
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Literal

from ...model.subjects import Mutation
from ...mutation.text import Text

Use = Literal["value", "truth", "nothing"]
"""What the surrounding code takes from an expression."""

ASSIGNMENTS = (ast.Assign, ast.AnnAssign, ast.AugAssign)
SIMPLE = (*ASSIGNMENTS, ast.Return, ast.Expr, ast.Raise)
OPERATORS = (ast.Compare, ast.BoolOp, ast.BinOp, ast.UnaryOp, ast.IfExp, ast.Subscript, ast.Slice)
DISPLAYS = (ast.Tuple, ast.List, ast.Set)
NONE = ast.Constant(None)


class Stored(ast.expr):
    """What an assignment's target holds, provided that assigning the same again would do nothing."""

    def __init__(self, target: ast.expr) -> None:
        self.target = target


@dataclass(frozen=True)
class Replacement:
    place: ast.AST  # The node of the original that both are to be evaluated just before.
    old: ast.expr
    new: ast.expr
    use: Use


@dataclass(frozen=True)
class _Pair:
    """A node of the original with its counterpart, and the field of its parent that it is in."""

    old: Any
    new: Any
    field: str
    use: Use


def replacement_of(statement: ast.AST, mutation: Mutation, text: Text) -> Replacement | None:
    """`statement` is the innermost around the edit. Gives None if more than an expression changes."""
    mutated = _mutated(statement, mutation, text)
    if isinstance(statement, ast.If | ast.While):
        if not isinstance(mutated, type(statement)):
            return None
        return _within([_Pair(statement.test, mutated.test, "test", "truth")])
    if mutated is None:
        return None
    return _within([_Pair(statement, mutated, "", "nothing")]) or _of_statements(statement, mutated)


def _mutated(statement: Any, mutation: Mutation, text: Text) -> ast.stmt | None:
    """Parse a simple statement, or the heading of a compound one, with the edit made."""
    is_heading = isinstance(statement, ast.If | ast.While)
    if not (is_heading or isinstance(statement, SIMPLE)):
        return None
    start = text.start(statement) + len("el") * text.text.startswith("elif", text.start(statement)) * is_heading
    source = text.text[start : text.start(statement.body[0]) if is_heading else text.end(statement)]
    edit = replace(mutation.edit, offset=text.offset(mutation.subject.first_line) + mutation.edit.offset - start)
    if not 0 <= edit.offset <= len(source) - edit.removed:
        return None
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            [mutated] = ast.parse(edit.applied(source) + "pass" * is_heading).body
    except (SyntaxError, ValueError):
        return None
    has_more = isinstance(mutated, ast.If | ast.While) and (len(mutated.body) > 1 or mutated.orelse)
    return None if has_more else mutated


def _of_statements(old: ast.AST, new: ast.stmt) -> Replacement | None:
    """Compare a call with its removal, or two ways to set one target."""
    if isinstance(old, ast.Expr) and isinstance(new, ast.Pass):
        return Replacement(old, old.value, NONE, "nothing")
    if not (target := _target_of(old)):
        return None
    if isinstance(new, ast.Pass):
        return Replacement(old, _assigned(old), Stored(target), "value")
    return Replacement(old, _assigned(old), _assigned(new), "value") if _is_same(target, _target_of(new)) else None


def _target_of(statement: ast.AST) -> ast.expr | None:
    if isinstance(statement, ast.Assign):
        return statement.targets[0] if len(statement.targets) == 1 else None
    return statement.target if isinstance(statement, ast.AnnAssign | ast.AugAssign) and statement.value else None


def _assigned(statement: Any) -> ast.expr:
    if isinstance(statement, ast.AugAssign):
        return ast.BinOp(statement.target, statement.op, statement.value)
    value: ast.expr = statement.value
    return value


def _within(path: list[_Pair]) -> Replacement | None:
    """Go down to the smallest expression that holds all that differs, and then up as far as that may be hidden."""
    while len(inner := list(_differing_parts(path[-1]))) == 1:
        path += inner
    # Its items are made later, perhaps in a test that does not run the statement and so has the original's code.
    if any(isinstance(pair.old, ast.GeneratorExp) for pair in path):
        return None
    while path and not _stands_alone(path):
        path.pop()
    if not path:
        return None
    path[-1] = _dropped_operand(path) or path[-1]
    while len(path) > 1 and _is_worth_widening(path[-1], path[-2].old):
        child = path.pop()
        path[-1] = replace(path[-1], new=_with_child(path[-1].old, child))
    pair = path[-1]
    return Replacement(pair.old, pair.old, pair.new, pair.use)


def _differing_parts(pair: _Pair) -> Iterator[_Pair]:
    """Give nothing if the nodes themselves differ."""
    if type(pair.old) is not type(pair.new):
        return
    found = []
    for field, old in ast.iter_fields(pair.old):
        new = getattr(pair.new, field)
        are_lists = isinstance(old, list) and len(old) == len(new)
        for one, other in zip(old, new, strict=True) if are_lists else [(old, new)]:
            if not _is_same(one, other):
                if not (isinstance(one, ast.AST) and isinstance(other, ast.AST)):
                    return
                found.append(_Pair(one, other, field, _use_of(pair, field)))
    yield from found


def _use_of(parent: _Pair, field: str) -> Use:
    node = parent.old
    if isinstance(node, ast.Expr):
        return "nothing"
    is_tested = field in ("test", "ifs") or (isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not))
    is_passed_on = isinstance(node, ast.BoolOp | ast.IfExp) and parent.use == "truth"
    return "truth" if is_tested or is_passed_on else "value"


def _stands_alone(path: list[_Pair]) -> bool:
    """Say whether any other expression could be put in the place of the last."""
    is_part_of_text = len(path) > 1 and isinstance(path[-2].old, ast.JoinedStr)
    is_format = path[-1].field == "format_spec"
    return not (is_part_of_text or is_format) and all(map(_is_value, (path[-1].old, path[-1].new)))


def _is_value(node: ast.AST) -> bool:
    is_read = isinstance(getattr(node, "ctx", ast.Load()), ast.Load)
    return isinstance(node, ast.expr) and is_read and not isinstance(node, ast.Starred)


def _dropped_operand(path: list[_Pair]) -> _Pair | None:
    """Go on to the operand that a condition has lost. That is as if it were always true, or for `or`, always false."""
    pair = path[-1]
    if pair.use != "truth" or not isinstance(pair.old, ast.BoolOp):
        return None
    for operand in pair.old.values:
        rest = [other for other in pair.old.values if other is not operand]
        if _is_same(pair.new, ast.BoolOp(pair.old.op, rest) if len(rest) > 1 else rest[0]):
            path.append(pair)  # Its parent, from now on.
            return _Pair(operand, ast.Constant(isinstance(pair.old.op, ast.And)), "values", "truth")
    return None


def _is_worth_widening(child: _Pair, parent: ast.AST) -> bool:
    """`x < 1` and `x < 2` often agree, though 1 and 2 never do. But a call can seldom be shown to be harmless."""
    if not _is_value(parent) or not isinstance(parent, (*OPERATORS, *DISPLAYS, ast.Call)):
        return False
    never_agree = child.field == "func" or isinstance(child.old, (*DISPLAYS, ast.Slice)) or not _has_name(child)
    return never_agree or (isinstance(parent, OPERATORS) and _calls_in(parent) == _calls_in(child.old))


def _has_name(pair: _Pair) -> bool:
    return any(isinstance(node, ast.Name) for side in (pair.old, pair.new) for node in ast.walk(side))


def _calls_in(node: ast.AST) -> int:
    return sum(isinstance(one, ast.Call) for one in ast.walk(node))


def _with_child(parent: ast.AST, child: _Pair) -> ast.AST:
    made, held = copy.copy(parent), getattr(parent, child.field)
    new = [child.new if one is child.old else one for one in held] if isinstance(held, list) else child.new
    setattr(made, child.field, new)
    return made


def _is_same(one: Any, other: Any) -> bool:
    if type(one) is not type(other):
        return False
    if isinstance(one, list):
        return len(one) == len(other) and all(map(_is_same, one, other))
    if isinstance(one, ast.AST):
        return all(_is_same(getattr(one, field, None), getattr(other, field, None)) for field in one._fields)
    return bool(one == other)
