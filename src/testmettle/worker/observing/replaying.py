"""Runs scripts, cut off from the world: they run outside any test, so no fixture or mock protects anything."""

import dis
import inspect
import io
import re
import signal
import sys
import warnings
from collections.abc import Coroutine, Iterator, Mapping
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import count, islice
from types import FrameType
from typing import Any

from .facts import LONGEST_ITERATION, Describer
from .making import Live
from .messages import Replay, Replayed
from .names import Names
from .recording import is_chancy
from .scripts import Script
from .tracing import is_in_focus, real_path

SECONDS, MOST_TIMEOUTS, MOST_HITS = 0.5, 3, 24
MOST_TRACED_CALLS = 3  # Following each instruction is slow, so later calls are only followed by line.
LEAST_WORK = 100  # Making, sending and compiling a script takes as long as so many calls.
MOST_EVENTS = 50_000  # A script with more would be a slow test, and is stopped before the timer would.
OUTWARD = ("open", "os.", "socket.", "subprocess.", "shutil.", "sqlite3.", "ctypes.", "_thread.start", "webbrowser.")
RAISE = dis.opmap["RAISE_VARARGS"]
LAZY = ("generator", "builtins", "itertools")


class Unfit(BaseException):
    """The script must not become a test."""


@dataclass
class _Outcome:
    values: dict[str, object] = field(default_factory=dict)
    finisher: str = ""
    is_set_up: bool = False


class Replayer:
    def __init__(self, names: Mapping[str, Names], live: Live) -> None:
        self._names, self._live = names, live
        self._is_running = self._is_unfit = False
        self._timeouts = 0
        sys.addaudithook(self._audit)

    def _audit(self, event: str, arguments: object) -> None:
        if self._is_running and event.startswith(OUTWARD):
            self._is_unfit = True
            raise Unfit

    def _time_out(self, number: int, frame: object) -> None:
        if self._is_running:
            self._is_unfit = True
            self._timeouts += 1
            raise Unfit

    def probe(self, request: Replay, variables: Mapping[str, object]) -> dict[Script, Replayed]:
        """Run probes inside their test, until one changes an object that they use."""
        if _has_running_loop():  # What a probe handed to it would run later, and unguarded.
            return {}
        words = {word for script in request.scripts for word in re.findall(r"\w+", script.steps[-1].expression)}
        names = self._names[request.scripts[0].file]
        describe = Describer(names, self._live.packages, is_private=True)
        used = [variables[name] for name in sorted(words.intersection(variables))]
        before, found = list(map(describe, used)), dict[Script, Replayed]()
        with self._cut_off(request):
            for script in request.scripts:
                replayed = self._guarded(script, request, variables)
                if self._timeouts or list(map(describe, used)) != before:
                    break
                found |= {script: replayed} if replayed and not replayed.warns else {}
        return found

    @contextmanager
    def _cut_off(self, request: Replay) -> Iterator[None]:
        for file, imports in request.imports.items():
            if file in self._names:
                self._names[file].adopt(imports)
        self._timeouts = 0
        if hasattr(signal, "setitimer"):
            signal.signal(signal.SIGALRM, self._time_out)
        with _without_new_descriptors(), redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
            yield

    def replay(self, request: Replay) -> dict[int, Replayed]:
        found: dict[int, Replayed] = {}
        with self._cut_off(request):
            for place, script in enumerate(request.scripts):
                if self._timeouts >= MOST_TIMEOUTS or (request.unless and len(found) >= MOST_HITS):
                    break
                replayed = self._guarded(script, request, {})
                if replayed and not (request.unless and replayed.digest == request.unless[place]):
                    found[place] = replayed
        return found

    def _guarded(self, script: Script, request: Replay, variables: Mapping[str, object]) -> Replayed | None:
        self._is_running, self._is_unfit = True, False
        try:
            _set_timer(SECONDS)
            replayed = self._replay(script, request, variables)
        except BaseException:  # Also a cancellation, or pytest's own outcomes.
            replayed = None
        finally:
            self._is_running = False
            sys.settrace(None)
            sys.setprofile(None)
            _set_timer(0)
        return None if self._is_unfit else replayed

    def _replay(self, script: Script, request: Replay, variables: Mapping[str, object]) -> Replayed | None:
        names, is_mutated = self._names[script.file], request.unless is not None
        lines, offsets = set[int](), set[int]()
        events, traced, parts = count(), count(), names.parts_spelt

        def count_event() -> None:
            if next(events) > MOST_EVENTS:
                self._is_unfit = True
                raise Unfit

        def note_call(frame: FrameType, event: str, argument: object) -> Any:
            count_event()
            if not is_in_focus(frame.f_code, request.focus):
                return None
            frame.f_trace_opcodes = request.focus.is_function and next(traced) < MOST_TRACED_CALLS
            return note_line

        def note_line(frame: FrameType, event: str, argument: object) -> Any:
            count_event()
            offsets.add(frame.f_lasti) if event == "opcode" else lines.add(frame.f_lineno)
            return note_line

        def note_chance(frame: FrameType, event: str, argument: object) -> None:
            self._is_unfit |= event == "c_call" and is_chancy(frame, argument)

        if request.is_detailed:
            sys.setprofile(note_chance)
        if not (is_mutated or request.is_detailed):
            sys.settrace(note_call)
        outcome = _run(script, {**names.namespace, **variables})
        sys.settrace(None)
        values, error = outcome.values, outcome.values.get("error")
        if not is_mutated and not (outcome.is_set_up and self._is_meant(script, error)):
            return None
        is_detailed = request.is_detailed
        describe = Describer(names, self._live.packages, is_private=not is_detailed, is_active=is_detailed)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            facts = {name: describe(one, is_detailed or name == "result") for name, one in values.items()}
        path = hash((frozenset(lines), frozenset(offsets), error is None))
        work = LEAST_WORK + next(events) + names.parts_spelt - parts
        replayed = Replayed(hash(repr(facts)), frozenset(lines), path, work, finisher=outcome.finisher)
        if not is_detailed:
            return replayed
        raises, warns = (names.spell(type(values[key])) if key in values else "" for key in ("error", "warning"))
        if raises is None or warns is None:
            return replace(replayed, facts=facts, raises="?") if is_mutated else None
        return replace(replayed, facts=facts, raises=raises, warns=warns)

    def _is_meant(self, script: Script, error: Any) -> bool:
        """Whether an exception is behaviour to pin, and not what a made-up input happens to break."""
        if error is None:
            return True
        last = error.__traceback__
        while last.tb_next:
            last = last.tb_next
        code = last.tb_frame.f_code
        if real_path(code.co_filename) in self._live.sources and code.co_code[last.tb_lasti] == RAISE:
            return True
        return not script.varied and last is not error.__traceback__ and isinstance(error, LookupError | ValueError)


def _run(script: Script, variables: dict[str, Any]) -> _Outcome:
    last, outcome = script.steps[-1], _Outcome()
    values = outcome.values
    setup, call = _compiled(script.setup, "exec"), _compiled(last.expression, "exec" if last.is_statement else "eval")
    with warnings.catch_warnings(record=True) as warned:
        warnings.simplefilter("always")
        try:
            exec(setup, variables)
            outcome.is_set_up = not warned
            result = eval(call, variables)
            if inspect.iscoroutine(result):
                outcome.finisher = "asyncio.run"
                result = _awaited(result)
            elif isinstance(result, Iterator) and (inspect.isgenerator(result) or type(result).__module__ in LAZY):
                outcome.finisher = "list"
                if len(result := list(islice(result, LONGEST_ITERATION + 1))) > LONGEST_ITERATION:
                    raise Unfit
            values.update({} if last.is_statement else {"result": result})
        except (Exception, SystemExit) as error:
            values["error"] = error
    values.update({"warning": warned[0].message} if warned else {})
    values.update((step.binds, variables[step.binds]) for step in script.steps if step.binds in variables)
    return outcome


def _has_running_loop() -> bool:
    with suppress(KeyError, RuntimeError):
        return bool(sys.modules["asyncio"].get_running_loop())
    return False


def _awaited(coroutine: Coroutine[Any, None, object]) -> object:
    """Run one that never has to wait. Any other would need an event loop, and so a socket."""
    try:
        coroutine.send(None)
    except StopIteration as end:
        return end.value
    coroutine.close()
    raise Unfit


@cache
def _compiled(text: str, mode: str) -> Any:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return compile(text, "<script>", mode, dont_inherit=True)


def _set_timer(seconds: float) -> None:
    """Without one, as on Windows, the worker ends the process."""
    if hasattr(signal, "setitimer"):
        signal.setitimer(signal.ITIMER_REAL, seconds, seconds)


@contextmanager
def _without_new_descriptors() -> Iterator[None]:
    """Keep libraries in C, which raise no audit event, from opening a file or a connection."""
    if sys.platform == "win32":
        yield
        return
    import resource

    usual = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (0, usual[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, usual)
