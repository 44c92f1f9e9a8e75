"""Shows that a loop will never end, so that its time limit need not be waited out.

A loop is endless if it comes back to one instruction in the very same state, having consulted nothing outside the
process. Whenever that cannot be shown, the limit decides.
"""

import dis
import gc
import re
import sys
import threading
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from types import CellType, CodeType, FrameType, FunctionType, GeneratorType, MethodType, ModuleType
from typing import Any

# With these limits a look that shows nothing takes under 50 ms.
SNAPSHOTS, OBJECTS, EVENTS = 48, 1500, 20_000
# The first turns of a loop may differ from the rest in what they have called so far.
REPEATS = 3
HEAP_TYPE, IMMUTABLE_TYPE = 1 << 9, 1 << 8
VALUES = (int, float, complex, str, bytes, bool, type(None), range)
CONTAINERS = (list, tuple, dict, set, frozenset, deque, CellType, MethodType)
PURE_MODULES = frozenset({"builtins", "math", "_operator", "_heapq", "_bisect", "_functools", "_collections", "_abc"})
IMPURE_BUILTINS = frozenset({"open", "input", "id", "locals", "vars", "eval", "exec", "_getframe"})
# An object written in C can only change unseen, without a call, through one of these.
HIDING_STATE = ("__next__", "__getitem__", "__iadd__", "__iter__", "value")
# With these, code gets at attributes that it does not name.
REFLECTION = frozenset(
    {"getattr", "setattr", "delattr", "attrgetter", "methodcaller", "__dict__"}
    | {"__getattribute__", "__setattr__", "__delattr__", "__reduce_ex__", "__getstate__"}
)


class Unprovable(Exception):
    pass


class Inspection:
    """Traces the frames that are on the stack, for a short while."""

    def __init__(self, on_spin: Callable[[], None]) -> None:
        self._on_spin = on_spin
        self._for_lines: dict[FrameType, set[int | None]] = {}
        self._states: dict[FrameType, dict[int, list[object]]] = {}
        self._lines: defaultdict[FrameType, set[int]] = defaultdict(set)
        self._called: dict[CodeType, dict[str, Any]] = {}
        self._kept: list[object] = []  # So that no identity in a snapshot is reused.
        self._events = self._snapshots = 0

    def begin(self, frame: FrameType | None) -> None:
        while frame and not frame.f_globals.get("__name__", "").startswith(("_pytest", "pluggy", "_mettle")):
            self._states[frame], frame.f_trace = {}, self._on_line
            frame = frame.f_back
        sys.settrace(_ignore_new_frames)
        sys.setprofile(self._on_call)

    def _end(self) -> None:
        sys.setprofile(None)
        sys.settrace(None)
        for frame in self._states:
            frame.f_trace = None
        for held in (self._states, self._lines, self._for_lines, self._called, self._kept):
            held.clear()

    def _on_call(self, frame: FrameType, event: str, function: Any) -> None:
        self._events += 1
        if event == "call":
            self._called[frame.f_code] = frame.f_globals
        if self._events > EVENTS or (event == "c_call" and not _is_pure(function)):
            self._end()

    def _on_line(self, frame: FrameType, event: str, argument: object) -> Any:
        if (states := self._states.get(frame)) is None:
            return None
        if frame not in self._for_lines:
            self._for_lines[frame] = _lines_of_for_loops(frame.f_code)
        line = frame.f_lineno
        self._lines[frame].add(line)
        if event == "return":  # A generator's consumer may stop at any time.
            states.clear()
        elif line in self._for_lines[frame]:  # Its iterator is out of sight, and has moved.
            self._states[frame] = {other: seen for other, seen in states.items() if other < line}
        elif event == "line" and line not in states:
            states[line] = []
        elif event == "line" and line == min(other for other, seen in states.items() if seen or other == line):
            try:
                # An expression of several lines returns to its first again and again, without any loop.
                states[line].append(state := (frame.f_lasti, self._snapshot(frame)))
            except (Unprovable, RecursionError, MemoryError):
                self._end()
                return None
            if states[line].count(state) >= REPEATS:
                self._end()
                self._on_spin()
        return self._on_line

    def _snapshot(self, frame: FrameType) -> object:
        """All that the loop's code can get at, up to the identity of containers."""
        self._snapshots += 1
        if self._snapshots > SNAPSHOTS:
            raise Unprovable
        spaces = {frame.f_code: frame.f_globals} | self._called
        roots = [space[name] for code, space in spaces.items() for name in code.co_names if name in space]
        used = _variables_on(frame.f_code, frozenset(self._lines[frame]))
        names = sorted(used.intersection(frame.f_code.co_names).union(*(code.co_names for code in self._called)))
        variables = {name: value for name, value in frame.f_locals.items() if name in used}
        queue, numbers, state = deque([*variables.values(), *roots]), dict[int, int](), list[object](variables)
        while queue:
            thing = queue.popleft()
            kind = type(thing)
            if kind in VALUES:
                state.append((kind, thing))
            elif id(thing) in numbers:
                state.append(numbers[id(thing)])
            else:
                numbers[id(thing)] = len(numbers)
                self._kept.append(thing)
                is_opaque, parts = _parts(thing, names)
                state.append((id(kind), id(thing) if is_opaque else len(parts)))
                queue += parts
            if len(state) + len(queue) > OBJECTS:
                raise Unprovable
        return state


def _parts(thing: Any, names: Sequence[str]) -> tuple[bool, list[Any]]:
    """Whether only its identity tells it from another, and what it holds. Runs none of the project's code."""
    kind = type(thing)
    if issubclass(kind, (type, ModuleType)):
        spaces = [vars(base) for base in thing.__mro__] if issubclass(kind, type) else [vars(thing)]
        held = (space[name] for space in spaces for name in names if name in space)
        return True, [value for value in held if not hasattr(type(value), "__get__")]
    if kind is re.Match:
        return False, [thing.re, thing.string, thing.pos, thing.endpos, thing.regs]
    if kind is FunctionType:
        return True, [thing.__closure__, thing.__defaults__, thing.__dict__]
    base = next(base for base in kind.__mro__ if not base.__flags__ & HEAP_TYPE or base.__flags__ & IMMUTABLE_TYPE)
    if issubclass(base, (dict, set, frozenset, list, tuple, deque)) and base.__len__(thing) > OBJECTS:
        raise Unprovable
    if issubclass(base, dict):
        return False, [*base.__iter__(thing), *gc.get_referents(thing)]
    if base is object and REFLECTION.isdisjoint(names) and _is_only_used_by_name(kind):
        space = object.__getattribute__(thing, "__dict__")  # What the loop does not name, it cannot change.
        return False, [kind, *(part for name in names if name in space for part in (name, space[name]))]
    if base is object or base in CONTAINERS:
        return False, gc.get_referents(thing)
    if kind is GeneratorType or any(hasattr(base, name) for name in HIDING_STATE):
        raise Unprovable
    return True, gc.get_referents(thing)


def _is_only_used_by_name(kind: type) -> bool:
    """Say whether an instance has just a dictionary, and no property that C code reads from it."""
    members = [member for base in kind.__mro__ for member in vars(base).values()]
    has_getter_in_c = any(isinstance(one, property) and type(one.fget) is not FunctionType for one in members)
    has_slots = any(vars(base).get("__slots__") for base in kind.__mro__)
    return bool(kind.__dictoffset__) and not (has_slots or has_getter_in_c)


def _is_pure(function: Any) -> bool:
    owner = getattr(function, "__self__", None)
    if owner is None or isinstance(owner, ModuleType):
        is_constant = function is threading.get_ident
        return is_constant or (function.__module__ in PURE_MODULES and function.__name__ not in IMPURE_BUILTINS)
    kind = owner if isinstance(owner, type) else type(owner)
    definer = next((base for base in kind.__mro__ if function.__name__ in vars(base)), kind)
    return definer.__module__ in ("builtins", "collections", "re")


def _lines_of_for_loops(code: CodeType) -> set[int | None]:
    return {line for line, instruction in _instructions(code) if instruction.opname in ("FOR_ITER", "GET_ANEXT")}


@cache
def _variables_on(code: CodeType, lines: frozenset[int]) -> set[Any]:
    """Those that these lines can get at. Others, such as an iterator that an earlier loop used up, do not matter."""
    used: set[object] = {*code.co_cellvars, *code.co_freevars, *code.co_varnames[: "super" in code.co_names]}
    for line, instruction in _instructions(code):
        if line is None or line in lines:
            used.update(instruction.argval if type(instruction.argval) is tuple else [instruction.argval])
    return used


def _instructions(code: CodeType) -> Iterator[tuple[int | None, dis.Instruction]]:
    starts, line = dict(dis.findlinestarts(code)), None
    for instruction in dis.get_instructions(code):
        line = starts.get(instruction.offset) or line
        yield line, instruction


def _ignore_new_frames(frame: FrameType, event: str, argument: object) -> None:
    return None
