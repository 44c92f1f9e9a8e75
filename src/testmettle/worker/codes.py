"""Small questions about code objects. Pure."""

import inspect
from collections.abc import Iterator
from types import CodeType

KIND = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR
STARRED = inspect.CO_VARARGS | inspect.CO_VARKEYWORDS


def nested(code: CodeType) -> list[CodeType]:
    return [constant for constant in code.co_consts if isinstance(constant, CodeType)]


def walk(code: CodeType) -> Iterator[CodeType]:
    yield code
    for child in nested(code):
        yield from walk(child)


def interface(code: CodeType) -> tuple[object, ...]:
    """Give all that a function shows of its code without being called."""
    counts = code.co_posonlyargcount, code.co_argcount, code.co_kwonlyargcount
    names = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
    return code.co_name, code.co_flags & (KIND | STARRED), code.co_freevars, counts, names
