"""Operators from a new file of ours, and from plugins."""

import ast
import importlib
import shutil
import sys
from pathlib import Path

import pytest

import testmettle
from testmettle.model.errors import UserError
from testmettle.mutation.nodes import changed
from testmettle.mutation.operators import OPERATORS, add_operator
from testmettle.mutation.operators.base import operator
from testmettle.mutation.operators.foreign import foreign_operator

NEW_FILE = '''
import ast
from .base import operator
from .logic import drop_not

@operator(examples={"a": ["b"]})
def rename(node: ast.Name):
    """Survives when nobody looks."""
    yield ast.Name("b")
'''


def test_a_new_file_is_all_that_an_operator_needs(tmp_path, monkeypatch):
    for package in ("model", "mutation"):
        shutil.copytree(Path(testmettle.__file__).with_name(package), tmp_path / "extended" / package)
    (tmp_path / "extended/mutation/operators/added.py").write_text(NEW_FILE)
    monkeypatch.syspath_prepend(tmp_path)

    try:
        assert list(importlib.import_module("extended.mutation.operators").OPERATORS) == [*OPERATORS, "rename"]
    finally:
        for name in [name for name in sys.modules if name.partition(".")[0] == "extended"]:
            del sys.modules[name]


@pytest.fixture
def mutants(module):
    def apply(made, source):
        add_operator(made)
        try:
            return module(source).mutants(made.name)
        finally:
            del OPERATORS[made.name]

    return apply


def taking(kind, propose):
    def custom(node: kind):
        """Survives
        somehow."""
        yield from propose(node)

    return custom


@pytest.mark.parametrize(
    ("kind", "new", "source", "mutant"),
    [
        (ast.Call, lambda node: ast.UnaryOp(ast.Not(), node), "x = a() + b", "x = (not a()) + b"),
        (ast.UnaryOp, lambda node: changed(node, op=ast.Invert()), "x = -a", "x = ~a"),
        (ast.UnaryOp, lambda node: changed(node, operand=ast.Name("b")), "x = - a", "x = - b"),
        (ast.BinOp, lambda node: changed(node, op=ast.MatMult()), "x = a*b", "x = a@b"),
        (ast.BinOp, lambda node: changed(node, op=ast.Mod()), "x = a*b", "x = a%b"),
        (ast.BinOp, lambda node: changed(node, op=ast.Pow()), "x = -a*b", "x = (-a)**b"),
        (ast.BinOp, lambda node: changed(node, op=ast.BitXor()), "x = a*b", "x = a^b"),
        (ast.Delete, lambda node: ast.Assign(node.targets, ast.Constant(None)), "del a.b", "a.b = None"),
    ],
)
def test_one_of_ours_may_yield_any_kind_of_node(mutants, kind, new, source, mutant):
    assert mutants(operator(examples={})(taking(kind, lambda node: [new(node)])), source) == [mutant]


@pytest.mark.parametrize(
    ("kind", "new", "source", "found"),
    [
        (ast.Call, " a + b ", "x = f() * c", ["x = (a + b) * c"]),
        (ast.Call, "a+b", "x = f() + c", ["x = a+b + c"]),
        (ast.Call, "a, b", "x = [f()]", ["x = [(a, b)]"]),
        (ast.Call, "()", "x = [f()]", ["x = [()]"]),
        (ast.Call, "{a}", "x = f'{f()}', f()", ["x = f'{ {a}}', f()", "x = f'{f()}', {a}"]),
        (ast.Call, "a  # Why.", "x = f(), b", ["x = a, b"]),
        (ast.Call, "(a\n+b)", "x = f()", ["x = a + b"]),
        (ast.Call, ast.Constant(1), "x = f()", ["x = 1"]),
        (ast.Call | ast.List, "a", "x = f(), []", ["x = a, []", "x = f(), a"]),
        (ast.Expr, "", "f()", ["pass"]),
        (ast.Expr, "a=1", "f()", ["a=1"]),
        (ast.Expr, "if a:\n\tb()", "def f():\n  g()", ["def f():\n  if a:\n      b()"]),
        (ast.Expr, ast.Assign([ast.Name("a")], ast.Name("b")), "f()", ["a = b"]),
        (ast.Expr, "pass", "def f(): yield", []),
        (ast.Expr, "yield 1", "def f(): yield", ["def f(): yield 1"]),
        (ast.stmt, "pass", "if a: b()", ["if a: pass"]),
        (ast.stmt, "pass", "match a:\n  case 1: b()", ["match a:\n  case 1: pass"]),
        (ast.AST, "a", "a[:]", ["a"]),
        (ast.expr, "a", "[*a]", ["a"]),
        (ast.expr, "a", "f'{a:>3}'", ["a"]),
    ],
)
def test_a_plugins_operator_may_yield_text_or_nodes(mutants, kind, new, source, found):
    assert mutants(foreign_operator(taking(kind, lambda node: [new])), source) == found


def test_a_plugins_operator_gets_a_copy_and_may_return_nothing(mutants):
    def swap(node: ast.Call):
        if node.args:
            node.args[0].id += "_"
            return [node]
        return None

    made = foreign_operator(swap)

    assert mutants(made, "f(a), g(), a") == ["f(a_), g(), a"]
    assert (made.name, made.summary, made.default, made.examples) == ("swap", "", True, {})
    assert foreign_operator(taking(ast.Call, None)).summary == "Survives somehow."


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda node: [], "`<lambda>` as an operator, which is no named function"),
        (3, "`3` as an operator"),
        (len, "`len` has no parameter `node`"),
        (taking(int, None), "takes <class 'int'>, which is no expression"),
        (taking(list[int], None), "takes list"),
        (taking(ast.If, None), "takes .*If"),
        (taking(ast.Call | ast.Match, None), "takes .*Match"),
        (taking(ast.Call, lambda node: [1 / 0]), r"`custom` failed on `f\(\)`: ZeroDivisionError"),
        (taking(ast.Call, lambda node: [3]), "yielded 3, which is neither text nor a node"),
        (taking(ast.Call, lambda node: ["a b"]), "SyntaxError"),
    ],
)
def test_a_faulty_operator_is_named(mutants, function, message):
    with pytest.raises(UserError, match=f"{message}.* Correct the plugin"):
        mutants(foreign_operator(function), "f()")


@pytest.mark.parametrize("name", ["drop_not", "all"])
def test_a_name_cannot_be_taken_twice(name):
    function = taking(ast.Call, None)
    function.__name__ = name

    with pytest.raises(UserError, match=f"^A plugin offers the operator `{name}`, and that name is taken. Rename it"):
        add_operator(foreign_operator(function))
