"""Writes assertions and small tests, in the style of the file that they are for. Pure."""

import ast
import io
import re
import textwrap
import tokenize
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

from ...model.observations import Candidate
from .comparing import LONGEST_CHECK, Changed, telling
from .facts import ADDRESS, SHOWN_ONLY
from .instrumenting import Point, TestFile
from .messages import ROOT, Replayed, Test
from .scripts import VARIED_COST, Script, cost_of

LONGEST_NAME = 70
# In characters of code, as `cost_of` counts.
ASSERTION_COST, TEST_COST, REPEAT_COST, TEXT_COST, FAR_COST = 60, 220, 60, 25, 80
DOUBT_COST = 400  # A case of the function that was not watched is likely to fail an assertion.
WARNING_COST = 150  # What warns is usually deprecated.
INEXACT = re.compile(r"-?\d+\.\d{7,}(e-?\d+)?")
BY_ADDRESS = re.compile(r"(?<![\w.])(hash|id)\(|__hash__")  # Some builds of Python give `None` a fixed address.
SINGLETONS = ("None", "True", "False", "NotImplemented")


class Writer:
    """Writes for one test function."""

    def __init__(
        self, file: TestFile, test: Test, imports: Mapping[str, str], is_safe: Callable[[str], bool], catches: str
    ) -> None:
        self._file, self._test, self._imports, self._is_safe, self._catches = file, test, imports, is_safe, catches

    def assertion(self, point: Point, variable: str, change: Changed, kind: str, is_sure: bool) -> Candidate | None:
        """`kind` is the value's type. `is_sure` says that every case of the function was seen."""
        assert point.after and self._test.function
        opening, root = "", variable or point.text
        if point.kind == "error":
            opening, root = self._raising(kind, point.text, is_named=True)
        if not (check := self._check(change, root)):
            return None
        repeats = point.kind != "variables"
        cost = ASSERTION_COST + REPEAT_COST * repeats + DOUBT_COST * (not is_sure)
        place = Candidate("assertion", self._file.file.path, point.after.end_lineno or 0, self._test.function[1])
        return self._finished(
            replace(place, repeats=repeats), self._file.indentation(point.after), opening, check, cost
        )

    def tests(
        self, script: Script, first: Replayed, second: Replayed, mutated: Replayed, is_near: bool
    ) -> Iterator[Candidate]:
        """Write a test for each fact of the script's that tells the mutant apart."""
        for root, change in telling(first, second, mutated):
            opening, expression = self._opening(script, first, root, is_whole=bool(change and change.path == ROOT))
            check = self._check(change, expression) if change else ""
            if check is not None and (place := self._place(_name_of(script, first, change))):
                extra = VARIED_COST * len(script.varied) + FAR_COST * (not is_near) + WARNING_COST * bool(first.warns)
                body = place.indentation + self._unit
                place = replace(place, shares_opening=opening != f"{script.setup}\n")
                yield from filter(None, [self._finished(place, body, opening, check, TEST_COST + extra)])

    def probes(
        self, point: Point, script: Script, first: Replayed, mutated: Replayed, is_sure: bool
    ) -> Iterator[Candidate]:
        """Write assertions that make a new call with a test's own objects."""
        assert point.after and self._test.function
        place = Candidate("assertion", self._file.file.path, point.after.end_lineno or 0, self._test.function[1])
        for root, change in telling(first, first, mutated):
            opening, expression = self._opening(script, first, root, is_whole=True)
            if (check := self._check(change, expression) if change else "") is not None:
                indentation = self._file.indentation(point.after)
                cost = ASSERTION_COST + REPEAT_COST + DOUBT_COST * (not is_sure)
                yield from filter(
                    None, [self._finished(replace(place, repeats=True), indentation, opening, check, cost)]
                )

    def _opening(self, script: Script, seen: Replayed, root: str, is_whole: bool) -> tuple[str, str]:
        """Give the code before the check, and the expression for the root."""
        call, expression = script.steps[-1].expression, root
        call = f"{seen.finisher}({call})" if seen.finisher else call
        if seen.raises:
            call, error = self._raising(seen.raises, call, is_named=root == "error")
            expression = error if root == "error" else root
        elif root == "result":
            call, expression = ("", call) if is_whole and not seen.warns else (f"result = {call}", root)
        if seen.warns:
            manager = "self.assertWarns" if self._test.is_unittest else "pytest.warns"
            name = " as warned" if root == "warning" else ""
            call = f"with {manager}({seen.warns}){name}:\n{textwrap.indent(call, '    ')}"
            if name:
                expression = "warned.warning" if self._test.is_unittest else "warned[0].message"
        return f"{script.setup}\n{call}", expression

    def _raising(self, kind: str, statement: str, is_named: bool) -> tuple[str, str]:
        manager, part = ("self.assertRaises", "exception") if self._test.is_unittest else ("pytest.raises", "value")
        return f"with {manager}({kind}){' as caught' if is_named else ''}:\n    {statement}", f"caught.{part}"

    def _check(self, change: Changed, root: str) -> str | None:
        change = _as_order(change)
        expression, value = change.path.replace(ROOT, root), change.original
        if value.startswith(SHOWN_ONLY) or "float('nan')" in value or _are_equal(value, change.mutated):
            return None
        is_identity = value in SINGLETONS or change.path.startswith("type(")
        if not self._test.is_unittest:
            value = f"pytest.approx({value})" if INEXACT.fullmatch(value) else value
            check = f"assert ({expression}) {'is' if is_identity else '=='} ({value})"
        elif value == "None":
            check = f"self.assertIsNone({expression})"
        else:
            method = "assertIs" if is_identity else "assertAlmostEqual" if INEXACT.fullmatch(value) else "assertEqual"
            check = f"self.{method}({expression}, {value})"
        return check if len(check) <= LONGEST_CHECK else None

    def _place(self, name: str) -> Candidate | None:
        """Put a new test after the one that led to it: among its class's methods if it needs `self`."""
        file, test = self._file, self._test
        function, top = file.functions.get(test.line, (None, None))
        if test.holder:
            classes = (node for node in file.tree.body if isinstance(node, ast.ClassDef) and node.name == test.holder)
            top = next(classes, None)
        if not top:
            return None
        if not test.is_unittest:
            return Candidate("test", file.file.path, top.end_lineno or 0, name)
        assert isinstance(top, ast.ClassDef)
        last = function if function in top.body and test.function and test.function[0] == test.file else top.body[-1]
        if not (last and last.lineno > top.lineno):
            return None
        return Candidate("test", file.file.path, last.end_lineno or 0, name, file.indentation(last))

    def _finished(self, place: Candidate, indentation: str, opening: str, check: str, cost: int) -> Candidate | None:
        try:
            opening, check = self._styled(opening), self._styled(check)
            names = {node.id for node in ast.walk(ast.parse(f"{opening}\n{check}")) if isinstance(node, ast.Name)}
            code = f"{opening}\n{check}".strip()
            code.encode(self._file.file.encoding)
        except (SyntaxError, ValueError):
            return None
        if ADDRESS.search(code) or BY_ADDRESS.search(check) or not self._is_safe(code):
            return None
        imports = {self._imports[name] for name in names & self._imports.keys()}
        for module in names & {"pytest", "asyncio"}:
            if not re.search(rf"(?m)^import {module}\s*(#|$)", self._file.file.text):
                imports.add(f"import {module}")
        return replace(
            place,
            opening=textwrap.indent(opening, indentation),
            check=textwrap.indent(check, indentation),
            imports=tuple(sorted(imports)),
            import_line=self._import_line,
            cost=cost + cost_of(code) + TEXT_COST * bool(re.search(r"\b(repr|str|type)\(", check)),
            catches=self._catches,
        )

    def _styled(self, code: str) -> str:
        """Drop needless brackets, and use the file's quotes and indentation."""
        lines = ast.unparse(ast.parse(code)).replace("\n\n", "\n").split("\n")
        text = self._file.file.text
        if text.count('"') >= text.count("'"):
            for token in tokenize.generate_tokens(io.StringIO("\n".join(lines)).readline):
                (row, start), (_, end) = token.start, token.end
                if token.type == tokenize.STRING and re.fullmatch(r"""b?'[^'"]*'""", token.string):
                    line = lines[row - 1]
                    lines[row - 1] = line[:start] + token.string.replace("'", '"') + line[end:]
        return "\n".join(re.sub(r"^( {4})+", lambda lead: self._unit * (len(lead[0]) // 4), line) for line in lines)

    @cached_property
    def _unit(self) -> str:
        """One level of indentation."""
        blocks = (node for node in self._file.tree.body if isinstance(node, ast.FunctionDef | ast.ClassDef))
        return next(filter(None, (self._file.indentation(node.body[0]) for node in blocks)), "    ")

    @cached_property
    def _import_line(self) -> int:
        """Find the end of the imports before the first definition, or else of the docstring and leading comments."""
        body = self._file.tree.body
        last = min(node.lineno for node in (body[0], *getattr(body[0], "decorator_list", ()))) - 1
        for node in body:
            if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
                break
            is_docstring = node is body[0] and ast.get_docstring(self._file.tree) is not None
            if is_docstring or isinstance(node, ast.Import | ast.ImportFrom):
                last = node.end_lineno or last
        return last


def _as_order(change: Changed) -> Changed:
    """Compare the keys of dictionaries that differ only in their order."""
    if change.mutated and _are_equal(change.original, change.mutated) and change.original.startswith("{"):
        old, new = map(ast.literal_eval, (change.original, change.mutated))
        if isinstance(old, dict):
            return Changed(f"list({change.path})", repr(list(old)), repr(list(new)))
    return change


def _are_equal(one: str, other: str | None) -> bool:
    """Whether `==` cannot tell two texts' values apart, as with 1 and 1.0."""
    with suppress(ValueError, TypeError, SyntaxError):
        return other is not None and one not in SINGLETONS and ast.literal_eval(one) == ast.literal_eval(other)
    return False


def _name_of(script: Script, seen: Replayed, change: Changed | None) -> str:
    """Name a test for what it calls, for what it checks, and for the argument that is new."""
    last = script.steps[-1]
    verbs = {"{}[{}]": "getitem", "{}[{}] = {}": "setitem", "del {}[{}]": "delitem", "({1} in {0})": "contains"}
    verb = verbs.get(last.form) or ("compare" if last.form.startswith("(") else last.form.partition("{")[0])
    called = ".".join(last.callee.split(".")[-2:]) if "(" not in last.callee else last.callee.partition("(")[0]
    method = last.callee.rpartition(").")[2] if ")." in last.callee else ""
    checked = "raises" if seen.raises else "warns" if seen.warns else ""
    checked = checked or "".join(re.findall(r"\.(\w+)$", change.path if change else ""))
    words = [called, method, verb, checked, *(["with", script.varied[-1]] if script.varied else ())]
    name = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", " ".join(words)).lower()
    short = textwrap.shorten(" ".join(["test", *re.findall(r"[a-z0-9]+", name)]), LONGEST_NAME, placeholder="")
    return short.replace(" ", "_")
