"""Collection literals and slices."""

import ast
from collections.abc import Iterator

from ..nodes import Display, changed, without_item
from ..places import Place
from ..tables import indexes
from .base import operator


def _is_record(node: ast.AST, place: Place) -> bool:
    """Whether a tuple's places have meanings, so that a shorter one only fails to unpack."""
    if not isinstance(node, ast.Tuple):
        return False
    owner = place.owner
    if isinstance(owner, ast.Assign):
        return isinstance(owner.targets[0], ast.Tuple | ast.List)
    return isinstance(owner, ast.Return | ast.Yield | ast.BinOp | ast.Subscript | Display)


@operator(
    examples={
        "sizes = [s, m]": ["sizes = [m]", "sizes = [s]"],
        "kind in (a, b)": ["kind in (b,)", "kind in (a,)"],
        "options = {a: 1, **rest}": ["options = {**rest}", "options = {a: 1}"],
        "return a, b": [],
    }
)
def drop_element(node: ast.List | ast.Tuple | ast.Set | ast.Dict, place: Place) -> Iterator[ast.expr]:
    """Survives when no test needs that element."""
    is_target = isinstance(getattr(node, "ctx", None), ast.Store | ast.Del)
    if is_target or place.in_message or place.in_hash or _is_record(node, place):
        return
    fields = ("keys", "values") if isinstance(node, ast.Dict) else ("elts",)
    items = getattr(node, fields[0])
    if len(items) > 1 or isinstance(node, ast.List | ast.Dict):
        for index in indexes(items):
            yield without_item(node, index, *fields)


@operator(examples={"text[a:b]": ["text[:b]", "text[a:]"], "text[::-1]": ["text[:]"], "text[0:]": []})
def drop_slice_bound(node: ast.Slice) -> Iterator[ast.Slice]:
    """Survives when no test has anything beyond that end of the slice."""
    for field, implied in (("lower", 0), ("upper", None), ("step", 1)):
        part = getattr(node, field)
        if part and not (isinstance(part, ast.Constant) and part.value in (None, implied)):
            yield changed(node, **{field: None})
