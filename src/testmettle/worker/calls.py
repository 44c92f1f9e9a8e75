"""Notes each call of a folder's functions."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import CodeType, FrameType
from typing import Any

TOOL = 4  # One of the two ids that CPython leaves unassigned.


@contextmanager
def calls_within(folder: str) -> Iterator[list[CodeType]]:
    calls: list[CodeType] = []
    monitoring: Any = getattr(sys, "monitoring", None)

    def on_start(code: CodeType, offset: int) -> object:
        if not code.co_filename.startswith(folder):
            return monitoring.DISABLE
        calls.append(code)
        return None

    def on_call(frame: FrameType, event: str, argument: object) -> None:
        if frame.f_code.co_filename.startswith(folder):
            calls.append(frame.f_code)

    if monitoring and monitoring.get_tool(TOOL) in (None, __name__):
        if monitoring.get_tool(TOOL) is None:
            monitoring.use_tool_id(TOOL, __name__)
            # Left on: each change makes the interpreter instrument all running code again.
            monitoring.set_events(TOOL, monitoring.events.PY_START)
        monitoring.register_callback(TOOL, monitoring.events.PY_START, on_start)
        yield calls
        monitoring.register_callback(TOOL, monitoring.events.PY_START, None)
    else:
        before = sys.gettrace()
        sys.settrace(on_call)
        yield calls
        sys.settrace(before)
