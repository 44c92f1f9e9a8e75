from types import CodeType

import pytest

from testmettle.mutation.compiling import Unit, signature


def code_named(name, code):
    nested = [constant for constant in code.co_consts if isinstance(constant, CodeType)]
    return code if code.co_name == name else next(filter(None, (code_named(name, inner) for inner in nested)), None)


def test_a_mutated_method_can_be_swapped_into_the_live_class(module):
    found = module("""
        from __future__ import annotations
        class Base:
            def sides(self): return 3
        if True:
            class Square(Base):
                __extra = 1
                def sides(self):
                    def helper(n: Undefined): return n
                    return helper(super().sides()) + self.__extra
    """)
    namespace = {}
    exec(found.file.text, namespace)
    live = namespace["Square"].sides
    [mutation] = found.mutations("swap_arithmetic")

    compiled = Unit(found.file, found.tree, mutation.subject).compile(mutation.source, "cart.py")
    live.__code__ = code_named("sides", compiled)

    assert namespace["Square"]().sides() == 2
    assert (live.__code__.co_filename, live.__code__.co_firstlineno) == ("cart.py", 7)


def test_a_unit_holds_no_other_subject(module):
    found = module("def first(): ...\ndef second(): ...")
    compiled = Unit(found.file, found.tree, found.subjects[1]).compile(found.subjects[1].source, "cart.py")

    assert code_named("first", compiled) is None
    assert code_named("second", compiled).co_firstlineno == 2


def signature_of(source, filename="a.py"):
    return signature(compile(source, filename, "exec"))


def test_a_signature_ignores_where_code_stands():
    assert signature_of("def f(n): return n + 1") == signature_of("\n\ndef f(n):  return (n)+1", "b.py")


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("x = 1", "x = 1.0"),
        ("x = 1", "x = True"),
        ("x = 0.0", "x = -0.0"),
        ("x = (1, (2,))", "x = (1, (2.0,))"),
        ("x in {1, 2}", "x in {True, 2}"),
        ("x = 'a'", "x = b'a'"),
        ("x = a", "x = b"),
        ("def f(): return lambda: 1", "def f(): return lambda: 2"),
        ("def f(a): ...", "def f(*a): ..."),
        ("def f(a): ...", "def f(a, /): ..."),
    ],
)
def test_a_signature_tells_apart(one, other):
    assert signature_of(one) != signature_of(other)
