"""What a test file does while it is imported, as far as its text shows. Pure."""

import ast
from typing import NamedTuple

from testmettle.run.cache.snapshot import digest_of

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


class Outline(NamedTuple):
    """Digests, which are empty where there is nothing."""

    acts: str = ""  # Of the top-level statements that may change something beyond the file.
    frame: str = ""  # Of all that may take a value from the source at import. A mutant can make that another value.


def outline_of(source: bytes) -> Outline:
    try:
        tree = ast.parse(source)
        acts = [ast.dump(node) for node in tree.body if _acts(node)]
        _strip_tests(tree, {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)})
        frame = list(map(ast.dump, tree.body))
    except (SyntaxError, ValueError, RecursionError):
        return Outline(digest_of(source), digest_of(source))
    return Outline(digest_of(acts) if acts else "", digest_of(frame) if frame else "")


def _acts(node: ast.stmt) -> bool:
    if isinstance(node, ast.Assign | ast.AnnAssign):
        targets = node.targets if isinstance(node, ast.Assign) else [node.target]
        return any(isinstance(part, ast.Attribute | ast.Subscript) for one in targets for part in ast.walk(one))
    is_docstring = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    return not (is_docstring or isinstance(node, (*FUNCTIONS, ast.ClassDef, ast.Import, ast.ImportFrom)))


def _strip_tests(scope: ast.Module | ast.ClassDef, used_names: set[str]) -> None:
    """Take out the tests' bodies, and the tests whose decorators and defaults name nothing but pytest."""
    for node in list(scope.body):
        if isinstance(node, ast.ClassDef):
            _strip_tests(node, used_names)
        elif isinstance(node, FUNCTIONS) and node.name.startswith("test") and node.name not in used_names:
            node.body = []
            evaluated = filter(None, (*node.decorator_list, *node.args.defaults, *node.args.kw_defaults))
            if all(part.id == "pytest" for one in evaluated for part in ast.walk(one) if isinstance(part, ast.Name)):
                scope.body.remove(node)
