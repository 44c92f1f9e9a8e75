"""Simple statements: calls, assignments, returns and the ways out of a loop."""

import ast
from collections.abc import Iterator

from ..nodes import changed, is_none, targets_of
from ..places import Place
from .base import operator


def _is_first_binding(node: ast.stmt, place: Place) -> bool:
    """Whether the statement brings a variable into being. Without it, there would only be a NameError."""
    first = place.scope.first_bindings if place.scope else {}
    for name in (name for target in targets_of(node) for name in ast.walk(target)):
        if isinstance(name, ast.Name) and isinstance(name.ctx, ast.Store):
            here = name.lineno, name.col_offset
            if first.get(name.id, here) == here:
                return True
    return False


def _is_literal(node: ast.expr) -> bool:
    """Whether a value is a literal, which has operators of its own."""
    return isinstance(node, ast.Constant | ast.JoinedStr)


@operator(examples={"cache.clear()": ["pass"], "await queue.join()": ["pass"], 'log.info("done")': []})
def remove_call(node: ast.Expr) -> Iterator[ast.Pass]:
    """Survives when no test checks what the call does."""
    if isinstance(node.value, ast.Call | ast.Await):
        yield ast.Pass()


@operator(
    examples={
        "self.size = n": ["pass"],
        "total += n": ["pass"],
        "del cache[key]": ["pass"],
        "n = 1; n = f(n)": ["n = 1; pass"],
    }
)
def remove_assignment(
    node: ast.Assign | ast.AnnAssign | ast.AugAssign | ast.Delete, place: Place
) -> Iterator[ast.Pass]:
    """Survives when no test checks the change of state."""
    if isinstance(node, ast.Delete):
        if not all(isinstance(target, ast.Name) for target in node.targets):
            yield ast.Pass()
    elif isinstance(node, ast.AugAssign) or not _is_first_binding(node, place):
        yield ast.Pass()


@operator(examples={"rows = load()": ["rows = None"], "rows = 3": [], "a, b = load()": []})
def assign_none(node: ast.Assign | ast.AnnAssign, place: Place) -> Iterator[ast.stmt]:
    """Survives when no test depends on the variable's value."""
    if node.value is None or _is_literal(node.value) or place.child(node.value, "value").in_message:
        return
    if all(isinstance(target, ast.Name) for target in targets_of(node)) and _is_first_binding(node, place):
        yield changed(node, value=ast.Constant(None))


@operator(
    examples={
        "return total": ["return None"],
        "key = lambda row: row.age": ["key = lambda row: None"],
        "return 0": ["return None"],
        "return False": [],
    }
)
def return_none(node: ast.Return | ast.Lambda, place: Place) -> Iterator[ast.AST]:
    """Survives when no test checks what is returned."""
    field = "body" if isinstance(node, ast.Lambda) else "value"
    value = getattr(node, field)
    if value is not None and not (isinstance(value, ast.Constant) and isinstance(value.value, bool | None)):
        yield changed(node, **{field: ast.Constant(None)})


@operator(examples={"yield row": ["yield None"], "yield from rows": ["yield from ()"], "yield": []})
def yield_nothing(node: ast.Yield | ast.YieldFrom) -> Iterator[ast.expr]:
    """Survives when no test checks what is yielded."""
    if isinstance(node, ast.YieldFrom):
        yield changed(node, value=ast.Tuple(elts=[], ctx=ast.Load()))
    elif node.value is not None and not is_none(node.value):
        yield changed(node, value=ast.Constant(None))


@operator(examples={"if done: return\nwork()": ["if done: pass\nwork()"], "return total": []})
def remove_return(node: ast.Return, place: Place) -> Iterator[ast.Pass]:
    """Survives when no test notices that the function goes on."""
    if (node.value is None or is_none(node.value)) and not _ends_function(place):
        yield ast.Pass()


def _ends_function(place: Place) -> bool:
    """Whether nothing would run after the statement anyway."""
    while place.parent and place.scope and place.node is not place.scope.function:
        owner = place.parent.node
        if place.field not in ("handlers", "cases") and getattr(owner, place.field)[-1] is not place.node:
            return False
        if place.field == "body" and not isinstance(owner, ast.If) and getattr(owner, "orelse", None):
            return False
        if place.field == "body" and isinstance(owner, ast.For | ast.AsyncFor | ast.While):
            return False
        if owner is place.scope.function:
            break
        place = place.parent
    return True


@operator(examples={"for x in xs: break": ["for x in xs: continue"], "for x in xs: continue": ["for x in xs: break"]})
def swap_loop_exit(node: ast.Break | ast.Continue) -> Iterator[ast.stmt]:
    """Survives when no test has an item that matters after the one that takes this exit."""
    yield ast.Continue() if isinstance(node, ast.Break) else ast.Break()


@operator(examples={"assert size > 0": ["pass"]}, default=False)
def remove_assert(node: ast.Assert) -> Iterator[ast.Pass]:
    """Survives when no test breaks the assertion."""
    yield ast.Pass()
