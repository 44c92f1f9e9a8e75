"""Rewrites code so that a `Guard` is asked before each step that could run other code or change something. Pure."""

import ast
from collections.abc import Collection, Iterable, Iterator, Sequence
from types import CodeType

from .edits import Stored

GUARD = "__guard__"
GIVE_UP = f"{GUARD}.give_up()"
TESTED = "testable"
# Powers and left shifts are missing, since they can take any time.
ARITHMETIC = {ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.FloorDiv: "//", ast.Mod: "%", ast.RShift: ">>"}
ARITHMETIC |= {ast.BitAnd: "&", ast.BitOr: "|", ast.BitXor: "^"}
# Each with the checks of its left and its right operand.
COMPARISONS: dict[type[ast.cmpop], tuple[str, str, str]] = {
    ast.Is: ("is", "", ""),
    ast.IsNot: ("is not", "", ""),
    ast.Eq: ("==", "comparable", "comparable"),
    ast.NotEq: ("!=", "comparable", "comparable"),
    ast.In: ("in", "comparable", "searchable"),
    ast.NotIn: ("not in", "comparable", "searchable"),
    ast.Lt: ("<", "plain", "plain"),
    ast.LtE: ("<=", "plain", "plain"),
    ast.Gt: (">", "plain", "plain"),
    ast.GtE: (">=", "plain", "plain"),
}


def guarded(node: ast.AST | None) -> str:
    """Give the text of an expression that has the node's value, or else gives up."""
    match node:
        case None:
            return "None"
        case ast.Constant():
            return f"({ast.unparse(node)})"
        case ast.Name(id=name) | Stored(target=ast.Name(id=name)) if not _needs_class(name):
            return name
        case ast.Attribute(value=owner, attr=name) if not _needs_class(name):
            return f"{GUARD}.attribute({guarded(owner)}, {name!r})"
        case Stored(target=ast.Attribute(value=owner, attr=name)) if not _needs_class(name):
            return f"{GUARD}.stored({guarded(owner)}, {name!r})"
        case ast.Subscript(value=owner, slice=key):
            return f"{GUARD}.item({guarded(owner)}, {guarded(key)})"
        case Stored(target=ast.Subscript(value=owner, slice=key)):
            return f"{GUARD}.stored_item({guarded(owner)}, {guarded(key)})"
        case ast.Slice(lower=lower, upper=upper, step=step):
            return f"{GUARD}.span({guarded(lower)}, {guarded(upper)}, {guarded(step)})"
        case ast.Tuple(elts=items):
            return f"({_listed(items, '')})"
        case ast.List(elts=items):
            return f"[{_listed(items, '')}]"
        case ast.Set(elts=items):
            return f"{{{_listed(items, 'comparable')}}}"
        case ast.Dict(keys=[]):
            return "{}"
        case ast.Call(func=function, args=arguments, keywords=keywords) if all(one.arg for one in keywords):
            named = "".join(f"{one.arg}={guarded(one.value)}, " for one in keywords)
            return f"{GUARD}.call({_listed([function, *arguments], '')}{named})"
    return _operation(node)


def _operation(node: ast.AST | None) -> str:
    match node:
        case ast.BoolOp(op=operator, values=[*tested, last]):
            word = "and" if isinstance(operator, ast.And) else "or"
            return f"({''.join(f'{_checked(one, TESTED)} {word} ' for one in tested)}{guarded(last)})"
        case ast.IfExp(test=test, body=body, orelse=otherwise):
            return f"({guarded(body)} if {_checked(test, TESTED)} else {guarded(otherwise)})"
        case ast.UnaryOp(op=ast.Not(), operand=operand):
            return f"(not {_checked(operand, TESTED)})"
        case ast.UnaryOp(op=ast.USub(), operand=operand):
            return f"(-{_checked(operand, 'number')})"
        case ast.BinOp(left=left, op=ast.Add(), right=right):
            return f"({_checked(left, 'plain')} + {_checked(right, 'plain')})"
        case ast.BinOp(left=left, op=operator, right=right) if type(operator) in ARITHMETIC:
            return f"({_checked(left, 'number')} {ARITHMETIC[type(operator)]} {_checked(right, 'number')})"
        case ast.Compare(left=left, ops=[operator], comparators=[right]):
            sign, left_check, right_check = COMPARISONS[type(operator)]
            return f"({_checked(left, left_check)} {sign} {_checked(right, right_check)})"
        case ast.Compare(left=left, ops=operators, comparators=others):
            signs = (COMPARISONS[type(operator)][0] for operator in operators)
            links = (f" {sign} {_checked(other, 'plain')}" for sign, other in zip(signs, others, strict=True))
            return f"({_checked(left, 'plain')}{''.join(links)})"
    return GIVE_UP


def _checked(node: ast.expr, check: str) -> str:
    is_known = isinstance(node, ast.Constant) and type(node.value) is int
    is_known |= check == TESTED and isinstance(node, ast.Compare)
    return guarded(node) if is_known or not check else f"{GUARD}.{check}({guarded(node)})"


def _listed(nodes: Sequence[ast.expr], check: str) -> str:
    return "".join(f"{_checked(node, check)}, " for node in nodes)


def _needs_class(name: str) -> bool:
    """Say whether the compiler gives the name its meaning from the class that it is in."""
    return name == "__class__" or (name.startswith("__") and not name.endswith("__"))


def guarded_function(function: ast.FunctionDef, code: CodeType, site: int) -> str:
    """Give the text of a function that takes a guard first, and returns what this one does or else gives up.

    `code` is the function's own, and `site` is any of its sites.
    """
    arguments = function.args
    words = [GUARD, *(one.arg for one in arguments.posonlyargs), "/", *(one.arg for one in arguments.args)]
    words += [f"*{arguments.vararg.arg}"] if arguments.vararg else ["*"] if arguments.kwonlyargs else []
    words += [one.arg for one in arguments.kwonlyargs]
    words += [f"**{arguments.kwarg.arg}"] if arguments.kwarg else []
    variables = {*code.co_varnames, *code.co_cellvars}
    # The last line never runs. It keeps local the names that only statements which are left out would bind.
    body = [f"{GUARD}.enter({site})", *_block(function.body, variables), "return", f"del ({', '.join(variables)})"]
    return "\n".join([f"def {GUARD}({', '.join(words)}):", *_indented(body)])


def _block(statements: Sequence[ast.stmt], variables: Collection[str]) -> Iterator[str]:
    for statement in statements:
        lines = list(_statement(statement, variables))
        yield from lines
        if lines == [GIVE_UP]:
            return
    yield "pass"


def _statement(statement: ast.stmt, variables: Collection[str]) -> Iterator[str]:
    match statement:
        case ast.Pass():
            pass
        case ast.Return(value=value):
            yield f"return {guarded(value)}"
        case ast.Expr(value=value):
            yield guarded(value)
        case ast.Assign(targets=[ast.Name(id=name)], value=value) if name in variables:
            yield f"{name} = {guarded(value)}"
        case ast.AugAssign(target=ast.Name(id=name) as target, op=operator, value=value) if name in variables:
            yield f"{name} = {guarded(ast.BinOp(target, operator, value))}"
        case ast.Assert(test=test):
            yield f"{_checked(test, TESTED)} or {GIVE_UP}"
        case ast.If(test=test, body=body, orelse=otherwise):
            yield from (f"if {_checked(test, TESTED)}:", *_indented(_block(body, variables)))
            yield from ("else:", *_indented(_block(otherwise, variables)))
        case ast.Try(body=body, handlers=[ast.ExceptHandler(name=None) as handler], orelse=[], finalbody=[]):
            yield from ("try:", *_indented(_block(body, variables)))
            yield f"except {guarded(handler.type) if handler.type else ''}:"
            yield from _indented(_block(handler.body, variables))
        case _:
            yield GIVE_UP


def _indented(lines: Iterable[str]) -> list[str]:
    return [f" {line}" for line in lines]
