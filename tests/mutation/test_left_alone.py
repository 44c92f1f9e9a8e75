import sys

import pytest

from testmettle.core.errors import UserError


@pytest.mark.parametrize(
    "source",
    [
        '"""A docstring."""\nimport os\nfrom sys import argv',
        '__all__ = ["a"]\n__all__ += ["b"]\n__all__.append("c")\n__version__ = "1.0"',
        'T = TypeVar("T", bound="Cart")\nId = typing.NewType("Id", int)',
        'Mode = Literal["r", 1]\nKey = str | None\nRows = list[tuple[int, "Row"]]\nSize: TypeAlias = "int"',
        "if TYPE_CHECKING:\n    LIMIT = 3\n    def f(): return 1",
        "@typing.overload\ndef f(n: int = 1) -> int: ...",
        'logger = logging.getLogger("shop")',
        'class Cart:\n    """A docstring."""\n    __slots__ = ("size",)\n    size: Annotated[int, 3]',
    ],
)
def test_a_declaration_is_no_subject(module, source):
    assert module(source).subjects == []


@pytest.mark.parametrize(
    "source",
    [
        'def f(n: Literal[1], *rest: "Row") -> Literal[True]:\n    """A docstring."""\n    m: Literal[2]',
        'def f(self):\n    self._log.warning("%d left", n - 1)\n    logging.info("done")',
        'def f():\n    if logger.isEnabledFor(10):\n        logger.debug("x")',
        "def f():\n    if typing.TYPE_CHECKING:\n        check(1)",
        'if __name__ == "__main__":\n    pass',
        "if sys.version_info[:2] >= (3, 11):\n    import tomllib",
    ],
)
def test_nothing_is_mutated_in(module, source):
    assert module(source).changed_lines("all") == []


@pytest.mark.skipif(sys.version_info < (3, 12), reason="the syntax is newer")
def test_type_parameters_and_aliases_are_left_alone(module):
    assert module('type Mode = Literal["r"]\ndef f[T: (int, "Row")](): ...').changed_lines("all") == []


@pytest.mark.parametrize(
    ("source", "mutant"),
    [
        ("x = math.log(n + 1)", "x = math.log(n - 1)"),
        ("catalog.info(n + 1)", "catalog.info(n - 1)"),
        ("x = list[n + 1]", "x = list[n - 1]"),
        ("if TYPE_CHECKING:\n    x = n + 2\nelse:\n    x = n + 1", "x = n - 1"),
        ("if not TYPE_CHECKING:\n    x = n + 1\nelse:\n    x = n + 2", "x = n - 1"),
        ('if __name__ == "__main__":\n    main(n + 1)', "main(n - 1)"),
        ("if sys.version_info >= (3, 10 + 1):\n    x = n + 1", "x = n - 1"),
        ('raise ValueError(f"{n + 1} is too many")', 'raise ValueError(f"{n - 1} is too many")'),
    ],
)
def test_what_only_resembles_a_declaration_is_mutated(module, source, mutant):
    assert module(source).changed_lines("swap_arithmetic") == [mutant]


def test_only_the_value_of_a_cast_is_mutated(module):
    assert module('use(cast("Row", 1))').changed_lines("replace_string", "increment_number") == ['use(cast("Row", 2))']


@pytest.mark.parametrize(
    "body",
    [
        'raise ValueError("no %s" % "way")',
        'message = f"no {way!r}"',
        'length_error = "no %s" % way',
        'msg_list.append("no way")',
        'errors.append(ParseError("no way"))',
        'warnings.warn("no way", category=Old, stacklevel=2)',
        'assert way, "no way"',
        'add(help="no way")',
        'def __repr__(self): use("<Cart>")',
    ],
)
def test_wording_is_mutated_only_on_request(module, body):
    found = module(f"def f():\n    {body}")

    assert found.changed_lines("replace_string", "drop_format", "default_argument", "increment_number") == []
    assert found.changed_lines("replace_message") != []


def test_an_error_may_lose_its_data_but_not_its_wording(module):
    found = module('raise Expired(reason="too old", age=age)')

    assert found.changed_lines("default_argument") == ['raise Expired(reason="too old")']


def test_a_hash_is_not_made_weaker(module):
    source = "def {}(self): return hash((self.a, self.b)) ^ 7"

    assert module(source.format("__hash__")).changed_lines("drop_element", "swap_bitwise") == []
    assert len(module(source.format("checksum")).changed_lines("drop_element", "swap_bitwise")) == 3


def test_a_pragma_protects_its_line(module):
    found = module("""
        def f():
            use(1)  # pragma: no mutate
            use(2, "# pragma: no mutate")
            use(3)  # noqa  # pragma: no cover, no mutate
            use(
                4,  # pragma: no mutate
                5,
            )
    """)

    assert [mutation.line for mutation in found.mutations("increment_number")] == [3, 7]


def test_a_pragma_on_the_first_or_last_line_protects_the_statement(module):
    assert module("A = [  # pragma: no mutate\n    1,\n]\nB = [\n    2,\n]  # pragma: no mutate").subjects == []


def test_a_plain_pragma_on_a_header_leaves_the_body_to_be_mutated(module):
    found = module("""
        def work(n=1):  # pragma: no mutate
            if n > 2:  # pragma: no mutate
                use(3)
    """)

    assert {mutation.line for mutation in found.mutations("all")} == {3}


def test_a_block_pragma_on_a_header_protects_its_clause(module):
    found = module("""
        @retry(1)
        def skipped():  # pragma: no mutate block
            return 2
        class Skipped:  # pragma: no mutate: block
            def method(self): return 3
        @retry(4)  # pragma: no mutate
        def kept():
            if n > 5:  # pragma: no mutate block
                use(6)
            elif n > 7:
                use(8)
            else:  # pragma: no mutate block
                use(9)
    """)

    assert [subject.name for subject in found.subjects] == ["kept"]
    assert {mutation.line for mutation in found.mutations("all")} == {10, 11}


def test_a_block_pragma_on_its_own_line_protects_the_rest_of_the_block(module):
    found = module("""
        def work():
            for n in rows:
                use(1)
                # pragma: no mutate block
                if n:
                    use(2)
                use(3)
            use(4)
    """)

    assert {mutation.line for mutation in found.mutations("increment_number")} == {3, 8}


def test_pragmas_may_mark_a_stretch_and_name_operators(module):
    found = module("""
        def work():
            # pragma: no mutate start -- tuned by hand
            use(1)
            use(2)  # pragma: no mutate end
            use(3)  # pragma: no mutate[increment_number]
            # pragma: no mutate[remove_call, drop_not] start
            use(4)
            # pragma: no mutate end
            use(5)  # pragma: no mutate [a remark]
    """)

    assert {(one.line, one.operator) for one in found.mutations("default")} == {
        (5, "remove_call"),
        (7, "increment_number"),
    }


@pytest.mark.parametrize(
    ("comment", "message"),
    [("start", ":1: `no mutate start` has no end"), ("end", "has no start"), ("block[drop_knot]", "mean `drop_not`")],
)
def test_a_wrong_pragma_is_refused(module, comment, message):
    with pytest.raises(UserError, match=message):
        module(f"A = 1  # pragma: no mutate {comment}\nB = 2").mutations("all")
