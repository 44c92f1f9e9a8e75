"""Looks at loaded modules without waking the lazy ones."""

from __future__ import annotations

import sys

TYPE_CHECKING = False  # `typing` is not loaded yet when an interpreter starts.
if TYPE_CHECKING:
    from typing import Any


def namespaces() -> dict[str, dict[str, Any]]:
    found = {}
    for name, module in list(sys.modules.items()):
        try:
            found[name] = object.__getattribute__(module, "__dict__")
        except (AttributeError, TypeError):  # Anything can be put in `sys.modules`.
            continue
    return found
