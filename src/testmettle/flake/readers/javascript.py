"""What the JSON reports of JavaScript's runners have in common."""

import re
from functools import lru_cache
from pathlib import PureWindowsPath

from testmettle.flake.readers.values import TEXT_KEPT, failure_message, milliseconds
from testmettle.model.test_ids import spelled_out

_FIRST_FRAME = re.compile(r"\n {4}at \S")


@lru_cache(maxsize=1024)
def file_names(path: str) -> tuple[str, str]:
    """Return a test file's path, and its suite. Of an absolute path, only the end is the same on every machine."""
    file = PureWindowsPath(spelled_out(path))
    return file.as_posix() if path else "", file.name or "tests"


def message_of(error: str) -> str:
    """Leave out the stack, whose paths would make one failure look different on each machine."""
    return failure_message(_FIRST_FRAME.split(error[:TEXT_KEPT], 1)[0])


def duration_of(taken: float | str | None) -> int:
    """Read milliseconds."""
    return milliseconds(taken / 1000 if isinstance(taken, float) else f"{taken}ms")
