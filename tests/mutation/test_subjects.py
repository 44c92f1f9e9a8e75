import pytest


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


@pytest.mark.parametrize(
    ("source", "sources"),
    [
        ("if sys.version_info < (3, 11):\n    import a\nelse:\n    A = 1", None),
        ("if TYPE_CHECKING:\n    A = 1\nelse:\n    import a", []),
        ("if not TYPE_CHECKING:\n    import a\nelse:\n    A = 1", []),
        ("if sys.version_info < (3, 11):\n    def f(): 1", ["    def f(): 1"]),
        ("if TYPE_CHECKING:\n    A = 1\nelse:\n    def f(): 1", ["    def f(): 1"]),
        ("class A: pass", []),
        ("class A(make()): pass", None),
        ("class A(flag=1): pass", None),
        ("@register\nclass A: pass", None),
        ("class A: \\\n  b = 1", None),
        ("class A:  # \\\n  b = 1", ["  b = 1"]),
        ("@(\n  a\n)\ndef f(): 1", None),
        ("A = 1 \\\n  \\\n\nB = 2", ["A = 1 \\\n  \\\n", "B = 2"]),
        ("A = 1  # \\\nB = 2", ["A = 1  # \\", "B = 2"]),
        ("while a:\n\n  # Why.\n  def f(): 1", ["while a:", "  def f(): 1"]),
        ("for a in b:\n  def f(): 1\nelse: \\\n  B = 2", ["for a in b:", "  def f(): 1", "else: \\\n  B = 2"]),
        ("with a:\n  if b:\n    def f(): 1", ["with a:", "  if b:", "    def f(): 1"]),
        ("if a: pass\nelse:\n  def f(): 1", ["if a: pass", "  def f(): 1"]),
        ("if a:\n  def f(): 1\n  # \\\nelse: B = 2", ["if a:", "  def f(): 1", "else: B = 2"]),
        ("try: import a\nexcept:\n  def f(): 1\nfinally:\n  B = 2", ["  def f(): 1", "  B = 2"]),
        ("try: A = 1\nfinally:\n  def f(): 1", ["try: A = 1", "  def f(): 1"]),
        ("match a:\n  case 1:\n    def f(): 1\n  case 2: B = 2", ["    def f(): 1"]),
    ],
)
def test_the_lines_of_each_subject(module, source, sources):
    """None stands for the whole source."""
    assert [subject.source for subject in module(source).subjects] == ([source] if sources is None else sources)


def test_a_header_is_named_for_its_class(module):
    found = module("class A:\n  @b\n  class C:\n    if d: e[f], g = 1\n    else:\n      def h(): 1")

    assert [(one.name, one.is_function) for one in found.subjects] == [
        ("A.C", False),
        ("A.C.g", False),
        ("A.C.h", True),
    ]
