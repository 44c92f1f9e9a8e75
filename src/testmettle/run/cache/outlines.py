"""What a test file does while it is imported, as far as its text shows. Pure."""

import ast
from collections.abc import Iterator
from typing import NamedTuple

from testmettle.run.cache.snapshot import digest_of

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


class TestFunction(NamedTuple):
    name: str
    digest: str  # Of all of it, and of the classes that it is in.
    heading: str  # Of its decorators and defaults, if they name more than pytest and so may take from the source.


class Outline(NamedTuple):
    """Digests, which are empty where there is nothing."""

    acts: str = ""  # Of the top-level statements that may change something beyond the file.
    frame: str = ""  # Of all but `tests`. It may take values from the source at import, which a mutant can change.
    tests: frozenset[TestFunction] = frozenset()  # Those that nothing else in the file names.


def outline_of(source: bytes) -> Outline:
    try:
        tree = ast.parse(source)
        acts = [ast.dump(node) for node in tree.body if _acts(node)]
        used_names = {getattr(node, "id", None) or getattr(node, "attr", "") for node in ast.walk(tree)}
        tests = frozenset(_take_tests(tree, used_names, ()))
        frame = list(map(ast.dump, tree.body))
    except (SyntaxError, ValueError, RecursionError):
        return Outline(digest_of(source), digest_of(source))
    return Outline(digest_of(acts) if acts else "", digest_of(frame) if frame else "", tests)


def _acts(node: ast.stmt) -> bool:
    if isinstance(node, ast.Assign | ast.AnnAssign):
        targets = node.targets if isinstance(node, ast.Assign) else [node.target]
        return any(isinstance(part, ast.Attribute | ast.Subscript) for one in targets for part in ast.walk(one))
    is_docstring = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    return not (is_docstring or isinstance(node, (*FUNCTIONS, ast.ClassDef, ast.Import, ast.ImportFrom)))


def _take_tests(
    scope: ast.Module | ast.ClassDef, used_names: set[str], classes: tuple[str, ...]
) -> Iterator[TestFunction]:
    """Take the tests out of a module or a class. One that is a fixture in spite of its name stays."""
    for node in list(scope.body):
        if isinstance(node, ast.ClassDef):
            yield from _take_tests(node, used_names, (*classes, node.name))
        elif isinstance(node, FUNCTIONS) and node.name.startswith("test") and node.name not in used_names:
            evaluated = list(filter(None, (*node.decorator_list, *node.args.defaults, *node.args.kw_defaults)))
            heading = " ".join(map(ast.dump, evaluated))
            if "fixture'" not in heading:
                names = {part.id for one in evaluated for part in ast.walk(one) if isinstance(part, ast.Name)}
                digest = digest_of([classes, ast.dump(node)])
                yield TestFunction(node.name, digest, digest_of([classes, heading]) if names - {"pytest"} else "")
                scope.body.remove(node)
