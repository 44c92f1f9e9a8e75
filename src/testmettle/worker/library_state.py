"""Finds the calls that may change a library's own state, which no comparison can see. Pure."""

import ast
import re

# A call that is made only for its effect, and is named like this, as `csv.register_dialect` is.
CHANGING = re.compile(
    r"(un|re|de)?(register|install|set|activate|patch|bind|load)|enable|disable|add|remove|clear|restore|configure"
    r"|init|push|pop|use$|field_size_limit|textdomain|tzset"
)
# What these change is compared, or belongs to their arguments.
COMPARED = frozenset({"os", "shutil", "logging", "warnings", "random", "gc", "locale", "decimal", "operator"})


def lines_changing_libraries(tree: ast.Module, package: str) -> set[int]:
    """`package` is the top of the module's own name."""
    libraries: dict[str, str] = {}  # By the name that each import binds.
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            libraries |= {alias.asname or _top(alias.name): _top(alias.name) for alias in node.names}
        elif isinstance(node, ast.ImportFrom) and not node.level:
            libraries |= {alias.asname or alias.name: _top(node.module or "") for alias in node.names}
    unseen = {name for name, library in libraries.items() if library != package and library not in COMPARED}
    statements = (node.value for node in ast.walk(tree) if isinstance(node, ast.Expr))
    calls = ((call.lineno, _dotted(call.func)) for call in statements if isinstance(call, ast.Call))
    return {line for line, names in calls if names[0] in unseen and CHANGING.match(names[-1])}


def _top(module: str) -> str:
    return module.partition(".")[0]


def _dotted(function: ast.expr) -> list[str]:
    if isinstance(function, ast.Attribute):
        return [*_dotted(function.value), function.attr]
    return [function.id if isinstance(function, ast.Name) else ""]
