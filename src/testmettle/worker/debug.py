"""The debug log: a line for each message between processes, headed by the mutation that it is about."""

import dataclasses
import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from .. import protocol
from ..model.secrets import Secrets
from ..mutation.identity import short_id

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
        start, secrets = f"{time.time():.3f} {os.getpid()}", Secrets.of(os.environ)
        lines = [f"{start} {mutation} {what}: {_brief(part, secrets)}\n" for mutation, part in _by_mutation(message)]
        with suppress(OSError), open(path, "ab", buffering=0) as file:
            file.write("".join(lines).encode(errors="backslashreplace"))


def _by_mutation(message: object) -> Iterator[tuple[str, object]]:
    """Split a message into parts, each with the id of the mutation that it is about, or a dash."""
    if isinstance(message, protocol.Decide) and message.tasks:
        for task in message.tasks:
            yield _id_of(task.mutation.subject.identification, task.mutation.code), task
    elif isinstance(message, protocol.Decided) and message.result.kind == "evil":
        yield _id_of(message.result.subject, message.result.code), message
    else:
        yield getattr(_about, "mutation", "-"), message


def _id_of(subject: str, code: str) -> str:
    module, name, place = subject.split(":", 2)
    return short_id(f"{module}:{name}", place.rpartition(":")[0], code)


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
