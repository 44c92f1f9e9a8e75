"""Rewrites a test file's functions, so that they hand over the values that they get. Pure."""

import ast
import copy
import warnings
from dataclasses import dataclass
from functools import cached_property
from types import CodeType
from typing import Any, Literal

from ...mutation.source import SourceFile
from ..codes import walk

SEE, AFTER = "_mettle_see", "_mettle_after"
"""Builtins of a watched process."""
Function = ast.FunctionDef | ast.AsyncFunctionDef
EXPECTING = ("raises", "assertRaises", "assertRaisesRegex", "assertRaisesMessage")
SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


@dataclass(frozen=True)
class Point:
    """A place in a test at which something is seen."""

    kind: Literal["variables", "call", "error"]
    line: int
    after: ast.stmt | None  # An assertion can follow this. None in a loop or a branch.
    text: str = ""  # The call, or the statement that raises.
    is_last: bool = False


class TestFile:
    def __init__(self, file: SourceFile) -> None:
        self.file, self.lines = file, file.text.split("\n")
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            self.tree = ast.parse(file.text)
        self.points: list[Point] = []
        self._codes: dict[int, CodeType | None] = {}

    @cached_property
    def functions(self) -> dict[int, tuple[Function, ast.stmt]]:
        """Each function outside any other, by its first line, with the top-level statement that holds it."""
        found = {}
        for top in self.tree.body:
            nodes: list[ast.stmt] = [top]
            for node in nodes:
                if isinstance(node, ast.ClassDef):
                    nodes += node.body
                elif isinstance(node, Function):
                    found[first_line(node)] = node, top
        return found

    def indentation(self, node: ast.stmt) -> str:
        line = self.lines[node.lineno - 1]
        return line[: len(line) - len(line.lstrip())]

    def instrumented(self, line: int) -> CodeType | None:
        """Compile the function that begins on this line. A decorator's line counts."""
        if line not in self._codes:
            self._codes[line] = self._compile(*self.functions[line]) if line in self.functions else None
        return self._codes[line]

    def _compile(self, original: Function, top: ast.stmt) -> CodeType | None:
        function = copy.deepcopy(original)
        function.body = self._block(function.body, is_straight=function.body[0].lineno > function.lineno, is_whole=True)
        outer: ast.stmt = function
        if isinstance(top, ast.ClassDef):  # For `super()` and private names.
            outer = copy.copy(top)
            outer.body = [function]
        futures = [one for one in self.tree.body if isinstance(one, ast.ImportFrom) and one.module == "__future__"]
        module = ast.fix_missing_locations(ast.Module([*futures, outer], []))
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            codes = walk(compile(module, self.file.path, "exec", dont_inherit=True))
        return next((code for code in codes if code.co_name == function.name), None)

    def _block(self, body: list[ast.stmt], is_straight: bool, is_whole: bool = False) -> list[ast.stmt]:
        block: list[ast.stmt] = []
        for statement in body:
            after = statement if is_straight else None
            if isinstance(statement, SCOPES):
                pass
            elif _expects_error(statement):
                self._see_error(statement, after)
            elif isinstance(statement, ast.With | ast.AsyncWith):
                statement.body = self._block(
                    statement.body, is_straight and statement.body[0].lineno > statement.lineno
                )
            else:
                _Calls(self, None if hasattr(statement, "body") else after, statement).generic_visit(statement)
            block.append(statement)
            if is_straight and not isinstance(statement, (*SCOPES, ast.Return, ast.Pass)):
                is_last = is_whole and statement is body[-1]
                number = self.add(Point("variables", statement.lineno, after, is_last=is_last))
                block.append(_parsed(f"{AFTER}({number}, locals(), {is_last})", statement))
        return block

    def _see_error(self, statement: Any, after: ast.stmt | None) -> None:
        inner = statement.body[-1]
        is_simple = len(statement.body) == len(statement.items) == 1 and isinstance(inner, ast.Expr)
        text = ast.unparse(inner if isinstance(inner, ast.Expr) else statement.items[0])
        number = self.add(Point("error", statement.lineno, after if is_simple else None, text))
        source = f"try: pass\nexcept BaseException as _mettle_error:\n {SEE}({number}, _mettle_error)\n raise"
        attempt = _parsed(source, statement)
        attempt.body, statement.body = statement.body, [attempt]

    def add(self, point: Point) -> int:
        self.points.append(point)
        return len(self.points) - 1


class _Calls(ast.NodeTransformer):
    def __init__(self, file: TestFile, after: ast.stmt | None, statement: ast.stmt) -> None:
        self._file, self._after = file, after
        is_named = isinstance(statement, ast.Assign) and isinstance(statement.targets[0], ast.Name)
        self._named = statement.value if is_named and after else None  # type: ignore[attr-defined]

    def visit(self, node: ast.AST) -> ast.AST:
        if isinstance(node, (*SCOPES, ast.Lambda, ast.JoinedStr)):
            return node
        if isinstance(node, ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp):
            return _Calls(self._file, None, ast.Pass()).generic_visit(node)
        if not isinstance(node, ast.Call) or node is self._named or _last_name(node).startswith("assert"):
            return self.generic_visit(node)
        number = self._file.add(Point("call", node.lineno, self._after, ast.unparse(node)))
        self.generic_visit(node)
        return ast.copy_location(ast.Call(ast.Name(SEE, ast.Load()), [ast.Constant(number), node], []), node)


def first_line(node: Function) -> int:
    return min(one.lineno for one in (node, *node.decorator_list))


def _last_name(call: ast.Call) -> str:
    return str(getattr(call.func, "attr", getattr(call.func, "id", "")))


def _expects_error(statement: ast.stmt) -> bool:
    managers = [item.context_expr for item in statement.items] if isinstance(statement, ast.With) else []
    return any(isinstance(one, ast.Call) and _last_name(one) in EXPECTING for one in managers)


def _parsed(source: str, beside: ast.stmt) -> Any:
    [statement] = ast.parse(source).body
    for node in ast.walk(statement):
        ast.copy_location(node, beside)
    return statement
