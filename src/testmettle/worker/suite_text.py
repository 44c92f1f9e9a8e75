"""The text of each test, from which the ranking guesses what it is about."""

import ast
import warnings
from collections import defaultdict
from functools import cache
from pathlib import Path

from ..model.baseline import Case, function_name
from .sites import FUNCTIONS


class SuiteText:
    def __init__(self, project: Path) -> None:
        self._project = project
        self._functions_in = cache(self._read)

    def of(self, case: Case) -> str:
        """Give the test's function with its decorators, or nothing if its file does not define one."""
        return self._functions_in(case.file).get(function_name(case.key), "")

    def _read(self, file: str) -> dict[str, str]:
        try:
            source = (self._project / file).read_bytes()
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                scopes = [ast.parse(source)]
        except (OSError, SyntaxError, ValueError, RecursionError):
            return {}
        lines, texts = source.splitlines(), defaultdict[str, str](str)
        for scope in scopes:  # The list grows meanwhile.
            for node in scope.body:
                if isinstance(node, FUNCTIONS):
                    first = min(one.lineno for one in (node, *node.decorator_list))
                    texts[node.name] += b" ".join(lines[first - 1 : node.end_lineno]).decode(errors="replace")
                elif isinstance(node, ast.ClassDef):
                    scopes.append(node)  # type: ignore[arg-type]
        return texts
