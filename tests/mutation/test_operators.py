import runpy
from pathlib import Path
from textwrap import dedent, indent

import pytest

from testmettle.model.errors import UserError
from testmettle.mutation.generate import candidates_in
from testmettle.mutation.operators import OPERATORS, select_operators
from testmettle.mutation.subjects import outline

ROOT = Path(__file__).parents[2]
EXAMPLES = [(name, example) for name, operator in OPERATORS.items() for example in operator.examples]


@pytest.mark.parametrize(("name", "example"), EXAMPLES)
def test_an_example_lists_every_mutant(module, name, example):
    header = "async def example():" if "await" in example else "def example():"
    mutations = module(f"{header}\n{indent(example, '    ')}").mutations(name)

    assert [dedent(m.source.partition("\n")[2]) for m in mutations] == OPERATORS[name].examples[example]


@pytest.mark.parametrize("name", OPERATORS)
def test_an_operator_explains_itself(name):
    assert OPERATORS[name].summary.startswith("Survives when")
    assert any(OPERATORS[name].examples.values())


def test_the_manual_shows_the_operators_as_they_are():
    updated = runpy.run_path(str(ROOT / "scripts" / "document-operators"))["updated"]
    page = (ROOT / "docs" / "reference" / "operators.md").read_text("utf-8")

    assert page == updated(page), "run scripts/document-operators"


def test_no_name_selects_the_default_set():
    assert select_operators([]) == select_operators(["default"]) == [o for o in OPERATORS.values() if o.default]


def test_all_adds_the_rest():
    assert select_operators(["all"]) == list(OPERATORS.values()) != select_operators([])


def test_names_add_up_whatever_their_order():
    assert [o.name for o in select_operators(["pass_none", "shift_boundary", "pass_none"])] == [
        "shift_boundary",
        "pass_none",
    ]
    assert set(select_operators(["default", "pass_none"])) - set(select_operators([])) == {OPERATORS["pass_none"]}


def test_a_misspelt_name_gets_a_suggestion():
    with pytest.raises(UserError, match=r"no operator `shift_boundry`. Did you mean `shift_boundary`\?"):
        select_operators(["shift_boundry"])


def test_a_name_like_no_other_points_to_the_list():
    with pytest.raises(UserError, match=r"no operator `\?`. `mettle list operators`"):
        select_operators(["?"])


def test_a_name_with_a_minus_is_taken_out():
    assert set(select_operators([])) - set(select_operators(["-drop_not"])) == {OPERATORS["drop_not"]}
    with pytest.raises(UserError, match=r"^There is no operator `all`\. (?!Did you mean `all`)"):
        select_operators(["-all"])


def test_a_misspelt_set_gets_a_suggestion():
    with pytest.raises(UserError, match="Did you mean `default`"):
        select_operators(["defaults"])


BOTH_WAYS = "min:max any:all floor:ceil bisect_left:bisect_right nlargest:nsmallest takewhile:dropwhile lstrip:rstrip"
BOTH_WAYS += " lower:upper startswith:endswith ljust:rjust removeprefix:removesuffix partition:rpartition find:rfind"
BOTH_WAYS += " union:intersection issubset:issuperset split:rsplit"
ONE_WAY = "rindex:index popleft:pop appendleft:append fullmatch:match deepcopy:copy"
TRANSFORMING = "strip lstrip rstrip lower upper casefold title capitalize replace removeprefix removesuffix zfill"
TRANSFORMING += " ljust rjust center expandtabs translate copy resolve expanduser absolute astimezone"
DECLARING = "abstractmethod final no_type_check override runtime_checkable type_check_only unique dataclass_transform()"
DECLARING += " classmethod staticmethod property a.getter a.setter a.deleter cache cached_property lru_cache"


@pytest.mark.parametrize(
    ("operator", "before", "after", "names"),
    [
        ("swap_synonym", "a.{0}(b, 1)", "a.{1}(b, 1)", f"{BOTH_WAYS} {ONE_WAY}"),
        ("swap_synonym", "a.{1}(maxsplit=1)", "a.{0}(maxsplit=1)", BOTH_WAYS),
        ("swap_synonym", "{0}(a)", "{1}(a)", "max:min all:any reversed:iter"),
        ("unwrap_call", "x = a.{0}()", "x = a", TRANSFORMING),
        ("unwrap_call", "x = {0}(a, b)", "x = a", "abs round copy copy.deepcopy"),
        ("drop_conversion", "x = {0}(a)", "x = a", "bool bytes dict float frozenset int list set str tuple"),
        ("default_argument", "a.{0}(b)", "a.{0}()", "strip lstrip rstrip"),
        ("default_argument", "{0}(a, b)", "{0}(a)", "get getenv pop next round enumerate sum int split rsplit"),
        ("default_argument", "{0}(a, b, c)", "{0}(a, b)", "getattr replace range"),
        ("default_argument", "{0}(a)", None, "get getenv pop next round enumerate sum int split rsplit"),
        ("default_argument", "{0}(a, b)", None, "getattr replace range"),
        ("remove_decorator", "@{0}\ndef f(): pass", None, DECLARING),
        ("remove_caching", "@{0}\ndef f(): pass", "def f(): pass", "cache lru_cache()"),
        ("swap_augmented", "a {0}= b", "a {1}= b", "-:+ *:/ /:* //:/ %:// **:* @:* &:| ^:| <<:>> >>:<<"),
        ("negate_comparison", "a {0} b", "a {1} b", "!=:== >:<= <=:> >=:< is:is_not not_in:in"),
        ("shift_boundary", "a {0} b", "a {1} b", ">:>="),
        ("swap_identity", "a {0} b", "a {1} b", "is:== !=:is_not"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_what_each_name_or_sign_becomes(module, operator, before, after, names):
    pairs = [name.replace("is_not", "is not").replace("not_in", "not in").split(":") for name in names.split()]

    mutants = module("\n".join(before.format(*pair) for pair in pairs)).mutants(operator)

    assert mutants == [after.format(*pair) for pair in pairs if after]


@pytest.mark.parametrize(
    ("operator", "source"),
    [
        ("swap_synonym", "sorted(a, key=b), floor(a), re.split(a, b), a.split(sep=b), a.other(b, c), a[0]()"),
        ("unwrap_call", "a.strip()\nx = abs(*a), abs(b for b in a), max(a), max(a, b, c), sorted(a), strip(a)"),
        ("unwrap_call", "x = a.other(), use(a, b), use(a, key=b), a.max(b, c), sorted(key=a)\nraise Error(a.strip())"),
        ("drop_conversion", "x = int(a, 2), dict(a, b=c), list(*a), a.list(b), use(a), list()"),
        ("default_argument", "a.get(b, None), getenv(a, None), use(a), use(), sum(a, (b for b in c))"),
        ("default_argument", "open(encoding='UTF8'), warn(a, category=b), ParseError(a='text'), add(help='text')"),
        ("default_argument", "raise Error(use(a=1))"),
        ("drop_argument", "use(*a), cast(A, b)"),
        ("pass_none", "use(*a, **b), cast(A, b), warn(stacklevel=2)"),
        ("drop_element", "a, b = c, d\n[a, b] = c, d\ndel [a, b]\nx = {a}\nx = (a,)\nx = a % (b, c)\nx = a[b, c]"),
        ("drop_element", "def f():\n    yield a, b\n    raise Error([a, b])"),
        ("drop_slice_bound", "a[None:None:1]"),
        ("drop_sign", "+a, not a"),
        ("drop_not", "-a"),
        ("keep_one_operand", "match a:\n    case 1 + 2j | {1 + 2j: _}: pass"),
        ("increment_number", "while 1: use(True, 'a')"),
        ("decrement_number", "x = 0.5, 2j, True"),
        ("replace_string", "x = None, 1"),
        ("replace_message", "x = 'a'"),
        ("drop_format", "f'{a}'"),
        ("replace_none", "def f():\n    x = 1\n    raise a from None\n    return None"),
        ("return_something", "def f(): return 1"),
        ("force_condition", "while 0: a()\nmatch a:\n    case 1: b()"),
        ("skip_loop", "for a in (): b()"),
        ("remove_case", "match a:\n    case 1: b()"),
        ("remove_with", "with a, b as c: d()"),
        ("remove_call", "a.b"),
        ("remove_caching", "@cached_property\n@other\ndef f(): pass"),
        ("remove_assignment", "a = 1\ndef f():\n    b: int\n    b, c.d = 1\n    e: int = 1\n    del b, e"),
        ("assign_none", "def f(a):\n    a = g()\n    b.c = d = g()\n    e = f'{a}'\n    msg = 'a' % a"),
        ("return_none", "def f():\n    if a: return\n    return None"),
        ("yield_nothing", "def f(): yield None"),
        ("blur_exception", "raise Exception(a)\nraise BaseException\nraise"),
        ("drop_cause", "raise a"),
        ("disable_handler", "try: a()\nexcept (): b()\nexcept: c()"),
        ("widen_handler", "try: a()\nexcept BaseException: b()\nexcept: c()"),
        ("remove_return", "def f():\n    with a:\n        return"),
        ("remove_return", "def f():\n    if a:\n        with b: return None\n    else: c()"),
        ("remove_return", "def f():\n    try: a()\n    except B:\n        with b: return\n    except C: c()"),
        ("remove_return", "def f():\n    match a:\n        case 1:\n            with b: return\n        case 2: c()"),
        ("remove_return", "def f():\n    def g():\n        with a: return\n    b()"),
    ],
)
def test_what_an_operator_passes_over(module, operator, source):
    found = module(source)
    regions = outline(found.file, found.tree).regions.values()

    assert [one for region in regions for one in candidates_in(region, [OPERATORS[operator]])] == []


@pytest.mark.parametrize(
    ("operator", "body", "lines"),
    [
        ("default_argument", "a.pop(b, None)", ["a.pop(b)"]),
        ("default_argument", "use(encoding='ascii', a='utf-8')", ["use(a='utf-8')", "use(encoding='ascii')"]),
        ("default_argument", "use(encoding=a)", ["use()"]),
        ("default_argument", "get(a, b, c)", ["get(a, b)"]),
        ("unwrap_call", "x = min(a, b)", ["x = a", "x = b"]),
        ("unwrap_call", "x = sorted(a, b, key=c)", ["x = a"]),
        ("drop_element", "return [a]", ["return []"]),
        ("drop_element", "x = y, z = a, b", ["x = y, z = b,", "x = y, z = a,"]),
        ("drop_element", "x = [(a, b)]", ["x = []"]),
        ("drop_slice_bound", "a[1:0:0]", ["a[:0:0]", "a[1::0]", "a[1:0]"]),
        ("increment_number", "use(2j)", ["use(3j)"]),
        ("decrement_number", "use(1, 1.5)", ["use(0, 1.5)", "use(1, 0.5)"]),
        ("replace_string", "use('', b'a')", ["use('mutated', b'a')", "use('', b'')"]),
        ("replace_string", "use(f'{a:>{b}}')", ["use('')"]),
        ("flip_boolean", "match a:\n        case True: b()", ["case False: b()"]),
        ("force_condition", "match a:\n        case 1 if b: c()", ["case 1 if True: c()", "case 1 if False: c()"]),
        ("force_condition", "if 1: a()", ["if False: a()"]),
        ("skip_loop", "for a in b, c: d()", ["for a in (): d()"]),
        ("disable_handler", "try: a()\n    except (A, B): b()", ["except (): b()"]),
        ("blur_exception", "raise Late", ["raise Exception"]),
        ("remove_assignment", "n = 1", ["pass"]),
        ("remove_assignment", "global g; g = 1", ["global g; pass"]),
        ("remove_assignment", "a[b] = 1", ["pass"]),
        ("remove_assignment", "del n, a.b", ["pass"]),
        ("assign_none", "a: int; use(a); a = g(); a = h()", ["a: int; use(a); a = None; a = h()"]),
        ("remove_return", "for a in b: return", ["for a in b: pass"]),
        ("remove_return", "try: a(); return None\n    except A: b()\n    else: c()", ["try: a(); pass"]),
        ("remove_return", "if a:\n        if b: return\n    c()", ["if b: pass"]),
    ],
)
def test_less_usual_cases(module, operator, body, lines):
    assert module(f"def f(n):\n    {body}").changed_lines(operator) == lines
