"""Code that no operator touches, because it declares something and does nothing that a test should pin."""

import ast
import re
from collections.abc import Sequence
from fnmatch import fnmatchcase

from .nodes import Function, dotted_name, is_none, is_text, last_name, leftmost, targets_of

TYPE_FIELDS = frozenset({"annotation", "returns", "type_params"})

_DECLARED_NAMES = re.compile(
    r"__(all|version|version_info|version_tuple|author|authors|email|author_email|maintainer|maintainer_email"
    r"|license|licence|copyright|credits|contact|date|status|title|summary|description|url|uri|docformat|doc"
    r"|revision|slots|tracebackhide)__"
)
_TYPE_MAKERS = frozenset({"TypeVar", "ParamSpec", "TypeVarTuple", "NewType", "TypeAliasType", "TypedDict"})
_GENERICS = frozenset(
    {"Annotated", "Awaitable", "Callable", "Coroutine", "Dict", "FrozenSet", "Generator", "Generic", "Iterable"}
    | {"Iterator", "List", "Literal", "Mapping", "MutableMapping", "Optional", "Protocol", "Sequence", "Set"}
    | {"Tuple", "Type", "Union", "dict", "frozenset", "list", "set", "tuple", "type"}
)
_BUILTIN_TYPES = _GENERICS | {"bool", "bytes", "complex", "float", "int", "str"}
_LOG_METHODS = frozenset(
    {"debug", "info", "warning", "warn", "error", "exception", "critical", "fatal", "log", "trace"}
)
_LOGGER = re.compile(r"(.*_)?(log|logger|logging)|.*Logger", re.IGNORECASE)
_INERT = (ast.Import, ast.ImportFrom, ast.Global, ast.Nonlocal, ast.Pass)


def is_left_alone(node: ast.AST) -> bool:
    """Whether a node is to be skipped, with all that it holds."""
    if isinstance(node, ast.Call):
        return _is_logging(node) or last_name(node) in _TYPE_MAKERS or last_name(_receiver(node)) == "__all__"
    if isinstance(node, ast.Subscript):
        return _is_generic(node)
    if isinstance(node, ast.Compare):
        return _is_main_guard(node)
    if not isinstance(node, ast.stmt):
        return False
    if isinstance(node, ast.Expr):
        value = node.value.value if isinstance(node.value, ast.Await) else node.value
        return isinstance(value, ast.Constant) or is_left_alone(value)
    if isinstance(node, ast.Assign | ast.AnnAssign | ast.AugAssign):
        return _is_declaration(node)
    if isinstance(node, Function):
        return any(last_name(decorator) == "overload" for decorator in node.decorator_list)
    return isinstance(node, _INERT) or type(node).__name__ == "TypeAlias"


def is_ignored_call(node: ast.AST, patterns: Sequence[str]) -> bool:
    """Whether it is a call, or a statement of nothing else, whose dotted name ends as one of the patterns does."""
    while isinstance(node, ast.Expr | ast.Await):
        node = node.value
    if not isinstance(node, ast.Call):
        return False
    name = dotted_name(node)
    return any(fnmatchcase(name, pattern) or fnmatchcase(name, f"*.{pattern}") for pattern in patterns)


def fields_left_alone(node: ast.AST) -> frozenset[str]:
    """Name the parts of a node to skip."""
    if isinstance(node, ast.If):
        if last_name(node.test) == "TYPE_CHECKING":
            return frozenset({"test", "body"})
        test = node.test
        if isinstance(test, ast.UnaryOp) and last_name(test.operand) == "TYPE_CHECKING":
            return frozenset({"test", "orelse"})
        # No one run of the tests can tell where the limit between two versions of Python lies.
        if isinstance(test, ast.Compare) and dotted_name(leftmost(test.left)).startswith("sys.version_info"):
            return frozenset({"test"})
    return TYPE_FIELDS


def only_logs(node: ast.AST) -> bool:
    """Whether a statement is an `if` that decides nothing but what is logged."""
    return isinstance(node, ast.If) and all(
        isinstance(line, ast.Expr) and isinstance(line.value, ast.Call) and _is_logging(line.value)
        for line in node.body + node.orelse
    )


def is_cast(node: ast.AST) -> bool:
    """Whether a node is `typing.cast(T, value)`, of which only the value runs."""
    if not isinstance(node, ast.Call) or last_name(node) != "cast" or len(node.args) != 2:
        return False
    return isinstance(node.func, ast.Name) or last_name(_receiver(node)).lstrip("_") in ("typing", "t", "tp")


def _receiver(call: ast.Call) -> ast.expr | None:
    return call.func.value if isinstance(call.func, ast.Attribute) else None


def _is_logging(call: ast.Call) -> bool:
    name = last_name(call)
    if name in ("getLogger", "get_logger", "isEnabledFor"):
        return True
    # `math.log` has another receiver, and `catalog.info` only ends like a logger.
    return name in _LOG_METHODS and _LOGGER.fullmatch(last_name(_receiver(call))) is not None


def _is_declared(node: ast.AST | None) -> bool:
    return _DECLARED_NAMES.fullmatch(last_name(node)) is not None


def _is_declaration(node: ast.Assign | ast.AnnAssign | ast.AugAssign) -> bool:
    if node.value is None or any(_is_declared(target) for target in targets_of(node)):
        return True
    if isinstance(node, ast.AnnAssign) and last_name(node.annotation) == "TypeAlias":
        return True
    if any(last_name(target) == "TYPE_CHECKING" for target in targets_of(node)):
        return True
    if isinstance(node.value, ast.Call):
        return last_name(node.value) in _TYPE_MAKERS or last_name(node.value) in ("getLogger", "get_logger")
    return _is_generic(node.value) or _is_union(node.value)


def _is_generic(node: ast.expr) -> bool:
    if not isinstance(node, ast.Subscript) or not isinstance(node.ctx, ast.Load):
        return False
    name = last_name(node)
    if name not in _GENERICS:
        return False
    # A variable may well be called `list` or `type`, but then no type stands in its brackets.
    first = node.slice.elts[0] if isinstance(node.slice, ast.Tuple) and node.slice.elts else node.slice
    return name[0].isupper() or last_name(first) in _BUILTIN_TYPES or last_name(first)[:1].isupper()


def _is_union(node: ast.expr) -> bool:
    members = []
    while isinstance(node, ast.BinOp) and isinstance(node.op, ast.BitOr):
        members.append(node.right)
        node = node.left
    return bool(members) and any(
        is_none(member) or _is_generic(member) or (isinstance(member, ast.Name) and member.id in _BUILTIN_TYPES)
        for member in [node, *members]
    )


def _is_main_guard(node: ast.Compare) -> bool:
    """Whether it tests `__name__`. Flipping that would start the program in the middle of an import."""
    return isinstance(node.left, ast.Name) and node.left.id == "__name__" and is_text(node.comparators[0])
