"""One sentence that names the case to test, from a surviving edit alone.

The edit does not show what the tests try or check: one may try that very case, and get the same outcome by another
way. So the sentences say what to check, and claim nothing about the tests.
"""

import ast
import re
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from ..model.wording import ticked
from .nodes import last_name

LONGEST_QUOTE = 60  # Characters. A sentence with two quotes should stay within two lines of a terminal.
_STRING_OR_SPACE = re.compile(r"""("(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')|\s+""")

_DIFFERS = "Check a case in which {old} differs from {new}."
# For the operators of which the code before and after says enough.
_PLAIN = {
    "negate_comparison": "Check an outcome that depends on whether {old} holds.",
    "drop_not": "Check an outcome that depends on whether {new} is true.",
    **dict.fromkeys(["swap_arithmetic", "swap_bitwise", "swap_augmented", "swap_synonym"], _DIFFERS),
    **dict.fromkeys(["unwrap_call", "drop_conversion", "keep_one_operand"], _DIFFERS),
    "drop_sign": "Check an outcome that depends on the sign in {old}.",
    "drop_slice_bound": "Check a case in which the slice {old} differs from {new}.",
    "drop_format": "Check how {old} is formatted.",
    "remove_call": "Check the effect of {old}.",
    "remove_assignment": "Check the effect of {old}.",
    "return_none": "Check that {old} is returned here, and not `None`.",
    "return_something": "Check that `None` is returned here.",
    "yield_nothing": "Check that {old} is yielded here.",
    "remove_return": "Check that nothing more happens after this `return`.",
    "remove_raise": "Check the error from {old}.",
    "blur_exception": "Check the type of this error.",
    "drop_cause": "Check the `__cause__` of this error.",
    "disable_handler": "Make the `try` block raise {old}, and check how that is handled.",
    "widen_handler": "Check that errors other than {old} get through.",
    "remove_assert": "Check a case in which {old} fails.",
    "skip_loop": "Check what the loop over {old} does.",
    "drop_await": "Check an outcome that needs {new} to have finished.",
    "remove_decorator": "Check what {old} adds.",
    "remove_caching": "Check that the result is computed only once.",
    "replace_message": "Check the wording {old}.",
}


@dataclass(frozen=True)
class _Case:
    node: Any
    parent: Any
    new: Any  # None if it is no expression.
    new_text: str


def explain(operator: str | None, source: str, start: tuple[int, int], old: str, new: str) -> str:
    """Name the case to test if `old` can become `new` at `start`: a line from 0, and a column in characters."""
    if (sentence := _SPECIAL.get(operator or "")) and (found := _locate(source, start, old)):
        try:
            if text := sentence(_Case(*found, _expression(new), new)):
                return text
        except (AttributeError, IndexError, StopIteration, SyntaxError, TypeError, ValueError, RecursionError):
            pass  # The edit has another shape than usual, such as added brackets.
    if operator in _PLAIN:
        return _PLAIN[operator].format(old=quoted(old), new=quoted(new))
    if not new.strip():
        return f"Check an outcome that needs {quoted(old)}."
    return _DIFFERS.format(old=quoted(old), new=quoted(new))


def quoted(code: str | ast.AST) -> str:
    """Put code on one short line, between backticks as Markdown has them. A number needs none."""
    if isinstance(code, ast.Constant) and type(code.value) in (int, float):
        return repr(code.value)
    text = flattened(code if isinstance(code, str) else ast.unparse(code))
    return ticked(text if len(text) <= LONGEST_QUOTE else text[: LONGEST_QUOTE - 3] + "...")


def squeezed(code: str) -> str:
    """Put code on one line, with single spaces except inside its strings."""
    return _STRING_OR_SPACE.sub(lambda found: found[1] or " ", flattened(code))


def flattened(code: str) -> str:
    """Put code on one line, with no space left inside brackets that were spread over several."""
    lines = "\n".join(line.strip() for line in code.strip().split("\n"))
    return re.sub(r"(?<=[(\[{])\n|\n(?=[)\]}])", "", lines).replace("\n", " ")


def _when_equal(node: ast.AST, value: str) -> str:
    return f"Check the outcome when {quoted(node)} equals {value}."


def _boundary(case: _Case) -> str:
    index = next(n for n, op in enumerate(case.node.ops) if type(op) is not type(case.new.ops[n]))
    left, right = [case.node.left, *case.node.comparators][index : index + 2]
    if isinstance(left, ast.Constant):
        left, right = right, left
    return _when_equal(left, quoted(right))


def _condition(case: _Case) -> str:
    return f"Check the outcome when {quoted(case.node)} is {'false' if case.new.value else 'true'}."


def _filter(case: _Case) -> str:
    answer, fate = ("false", "left out") if case.new.value else ("true", "kept")
    return f"Check that an item for which {quoted(case.node)} is {answer} is {fate}."


def _and_or(case: _Case) -> str:
    *first, last = map(quoted, case.node.values)
    some, are = ("some", "are") if first[1:] else ("one", "is")
    return f"Check the outcome when only {some} of {', '.join(first)} and {last} {are} true."


def _operand(case: _Case) -> str:
    values = case.node.values
    dropped = _missing(values, [case.new] if len(values) == 2 else case.new.values)
    own, others = ("false", "true") if isinstance(case.node.op, ast.And) else ("true", "false")
    return f"Check the outcome when {quoted(dropped)} is {own} while {quoted(case.new)} is {others}."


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
        return f"Leave out `{name}`, and check an outcome that needs its default to be {old}, not {new}."
    if isinstance(parent, ast.Assign | ast.AnnAssign):
        return f"Check an outcome that needs {_target(parent)} to be {old}, not {new}."
    if isinstance(parent, ast.keyword) and parent.arg:
        return f"Check an outcome that needs `{parent.arg}` to be {old}, not {new}."
    if isinstance(parent, ast.Return):
        return f"Check that {old} is returned here, and not {new}."
    if isinstance(parent, ast.expr) and not isinstance(parent, ast.FormattedValue):
        return f"Check a case that tells {old} from {new} in {quoted(parent)}."
    return None


def _limit(comparison: ast.Compare, new: ast.Constant) -> str | None:
    old, kind = comparison.comparators[0], type(comparison.ops[0])
    if kind in (ast.Eq, ast.NotEq):
        return _when_equal(comparison.left, quoted(old))
    if kind in (ast.Lt, ast.LtE, ast.Gt, ast.GtE) and isinstance(old, ast.Constant) and type(old.value) is int:
        low, high = sorted([old.value, new.value])  # type: ignore[type-var]
        return _when_equal(comparison.left, repr(low if kind in (ast.Lt, ast.GtE) else high))
    return f"Check a case that tells {quoted(old)} from {quoted(new)} in {quoted(comparison)}."


def _argument(case: _Case) -> str:
    before, after = ([*call.args, *call.keywords] for call in (case.node, case.new))
    return f"Check an outcome that needs {quoted(_missing(before, after))} to be passed to {quoted(case.node.func)}."


def _element(case: _Case) -> str:
    if isinstance(case.node, ast.Dict):
        entries = (
            [key or value for key, value in zip(one.keys, one.values, strict=True)] for one in (case.node, case.new)
        )
        return f"Check an outcome that needs the entry {quoted(_missing(*entries))}."
    dropped, parent = quoted(_missing(case.node.elts, case.new.elts)), case.parent
    if isinstance(parent, ast.ExceptHandler):
        return _PLAIN["disable_handler"].format(old=dropped)
    if isinstance(parent, ast.Call) and last_name(parent) == "isinstance":
        return f"Check the outcome when {quoted(parent.args[0])} is of the type {dropped}."
    if isinstance(parent, ast.Compare) and isinstance(parent.ops[0], ast.In | ast.NotIn) and len(parent.ops) == 1:
        return _when_equal(parent.left, dropped)
    return f"Check an outcome that needs {dropped} to be in {quoted(case.node)}."


def _assignment(case: _Case) -> str | None:
    if not isinstance(case.node, ast.Assign | ast.AnnAssign) or case.node.value is None:
        return None
    target, value = _target(case.node), case.node.value
    if any(quoted(part) == target for part in ast.walk(value) if isinstance(part, ast.Name | ast.Attribute)):
        return f"Check a case in which {quoted(value)} differs from {target}."
    return f"Check an outcome that needs {target} to be set to {quoted(value)} here."


def _raise(case: _Case) -> str | None:
    error = case.node.exc
    return f"Check the {quoted(error.func)} that is raised here." if isinstance(error, ast.Call) else None


def _loop_exit(case: _Case) -> str:
    fate = "is not handled" if isinstance(case.node, ast.Break) else "is still handled"
    return f"Add an item after the one that gets to this {quoted(case.node)}, and check that it {fate}."


def _context(case: _Case) -> str:
    return f"Check an outcome that needs this block to run inside {' and '.join(map(quoted, case.node.items))}."


def _match_case(case: _Case) -> str:
    left = ast.parse(case.new_text).body[0].cases  # type: ignore[attr-defined]
    return f"Check an outcome that needs the case {quoted(_missing(case.node.cases, left).pattern)}."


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
    "assign_none": lambda case: f"Check an outcome that needs the value that {_target(case.parent)} gets here.",
    "drop_accumulation": lambda case: f"Check an outcome that needs what {_target(case.node)} held before this line.",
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


@lru_cache(maxsize=8)
def subject_tree(source: str) -> ast.Module | None:
    """Parse a subject's lines by themselves. The first of them is line 2 of the tree."""
    opening = "if True:\n" if source[:1].isspace() else "\n"
    return _parsed(opening + source) or _parsed(f"{opening}{source}\n{' ' * 99}pass")  # A header lacks its body.


def _locate(source: str, start: tuple[int, int], old: str) -> tuple[ast.AST, ast.AST] | None:
    """Find the innermost node that is just this text, and its parent."""
    line, column = start
    first = len(source.split("\n", line + 1)[line][:column].encode(errors="replace"))
    last = len(old.rpartition("\n")[2].encode(errors="replace")) + (0 if "\n" in old else first)
    return _spans(source).get((line, first, line + old.count("\n"), last))


@lru_cache(maxsize=8)
def _spans(source: str) -> dict[tuple[int, int, int, int], tuple[ast.AST, ast.AST]]:
    tree = subject_tree(source)
    spans: dict[tuple[int, int, int, int], tuple[ast.AST, ast.AST]] = {}
    for parent in ast.walk(tree) if tree else ():
        for node in ast.iter_child_nodes(parent):
            if isinstance(node, ast.expr | ast.stmt) and node.end_lineno and node.end_col_offset is not None:
                spans[node.lineno - 2, node.col_offset, node.end_lineno - 2, node.end_col_offset] = node, parent
    return spans
