"""Records the calls that lead a test to the subject, as scripts that make them again."""

import ast
import builtins
import copy
import functools
import inspect
import io
import keyword
import linecache
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from types import CodeType, FrameType, FunctionType
from typing import Any

from ..codes import KIND, nested, walk
from .messages import Focus, Watched
from .names import Names
from .scripts import PRIVATE, Argument, Script, Step
from .tracing import has_returned, is_in_focus, parameters_of, real_path
from .varying import LARGEST_NUMBER

MOST_SPELT, MOST_SCRIPTS, LONGEST_HISTORY, LONGEST_STEP = 1500, 40, 14, 300  # In one test.
MOST_CONSTANTS, MOST_PROBES = 30, 2  # The second is for one statement.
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
VARIABLE = re.compile(r"_v\d+_(\w+?)_v_")
RESERVED = frozenset({*vars(builtins), *keyword.kwlist, "result", "error", "warning", "caught", "warned", "self"})
ITERATORS: tuple[type, ...] = (type(iter([])), type(iter(())), type(iter(range(0))), type(iter("")))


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


@dataclass
class Live:
    """What a process had once it had collected."""

    functions: dict[int, FunctionType] = field(default_factory=dict)  # The project's, by the identity of their code.
    sources: frozenset[str] = frozenset()  # Real paths.
    packages: frozenset[str] = frozenset()  # Those of the source and the tests.


class Recorder:
    def __init__(self, focus: Focus, live: Live, names: Names, file: str, test: str, watched: Watched) -> None:
        self._focus, self._live, self._names, self._watched = focus, live, names, watched
        self._file, self._test = file, test
        self._stack: list[_Entered] = []
        self._steps: list[tuple[Step, str, set[str]]] = []  # Each with the variable that it makes, and those it uses.
        self._made: dict[int, tuple[str, object]] = {}  # Each is held, or another could take its identity.
        self._closures: dict[int, tuple[str, FunctionType]] = {}
        self._resumed: set[FrameType] = set()
        self._lazy: list[_Entered] = []  # The last call, if it gave an iterator: its work is done after it has ended.
        self._spelt = 0
        self._variables: Mapping[int, str] = {}  # The test's, while a probe is spelt.
        self._probes: list[Step] = []
        self.test_code: CodeType | None = None
        self.constants: dict[str, None] = {}

    def reach(self, point: int) -> None:
        """Note that the test has got to a point, at which the calls of its last statement can be made again."""
        probes, self._probes = self._probes[:MOST_PROBES], []
        self._watched.scripts += [Script(self._file, (step,), self._test, point=point) for step in probes]

    def profile(self, frame: FrameType, event: str, argument: Any) -> None:
        if event == "c_call":
            if argument.__name__ in CHANCY and is_chancy(frame, argument):
                self._watched.is_chancy = True
        elif event == "call":
            if id(frame.f_code) in self._live.functions or self._closures or frame.f_code.co_freevars:
                with suppress(Exception):
                    self._enter(frame)
        elif event == "return" and self._stack:
            if type(argument) is int and frame.f_back and is_in_focus(frame.f_back.f_code, self._focus):
                self._note([argument])
            if self._stack[-1].frame is frame:
                with suppress(Exception):
                    self._leave(self._stack.pop(), argument)

    def _enter(self, frame: FrameType) -> None:
        code = frame.f_code
        is_source = real_path(code.co_filename) in self._live.sources
        if not is_source and id(code) not in self._live.functions:
            return
        if self._spelt < MOST_SPELT and frame not in self._resumed:
            self._spelt += 1
            self._resumed.update([frame] if code.co_flags & KIND else ())
            entered = _Entered(frame, None, set(), len(self._steps), is_source=is_source)
            first = frame.f_locals.get(code.co_varnames[0]) if code.co_argcount else None
            if is_source or code.co_name == "__init__" or id(first) in self._made:
                self._stack.append(entered)
                with suppress(Exception):
                    entered.step = self._step(entered, first)
                if is_source and frame.f_back and frame.f_back.f_code is self.test_code:
                    entered.probe = self._probe(frame, frame.f_back, first)
                entered.uses = {found[0] for found in VARIABLE.finditer(entered.step.text if entered.step else "")}
                entered.uses.update([self._made[id(first)][0]] if id(first) in self._made else ())
        if is_in_focus(code, self._focus):
            for entered in (*self._lazy, *self._stack):
                self._take(entered)

    def _probe(self, frame: FrameType, caller: FrameType, first: object) -> Step | None:
        variables = caller.f_locals.items()
        self._variables = {id(one): name for name, one in variables if one is not None and type(one) not in (int, bool)}
        try:
            step = self._step(_Entered(frame, None, set(), 0), first)
        except Exception:
            return None
        finally:
            self._variables = {}
        return step if step and not (step.is_statement or PRIVATE.search(step.text)) else None

    def _leave(self, entered: _Entered, value: object) -> None:
        frame, step = entered.frame, entered.step
        if is_in_focus(frame.f_code, self._focus):
            self._note_constants(frame)
        if not step or not has_returned(frame):
            return
        if not self._stack:
            self._lazy = [entered] if isinstance(value, Iterator) else []
        if entered.makes is not None:
            self._bind(step, entered.makes, type(entered.makes).__name__)
        elif type(value) is FunctionType and value.__closure__ and id(value) not in self._made:
            name = self._bind(step, value, "function")
            attached = {f"{name}.{key}": one for key, one in vars(value).items() if not key.startswith("_")}
            for text, function in (attached | {name: value}).items():
                if type(function) is FunctionType:
                    self._closures[id(function.__code__)] = text, function
        elif entered.uses and not any(outer.uses & entered.uses for outer in self._stack) and _may_change(step):
            self._steps.append((step, "", entered.uses))

    def _bind(self, step: Step, thing: object, kind: str) -> str:
        words = re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", kind.strip("_")).lower()
        name = f"_v{len(self._made)}_{words}_v_"
        self._made[id(thing)] = name, thing
        self._steps.append((replace(step, binds=name), name, {one[0] for one in VARIABLE.finditer(step.text)}))
        return name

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
            required = tuple(one for one in step.arguments if one.kind == "positional")
            return Step(receiver, required, FORMS[name])
        return step

    def _called(self, callee: str | None, function: FunctionType, frame: FrameType, skips: int) -> Step | None:
        step = Step(callee, tuple(self._arguments(function, frame.f_locals, skips))) if callee else None
        return step if step and len(step.text) < LONGEST_STEP else None

    def _arguments(self, function: FunctionType, values: Mapping[str, Any], skips: int) -> Iterator[Argument]:
        code = function.__code__
        names, count = parameters_of(code), code.co_argcount
        defaults = dict(zip(names[:count][::-1], (function.__defaults__ or ())[::-1], strict=False))
        defaults |= function.__kwdefaults__ or {}
        starred = names[count + code.co_kwonlyargcount :]
        extra = values[starred[0]] if code.co_flags & inspect.CO_VARARGS else ()
        keywords = []

        def described(argument: Argument) -> Argument:
            holds = type(values[argument.name]).__name__ if id(values[argument.name]) in self._variables else ""
            return replace(argument, annotation=_annotation(function, argument.name), holds=holds)

        for place, name in list(enumerate(names[: count + code.co_kwonlyargcount]))[skips:]:
            if place < count and (name not in defaults or extra or place < code.co_posonlyargcount):
                yield described(Argument(name, self._spell(values[name])))
                continue
            default = (self._names.spell(defaults[name]) or "...") if name in defaults else None
            is_given = default is None or values[name] is not defaults[name]
            keywords.append(Argument(name, self._spell(values[name]) if is_given else str(default), "keyword", default))
        yield from (Argument(starred[0], self._spell(value)) for value in extra)
        yield from map(described, keywords)
        for name, value in values[starred[-1]].items() if code.co_flags & inspect.CO_VARKEYWORDS else ():
            yield Argument(name, self._spell(value), "keyword", "...")

    def _spell(self, value: object) -> str:
        if (text := self._variables.get(id(value)) or self._names.spell(value, self._other)) is None:
            raise LookupError
        return text

    def _other(self, value: Any) -> str | None:
        """Spell an object that is no literal."""
        kind: Any = type(value)
        names = self._names
        if variable := self._variables.get(id(value)):
            return variable
        if made := self._made.get(id(value)):
            return made[0]
        if name := names.global_name(value):
            return name
        if kind is FunctionType:
            return self._local_function(value)
        if kind in ITERATORS:
            return f"iter({names.part(list(copy.copy(value)), self._other)})"
        if kind is object:
            return self._bind(Step("object"), value, "marker")
        if kind in (io.StringIO, io.BytesIO) and not value.tell():
            return names.constructed(kind, f"({value.getvalue()!r})" if value.getvalue() else "()")
        is_ours = str(kind.__module__).partition(".")[0] in self._live.packages
        if is_ours and kind.__init__ is object.__init__ and kind.__new__ is object.__new__ and not vars(value):
            return names.constructed(kind, "()")
        is_whole = all(entered.makes is not value for entered in self._stack)
        if is_ours and is_whole and (shown := repr(value)).startswith(f"{kind.__name__}("):
            return names.constructed(kind, shown)  # It was made before the test began.
        return None

    def _local_function(self, function: FunctionType) -> str | None:
        code = function.__code__
        if function.__closure__ or real_path(code.co_filename) in self._live.sources:
            return None
        for node in _definitions(code.co_filename).get(code.co_firstlineno, ()):
            text = ast.unparse(node)
            twin = nested(compile(text, "", "exec"))[-1]
            if (twin.co_name, twin.co_names, twin.co_varnames) == (code.co_name, code.co_names, code.co_varnames):
                if isinstance(node, ast.Lambda):
                    return text
                self._made[id(function)] = (name := f"_v{len(self._made)}_{code.co_name}_v_"), function
                self._steps.append((Step(text.replace(code.co_name + "(", name + "(", 1), form="{}"), name, set()))
                return name
        return None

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
            for place, (step, makes, uses) in reversed(list(enumerate(self._steps))):
                is_history = not makes and place < entered.before and len(steps) <= history and uses & needed
                if makes in needed or is_history:
                    needed |= uses
                    steps.append(step)
            script = Script(self._file, self._renamed(steps[::-1]), self._test)
            scripts += [script] if script not in scripts else []

    def _renamed(self, steps: list[Step]) -> tuple[Step, ...]:
        chosen: dict[str, str] = {}

        def name(found: re.Match[str]) -> str:
            if found[0] not in chosen:
                taken = {*RESERVED, *self._names.namespace, *chosen.values()}
                names = (found[1], f"other_{found[1]}" if found[1] in chosen.values() else f"a_{found[1]}")
                numbered = (f"{found[1]}{number}" for number in range(2, len(taken) + 3))
                chosen[found[0]] = next(one for one in (*names, *numbered) if one not in taken)
            return chosen[found[0]]

        def renamed(step: Step) -> Step:
            binds, callee = VARIABLE.sub(name, step.binds), VARIABLE.sub(name, step.callee)
            arguments = tuple(replace(one, text=VARIABLE.sub(name, one.text)) for one in step.arguments)
            return Step(callee, arguments, step.form, binds)

        return tuple(map(renamed, steps))

    def _note_constants(self, frame: FrameType) -> None:
        """Note where the subject's boundaries may lie: its literals, its globals, and the numbers that it works out."""
        code, variables = frame.f_code, frame.f_locals
        owner = type(variables.get("self"))
        values = [*_constants(code), *(frame.f_globals.get(name, vars(owner).get(name)) for name in code.co_names)]
        values += [one for name, one in variables.items() if type(one) is int and name not in parameters_of(code)]
        if "len" in code.co_names:
            values += [len(one) for one in variables.values() if type(one) in (str, bytes, list, tuple)]
        self._note(values)

    def _note(self, values: list[Any]) -> None:
        if len(self.constants) < MOST_CONSTANTS:
            numbers = (one for one in values if type(one) in (int, float) and abs(one) < LARGEST_NUMBER)
            texts = (one for one in values if type(one) in (str, bytes) and len(one) < LONGEST_STEP)
            self.constants.update((repr(one), None) for one in (*numbers, *texts))


def _annotation(function: FunctionType, name: str) -> str:
    try:
        return str(function.__annotations__.get(name, ""))
    except NameError:  # From Python 3.14, reading them evaluates them.
        return ""


def _may_change(step: Step) -> bool:
    return not step.form or "[" in step.form or step.is_statement or step.form.startswith("next")


def _constants(code: CodeType) -> Iterator[object]:
    for constant in (one for inner in walk(code) for one in inner.co_consts):
        yield from constant if isinstance(constant, tuple | frozenset) else [constant]


@functools.cache
def _definitions(path: str) -> dict[int, list[ast.AST]]:
    """Find a file's functions by their first lines. They lose their decorators, which have been applied by now."""
    found: dict[int, list[ast.AST]] = {}
    for node in ast.walk(ast.parse("".join(linecache.getlines(path)))):
        if isinstance(node, ast.Lambda | ast.FunctionDef):
            decorators = getattr(node, "decorator_list", [])
            found.setdefault(min(one.lineno for one in (node, *decorators)), []).append(node)
            decorators.clear()
    return found
