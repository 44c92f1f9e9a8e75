"""One sentence on what the tests lack, given that a mutation survived them.

A survivor shows that no test both tries a case and checks what comes of it, so the sentences claim no more than that.
"""

import ast
import re
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from .nodes import last_name

LONGEST_QUOTE = 60  # Characters. A sentence with two quotes should stay within two lines of a terminal.
CHECKED = "and checks the outcome"

# For the operators of which the code before and after says enough.
_PLAIN = {
    "negate_comparison": "No test depends on whether {old} holds.",
    "drop_not": "No test depends on whether {new} is true.",
    "swap_arithmetic": "No test checks the result of {old} with values for which {new} gives another.",
    "swap_bitwise": "No test checks the result of {old} with values for which {new} gives another.",
    "swap_augmented": "No test checks the result of {old} with values for which {new} gives another.",
    "swap_synonym": "No test checks a case in which {old} differs from {new}.",
    "unwrap_call": "No test checks a case in which {old} differs from {new}.",
    "drop_conversion": "No test checks a case in which {old} differs from {new}.",
    "drop_sign": "No test depends on the sign in {old}.",
    "keep_one_operand": "No test checks a case in which {old} differs from {new}.",
    "drop_slice_bound": "No test checks a case in which the slice {old} differs from {new}.",
    "drop_format": "No test checks how {old} is formatted.",
    "remove_call": "No test checks the effect of {old}.",
    "remove_assignment": "No test checks the effect of {old}.",
    "return_none": "No test checks that {old} is returned here, and not `None`.",
    "return_something": "No test checks that `None` is returned here.",
    "yield_nothing": "No test checks that {old} is yielded here.",
    "remove_return": "No test checks that nothing more happens after this `return`.",
    "remove_raise": "No test expects the error from {old}.",
    "blur_exception": "No test checks the type of this error.",
    "drop_cause": "No test checks the `__cause__` of this error.",
    "disable_handler": "No test makes the `try` block raise {old} and checks how that is handled.",
    "widen_handler": "No test checks that errors other than {old} get through.",
    "remove_assert": "No test expects {old} to fail.",
    "skip_loop": "No test checks what the loop over {old} does.",
    "drop_await": "No test needs {new} to have finished.",
    "remove_decorator": "No test needs what {old} adds.",
    "remove_caching": "No test checks that the result is computed only once.",
    "replace_message": "No test checks the wording {old}.",
}


@dataclass(frozen=True)
class _Case:
    node: Any
    parent: Any
    new: Any  # None if it is no expression.
    new_text: str


def explain(operator: str | None, source: str, start: tuple[int, int], old: str, new: str) -> str:
    """Say what the tests lack if `old` can become `new` at `start`: a line from 0, and a column in characters."""
    if (sentence := _SPECIAL.get(operator or "")) and (found := _locate(source, start, old)):
        try:
            if text := sentence(_Case(*found, _expression(new), new)):
                return text
        except (AttributeError, IndexError, StopIteration, SyntaxError, TypeError, ValueError, RecursionError):
            pass  # The edit has another shape than usual, such as added brackets.
    if operator in _PLAIN:
        return _PLAIN[operator].format(old=quoted(old), new=quoted(new))
    if not new.strip():
        return f"No test notices when {quoted(old)} is left out."
    return f"No test notices when {quoted(old)} becomes {quoted(new)}."


def quoted(code: str | ast.AST) -> str:
    if isinstance(code, ast.Constant) and type(code.value) in (int, float):
        return repr(code.value)
    text = flattened(code if isinstance(code, str) else ast.unparse(code)).replace("`", "'")
    return f"`{text if len(text) <= LONGEST_QUOTE else text[: LONGEST_QUOTE - 3] + '...'}`"


def flattened(code: str) -> str:
    """Put code on one line, with no space left inside brackets that were spread over several."""
    lines = "\n".join(line.strip() for line in code.strip().split("\n"))
    return re.sub(r"(?<=[(\[{])\n|\n(?=[)\]}])", "", lines).replace("\n", " ")


def _boundary(case: _Case) -> str:
    index = next(n for n, op in enumerate(case.node.ops) if type(op) is not type(case.new.ops[n]))
    left, right = [case.node.left, *case.node.comparators][index : index + 2]
    if isinstance(left, ast.Constant):
        left, right = right, left
    return f"No test has {quoted(left)} equal to {quoted(right)} {CHECKED}."


def _condition(case: _Case) -> str:
    return f"No test makes {quoted(case.node)} {'false' if case.new.value else 'true'} {CHECKED}."


def _filter(case: _Case) -> str:
    answer, fate = ("false", "left out") if case.new.value else ("true", "kept")
    return f"No test has an item for which {quoted(case.node)} is {answer} and checks that it is {fate}."


def _and_or(case: _Case) -> str:
    *first, last = map(quoted, case.node.values)
    return f"No test makes only {'some' if first[1:] else 'one'} of {', '.join(first)} and {last} true {CHECKED}."


def _operand(case: _Case) -> str:
    values = case.node.values
    dropped = _missing(values, [case.new] if len(values) == 2 else case.new.values)
    own, others = ("false", "true") if isinstance(case.node.op, ast.And) else ("true", "false")
    return f"No test makes {quoted(dropped)} {own} while {quoted(case.new)} is {others}, {CHECKED}."


def _literal(case: _Case) -> str | None:
    node, parent = case.node, case.parent
    old, new = quoted(node), quoted(case.new)
    if isinstance(parent, ast.Compare) and len(parent.ops) == 1 and parent.comparators[0] is node:
        return _limit(parent, case.new)
    if isinstance(parent, ast.arguments):
        positional = [*parent.posonlyargs, *parent.args][::-1]
        pairs = [*zip(positional, parent.defaults[::-1], strict=False)]
        pairs += zip(parent.kwonlyargs, parent.kw_defaults, strict=True)  # type: ignore[arg-type]
        name = next(parameter.arg for parameter, default in pairs if default is node)
        return f"No test leaves out `{name}` and depends on its default being {old}, not {new}."
    if isinstance(parent, ast.Assign | ast.AnnAssign):
        return f"No test depends on {_target(parent)} being {old}, not {new}."
    if isinstance(parent, ast.keyword) and parent.arg:
        return f"No test depends on `{parent.arg}` being {old}, not {new}."
    if isinstance(parent, ast.Return):
        return f"No test checks that {old} is returned here, and not {new}."
    if isinstance(parent, ast.expr) and not isinstance(parent, ast.FormattedValue):
        return f"No test tells {old} from {new} in {quoted(parent)}."
    return None


def _limit(comparison: ast.Compare, new: ast.Constant) -> str | None:
    old, kind = comparison.comparators[0], type(comparison.ops[0])
    if kind in (ast.Eq, ast.NotEq):
        return f"No test has {quoted(comparison.left)} equal to {quoted(old)} {CHECKED}."
    if kind in (ast.Lt, ast.LtE, ast.Gt, ast.GtE) and isinstance(old, ast.Constant) and type(old.value) is int:
        low, high = sorted([old.value, new.value])  # type: ignore[type-var]
        return (
            f"No test has {quoted(comparison.left)} equal to {low if kind in (ast.Lt, ast.GtE) else high!r} {CHECKED}."
        )
    return f"No test tells {quoted(old)} from {quoted(new)} in {quoted(comparison)}."


def _argument(case: _Case) -> str:
    before, after = ([*call.args, *call.keywords] for call in (case.node, case.new))
    return f"No test depends on {quoted(_missing(before, after))} being passed to {quoted(case.node.func)}."


def _element(case: _Case) -> str:
    if isinstance(case.node, ast.Dict):
        entries = (
            [key or value for key, value in zip(one.keys, one.values, strict=True)] for one in (case.node, case.new)
        )
        return f"No test needs the entry {quoted(_missing(*entries))}."
    dropped, parent = quoted(_missing(case.node.elts, case.new.elts)), case.parent
    if isinstance(parent, ast.ExceptHandler):
        return _PLAIN["disable_handler"].format(old=dropped)
    if isinstance(parent, ast.Call) and last_name(parent) == "isinstance":
        return f"No test has {quoted(parent.args[0])} of the type {dropped} {CHECKED}."
    if isinstance(parent, ast.Compare) and isinstance(parent.ops[0], ast.In | ast.NotIn) and len(parent.ops) == 1:
        return f"No test has {quoted(parent.left)} equal to {dropped} {CHECKED}."
    return f"No test needs {dropped} to be in {quoted(case.node)}."


def _assignment(case: _Case) -> str | None:
    if not isinstance(case.node, ast.Assign | ast.AnnAssign) or case.node.value is None:
        return None
    target, value = _target(case.node), case.node.value
    if any(quoted(part) == target for part in ast.walk(value) if isinstance(part, ast.Name | ast.Attribute)):
        return f"No test checks a case in which {quoted(value)} differs from {target}."
    return f"No test depends on {target} being set to {quoted(value)} here."


def _raise(case: _Case) -> str | None:
    error = case.node.exc
    return f"No test expects {quoted(error.func)} to be raised here." if isinstance(error, ast.Call) else None


def _loop_exit(case: _Case) -> str:
    fate = "is not handled" if isinstance(case.node, ast.Break) else "is still handled"
    return f"No test has another item after the one that gets to this {quoted(case.node)}, and checks that it {fate}."


def _context(case: _Case) -> str:
    return f"No test needs this block to run inside {' and '.join(map(quoted, case.node.items))}."


def _match_case(case: _Case) -> str:
    left = ast.parse(case.new_text).body[0].cases  # type: ignore[attr-defined]
    return f"No test needs the case {quoted(_missing(case.node.cases, left).pattern)}."


_SPECIAL: dict[str, Callable[[_Case], str | None]] = {
    "shift_boundary": _boundary,
    "force_condition": _condition,
    "force_filter": _filter,
    "swap_and_or": _and_or,
    "drop_operand": _operand,
    **dict.fromkeys(["increment_number", "decrement_number", "replace_string", "flip_boolean"], _literal),
    "replace_none": _literal,
    "default_argument": _argument,
    "drop_argument": _argument,
    "drop_element": _element,
    "remove_assignment": _assignment,
    "remove_raise": _raise,
    "swap_loop_exit": _loop_exit,
    "remove_with": _context,
    "remove_case": _match_case,
    "assign_none": lambda case: f"No test depends on the value that {_target(case.parent)} gets here.",
    "drop_accumulation": lambda case: f"No test depends on what {_target(case.node)} held before this line.",
}


def _target(node: Any) -> str:
    return quoted(node.targets[0] if isinstance(node, ast.Assign) else node.target)


def _missing(before: list[Any], after: list[Any]) -> Any:
    pairs = zip(before, after, strict=False)
    return next((one for one, other in pairs if ast.dump(one) != ast.dump(other)), before[-1])


def _expression(text: str) -> ast.AST | None:
    tree = _parsed(f"({text}\n)")
    return getattr(tree.body[0], "value", None) if tree else None


def _parsed(text: str) -> ast.Module | None:
    """Parse text, or give None, as for syntax that is newer than this Python."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return ast.parse(text)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def _locate(source: str, start: tuple[int, int], old: str) -> tuple[ast.AST, ast.AST] | None:
    """Find the innermost node that is just this text, and its parent."""
    line, column = start
    first = len(source.split("\n", line + 1)[line][:column].encode(errors="replace"))
    last = len(old.rpartition("\n")[2].encode(errors="replace")) + (0 if "\n" in old else first)
    return _spans(source).get((line, first, line + old.count("\n"), last))


@lru_cache(maxsize=8)
def _spans(source: str) -> dict[tuple[int, int, int, int], tuple[ast.AST, ast.AST]]:
    opening = "if True:\n" if source[:1].isspace() else "\n"
    tree = _parsed(opening + source) or _parsed(f"{opening}{source}\n{' ' * 99}pass")  # A header lacks its body.
    spans: dict[tuple[int, int, int, int], tuple[ast.AST, ast.AST]] = {}
    for parent in ast.walk(tree) if tree else ():
        for node in ast.iter_child_nodes(parent):
            if isinstance(node, ast.expr | ast.stmt) and node.end_lineno and node.end_col_offset is not None:
                spans[node.lineno - 2, node.col_offset, node.end_lineno - 2, node.end_col_offset] = node, parent
    return spans
