"""Walks a subject, and gives each node that may be mutated together with its surroundings."""

import ast
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from ..model.subjects import Position
from .left_alone import fields_left_alone, is_cast, is_ignored_call, is_left_alone
from .nodes import Function, in_scope, is_text, last_name, leftmost, targets_of
from .subjects import Region
from .tables import is_table

_NO_CODE = (ast.expr_context, ast.operator, ast.boolop, ast.unaryop, ast.cmpop)
_EXCEPTION = re.compile(r"[A-Z]\w*(Error|Exception|Warning)|Exception|Warning")
_PROSE_NAME = re.compile(r"(\w*_)?(msg|message|errmsg|err|error|warning)s?(_list|_text|_template)?")
_PROSE_CALLS = frozenset({"warn", "warn_explicit", "deprecated"})
_PROSE_KEYWORDS = frozenset({"help", "help_text", "description", "epilog", "metavar", "usage", "doc", "verbose_name"})


class Scope:
    """The body of a function or a lambda."""

    def __init__(self, function: Function | ast.Lambda) -> None:
        self.function = function

    @cached_property
    def yields(self) -> int:
        return sum(isinstance(node, ast.Yield | ast.YieldFrom) for node in in_scope(self.function))

    @cached_property
    def first_bindings(self) -> dict[str, Position]:
        """Where each variable first gets a value, in the order of the text."""
        first: dict[str, Position] = {}
        declared = set()
        for node in in_scope(self.function):
            if isinstance(node, ast.AnnAssign) and node.value is None:
                declared.add(node.target)
            elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store) and node not in declared:
                at = node.lineno, node.col_offset
                first[node.id] = min(first.get(node.id, at), at)
            elif isinstance(node, ast.arg | ast.Global | ast.Nonlocal):
                first.update(dict.fromkeys([node.arg] if isinstance(node, ast.arg) else node.names, (0, 0)))
        return first


@dataclass(slots=True, eq=False)
class Place:
    node: ast.AST
    parent: "Place | None" = None
    field: str = ""  # The parent's field that holds the node.
    scope: Scope | None = None  # Of the innermost function whose body holds the node.
    in_message: bool = False  # Part of what is said to a person: an error, a warning, help or a `repr`.
    table: ast.AST | None = None  # The table of data that the node is, or is in. A lambda there is code again.
    _inner: Scope | None = None

    @property
    def owner(self) -> ast.AST | None:
        return self.parent.node if self.parent else None

    @property
    def in_hash(self) -> bool:
        """A hash that mixes in less is still a right one."""
        return self.scope is not None and getattr(self.scope.function, "name", "") == "__hash__"

    def child(self, node: ast.AST, field: str) -> "Place":
        owner, scope, table = self.node, self.scope, self.table
        if field == "body" and isinstance(owner, Function | ast.Lambda):
            scope = self._inner = self._inner or Scope(owner)
            table = None
        in_message = self.in_message or _holds_message(self, node, field)
        return Place(node, self, field, scope, in_message, table or (node if is_table(node) else None))


def places_in(region: Region, ignore_calls: Sequence[str] = ()) -> Iterator[Place]:
    """Yield each place, parents first. It does not recurse, since a long chain of `+` or `elif` is a deep tree."""
    around = Place(region.blocks[-1].owner) if region.blocks else None
    pending = [Place(statement, around, "body") for statement in reversed(region.statements)]
    if region.header:
        yield (header := Place(region.header, around, "body"))
        pending += [child for child in _children(header) if not isinstance(child.node, ast.stmt)]
    while pending:
        place = pending.pop()
        if not is_left_alone(place.node) and not (ignore_calls and is_ignored_call(place.node, ignore_calls)):
            yield place
            pending += reversed(list(_children(place)))


def _children(place: Place) -> Iterator[Place]:
    node = place.node
    if isinstance(node, ast.Call) and is_cast(node):
        yield place.child(node.args[1], "args")
        return
    if isinstance(node, ast.keyword) and node.arg == "stacklevel":
        return
    if isinstance(node, ast.JoinedStr) or type(node).__name__ == "TemplateStr":
        yield from _fields(place)
        return
    skipped = fields_left_alone(node)
    for field, value in ast.iter_fields(node):
        if field not in skipped:
            for child in value if isinstance(value, list) else (value,):
                if isinstance(child, ast.AST) and not isinstance(child, _NO_CODE):
                    yield place.child(child, field)


def _fields(place: Place) -> Iterator[Place]:
    """Yield an f-string's fields. The text between them is no literal of its own."""
    for part in ast.iter_child_nodes(place.node):
        if not isinstance(part, ast.Constant):
            yield place.child(part, "values")


def _holds_message(parent: Place, node: ast.AST, field: str) -> bool:
    owner = parent.node
    if isinstance(owner, ast.Call):
        name = last_name(owner)
        raised = isinstance(parent.owner, ast.Raise) or name in _PROSE_CALLS or _EXCEPTION.fullmatch(name)
        receiver = owner.func.value if isinstance(owner.func, ast.Attribute) else None
        is_collected = name == "append" and _PROSE_NAME.fullmatch(last_name(receiver)) and is_prose(node)
        return field != "func" and bool(raised or is_collected)
    if isinstance(owner, ast.keyword):
        return owner.arg in _PROSE_KEYWORDS
    if isinstance(owner, Function):
        return field == "body" and owner.name == "__repr__"
    if isinstance(owner, ast.Assert):
        return field == "msg"
    return field == "value" and is_prose(node) and any(_PROSE_NAME.fullmatch(last_name(t)) for t in targets_of(owner))


def is_prose(node: ast.AST) -> bool:
    """Whether a node is text, perhaps filled in with `%`, `+` or `format`."""
    node = leftmost(node)
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
        node = node.func.value
    return is_text(node)
