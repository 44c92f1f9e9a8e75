import sys

import pytest

from testmettle.model.errors import UserError
from testmettle.mutation.generate import mutations_in
from testmettle.mutation.operators import select_operators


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


METADATA = "version_info version_tuple author authors email author_email maintainer maintainer_email license licence"
METADATA += " copyright credits contact date status title summary description url uri docformat doc tracebackhide"
ABSTRACT = "Annotated Awaitable Callable Coroutine Generator Generic Iterable Iterator Mapping MutableMapping Sequence"
CONCRETE = "dict frozenset list set tuple type"


@pytest.mark.parametrize(
    ("template", "names"),
    [
        ("__{}__ = 1", METADATA),
        ("use = [{}('T', 1)]", "TypeVar ParamSpec TypeVarTuple NewType TypeAliasType TypedDict"),
        ("use = [{}[1]]", f"{ABSTRACT} Literal Optional Protocol Union Dict FrozenSet List Set Tuple Type"),
        ("use = [{}[Row, 1]]", CONCRETE),
        ("use = [list[{}, 1]]", f"{CONCRETE} bool bytes complex float int str"),
        ("log.{}(1)", "debug info warning warn error exception critical fatal log trace"),
        ("{}.info(1)", "LOG logger logging audit_log self._logger rootLogger getLogger()"),
        ("use = [{}(1)]", "getLogger structlog.get_logger log.isEnabledFor"),
        ("use({}(1, n))", "cast typing.cast _typing.cast t.cast tp.cast"),
        ("def f():\n    raise {}", "NotImplementedError AssertionError()"),
    ],
    ids=lambda value: value[:20],
)
def test_well_known_names_are_left_alone(module, template, names):
    source = "\n".join(map(template.format, names.split()))

    assert module(source).mutants("increment_number", "remove_raise") == []


@pytest.mark.parametrize(
    "source",
    [
        "TYPE_CHECKING = False",
        "log = get_logger(name)",
        "Key = Row | None",
        "Key = int | Row | Other",
        "Key = Row | List[Row] | Other",
        "Key = Row | int",
        "size: int",
        "def f():\n    global a\n    pass",
        "async def f():\n    await log.info(1)",
        "if sys.version_info[0] + 1 > 3:\n    pass",
        "def f():\n    if a:\n        log.info(1)\n    else:\n        log.debug(2)",
    ],
)
def test_neither_is_anything_mutated_in(module, source):
    assert module(source).mutants("all") == []


@pytest.mark.parametrize(
    "source",
    [
        "__size__ = 1",
        "x = flags | 1",
        "x = int + 1",
        "x = other[Row, 1]",
        "x = list[row, 1]",
        "x = list[(), 1]",
        "List[1] = x",
        "x = table.cast(1, n)",
        "x = cast(1)",
        "x = use(1, n)",
        "log.append(1)",
        "x = __name__ == 1",
        "x = a[1] == ''",
        "if size > 1: pass",
        "if not a: pass\nelse: use(1)",
        "while TYPE_CHECKING: use(1)",
    ],
)
def test_a_look_alike_is_mutated(module, source):
    assert source.replace("1", "2") in module(source).mutants("increment_number")


@pytest.mark.parametrize("other", ["use()", "x = log.info()", "x"])
def test_an_if_that_does_more_than_log_is_forced(module, other):
    assert len(module(f"if a: log.info(1)\nelse: {other}").mutations("force_condition")) == 2


def test_calls_can_be_left_alone_by_name(module):
    found = module("""
        async def f():
            await self.metrics.count(1)
            x = rows[0].meter().tick(2)
            sleep(3)
            asleep(4)
            x = sleep + 5
    """)
    operators = select_operators(["increment_number", "remove_call"])

    mutations = mutations_in(
        found.file, found.tree, found.subjects, operators, ignore_calls=["metrics.*", "rows.meter.tick", "sleep"]
    )

    assert [one.line for one in mutations] == [5, 5, 6]


@pytest.mark.parametrize(
    ("template", "names"),
    [
        ("add({}='text')", "help help_text description epilog metavar usage doc verbose_name"),
        ("{}('text')", "warn warn_explicit deprecated Exception Warning ParseError OldWarning BadException"),
        ("{} = 'text'", "msg message errmsg err error warning last_error errors error_text self.msg_template"),
        ("raise {}('text')", "stop"),
        ("msg: str = {}", "'text'.format(a) 'text'+a+b f'{a}'"),
    ],
    ids=lambda value: value[:20],
)
def test_what_is_wording(module, template, names):
    found = module("\n".join(map(template.format, names.split())))

    assert found.mutants("replace_string") == []
    assert len(found.mutants("replace_message")) == len(names.split())


@pytest.mark.parametrize(
    "source",
    [
        "errors.append(use('text'))",
        "errors.remove('text')",
        "rows.append('text')",
        "error = use('text')",
        "errors['text'] = a",
        "assert 'text' in a, b",
        "raise kinds['text'](a)",
        "def __repr__(self, a='text'): pass",
    ],
)
def test_what_is_no_wording(module, source):
    assert module(source).mutants("replace_string") == [source.replace("'text'", "''")]


@pytest.mark.parametrize(
    ("source", "lines"),
    [
        ("A = 1\n# pragma: no mutate\nB = 2", [1, 3]),
        ("A = 1\n# pragma: no mutate", [1]),
        ("A = 1\n# pragma: no mutate block\n\nB = 2\nC = 3", [1]),
        ("if a:\n  A = 1\n  # pragma: no mutate block\nB = 2", [2, 4]),
        ("A = 1  # pragma: no mutate block\nB = 2", [2]),
        ("A = 1\n@a(2)\n@a(3)  # pragma: no mutate block\n@a(4)\ndef f():\n return 6\nB = 7", [1, 7]),
        ("@a(1)\n@a(2)\ndef f(n=3):  # pragma: no mutate block\n return 4", []),
        ("A = 1  # pragma: no mutate start\nB = 2  # pragma: no mutate end\nC = 3", [3]),
        ("A = [\n  1,\n  2,  # pragma: no mutate\n  3,\n]", [2, 4]),
        ("if a:\n\n  A = 1  # pragma: no mutate\n\nB = 2", [5]),
        ("A = 1  # pragma: no mutate[drop_not,increment_number]\nB = 2  # pragma: no mutate[drop_not]", [2]),
        ("A = 1  # no mutate\nB = 2  # pragma: no cover # no mutate", [1, 2]),
        pytest.param(f"A = 1  {'#' * 300_000}\nB = 2  # pragma: no mutate", [1], id="a long line"),
    ],
)
def test_the_lines_that_a_pragma_leaves(module, source, lines):
    assert [one.line for one in module(source).mutations("increment_number")] == lines


def test_an_edit_is_dropped_if_any_line_that_it_changes_is_protected(module):
    found = module("x = [\n  a,\n  b,  # pragma: no mutate\n  c,\n]")

    assert [one.line for one in found.mutations("drop_element", "assign_none")] == [2, 4]


@pytest.mark.parametrize(
    ("comment", "message"),
    [
        ("start", r"^shop/cart.py:2: .* Add `# pragma: no mutate end`"),
        ("end", r"^shop/cart.py:2: .* Remove it"),
        ("block[nonesuch]", r"^shop/cart.py:2: There is no operator"),
    ],
)
def test_a_wrong_pragma_is_located(module, comment, message):
    with pytest.raises(UserError, match=message):
        module(f"A = 1\nB = 2  # pragma: no mutate {comment}").mutations()
