"""Guesses what a test for a survivor would be worth, from the edit and the code around it.

This only orders findings. It never changes a verdict or a score.
"""

import ast
import re
from collections.abc import Callable
from dataclasses import dataclass

from .explaining import subject_tree
from .nodes import Display, Function, dotted_name, is_none, last_name, targets_of

# How often a survivor of an operator shows a real gap, and not an edit that changes nothing or nothing of interest.
_WORTH = {
    **dict.fromkeys(["remove_raise", "negate_comparison", "swap_arithmetic", "swap_augmented", "skip_loop"], 1.0),
    **dict.fromkeys(["drop_not", "yield_nothing", "drop_accumulation", "drop_sign", "drop_await"], 1.0),
    **dict.fromkeys(["remove_call", "return_none", "shift_boundary", "remove_case", "swap_bitwise"], 0.9),
    **dict.fromkeys(["swap_and_or", "swap_synonym", "disable_handler", "remove_with", "drop_alternative"], 0.8),
    **dict.fromkeys(["force_condition", "force_filter", "remove_assignment", "assign_none", "default_argument"], 0.7),
    **dict.fromkeys(["drop_operand", "increment_number", "flip_boolean", "drop_slice_bound"], 0.6),
}
_USUAL_WORTH = 0.5
DOUBTED = 0.4  # Of its worth is left to an edit of a kind that often changes nothing.
PLATFORM_CHECK = "a check of the system or of Python's version"
_TABLE_ROWS = 6  # A literal with more entries than this is a table.

_METADATA = re.compile(
    r"__(\w*name|doc|module|lazy_modules|annotations|signature|wrapped|dict|package|version\w*|match_args|test)__"
)
_COPIES_METADATA = frozenset({"wraps", "update_wrapper"})
_LOG_CALL = re.compile(r"(?i)_*(log|logs|debug|dbg|trace|verbose|warn)(_\w+)?|\w+_(log|debug|trace)|print_(exc|stack)")
_ARITHMETIC = frozenset({"math", "cmath", "np", "numpy", "torch", "tf", "jnp", "sympy"})  # Their `log` is no logging.
_CANNOT_HAPPEN = re.compile(
    r"(?i)unreachable|impossible|(never|not|n't|cannot) (happen|occur|get here|be reached)|\bbug\b"
)
_NO_COVER = re.compile(r"(?i)#\s*pragma:?\s*no\s*cover")
_FOR_SPEED = re.compile(
    r"(?i)#.*\b(fast|faster|speed\w*|optimi[sz]\w+|short-?cut|short.circuit|performance|cheap\w*|slow\w*)\b"
)
_EMPTY_VALUE = re.compile(r"""= *(0|\[]|\{}|\(\)|b?""|b?''|[\w.]+\(\))\s*(#|$)""")
_PLATFORM = re.compile(r"\bsys\.(version_info|platform|implementation)\b|hasattr\(sys\b|\bos\.name\b|\bplatform\.\w+\(")
_TIDYING = frozenset({"clear", "close", "flush", "discard", "heapify"})
_RAISED_BY_PYTHON = frozenset({"TypeError", "AttributeError", "KeyError", "IndexError"})
_CACHES = frozenset({"lru_cache", "cache", "cached_property", "memoize"})


@dataclass(frozen=True)
class Weight:
    worth: float = _USUAL_WORTH  # From 0 to 1.
    minor: str | None = None  # Why it ranks last.
    is_doubtful: bool = False  # Edits like it often change nothing that matters.
    skips_shortcut: bool = False  # If it survives, the long way gives the same, and its whole condition matters little.


@dataclass(frozen=True)
class _Site:
    """An edit, with the nodes that hold it from the outermost to the innermost."""

    operator: str
    old: str
    new: str
    around: list[ast.AST]
    lines: list[str]  # Numbered as the tree's, from 1.
    line: int

    @property
    def statement(self) -> ast.AST:
        return next(node for node in reversed(self.around) if isinstance(node, ast.stmt | ast.ExceptHandler))

    @property
    def branch(self) -> ast.If | ast.ExceptHandler | None:
        """The `if` or `except` whose condition is edited."""
        return statement if isinstance(statement := self.statement, ast.If | ast.ExceptHandler) else None

    @property
    def decided(self) -> list[ast.AST]:
        """The statements whose running the edit decides: those under its condition, or else its own."""
        if branch := self.branch:
            return [*branch.body, *getattr(branch, "orelse", ())]
        return [self.statement]

    @property
    def functions(self) -> list[ast.FunctionDef | ast.AsyncFunctionDef]:
        return [node for node in self.around if isinstance(node, Function)]

    def within(self, kind: type[ast.AST]) -> bool:
        return any(isinstance(node, kind) for node in self.around)


def weigh(operator: str | None, source: str, start: tuple[int, int], old: str, new: str) -> Weight:
    """Weigh the edit of `old` into `new` at `start`: a line from 0, and a column in characters."""
    worth = _WORTH.get(operator or "", _USUAL_WORTH)
    lines = ["", "", *source.split("\n")]
    line = start[0] + 2
    around = _around(source, (line, len(lines[line][: start[1]].encode(errors="replace"))), old)
    if not any(isinstance(node, ast.stmt) for node in around):
        return Weight(worth)
    site = _Site(operator or "", old, new, around, lines, line)
    minor = next((reason for reason, applies in _MINOR.items() if applies(site)), None)
    is_doubtful = any(applies(site) for applies in _DOUBTFUL)
    return Weight(worth * (DOUBTED if is_doubtful else 1), minor, is_doubtful, _skips_shortcut(site))


def _around(source: str, first: tuple[int, int], old: str) -> list[ast.AST]:
    """Find the nodes that hold all of the text that starts at `first`."""
    old = old.rstrip()
    last = (
        first[0] + old.count("\n"),
        len(old.rpartition("\n")[2].encode(errors="replace")) + first[1] * ("\n" not in old),
    )

    def holds(node: ast.AST) -> bool:
        if not isinstance(node, ast.stmt | ast.expr | ast.ExceptHandler | ast.keyword):
            return any(map(holds, ast.iter_child_nodes(node)))
        decorators = getattr(node, "decorator_list", ())
        start = (decorators[0].lineno, 0) if decorators else (node.lineno, node.col_offset)
        return start <= first and last <= (node.end_lineno or 0, node.end_col_offset or 0)

    found: list[ast.AST] = []
    node: ast.AST | None = subject_tree(source)
    while node and (node := next(filter(holds, ast.iter_child_nodes(node)), None)):
        found += [node] if getattr(node, "lineno", 0) != 1 else []  # Line 1 only indents the subject.
    return found


def _call_of(statement: ast.AST) -> ast.Call | None:
    value = statement.value if isinstance(statement, ast.Expr) else None
    value = value.value if isinstance(value, ast.Await) else value
    return value if isinstance(value, ast.Call) else None


def _is_uncovered(site: _Site) -> bool:
    headers = [node.lineno for node in site.around if isinstance(node, ast.stmt | ast.ExceptHandler)]
    guarded = [node.lineno for node in site.decided if isinstance(node, ast.stmt)] if site.branch else []
    is_marked = any(_NO_COVER.search(site.lines[line]) for line in [site.line, *headers, *_else_lines(site)])
    return is_marked or (bool(guarded) and all(_NO_COVER.search(site.lines[line]) for line in guarded))


def _else_lines(site: _Site) -> list[int]:
    """Find the lines of the `else:` clauses that hold the edit, which have no nodes of their own."""
    found = []
    for outer, inner in zip(site.around, site.around[1:], strict=False):
        if isinstance(orelse := getattr(outer, "orelse", None), list) and inner in orelse:
            above = range(orelse[0].lineno - 1, 1, -1)
            found += [line for line in above if site.lines[line].lstrip().startswith("else")][:1]
    return found


def _cannot_happen(site: _Site) -> bool:
    def is_guard(statement: ast.AST) -> bool:
        if isinstance(statement, ast.Raise) and statement.exc:
            return last_name(statement.exc) == "AssertionError" or bool(_CANNOT_HAPPEN.search(ast.unparse(statement)))
        return isinstance(statement, ast.Assert) or last_name(_call_of(statement)) == "assert_never"

    return all(map(is_guard, site.branch.body if site.branch else site.decided))


def _is_abstract(site: _Site) -> bool:
    statement = site.statement
    is_only = any(statement is function.body[-1] for function in site.functions)
    return is_only and isinstance(statement, ast.Raise) and last_name(statement.exc) == "NotImplementedError"


def _is_metadata(site: _Site) -> bool:
    def sets_it(statement: ast.AST) -> bool:
        if isinstance(statement, ast.Assign | ast.AnnAssign | ast.AugAssign):
            return all(_METADATA.fullmatch(last_name(target)) for target in targets_of(statement))
        return last_name(_call_of(statement)) in _COPIES_METADATA

    if site.operator == "remove_decorator" and re.match(r"@(\w+\.)?(wraps|final|override|abstractmethod)\b", site.old):
        return True
    return all(map(sets_it, site.decided))


def _is_deprecation(statement: ast.AST) -> bool:
    call = _call_of(statement)
    return call is not None and "deprecat" in ast.unparse(call).lower()


def _only_warns(site: _Site) -> bool:
    is_stack_level = any(isinstance(node, ast.keyword) and node.arg == "stacklevel" for node in site.around)
    statements = [one for one in site.decided if not isinstance(one, ast.Import | ast.ImportFrom | ast.Pass)]
    return is_stack_level or (bool(statements) and all(map(_is_deprecation, statements)))


def _is_deprecated(site: _Site) -> bool:
    """Whether the edit is in a block that warns of its own deprecation, or in the condition that leads there."""
    holders = [node for node in site.around if isinstance(node, Function | ast.If)]
    blocks = [node.body for node in holders if node is site.branch or any(one in site.around for one in node.body)]
    return any(_is_deprecation(statement) for block in blocks for statement in block)


def _only_logs(site: _Site) -> bool:
    def logs(statement: ast.AST) -> bool:
        if isinstance(statement, ast.If | ast.For):
            return all(map(logs, [*statement.body, *statement.orelse]))
        if not (call := _call_of(statement)):
            return False
        *receivers, name = dotted_name(call).split(".")
        if name == "warn" and receivers in ([], ["warnings"]):  # A warning is behaviour that callers see.
            return False
        is_logger = any(re.fullmatch(r"(?i)(.*_)?(log|logger|logging)", one) for one in receivers)
        return is_logger or (bool(_LOG_CALL.fullmatch(name)) and _ARITHMETIC.isdisjoint(receivers))

    return all(map(logs, site.decided))


def _checks_platform(site: _Site) -> bool:
    """Whether it edits a condition or a flag that is the same in every test on one machine."""
    statement = site.statement
    decides = statement.test if isinstance(statement, ast.If) else statement
    is_flag = isinstance(statement, ast.Assign | ast.AnnAssign) and not site.functions
    return (is_flag or isinstance(statement, ast.If)) and bool(_PLATFORM.search(ast.unparse(decides)))


def _is_row(site: _Site) -> bool:
    def rows(node: ast.AST) -> int:
        if isinstance(node, ast.Call) and last_name(node) == "dict":
            return len(node.keywords)
        return len(node.values if isinstance(node, ast.Dict) else node.elts) if isinstance(node, Display) else 0

    return any(rows(node) > _TABLE_ROWS for node in site.around)


def _is_for_speed(site: _Site) -> bool:
    statement = site.statement
    decorators = [one for function in site.functions for one in function.decorator_list if one in site.around]
    if site.operator == "remove_caching" or any(last_name(one) in _CACHES for one in decorators):
        return True
    if not isinstance(branch := site.branch, ast.If):
        return False
    nearby = site.lines[getattr(statement, "lineno", 1) - 1 : branch.body[0].lineno + 1]
    takes_long_way = site.new == "False" and isinstance(branch.body[-1], ast.Return | ast.Continue | ast.Break)
    return takes_long_way and any(map(_FOR_SPEED.search, nearby))


_MINOR: dict[str, Callable[[_Site], bool]] = {
    "marked `# pragma: no cover`": _is_uncovered,
    "an `assert`, or a guard against what cannot happen": _cannot_happen,
    "an abstract method": _is_abstract,
    "metadata": _is_metadata,
    "a deprecation": lambda site: _only_warns(site) or _is_deprecated(site),
    "logging": _only_logs,
    PLATFORM_CHECK: _checks_platform,
    "a row of a table": _is_row,
    "it changes only speed": _is_for_speed,
}


def _is_wording(site: _Site) -> bool:
    """Whether the edit changes only a message."""
    is_message = isinstance(site.statement, ast.Raise) or site.within(ast.JoinedStr)
    return is_message and site.operator in ("replace_string", "replace_message", "drop_format", "unwrap_call")


def _skips_shortcut(site: _Site) -> bool:
    branch = site.branch
    is_exit = isinstance(branch, ast.If) and isinstance(branch.body[-1], ast.Return | ast.Continue | ast.Break)
    return is_exit and site.new == "False"


def _is_shortcut(site: _Site) -> bool:
    """Whether it turns off an early way out, after which the long way often gives the same."""
    return _skips_shortcut(site) or site.operator in ("remove_return", "swap_loop_exit")


def _is_raised_anyway(site: _Site) -> bool:
    """Whether it takes out a `raise`, and the function or Python raises the very same further down."""
    statement = site.statement
    if site.operator != "remove_raise" or not (isinstance(statement, ast.Raise) and statement.exc and site.functions):
        return False
    if last_name(statement.exc) in _RAISED_BY_PYTHON:
        return True
    raises = (node for node in ast.walk(site.functions[-1]) if isinstance(node, ast.Raise))
    return ast.dump(statement.exc) in (ast.dump(one.exc) for one in raises if one.exc and one.lineno > statement.lineno)


def _is_first_addition(site: _Site) -> bool:
    """Whether it overwrites a variable that has only just been given its first, empty value."""
    statement = site.statement
    is_local = isinstance(statement, ast.AugAssign) and isinstance(statement.target, ast.Name) and site.functions
    if site.operator != "drop_accumulation" or not is_local or site.within(ast.For) or site.within(ast.While):
        return False
    name = last_name(statement.target)  # type: ignore[attr-defined]
    above = [line for line in site.lines[site.functions[-1].lineno : site.line] if re.search(rf"\b{name}\b", line)]
    return len(above) == 1 and bool(_EMPTY_VALUE.search(above[0]))


def _is_always_done(site: _Site) -> bool:
    """Whether a step that was only spared where it is needless is now always taken."""
    branch = site.branch
    return isinstance(branch, ast.If) and site.new == "True" and not branch.orelse


def _is_placeholder(site: _Site) -> bool:
    """Whether it edits a first value, or a false one that `None` stands in for."""
    value = getattr(site.statement, "value", None)
    is_empty = is_none(value) or (isinstance(value, ast.Constant) and not value.value)
    return is_empty and site.operator in ("remove_assignment", "assign_none", "return_none", "return_something")


def _is_clamp(site: _Site) -> bool:
    """Whether it moves the limit in `if a > b: a = b`, where both ways give the same."""
    branch = site.branch
    if site.operator != "shift_boundary" or not isinstance(branch, ast.If) or not isinstance(branch.test, ast.Compare):
        return False
    sides, first = {ast.unparse(one) for one in (branch.test.left, *branch.test.comparators)}, branch.body[0]
    return isinstance(first, ast.Assign | ast.Return) and first.value is not None and ast.unparse(first.value) in sides


def _is_housekeeping(site: _Site) -> bool:
    """Whether it takes out a call that only frees something, or that sets up a base class which needs none."""
    call = _call_of(site.statement)
    if site.operator != "remove_call" or not call:
        return False
    return last_name(call) in _TIDYING or site.old.startswith("super().__init__(")


def _only_moves_a_tie(site: _Site) -> bool:
    """Whether it tells only between values that are as good as never equal, or in either letter case alike."""
    is_random = site.operator == "shift_boundary" and "random()" in ast.unparse(site.around[-1])
    is_case = site.operator == "swap_synonym" and site.old.endswith(("lower", "upper", "casefold"))
    return is_random or is_case


_DOUBTFUL: tuple[Callable[[_Site], bool], ...] = (
    _is_wording,
    _is_shortcut,
    _is_always_done,
    _is_placeholder,
    _is_clamp,
    _is_raised_anyway,
    _is_first_addition,
    _is_housekeeping,
    _only_moves_a_tie,
)
