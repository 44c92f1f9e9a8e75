"""Notes the calls by which the project's imports may change something outside the project."""

import ast
import builtins
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from types import CodeType, FrameType, ModuleType
from typing import Any

from ..state.kinds import written_in_c

# A call of these leaves nothing behind but its result, and changes to its arguments.
PURE = frozenset(
    {"builtins", "sys", "abc", "collections", "contextlib", "contextvars", "copy", "dataclasses", "datetime"}
    | {"decimal", "enum", "fractions", "functools", "genericpath", "gettext", "importlib", "inspect", "itertools"}
    | {"keyword", "math", "ntpath", "operator", "posixpath", "re", "reprlib", "string", "struct", "textwrap"}
    | {"thread", "threading", "time", "types", "typing", "typing_extensions", "unicodedata", "unittest", "uuid"}
    | {"weakref", "weakrefset", "zoneinfo", "collections_abc", "frozen_importlib", "frozen_importlib_external"}
    | {"hashlib", "base64", "binascii", "json", "zipimport", "mettle"}
)
PURE_IN_PYTEST = tuple(
    f"_pytest.{name}"
    for name in ("mark", "fixtures", "assertion", "python_api", "approx", "raises", "outcomes", "recwarn")
)
# But not these functions of theirs.
IMPURE = ("register", "open", "print", "set", "add", "install", "start", "tzset", "textdomain", "bindtextdomain")
CHANGE_THEIR_OBJECT = frozenset({"setdefault", "add", "setter", "startswith", "start", "setattr"})
_setattr = setattr
OWN, HARMLESS, FOREIGN = range(3)


class OutsideCalls:
    def __init__(self, folder: str) -> None:
        """`folder` holds the project."""
        self._folder = folder
        self._roles: dict[object, int] = {}
        self._codes: dict[int, CodeType] = {}
        self._awaited: list[FrameType] = []
        self._on_event = self._make_listener()
        self.made: list[Any] = []  # The name and the arguments of each call, and its result.
        self._set_names: set[str] = set()
        self.is_started = self._is_listening = self._has_missed = self._hears_imports = False
        self._listened: list[bool] = []  # Before each step of the framework that has yet to end.

    def start(self) -> None:
        builtins.setattr, self.is_started = self._setattr, True
        self._listen(True)

    def stop(self) -> bool:
        """Say whether all calls were seen."""
        self._listen(False)
        if was_started := self.is_started:
            builtins.setattr, self.is_started = _setattr, False
        return was_started and not self._has_missed

    def enter_step(self, is_frameworks_own: bool) -> None:
        """Listening triples the time that the framework takes. In its own steps, the project only runs by import."""
        if self.is_started and not self._hears_imports:
            self._hears_imports = True
            sys.addaudithook(lambda event, arguments: self._listen(True) if event == "exec" else None)
        self._listened.append(self._is_listening)
        self._listen(not is_frameworks_own)

    def leave_step(self) -> None:
        self._listen(self._listened.pop() if self._listened else True)

    def _listen(self, is_wanted: bool) -> None:
        if self.is_started and not self._has_missed and is_wanted != self._is_listening:
            # The project may have set a profiler of its own.
            self._has_missed = sys.getprofile() is not (self._on_event if self._is_listening else None)
            if not self._has_missed:
                self._is_listening = is_wanted
                sys.setprofile(self._on_event if is_wanted else None)

    def _setattr(self, owner: object, name: str, value: object) -> None:
        _setattr(owner, name, value)
        self._set_names.add(name)

    def names(self) -> Iterator[str]:
        """Give the names by which the code that ran can have reached into a library."""
        yield from self._set_names
        for code in self._codes.values():
            yield from (name for name in code.co_names if not name.startswith("__mettle_"))  # The probes' own.

    def _make_listener(self) -> Any:
        roles, codes, awaited, role_of = self._roles, self._codes, self._awaited, self._role_of

        # This runs for every call and return, so it does as little as it can.
        def on_event(frame: Any, event: str, result: Any) -> None:
            if event == "call":
                role = roles.get(frame.f_globals.get("__name__"))
                if role is None:
                    role = role_of(frame)
                if role == OWN:
                    codes[id(frame.f_code)] = frame.f_code
                elif (caller := frame.f_back) and id(caller.f_code) in codes:
                    self._note_call(frame, role)
            elif event == "c_call":
                if id(frame.f_code) in codes:
                    self._note_call_into_c(frame, result)
            elif awaited and awaited[-1] is frame and event == "return":
                awaited.pop()
                self.made.append(result)

        return on_event

    def _role_of(self, frame: FrameType) -> int:
        name, file = frame.f_globals.get("__name__"), frame.f_globals.get("__file__")
        is_generated = file is None and name not in sys.modules
        if is_generated or (str(file).startswith(self._folder) and "site-packages" not in str(file)):
            role = OWN
        else:
            role = HARMLESS if _is_pure(str(name)) else FOREIGN
        self._roles[name] = role
        return role

    def _note_call(self, frame: FrameType, role: int) -> None:
        name = frame.f_code.co_name
        if role == FOREIGN or _is_impure(name):
            self.made += name, tuple(frame.f_locals.values())
            self._awaited.append(frame)

    def _note_call_into_c(self, frame: FrameType, function: Any) -> None:
        """Its arguments cannot be seen, so all that the calling statement names stands in for them."""
        owner, name = function.__self__, function.__name__
        if owner is None or type(owner) is ModuleType:
            module = function.__module__ or "builtins"
        else:
            module = written_in_c(owner if issubclass(type(owner), type) else type(owner)).__module__
        if not _is_pure(module) or _is_impure(name):
            self.made += name, _mentioned(frame)


@cache
def _is_pure(module: str) -> bool:
    return module.partition(".")[0].lstrip("_") in PURE or module.startswith(PURE_IN_PYTEST)


def _is_impure(function: str) -> bool:
    return function.startswith(IMPURE) and function not in CHANGE_THEIR_OBJECT


def _mentioned(frame: FrameType) -> tuple[str, tuple[Any, ...]]:
    """Give the text of the running statement, and its constants and the values of its variables."""
    statement = _statement_at(frame.f_code.co_filename, frame.f_lineno)
    if not statement:
        return "", (*frame.f_locals.values(), *frame.f_code.co_consts)
    variables, nodes = frame.f_locals, list(ast.walk(statement))
    names = [node.id for node in nodes if isinstance(node, ast.Name)]
    values = [variables[name] if name in variables else frame.f_globals.get(name) for name in names]
    return ast.dump(statement), (*values, *(node.value for node in nodes if isinstance(node, ast.Constant)))


@cache
def _statement_at(file: str, line: int) -> ast.stmt | None:
    found = None
    holders: list[Any] = [_tree_of(file)]
    while holders and holders[0]:
        inner = ast.iter_child_nodes(holders.pop())
        for node in inner:
            if not isinstance(node, ast.expr) and _spans(node, line):
                found, holders = node if isinstance(node, ast.stmt) else found, [*holders, node]
    return found


def _spans(node: Any, line: int) -> bool:
    if not isinstance(node, ast.stmt):  # A clause, which holds statements.
        return True
    first = min(one.lineno for one in (node, *getattr(node, "decorator_list", ())))
    return first <= line <= (node.end_lineno or first)


@cache
def _tree_of(file: str) -> ast.Module | None:
    try:
        return ast.parse(Path(file).read_bytes())
    except (OSError, SyntaxError, ValueError):  # The code was made from a string.
        return None
