"""Follows one test: the values in its own code, and what each call of the subject comes to."""

import builtins
import dis
import inspect
import os
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from types import CodeType, FrameType
from typing import Any

from ..codes import KIND
from .facts import Describer
from .instrumenting import AFTER, SEE
from .messages import Call, Focus, Watched
from .names import Names

MOST_CALLS, MOST_VALUES, MOST_REPEATS = 25, 400, 5  # In one test.
LONGEST_ARGUMENT = 400
RETURNING = {number for name, number in dis.opmap.items() if name.startswith(("RETURN_", "INSTRUMENTED_RETURN_"))}

real_path = cache(os.path.realpath)


def is_in_focus(code: CodeType, focus: Focus) -> bool:
    return focus.first <= code.co_firstlineno <= focus.last and real_path(code.co_filename) == focus.path


def parameters_of(code: CodeType) -> tuple[str, ...]:
    starred = bool(code.co_flags & inspect.CO_VARARGS) + bool(code.co_flags & inspect.CO_VARKEYWORDS)
    return code.co_varnames[: code.co_argcount + code.co_kwonlyargcount + starred]


def has_returned(frame: FrameType) -> bool:
    """Tell a frame that ends with a value from one that an exception leaves, or that only yields."""
    return frame.f_code.co_code[frame.f_lasti] in RETURNING


@contextmanager
def untraced() -> Iterator[None]:
    trace, profile = sys.gettrace(), sys.getprofile()
    sys.settrace(None)
    sys.setprofile(None)
    try:
        yield
    finally:
        sys.setprofile(profile)
        sys.settrace(trace)


class Tracer:
    def __init__(self, focus: Focus, names: Names, packages: frozenset[str], watched: Watched) -> None:
        self._focus, self._names, self._watched = focus, names, watched
        self._public = Describer(names, packages)
        self._private = Describer(names, packages, is_private=True)
        self._active = Describer(names, packages, is_active=True)
        self._repeats: Counter[int] = Counter()
        self._begun = 0
        self._suspended: dict[FrameType, tuple[str, dict[str, object]]] = {}  # Generators, as they were called.
        self.on_point: Callable[[int], None] = lambda point: None
        vars(builtins).update({SEE: self._see, AFTER: self._after})

    def _see(self, point: int, value: object) -> object:
        self._repeats[point] += 1
        if self._repeats[point] <= MOST_REPEATS and len(self._watched.values) < MOST_VALUES:
            with untraced():
                self._watched.values[point, "", self._repeats[point]] = self._public(value)
        return value

    def _after(self, point: int, variables: Mapping[str, object], is_last: bool) -> None:
        """Only at the test's end may the project's own code be run for a look, since that can change things."""
        self.on_point(point)
        if is_last or len(self._watched.values) < MOST_VALUES:
            with untraced():
                describe = self._active if is_last else self._public
                for name, value in list(variables.items()):
                    self._watched.values[point, name, 1] = describe(value)
        # This is the frame's own snapshot, which would keep alive what the test deletes.
        if type(variables) is dict:
            variables.clear()

    def trace(self, frame: FrameType, event: str, argument: object) -> Any:
        code, focus = frame.f_code, self._focus
        if not focus.first <= code.co_firstlineno <= focus.last or self._begun >= MOST_CALLS:
            return None
        if not (focus.is_function and is_in_focus(code, focus)) or code.co_name.startswith("<"):
            return None
        self._begun += 1
        frame.f_trace_lines = False
        is_resumed = frame in self._suspended
        text, arguments = self._suspended.pop(frame) if is_resumed else self._inputs(frame)
        error = None

        def follow(frame: FrameType, event: str, value: Any) -> Any:
            nonlocal error
            if event == "exception":
                error = self._private(value[1])
            elif event == "return":
                if has_returned(frame):
                    facts = {"returns": self._private(value)}
                elif code.co_flags & KIND and (value is not None or not error):
                    facts = {"yields": self._private(value)}
                    self._suspended[frame] = text, dict(arguments)
                else:
                    facts = {"raises": error or {}}
                named = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]  # `kwargs` is the call's own.
                after = {f"`{name}`": self._private(one) for name, one in arguments.items() if name in named}
                self._watched.calls.append(Call(text, facts | after, is_resumed))
                arguments.clear()
            return follow

        return follow

    def _inputs(self, frame: FrameType) -> tuple[str, dict[str, object]]:
        code, variables = frame.f_code, frame.f_locals
        arguments = {name: variables[name] for name in parameters_of(code) if name in variables}
        shown = [f"{name}={self._shown(value)}" for name, value in arguments.items() if name not in ("self", "cls")]
        return f"{code.co_name}({', '.join(shown)})", arguments

    def _shown(self, value: object) -> str:
        text = self._names.spell(value, lambda thing: f"<{type(thing).__name__}>")
        return text if text and len(text) < LONGEST_ARGUMENT else f"<{type(value).__name__}>"
