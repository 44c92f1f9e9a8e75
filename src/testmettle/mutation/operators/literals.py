"""Numbers, strings, booleans and `None`."""

import ast
from collections.abc import Iterator

from ..nodes import changed, is_none
from ..places import Place
from .base import operator


def _number(node: ast.Constant) -> int | float | complex | None:
    return node.value if isinstance(node.value, int | float | complex) and not isinstance(node.value, bool) else None


def _other_text(node: ast.Constant | ast.JoinedStr, place: Place) -> Iterator[ast.Constant]:
    if isinstance(node, ast.JoinedStr):
        if place.field != "format_spec":
            yield ast.Constant("")
    elif isinstance(node.value, str):
        yield ast.Constant("" if node.value else "mutated")
    elif isinstance(node.value, bytes):
        yield ast.Constant(b"" if node.value else b"mutated")


@operator(
    examples={
        "retries = 3": ["retries = 4"],
        "rows[0]": ["rows[1]"],
        "ratio = 0.5": ["ratio = 1.5"],
        "mask = 0x0F": ["mask = 0x10"],
        'f"{n + 1}"': ['f"{n + 2}"'],
    }
)
def increment_number(node: ast.Constant, place: Place) -> Iterator[ast.Constant]:
    """Survives when no test pins the exact number, index or default."""
    # `while 2:` is `while 1:`.
    if (number := _number(node)) is not None and place.field != "test":
        yield ast.Constant(number + (1j if isinstance(number, complex) else 1))


@operator(examples={"retries = 3": ["retries = 2"], "retries = 0": []}, default=False)
def decrement_number(node: ast.Constant) -> Iterator[ast.Constant]:
    """Survives when no test pins the number from below."""
    if isinstance(number := _number(node), int | float) and number >= 1:
        yield ast.Constant(number - 1)


@operator(
    examples={
        'mode = "fast"': ['mode = ""'],
        'prefix = b""': ['prefix = b"mutated"'],
        'label = f"{n} left"': ['label = ""'],
        'raise ValueError("too long")': [],
    }
)
def replace_string(node: ast.Constant | ast.JoinedStr, place: Place) -> Iterator[ast.Constant]:
    """Survives when no test depends on the text."""
    if not place.in_message:
        yield from _other_text(node, place)


@operator(
    examples={
        'raise ValueError("too long")': ['raise ValueError("")'],
        'add("-v", help="say more")': ['add("-v", help="")'],
    },
    default=False,
)
def replace_message(node: ast.Constant | ast.JoinedStr, place: Place) -> Iterator[ast.Constant]:
    """Survives when no test reads the wording of an error, a warning, a help text or a `repr`."""
    if place.in_message:
        yield from _other_text(node, place)


@operator(examples={'f"{price:.2f}"': ['f"{price}"'], 'f"{name!r}"': ['f"{name}"'], 'f"{name!s}"': []})
def drop_format(node: ast.FormattedValue, place: Place) -> Iterator[ast.FormattedValue]:
    """Survives when no test checks how a value is formatted."""
    if not place.in_message and (node.format_spec or node.conversion not in (-1, ord("s"))):
        yield changed(node, conversion=-1, format_spec=None)


@operator(examples={"done = True": ["done = False"], "run(check=False)": ["run(check=True)"]})
def flip_boolean(node: ast.Constant | ast.MatchSingleton) -> Iterator[ast.AST]:
    """Survives when no test depends on the flag."""
    if isinstance(node.value, bool):
        yield changed(node, value=not node.value)


@operator(examples={"return None": ["return True"], "return": []})
def return_something(node: ast.Return) -> Iterator[ast.Return]:
    """Survives when no test checks that nothing was found."""
    if is_none(node.value):
        yield changed(node, value=ast.Constant(True))


@operator(
    examples={"found = None": ["found = True"], "def f(cap=None): ...": ["def f(cap=True): ..."], "x is None": []},
    default=False,
)
def replace_none(node: ast.Constant, place: Place) -> Iterator[ast.Constant]:
    """Survives when a default or a starting value of `None` is never used as such."""
    if is_none(node) and not isinstance(place.owner, ast.Compare | ast.Return) and place.field != "cause":
        yield ast.Constant(True)
