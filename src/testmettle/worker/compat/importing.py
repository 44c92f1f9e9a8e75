"""A shortcut of CPython's import system. This is loaded as an interpreter starts, so it imports next to nothing."""

from __future__ import annotations

import _imp

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType


def in_file(code: CodeType, filename: str) -> CodeType:
    """Give this code, and all that is nested in it, another file name. It may be changed in place."""
    if rename := getattr(_imp, "_fix_co_filename", None):
        rename(code, filename)
        return code
    constants = (in_file(one, filename) if type(one) is type(code) else one for one in code.co_consts)
    return code.replace(co_filename=filename, co_consts=tuple(constants))
