"""How a mutation changes a subject's code objects. Pure."""

import builtins
import inspect
from collections.abc import Iterator
from types import CodeType

from ..mutation.compiling import signature

KIND = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR
STARRED = inspect.CO_VARARGS | inspect.CO_VARKEYWORDS


def nested(code: CodeType) -> list[CodeType]:
    return [constant for constant in code.co_consts if isinstance(constant, CodeType)]


def walk(code: CodeType) -> Iterator[CodeType]:
    yield code
    for child in nested(code):
        yield from walk(child)


def replacements(old: CodeType, new: CodeType) -> Iterator[tuple[CodeType, CodeType | None]]:
    """Each code object that the mutation changes, with what a live function could run instead, if anything."""
    if signature(old) == signature(new):
        return
    yield old, new if _interface(old) == _interface(new) else None
    before, after = nested(old), nested(new)
    if signature(_hollow(old)) == signature(_hollow(new)) and len(before) == len(after):
        for pair in zip(before, after, strict=True):
            yield from replacements(*pair)
    else:
        kept = {signature(child) for child in after}
        yield from ((lost, None) for child in before if signature(child) not in kept for lost in walk(child))


def changes_shape(old: CodeType, new: CodeType, global_names: frozenset[str]) -> bool:
    """Whether the mutation matters even to a call that never runs the edited line.

    Without its `yield` a function is no generator, and without its assignment a name is looked up further out.
    """
    mutated = {(code.co_name, code.co_firstlineno): code for code in walk(new)}
    for before in walk(old):
        if after := mutated.get((before.co_name, before.co_firstlineno)):
            lost = {*before.co_varnames, *before.co_cellvars} - {*after.co_varnames, *after.co_cellvars}
            found_outside = (
                name in inner.co_freevars or (name in inner.co_names and (name in global_names or name in BUILTINS))
                for name in lost
                for inner in walk(after)
            )
            if (before.co_flags ^ after.co_flags) & KIND or any(found_outside):
                return True
    return False


BUILTINS = frozenset(dir(builtins))


def _interface(code: CodeType) -> tuple[object, ...]:
    counts = code.co_posonlyargcount, code.co_argcount, code.co_kwonlyargcount
    names = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
    return code.co_name, code.co_flags & (KIND | STARRED), code.co_freevars, counts, names


def _hollow(code: CodeType) -> CodeType:
    return code.replace(co_consts=tuple(... if isinstance(item, CodeType) else item for item in code.co_consts))
