"""Calls and their arguments."""

import ast
from collections.abc import Iterator

from ..left_alone import is_cast
from ..nodes import changed, is_none, last_name, with_item, without_item
from ..places import Place, is_prose
from ..tables import indexes
from .base import operator


def _both_ways(pairs: dict[str, str]) -> dict[str, str]:
    return {**pairs, **{second: first for first, second in pairs.items()}}


_EITHER_KIND = _both_ways(
    {"min": "max", "any": "all", "floor": "ceil", "bisect_left": "bisect_right", "nlargest": "nsmallest"}
    | {"takewhile": "dropwhile"}
)
_FUNCTION_SYNONYMS = {**_EITHER_KIND, "sorted": "list", "reversed": "iter"}
# A bare name can only become another that is sure to exist.
_BUILTINS = frozenset({"min", "max", "any", "all", "sorted", "reversed"})
_METHOD_SYNONYMS = {
    **_EITHER_KIND,
    **_both_ways({"lstrip": "rstrip", "lower": "upper", "startswith": "endswith", "ljust": "rjust"}),
    **_both_ways({"removeprefix": "removesuffix", "partition": "rpartition", "find": "rfind"}),
    **_both_ways({"union": "intersection", "issubset": "issuperset"}),
    "rindex": "index",
    "popleft": "pop",
    "appendleft": "append",
    "fullmatch": "match",
    "deepcopy": "copy",
}
_TRANSFORMING_FUNCTIONS = frozenset({"abs", "round", "deepcopy", "copy"})
_CONVERSIONS = frozenset({"bool", "bytes", "dict", "float", "frozenset", "int", "list", "set", "str", "tuple"})
_TRANSFORMING_METHODS = frozenset(
    {"strip", "lstrip", "rstrip", "lower", "upper", "casefold", "title", "capitalize", "replace", "removeprefix"}
    | {"removesuffix", "zfill", "ljust", "rjust", "center", "expandtabs", "translate", "copy", "resolve"}
    | {"expanduser", "absolute", "astimezone"}
)
# How many positional arguments a well-known function needs. One after those is optional.
_REQUIRED = {
    **dict.fromkeys(["strip", "lstrip", "rstrip"], 0),
    **dict.fromkeys(["get", "getenv", "pop", "next", "round", "enumerate", "sum", "int", "split", "rsplit"], 1),
    **dict.fromkeys(["getattr", "replace", "range"], 2),
}


def _is_plain(argument: ast.expr) -> bool:
    return not isinstance(argument, ast.Starred | ast.GeneratorExp)


def _has_optional_last(node: ast.Call) -> bool:
    if not 0 <= _REQUIRED.get(last_name(node), -1) < len(node.args) or not _is_plain(node.args[-1]):
        return False
    return not (last_name(node) in ("get", "getenv") and is_none(node.args[-1]))


def _is_usual_encoding(keyword: ast.keyword) -> bool:
    """Whether it names the encoding that is most likely the default too, wherever the tests run."""
    value = keyword.value.value if isinstance(keyword.value, ast.Constant) else None
    return keyword.arg == "encoding" and isinstance(value, str) and value.lower() in ("utf-8", "utf8")


def _is_for_people(keyword: ast.keyword, place: Place) -> bool:
    """Whether a keyword argument only shapes a message."""
    value = place.child(keyword, "keywords").child(keyword.value, "value")
    is_warning = last_name(place.node) == "warn"
    return is_warning or (value.in_message and is_prose(keyword.value))


@operator(
    examples={
        "min(a, b)": ["max(a, b)"],
        "any(checks)": ["all(checks)"],
        "sorted(names)": ["list(names)"],
        "line.lstrip()": ["line.rstrip()"],
        "line.split(sep, 1)": ["line.rsplit(sep, 1)"],
        "line.split(sep)": [],
    }
)
def swap_synonym(node: ast.Call) -> Iterator[ast.Call]:
    """Survives when no test tells the function from its near relative."""
    function = node.func
    if isinstance(function, ast.Name) and function.id in _BUILTINS:
        if not (function.id == "sorted" and node.keywords):
            yield changed(node, func=changed(function, id=_FUNCTION_SYNONYMS[function.id]))
    elif isinstance(function, ast.Attribute):
        synonym = _METHOD_SYNONYMS.get(function.attr)
        # Without a limit, both directions split alike. And `re` has no `rsplit`.
        is_limited = len(node.args) == 2 or any(keyword.arg == "maxsplit" for keyword in node.keywords)
        if is_limited and last_name(function.value) != "re":
            synonym = synonym or {"split": "rsplit", "rsplit": "split"}.get(function.attr)
        if synonym:
            yield changed(node, func=changed(function, attr=synonym))


@operator(
    examples={
        "return abs(gap)": ["return gap"],
        "key = name.strip()": ["key = name"],
        "n = max(n, low)": ["n = n", "n = low"],
        "return sorted(rows, key=age)": ["return rows"],
    }
)
def unwrap_call(node: ast.Call, place: Place) -> Iterator[ast.expr]:
    """Survives when no test has a value that the call would change."""
    name = last_name(node)
    if place.in_message or isinstance(place.owner, ast.Expr) or not all(map(_is_plain, node.args)):
        return
    if name in _TRANSFORMING_FUNCTIONS and node.args:
        yield node.args[0]
    elif isinstance(node.func, ast.Attribute):
        if name in _TRANSFORMING_METHODS:
            yield node.func.value
    elif name in ("min", "max") and len(node.args) == 2:
        yield from node.args
    elif name == "sorted" and node.keywords:
        yield from node.args[:1]


@operator(examples={"list(rows)": ["rows"], "int(text)": ["text"]}, default=False)
def drop_conversion(node: ast.Call) -> Iterator[ast.expr]:
    """Survives when every test passes a value that has the type already, and none needs a copy."""
    is_conversion = isinstance(node.func, ast.Name) and node.func.id in _CONVERSIONS
    if is_conversion and len(node.args) == 1 and not node.keywords and _is_plain(node.args[0]):
        yield node.args[0]


@operator(
    examples={
        "send(to, retries=3)": ["send(to)"],
        "send(*args, **options)": ["send(**options)", "send(*args)"],
        "prices.get(item, 0)": ["prices.get(item)"],
        "send(to, body)": [],
        'open(path, encoding="utf-8")': [],
    }
)
def default_argument(node: ast.Call, place: Place) -> Iterator[ast.Call]:
    """Survives when the callee's default does as well in every test."""
    if place.in_message:
        return
    for index in indexes(node.args):
        if isinstance(node.args[index], ast.Starred) or (index + 1 == len(node.args) and _has_optional_last(node)):
            yield without_item(node, index, "args")
    for index in indexes(node.keywords):
        if not _is_for_people(node.keywords[index], place) and not _is_usual_encoding(node.keywords[index]):
            yield without_item(node, index, "keywords")


@operator(examples={"send(to, body)": ["send(body)", "send(to)"]}, default=False)
def drop_argument(node: ast.Call) -> Iterator[ast.Call]:
    """Survives when a positional argument is optional and no test needs it."""
    for index in indexes(node.args):
        if _is_plain(node.args[index]) and not is_cast(node):
            yield without_item(node, index, "args")


@operator(examples={"send(to, body=text)": ["send(None, body=text)", "send(to, body=None)"]}, default=False)
def pass_none(node: ast.Call) -> Iterator[ast.Call]:
    """Survives when the callee's use of the argument shows in no test."""
    for index in indexes(node.args):
        if _is_plain(node.args[index]) and not is_cast(node):
            yield with_item(node, "args", index, ast.Constant(None))
    for index in indexes(node.keywords):
        if (keyword := node.keywords[index]).arg not in (None, "stacklevel"):
            yield with_item(node, "keywords", index, changed(keyword, value=ast.Constant(None)))
