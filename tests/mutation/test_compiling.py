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


@pytest.mark.parametrize(
    ("source", "count"),
    [
        ("if a:\n  def f(): pass\nelif b: x = 1\nelse: x = 1", 2),
        ("try: x = 1\nexcept A: x = 1\nexcept B[1]:\n  def f(): pass\nelse: x = 1\nfinally: x = 1", 5),
        ("try: x = 1\nfinally: x = 1", 2),
        ("for a in b:\n  def f(): pass\n  if a > 1: break\nelse:\n  x = 1", 2),
        ("while a:\n\tclass A:\n\t\tdef f(): return 1\n\tif a > 1: continue", 2),
        ("@a(1)\nclass A:\n  pass", 1),
        ("elif_ = 1\ntry_ = 1\n[elsewhere] = 1", 3),
    ],
)
def test_a_part_of_a_compound_statement_compiles_alone(module, source, count):
    assert len(module(source).mutations("increment_number")) == count


@pytest.mark.parametrize("first", ["from __future__ import annotations", "from __future__ import division", "import a"])
def test_a_function_compiles_alone_as_it_does_in_its_module(module, first):
    found = module(f"""
        {first}
        import os.path, sys as system
        from re import annotations, scanner
        def other():
            import rows
        class A:
            def f(self):
                def g(n: int): pass
                return os.getcwd(), system.exit(), scanner.scan(), rows.pop(), self.__hidden, super()
    """)
    subject = found.subjects[-1]

    alone = code_named("f", Unit(found.file, found.tree, subject).compile(subject.source, "cart.py"))

    assert alone == code_named("f", compile(found.file.text, "cart.py", "exec"))
