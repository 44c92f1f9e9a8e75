"""Records the calls that lead a test to the subject, as scripts that make them again."""

import functools
import inspect
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from types import CodeType, FrameType, FunctionType
from typing import Any

from ..codes import KIND
from .hints import Hinter
from .making import VARIABLE, Done, Live, Objects, variables_in
from .messages import Focus, Watched
from .names import Names
from .scripts import ABSENT, PRIVATE, Argument, Script, Step
from .tracing import has_returned, is_in_focus, parameters_of, real_path

MOST_SCRIPTS, LONGEST_HISTORY, LONGEST_STEP = 40, 14, 300  # In one test.
# So many of one function's calls in a test are written down. The test's own calls and the subject's are near.
MOST_NEAR_CALLS, MOST_INNER_CALLS = 60, 6
MOST_PROBES = 2  # For one statement.
MAY_BE_NONE = re.compile(r"\b(None|Optional)\b")
OPERATORS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">=", "add": "+", "sub": "-", "mul": "*"}
FORMS = {
    **{f"__{name}__": f"({{}} {sign} {{}})" for name, sign in (OPERATORS | {"or": "|", "and": "&"}).items()},
    **{f"__{name}__": f"{name}({{}})" for name in ("len", "repr", "str", "iter", "bool", "int", "next", "reversed")},
    "__getitem__": "{}[{}]",
    "__setitem__": "{}[{}] = {}",
    "__delitem__": "del {}[{}]",
    "__contains__": "({1} in {0})",
}
# Built-in functions whose results can be the same in two runs a moment apart, and differ on another day.
CHANCY = frozenset(
    {"time", "time_ns", "now", "utcnow", "today", "localtime", "gmtime", "random", "getrandbits", "urandom"}
    | {"getpid", "gethostname", "getuid", "cpu_count", "uname"}
)
BYSTANDERS = ("_pytest", "logging", "freezegun", "tempfile", "threading", "asyncio", "unittest", __name__[:7])


def is_chancy(frame: FrameType, function: Any) -> bool:
    """Whether this call of a built-in function reads the date, the machine or a random number."""
    if function.__name__ not in CHANCY:
        return False
    caller: FrameType | None = frame
    for _ in range(4):  # As from `tempfile`, through `random`.
        if caller and str(caller.f_globals.get("__name__")).startswith(BYSTANDERS):
            return False
        if not caller or caller.f_globals.get("__name__") != "random":
            break
        caller = caller.f_back
    return True


@dataclass
class _Entered:
    """A call that has not ended."""

    frame: FrameType
    step: Step | None
    uses: set[str]
    before: int  # The number of steps that had ended.
    makes: object = None
    is_source: bool = False
    is_taken: bool = False
    probe: Step | None = None  # The same call with the test's own variables, if the test made it.


class Recorder:
    def __init__(self, focus: Focus, live: Live, names: Names, file: str, test: str, watched: Watched) -> None:
        self._focus, self._live, self._names, self._watched = focus, live, names, watched
        self._file, self._test = file, test
        self._objects, self.hinter = Objects(live, names), Hinter(names)
        self._spell = self._objects.spell
        self._stack: list[_Entered] = []
        self._closures: dict[int, tuple[str, FunctionType]] = {}
        self._resumed: set[FrameType] = set()
        self._lazy: list[_Entered] = []  # The last call, if it gave an iterator: its work is done after it has ended.
        self._calls: Counter[int] = Counter()  # By the identity of their code.
        self._followed: set[int] | None = None  # The code of the test's calls since it first reached the subject.
        self._probes: list[Step] = []
        self.test_code: CodeType | None = None

    def reach(self, point: int) -> None:
        """Note that the test has got to a point, at which the calls of its last statement can be made again."""
        probes, self._probes = self._probes[:MOST_PROBES], []
        self._watched.scripts += [Script(self._file, (step,), self._test, point=point) for step in probes]

    def profile(self, frame: FrameType, event: str, argument: Any) -> None:
        if event == "c_call":
            if argument.__name__ in CHANCY and is_chancy(frame, argument):
                self._watched.is_chancy = True
        elif event == "call":
            may_be_ours = bool(id(frame.f_code) in self._live.functions or self._closures or frame.f_code.co_freevars)
            if may_be_ours or self.hinter.is_passing:
                with suppress(Exception):
                    self._note_call(frame, may_be_ours)
        elif event == "return" and self._stack:
            if type(argument) is int and frame.f_back and is_in_focus(frame.f_back.f_code, self._focus):
                self.hinter.note([argument])
            if self._stack[-1].frame is frame:
                with suppress(Exception):
                    self._leave(self._stack.pop(), argument)

    def _note_call(self, frame: FrameType, may_be_ours: bool) -> None:
        is_subject = may_be_ours and is_in_focus(frame.f_code, self._focus)
        if is_subject or self.hinter.is_passing:
            self.hinter.called(frame, is_subject)
        is_spent = self._stack and self._calls[id(frame.f_code)] >= MOST_INNER_CALLS
        if is_subject or (may_be_ours and not is_spent):
            self._enter(frame, is_subject)

    def _enter(self, frame: FrameType, is_subject: bool) -> None:
        code, objects = frame.f_code, self._objects
        is_source = real_path(code.co_filename) in self._live.sources
        if not is_source and id(code) not in self._live.functions:
            return
        if self._calls[id(code)] < MOST_NEAR_CALLS and frame not in self._resumed:
            self._calls[id(code)] += 1
            self._resumed.update([frame] if code.co_flags & KIND else ())
            entered = _Entered(frame, None, set(), len(objects.steps), is_source=is_source)
            first = frame.f_locals.get(code.co_varnames[0]) if code.co_argcount else None
            if is_source or code.co_name == "__init__" or objects.variable_of(first):
                self._stack.append(entered)
                objects.unfinished += [first] if code.co_name == "__init__" else []
                with suppress(Exception):
                    entered.step = self._step(entered, first)
                if is_source and frame.f_back and frame.f_back.f_code is self.test_code:
                    entered.probe = self._probe(frame, frame.f_back, first)
                entered.uses = variables_in(f"{entered.step.text if entered.step else ''} {objects.variable_of(first)}")
        if is_subject:
            self._followed = self._followed or set()
            for entered in (*self._lazy, *self._stack):
                self._take(entered)
        elif self._is_wrapped(frame):
            self._take(self._stack[-1])

    def _is_wrapped(self, frame: FrameType) -> bool:
        """Whether a nameless subject makes this call, as a decorator's wrapper does. Its name then leads to both."""
        if len(self._stack) < 2 or self._stack[-1].frame is not frame:
            return False
        outer = self._stack[-2]
        return outer.step is None and is_in_focus(outer.frame.f_code, self._focus)

    def _probe(self, frame: FrameType, caller: FrameType, first: object) -> Step | None:
        variables = (pair for pair in caller.f_locals.items() if pair[1] is not None)
        self._objects.own_names = {id(one): name for name, one in variables if type(one) not in (int, bool)}
        try:
            step = self._step(_Entered(frame, None, set(), 0), first)
        except Exception:
            return None
        finally:
            self._objects.own_names = {}
        return step if step and not (step.is_statement or PRIVATE.search(step.text)) else None

    def _leave(self, entered: _Entered, value: object) -> None:
        frame, step, objects = entered.frame, entered.step, self._objects
        if frame.f_code.co_name == "__init__":
            objects.unfinished.pop()
        if is_in_focus(frame.f_code, self._focus):
            function = self._live.functions.get(id(frame.f_code))
            self.hinter.returned(frame, (function and function.__defaults__) or ())
        if not step or not has_returned(frame):
            return
        if not self._stack:
            self._lazy = [entered] if isinstance(value, Iterator) else []
            self._follow(entered)
        if entered.makes is not None:
            objects.bind(step, entered.makes, type(entered.makes).__name__)
        elif type(value) is FunctionType and value.__closure__ and self._is_factory(entered, step, value):
            name = objects.bind(step, value, "function")
            attached = {f"{name}.{key}": one for key, one in vars(value).items() if not key.startswith("_")}
            for text, function in (attached | {name: value}).items():
                if type(function) is FunctionType:
                    self._closures[id(function.__code__)] = text, function
        elif self._live.owns(type(value)) and not isinstance(value, type) and self._is_factory(entered, step, value):
            objects.bind(step, value, type(value).__name__)
        elif entered.uses and not any(outer.uses & entered.uses for outer in self._stack) and _may_change(step):
            objects.steps.append(Done(step, "", entered.uses))

    def _is_factory(self, entered: _Entered, step: Step, value: object) -> bool:
        """Whether a call has made what it returns, and is the most public way to that so far."""
        if not (variable := self._objects.variable_of(value)):
            return True
        inner = next((one.step for one in self._objects.steps[entered.before :] if one.makes == variable), None)
        return inner is not None and (_is_private(inner) or not _is_private(step))

    def _follow(self, entered: _Entered) -> None:
        """Take one call of each function that the test uses after the subject: it may show what that has left."""
        code = id(entered.frame.f_code)
        if self._followed is not None and code not in self._followed and entered.uses:
            self._followed.add(code)
            self._take(entered)

    def _step(self, entered: _Entered, first: Any) -> Step | None:
        """Write a call as a test would."""
        frame, code = entered.frame, entered.frame.f_code
        if closure := self._closures.get(id(code)):
            return self._called(closure[0], closure[1], frame, skips=0)
        function = self._live.functions[id(code)]
        *owners, name = function.__qualname__.split(".")
        if name != code.co_name or "<locals>" in owners:
            return None
        module = frame.f_globals["__name__"]
        if not owners:
            return self._called(self._names.at(module, name, frame.f_globals[name]), function, frame, skips=0)
        owner = functools.reduce(getattr, owners[1:], frame.f_globals[owners[0]])
        member = vars(owner)[name]
        if isinstance(member, staticmethod):
            return self._called(f"{self._spell(owner)}.{name}", function, frame, skips=0)
        kind = first if isinstance(member, classmethod) else type(first)
        if inspect.getattr_static(kind, name) is not member:  # It was reached through `super`.
            return None
        if name == "__init__":
            entered.makes = first
            return self._called(self._spell(kind), function, frame, skips=1)
        receiver = self._spell(first)
        step = self._called(receiver if name == "__call__" else f"{receiver}.{name}", function, frame, skips=1)
        if step and isinstance(member, property | functools.cached_property):
            return replace(step, form="{} = {}" if step.arguments else "{}")
        if step and name in FORMS:
            required = tuple(one for one in step.arguments if one.kind != "keyword")
            return Step(receiver, required, FORMS[name]) if FORMS[name].count("{") == 1 + len(required) else None
        return step

    def _called(self, callee: str | None, function: FunctionType, frame: FrameType, skips: int) -> Step | None:
        if not callee:
            return None
        takes_keywords = bool(function.__code__.co_flags & inspect.CO_VARKEYWORDS)
        step = Step(callee, tuple(self._arguments(function, frame.f_locals, skips)), takes_keywords=takes_keywords)
        return step if len(step.text) < LONGEST_STEP else None

    def _arguments(self, function: FunctionType, values: Mapping[str, Any], skips: int) -> Iterator[Argument]:
        code = function.__code__
        names, count = parameters_of(code), code.co_argcount
        defaults = dict(zip(names[:count][::-1], (function.__defaults__ or ())[::-1], strict=False))
        defaults |= function.__kwdefaults__ or {}
        starred = names[count + code.co_kwonlyargcount :]
        extra = values[starred[0]] if code.co_flags & inspect.CO_VARARGS else ()
        keywords = []
        for place, name in list(enumerate(names[: count + code.co_kwonlyargcount]))[skips:]:
            value, blank = values[name], Argument(name, "", annotation=_annotation(function, name))
            if place < count and (name not in defaults or extra or place < code.co_posonlyargcount):
                yield self._given(blank, value)
                continue
            default = (self._names.spell(defaults[name]) or ABSENT) if name in defaults else None
            blank = replace(blank, text=str(default), kind="keyword", default=default)
            keywords.append(self._given(blank, value) if default is None or value is not defaults[name] else blank)
        yield from (Argument(starred[0], self._spell(value), "starred") for value in extra)
        yield from keywords
        for name, value in values[starred[-1]].items() if code.co_flags & inspect.CO_VARKEYWORDS else ():
            yield self._given(Argument(name, "", "keyword", ABSENT), value)

    def _given(self, argument: Argument, value: object) -> Argument:
        """A value that cannot be written down is left out where it may be. A script need not be true to its test."""
        holds = type(value).__name__ if id(value) in self._objects.own_names else ""
        try:
            return replace(argument, text=self._spell(value), holds=holds)
        except LookupError:
            if argument.default is None and not MAY_BE_NONE.search(argument.annotation):
                raise
        return replace(argument, text=str(argument.default))

    def _take(self, entered: _Entered) -> None:
        """Make scripts of a call that has led to the subject: with what was done to its objects before, and without."""
        scripts = self._watched.scripts
        if entered.probe:
            self._probes.append(entered.probe)
            entered.probe = None
        if entered.is_taken or not (entered.step and entered.is_source):
            return
        entered.is_taken = True
        for history in (0, LONGEST_HISTORY) if len(scripts) < MOST_SCRIPTS else ():
            needed, steps = set(entered.uses), [entered.step]
            for place, (step, makes, uses) in reversed(list(enumerate(self._objects.steps))):
                is_history = not makes and place < entered.before and len(steps) <= history and uses & needed
                if makes in needed or is_history:
                    needed |= uses
                    steps.append(step)
            script = Script(self._file, self._objects.renamed(steps[::-1]), self._test)
            scripts += [script] if script not in scripts else []


def _annotation(function: FunctionType, name: str) -> str:
    try:
        return str(function.__annotations__.get(name, ""))
    except NameError:  # From Python 3.14, reading them evaluates them.
        return ""


def _may_change(step: Step) -> bool:
    return not step.form or "[" in step.form or step.is_statement or step.form.startswith("next")


def _is_private(step: Step) -> bool:
    return bool(PRIVATE.search(VARIABLE.sub("name", step.expression)))
