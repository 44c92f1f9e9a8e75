def outline(module):
    return [(subject.name, subject.first_line, subject.last_line) for subject in module.subjects]


def test_a_function_is_one_subject_with_its_decorators_and_all_it_nests(module):
    [subject] = module("""
        import functools

        @functools.wraps(print)
        async def outer():  # Why.
            def inner(): ...
            class Local: ...
    """).subjects

    assert subject.identification == "shop.cart:outer:shop/cart.py:3"
    assert subject.is_function
    assert subject.source == (
        "@functools.wraps(print)\nasync def outer():  # Why.\n    def inner(): ...\n    class Local: ..."
    )


def test_a_statement_is_named_for_what_it_binds(module):
    found = module("""
        LIMIT = 3
        low, high = 1, 2
        double = lambda n: n * 2
        PRICES["tea"] = 4
        register(LIMIT)
        class Cart:
            size: int = 1
            register(size)
            class Line:
                def total(self): ...
    """)

    names = ["LIMIT", "low", "double", "<module>", "<module>", "Cart.size", "Cart", "Cart.Line.total"]
    assert [subject.name for subject in found.subjects] == names
    assert [subject.name for subject in found.subjects if subject.is_function] == ["Cart.Line.total"]


def test_statements_that_share_a_line_are_one_subject(module):
    found = module("import os; a = 1; b = (\n    2); c = 3; \\\n  d = 4\ne = 5\nclass Tiny: x = 1; y = 2\n")

    assert outline(found) == [("a", 1, 3), ("e", 4, 4), ("Tiny", 5, 5)]


def test_subjects_of_one_name_differ_in_their_identification(module):
    found = module("""
        class Cart:
            @property
            def size(self): return 1
            @size.setter
            def size(self, n): self.n = n
    """)

    assert [s.identification for s in found.subjects] == [f"shop.cart:Cart.size:shop/cart.py:{n}" for n in (2, 4)]


def test_a_block_that_defines_nothing_is_one_subject(module):
    assert outline(module("if FAST:\n    LIMIT = 1\nelse:\n    LIMIT = 2\n")) == [("<module>", 1, 4)]


def test_a_block_with_definitions_is_divided(module):
    found = module("""
        if FAST:
            def total(): return 1
        elif (SLOW
              or SAFE):
            # Why.
            LIMIT = 2
        else: LIMIT = 3
        try:
            from speedups import add
        except ImportError:
            def add(): return 4
    """)

    assert outline(found) == [
        ("<module>", 1, 1),
        ("total", 2, 2),
        ("<module>", 3, 4),
        ("LIMIT", 6, 6),
        ("LIMIT", 7, 7),
        ("<module>", 10, 10),
        ("add", 11, 11),
    ]
    assert found.changed_lines("force_condition") == ["if True:", "if False:", "elif (True):", "elif (False):"]


def test_a_class_header_is_a_subject_when_it_runs_code(module):
    found = module("""
        @dataclass(frozen=True)
        class Price(Base, strict=True):
            cents: int
        class Plain(Base):
            pass
    """)

    assert outline(found) == [("Price", 1, 2)]
    assert found.changed_lines("flip_boolean") == ["@dataclass(frozen=False)", "class Price(Base, strict=False):"]
