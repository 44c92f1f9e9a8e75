"""Which tests an edit of the suite may have weakened. Pure."""

import ast
import warnings
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from testmettle.model.baseline import function_name

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
UNASKED = ("pytest", "setup", "tear", "collect_ignore", "__")  # Pytest looks for names that start so.
Names = frozenset[str] | None
"""Of test functions. None is all that are in a file."""


@dataclass
class EditedTests:
    files: dict[str, Names] = field(default_factory=dict)
    folders: set[str] = field(default_factory=set)  # All the tests under these. Each ends in `/`, or is empty.

    def __bool__(self) -> bool:
        return bool(self.files or self.folders)

    def add(self, path: str, names: Names) -> None:
        known = self.files.get(path, frozenset())
        self.files[path] = None if names is None or known is None else known | names

    def includes(self, key: str) -> bool:
        """A key starts with the test's file, from pytest's root, which may lie above or below the project's."""
        file, name = key.partition("::")[0], function_name(key)
        return any(not folder or f"/{folder}" in f"/{file}" or file == "*" for folder in self.folders) or any(
            (f"/{file}".endswith(f"/{path}") or path.endswith(f"/{file}")) and (names is None or name in names)
            for path, names in self.files.items()
        )


def edited_names(old: bytes, new: bytes) -> Names:
    """A test that is only added, with the imports and helpers that it needs, weakens no other."""
    try:
        before, after = _parts(old), _parts(new)
    except (SyntaxError, ValueError, RecursionError):
        return None
    changed = {name for name in before if before[name] != after.get(name)}
    used = {node.id for node in ast.walk(_parse(old)) if isinstance(node, ast.Name)}
    owners = {"", *(owner for owner, name in before if name == "class")}
    is_shared = any(not name.startswith("test") or name in used for _, name in changed)
    for owner, name in after.keys() - before.keys():
        is_automatic = name.lower().startswith(UNASKED) or "autouse" in after[owner, name][0]
        # It may hide a fixture or a method that the old tests got from elsewhere.
        is_hiding = not name.startswith("test") and name.encode() in old
        is_shared |= owner in owners and (is_automatic or is_hiding or not name)
    return None if is_shared else frozenset(name for _, name in changed)


def added_names(old: bytes, new: bytes) -> frozenset[str]:
    """Of functions and classes, in sources that `edited_names` could read."""
    added = _parts(new).keys() - _parts(old).keys()
    return frozenset(owner.rpartition(".")[2] if name == "class" else name for owner, name in added)


def doctests_differ(old: bytes, new: bytes) -> bool:
    def examples(source: bytes) -> set[str]:
        texts = (node.value for node in ast.walk(_parse(source)) if isinstance(node, ast.Constant))
        return {text for text in texts if isinstance(text, str) and ">>>" in text}

    try:
        return b">>>" in old and not examples(old) <= examples(new)
    except (SyntaxError, ValueError, RecursionError):
        return True


def _parse(source: bytes) -> ast.Module:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return ast.parse(source)


def _parts(source: bytes) -> dict[tuple[str, str], list[str]]:
    parts = defaultdict(list)
    for owner, name, node in _bindings(_parse(source).body, ""):
        parts[owner, name].append(ast.dump(node))
    return dict(parts)


def _bindings(body: list[ast.stmt], owner: str) -> Iterator[tuple[str, str, ast.AST]]:
    """Each statement, after its class and the name that it binds, if any."""
    for node in body:
        if isinstance(node, ast.ClassDef):
            inner = f"{owner}.{node.name}"
            yield inner, "class", ast.List([*node.decorator_list, *node.bases])
            yield from _bindings(node.body, inner)
        elif isinstance(node, FUNCTIONS):
            yield owner, node.name, node
        elif isinstance(node, (ast.Import, ast.ImportFrom)):
            for alias in node.names:
                yield owner, alias.asname or alias.name, ast.Constant(f"{getattr(node, 'module', '')} {alias.name}")
        elif isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name):
            yield owner, node.targets[0].id, node
        elif not (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)) or ">>>" in ast.dump(node):
            yield owner, "", node
