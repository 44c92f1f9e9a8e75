"""Small questions about nodes, and altered copies of them."""

import ast
from collections.abc import Iterator
from typing import Any, TypeVar

Node = TypeVar("Node", bound=ast.AST)
Function = ast.FunctionDef | ast.AsyncFunctionDef
Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef
Display = ast.List | ast.Tuple | ast.Set | ast.Dict


class Written(ast.AST):
    """New code, given as text."""

    def __init__(self, text: str, tree: ast.AST) -> None:
        self.text, self.tree = text, tree


def changed(node: Node, **fields: Any) -> Node:
    """Copy a node with other values in some fields. The copy has no position, which marks it as new."""
    return type(node)(**{**dict(ast.iter_fields(node)), **fields})


def with_item(node: Node, field: str, index: int, item: ast.AST | None) -> Node:
    items = getattr(node, field)
    return changed(node, **{field: [*items[:index], item, *items[index + 1 :]]})


def without_item(node: Node, index: int, *fields: str) -> Node:
    lists = {field: getattr(node, field) for field in fields}
    return changed(node, **{field: items[:index] + items[index + 1 :] for field, items in lists.items()})


def last_name(node: ast.AST | None) -> str:
    """Give `c` for `c`, `a.b.c`, `a.b.c(...)` and `a.b.c[...]`; else nothing."""
    if isinstance(node, ast.Call):
        node = node.func
    if isinstance(node, ast.Subscript):
        node = node.value
    return node.id if isinstance(node, ast.Name) else node.attr if isinstance(node, ast.Attribute) else ""


def dotted_name(node: ast.AST) -> str:
    """Give `a.b.c` for `a.b.c`, `a.b(...).c` and `a[...].b.c(...)`."""
    names = []
    while isinstance(node, ast.Call | ast.Subscript | ast.Attribute):
        if isinstance(node, ast.Attribute):
            names.append(node.attr)
        node = node.func if isinstance(node, ast.Call) else node.value
    return ".".join([node.id if isinstance(node, ast.Name) else "", *reversed(names)])


def leftmost(node: ast.AST) -> ast.AST:
    """Give `a` for `a + b * c`."""
    while isinstance(node, ast.BinOp):
        node = node.left
    return node


def is_none(node: ast.AST | None) -> bool:
    return isinstance(node, ast.Constant) and node.value is None


def is_text(node: ast.AST | None) -> bool:
    return isinstance(node, ast.JoinedStr) or (isinstance(node, ast.Constant) and isinstance(node.value, str | bytes))


def targets_of(node: ast.AST | None) -> list[ast.expr]:
    if isinstance(node, ast.Assign):
        return node.targets
    return [node.target] if isinstance(node, ast.AnnAssign | ast.AugAssign) else []


def in_scope(node: ast.AST) -> Iterator[ast.AST]:
    """Yield everything below a node, short of the insides of nested functions and classes."""
    pending = list(ast.iter_child_nodes(node))
    while pending:
        yield (child := pending.pop())
        if not isinstance(child, Definition | ast.Lambda):
            pending += ast.iter_child_nodes(child)
