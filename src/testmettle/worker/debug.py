"""The debug log: a line for each message between processes, headed by the mutation that it is about."""

import dataclasses
import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from ..model.secrets import Secrets

VARIABLE = "METTLE_DEBUG_LOG"
# A line shows this many items of a list, and this many characters of a text.
ITEMS_SHOWN, CHARACTERS_SHOWN = 4, 160

_about = threading.local()


def is_on() -> bool:
    return bool(os.environ.get(VARIABLE))


@contextmanager
def about(mutation: str) -> Iterator[None]:
    """Head this thread's lines with a mutation's id."""
    _about.mutation = mutation
    try:
        yield
    finally:
        _about.mutation = "-"


def log(what: str, message: object) -> None:
    if path := os.environ.get(VARIABLE):
        words = _brief(message, Secrets.of(os.environ))
        line = f"{time.time():.3f} {os.getpid()} {getattr(_about, 'mutation', '-')} {what}: {words}\n"
        with suppress(OSError), open(path, "ab", buffering=0) as file:
            file.write(line.encode(errors="backslashreplace"))


def _brief(value: Any, secrets: Secrets) -> str:
    """Leave out the fields that have their default, the settings' variables, and most of what is long."""
    if dataclasses.is_dataclass(value):
        fields = ((one, getattr(value, one.name)) for one in dataclasses.fields(value) if one.name != "environment")
        shown = (f"{field.name}={_brief(part, secrets)}" for field, part in fields if part != field.default)
        return f"{type(value).__name__}({', '.join(shown)})"
    if isinstance(value, bytes | dict):
        return f"<{len(value)}>"
    if isinstance(value, list | tuple | set | frozenset):
        more = [f"{len(value) - ITEMS_SHOWN} more"] if len(value) > ITEMS_SHOWN else []
        return f"[{', '.join([*(_brief(part, secrets) for part in list(value)[:ITEMS_SHOWN]), *more])}]"
    if isinstance(value, str):
        return repr(secrets.mask(value)[:CHARACTERS_SHOWN])
    return f"{value:.4g}" if isinstance(value, float) else repr(value)
