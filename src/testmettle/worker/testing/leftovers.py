"""Counts the files that Python code has made and left, or deleted for good, in the copy and the temporary folder.

A later test can see those through `exists`, which has no audit event. They are counted, since names are often random.
"""

import os

from ..sandbox import startup
from ..sandbox.audit import exists

Touched = dict[str, bool]
"""Says of each path whether it existed before it was first changed."""


def take_touched() -> Touched:
    """Give the paths that were changed since the last call. Pytest's folders are left out: each is for one test."""
    touched: Touched = startup.state.pop("touched", {})
    if not touched:
        return touched
    temporary = startup.state["temporary"] + os.sep
    watched, pytests = (startup.state["project"] + os.sep, temporary), temporary + "pytest"
    return {path: was for path, was in touched.items() if path.startswith(watched) and not path.startswith(pytests)}


def count_left(touched: Touched) -> int:
    return sum(exists(path) != was for path, was in touched.items())
