"""Loops, `with`, `await`, `match` and decorators."""

import ast
from collections.abc import Iterator

from ..nodes import Definition, changed, last_name, without_item
from .base import operator

# These speak to a type checker, or say what kind of thing is defined. Without one of the second sort, the first
# use fails, which shows only that there is a use.
_DECLARING = frozenset(
    {"abstractmethod", "final", "no_type_check", "override", "runtime_checkable", "type_check_only", "unique"}
    | {"dataclass_transform", "classmethod", "staticmethod", "property", "getter", "setter", "deleter"}
)
_CACHING = frozenset({"cache", "cached_property", "lru_cache"})


@operator(examples={"for row in rows: save(row)": ["for row in (): save(row)"]})
def skip_loop(node: ast.For) -> Iterator[ast.For]:
    """Survives when no test checks what the loop does."""
    if not (isinstance(node.iter, ast.Tuple) and not node.iter.elts):
        yield changed(node, iter=ast.Tuple(elts=[], ctx=ast.Load()))


@operator(examples={"with lock: count()": ["if True: count()"], "with open(path) as file: read(file)": []})
def remove_with(node: ast.With | ast.AsyncWith) -> Iterator[ast.If]:
    """Survives when no test needs the lock, the transaction or whatever else the block is wrapped in."""
    if not any(item.optional_vars for item in node.items):
        yield ast.If(test=ast.Constant(True), body=node.body, orelse=[])


@operator(examples={"reply = await fetch()": ["reply = fetch()"]})
def drop_await(node: ast.Await) -> Iterator[ast.expr]:
    """Survives when no test needs the awaited work to be done."""
    yield node.value


@operator(
    examples={
        "match key:\n    case 1: up()\n    case _: stay()": [
            "match key:\n    case _: stay()",
            "match key:\n    case 1: up()",
        ]
    }
)
def remove_case(node: ast.Match) -> Iterator[ast.Match]:
    """Survives when no test needs that case."""
    if len(node.cases) > 1:
        for index in range(len(node.cases)):
            yield without_item(node, index, "cases")


@operator(
    examples={"match key:\n    case 1 | 2: up()": ["match key:\n    case 2: up()", "match key:\n    case 1: up()"]}
)
def drop_alternative(node: ast.MatchOr) -> Iterator[ast.pattern]:
    """Survives when no test matches that alternative of the pattern."""
    for index in range(len(node.patterns)):
        yield without_item(node, index, "patterns")


@operator(examples={"@login_required\ndef view(): ...": ["def view(): ..."], "@staticmethod\ndef make(): ...": []})
def remove_decorator(node: Definition) -> Iterator[ast.stmt]:
    """Survives when no test needs what the decorator adds."""
    for index, decorator in enumerate(node.decorator_list):
        if last_name(decorator) not in _DECLARING | _CACHING:
            yield without_item(node, index, "decorator_list")


@operator(examples={"@lru_cache\ndef rate(): ...": ["def rate(): ..."]}, default=False)
def remove_caching(node: Definition) -> Iterator[ast.stmt]:
    """Survives when no test checks that a result is computed only once."""
    for index, decorator in enumerate(node.decorator_list):
        if last_name(decorator) in _CACHING - {"cached_property"}:
            yield without_item(node, index, "decorator_list")
