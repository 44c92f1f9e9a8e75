"""How a mutation changes a subject's code objects. Pure."""

import builtins
from collections.abc import Iterator
from types import CodeType

from ..mutation.compiling import signature
from .codes import KIND, interface, nested, walk


def replacements(old: CodeType, new: CodeType) -> Iterator[tuple[CodeType, CodeType | None]]:
    """Each code object that the mutation changes, with what a live function could run instead, if anything."""
    if signature(old) == signature(new):
        return
    yield old, new if interface(old) == interface(new) else None
    before, after = nested(old), nested(new)
    if signature(hollow(old)) == signature(hollow(new)) and len(before) == len(after):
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


def hollow(code: CodeType) -> CodeType:
    return code.replace(co_consts=tuple(... if isinstance(item, CodeType) else item for item in code.co_consts))
