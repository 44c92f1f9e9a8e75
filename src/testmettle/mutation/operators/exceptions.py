"""Raising and handling exceptions."""

import ast
from collections.abc import Iterator

from ..nodes import changed, last_name
from .base import operator

_BROADEST = ("Exception", "BaseException")


def _exception() -> ast.Name:
    return ast.Name("Exception", ast.Load())


def _is_placeholder(node: ast.Raise) -> bool:
    """Whether it marks a method for subclasses to write, or a line that cannot be reached."""
    return last_name(node.exc) in ("NotImplementedError", "AssertionError")


@operator(examples={"raise KeyError(key)": ["pass"], "raise NotImplementedError": []})
def remove_raise(node: ast.Raise) -> Iterator[ast.Pass]:
    """Survives when no test expects the error."""
    if not _is_placeholder(node):
        yield ast.Pass()


@operator(examples={"raise KeyError(key)": ["raise Exception(key)"], "raise error": []}, default=False)
def blur_exception(node: ast.Raise) -> Iterator[ast.Raise]:
    """Survives when no test checks the type of the error."""
    name = last_name(node.exc)
    if name[:1].isupper() and name not in _BROADEST:
        raised = changed(node.exc, func=_exception()) if isinstance(node.exc, ast.Call) else _exception()
        yield changed(node, exc=raised)


@operator(examples={"raise Invalid() from error": ["raise Invalid()"]}, default=False)
def drop_cause(node: ast.Raise) -> Iterator[ast.Raise]:
    """Survives when no test checks what an error is chained to."""
    if node.cause:
        yield changed(node, cause=None)


@operator(examples={"try: load()\nexcept OSError: retry()": ["try: load()\nexcept (): retry()"]})
def disable_handler(node: ast.ExceptHandler) -> Iterator[ast.ExceptHandler]:
    """Survives when no test causes the error that is handled."""
    if node.type and not (isinstance(node.type, ast.Tuple) and not node.type.elts):
        yield changed(node, type=ast.Tuple(elts=[], ctx=ast.Load()))


@operator(examples={"try: load()\nexcept OSError: retry()": ["try: load()\nexcept Exception: retry()"]}, default=False)
def widen_handler(node: ast.ExceptHandler) -> Iterator[ast.ExceptHandler]:
    """Survives when no test checks that other errors get through."""
    if node.type and last_name(node.type) not in _BROADEST:
        yield changed(node, type=_exception())
