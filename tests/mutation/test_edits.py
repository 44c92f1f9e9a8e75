"""An edit changes the least text that gives the tree which the operator meant."""

import ast

import pytest


def cases(operator, table):
    return [pytest.param(operator, source, mutants, id=f"{operator} {source}") for source, mutants in table.items()]


BRACKETS = [
    *cases(
        "swap_arithmetic",
        {
            "a*b**c": ["a/b**c", "a*(b*c)"],
            "a**b*c": ["a*b*c", "a**b/c"],
            "a**b**c": ["a*b**c", "a**(b*c)"],
            "-a**b": ["-(a*b)"],
            "a**-b": ["a*-b"],
            "(a**b)**c": ["(a*b)**c", "(a**b)*c"],
            "a%( b**c )": ["a//( b**c )", "a%( b*c )"],
            "a@(b**c # (\n)": ["a*(b**c # (\n)", "a@(b*c # (\n)"],
            "(a// # (\nb**c)": ["(a/ # (\nb**c)", "(a// # (\n(b*c))"],
            "(a//\nb**c)": ["(a/\nb**c)", "(a//\n(b*c))"],
            "a//(\nb**c)": ["a/(\nb**c)", "a//(\nb*c)"],
            "(a) + (b)": ["(a) - (b)"],
        },
    ),
    *cases(
        "swap_bitwise",
        {
            "a&b|c": ["a|b|c", "a&b&c"],
            "a|b|c": ["(a|b)&c", "a&b|c"],
            "a|b^c": ["a&(b^c)", "a|(b|c)"],
            "a^b&c": ["a|b&c", "a^(b|c)"],
            "a<<b|c+d": ["a>>b|c+d", "a<<b&c+d"],
            "a&b==c": ["a|b==c"],
            "[*a&b]": ["[*a|b]"],
        },
    ),
    *cases("swap_and_or", {"a or b and c": ["a and (b and c)", "a or (b or c)"], "not a or b": ["not a and b"]}),
    *cases("negate_comparison", {"a not  in b": ["a in b"], "(a # <\n < b)": ["(a # <\n >= b)"]}),
    *cases("drop_not", {"not(a, b)": ["(a, b)"], "not (a or b) and c": ["(a or b) and c"], "not (a or b)": ["a or b"]}),
    *cases("drop_sign", {"a if-b else c": ["a if b else c"], "a or-''": ["a or ''"], "f'{-{a}}'": ["f'{ {a}}'"]}),
    *cases(
        "unwrap_call",
        {
            "abs(1).real": ["(1).real"],
            "abs(1.5).real": ["1.5.real"],
            "abs(1) + a": ["1 + a"],
            "abs(a + b)[c]": ["(a + b)[c]"],
            "c[abs(a + b)]": ["c[a + b]"],
            "abs(-a)()": ["(-a)()"],
            "abs(a - b) * c": ["(a - b) * c"],
            "abs(a - b) - c": ["a - b - c"],
            "c - abs(a - b)": ["c - (a - b)"],
            "c - (abs(a - b))": ["c - (a - b)"],
            "abs(a << b) + c": ["(a << b) + c"],
            "abs(a >> b) + c": ["(a >> b) + c"],
            "abs(a & b) << c": ["(a & b) << c"],
            "abs(-a) ** b": ["(-a) ** b"],
            "abs(+a) ** b": ["(+a) ** b"],
            "abs(~a) ** b": ["(~a) ** b"],
            "a ** abs(-b)": ["a ** -b"],
            "abs(a ** b) ** c": ["(a ** b) ** c"],
            "-abs(-a)": ["--a"],
            "abs(a < b) < c": ["(a < b) < c"],
            "abs(not a) < b": ["(not a) < b"],
            "abs(lambda: a)": ["lambda: a"],
            "abs(lambda: a) if b else abs(lambda: c)": [
                "(lambda: a) if b else abs(lambda: c)",
                "abs(lambda: a) if b else lambda: c",
            ],
            "[a for a in abs(b if c else d)]": ["[a for a in (b if c else d)]"],
            "[*abs(a or b)]": ["[*(a or b)]"],
            "{**abs(a or b)}": ["{**(a or b)}"],
            "{c: abs(a or b)}": ["{c: a or b}"],
            "f'{abs(lambda: a)}'": ["f'{(lambda: a)}'"],
            "abs(a := b)": ["(a := b)"],
            "use(abs(a := b))": ["use((a := b))"],
            "abs({a})": ["{a}"],
            "abs(())": ["()"],
            "abs(((a), b))": ["((a), b)"],
            "abs(a\n.b)": ["(a\n.b)"],
            "abs([a,\nb])": ["[a,\nb]"],
        },
    ),
]
REMOVALS = [
    *cases(
        "drop_element",
        {
            "(a), (b)": ["(b),", "(a),"],
            "((a), (b))": ["((b),)", "((a),)"],
            "a, b,": ["b,", "a,"],
            "a, b, c": ["b, c", "a, c", "a, b"],
            "[(a)]": ["[]"],
            "[a,]": ["[]"],
            "{(a): (b), **(c)}": ["{**(c)}", "{(a): (b)}"],
            "(\n a,\n b\n)": ["(\n b,\n)", "(\n a,\n)"],
            "[\n a,  # A.\n b  # B.\n]": ["[\n b  # B.\n]", "[\n a,  # A.\n]"],
            "[a,\n b]": ["[b]", "[a]"],
            "[\n a, b,\n]": ["[\n b,\n]", "[\n a,\n]"],
            "(a\n , b\n)": ["(b,\n)", "(a,\n)"],
            "a, \\\n b,": ["b,", "a,"],
        },
    ),
    *cases(
        "drop_operand",
        {
            "(a) or (b) or (c)": ["(b) or (c)", "(a) or (c)", "(a) or (b)"],
            "(\n a\n and b  # B.\n and c\n)": ["(\n b  # B.\n and c\n)", "(\n a\n and c\n)", "(\n a\n and b  # B.\n)"],
            "(a or\n b or\n c\n)": ["(b or\n c\n)", "(a or\n c\n)", "(a or\n b\n)"],
            "a \\\n or b \\\n or c": ["b \\\n or c", "a \\\n or c", "a \\\n or b"],
        },
    ),
    *cases("default_argument", {"(f)(k=(a), *(b),)": ["(f)(*(b),)", "(f)(k=(a),)"], "(f # (\n)(k=a)": ["(f # (\n)()"]}),
    *cases("drop_slice_bound", {"a[(b):(c):(d)]": ["a[:(c):(d)]", "a[(b)::(d)]", "a[(b):(c)]"], "a[b::]": ["a[::]"]}),
    *cases(
        "drop_format",
        {
            "f'{(a)!r:>{b}} c'": ["f'{(a)} c'"],
            "f'{a, b!r}'": ["f'{a, b}'"],
            "f'{a :!>3}'": ["f'{a }'"],
            "f'{a:{b:3}}'": ["f'{a}'", "f'{a:{b}}'"],
        },
    ),
]
SPELLINGS = [
    *cases(
        "increment_number",
        {
            "0xfe": ["0xff"],
            "0X0A": ["0X0B"],
            "0x19": ["0x1A"],
            "0b0011": ["0b0100"],
            "0o7": ["0o10"],
            "1_999": ["2_000"],
            "1999": ["2000"],
            "1e400": [],
        },
    ),
    *cases("replace_string", {"r'\"'": ["''"], '"""a"""': ['""']}),
    *cases("swap_synonym", {"a . lower ()": ["a . upper ()"], "a.\u017ftartswith()": ["a.endswith()"]}),
]
F_STRINGS = [
    "f'{{n+m}} {a+b}'",
    "f'é{a+b}' '{n+m}'",
    "'{n+m}' F'{c}' f'{a+b}'",
    "rf'\\N{a+b}'",
    "fR'\\{a+b}'",
    "f'\\N{EM DASH}\\\\{a+b}'",
    "f'\\'{a+b}'",
    "(f'{c}'  # it's {n+m}\n f'{a+b}')",
    "f'''it's\n {c} {(c,\n  a+b)}'''",
    'f"""\n {a+b\n} {c}"""',
    "f'{c!r:>{a+b}}'",
    "f'{c:{d}.{e}f}{a+b}'",
    "f'{c:\\N{EM DASH}>{a+b}}'",
    "rf'{c:\\N{a+b}}'",
    "f'{c:\\\\N{a+b}}'",
    "rf'{c:\\}{a+b}'",
    "f'{ {c: d}[c:d] } {(c != d, lambda: c)} {a+b}'",
    "f'{c != d <= e == a+b}'",
    "f'{c[\"}:\"]} {a+b}'",
    "f'{a+b=}'",
    "f'{f\"{a+b}\"}'",
]


@pytest.mark.parametrize(("operator", "source", "mutants"), BRACKETS + REMOVALS + SPELLINGS)
def test_an_expression_is_edited(module, operator, source, mutants):
    assert module(f"x = {source}".encode()).mutants(operator) == [f"x = {mutant}" for mutant in mutants]


@pytest.mark.parametrize("source", F_STRINGS)
def test_a_field_of_an_f_string_is_found(module, source):
    try:
        ast.parse(source)
    except UnicodeDecodeError:
        pytest.skip("this Python has a fault in raw format specs, as 3.12.1 does")
    [mutation] = module(f"import a\nx = {source}".encode()).mutations("swap_arithmetic")
    line = f"x = {source}".split("\n")[mutation.start[0] - 2].encode()

    assert mutation.source == f"x = {source}".replace("a+b", "a-b")
    assert line[mutation.start[1] : mutation.end[1]] == b"a+b"


@pytest.mark.parametrize(
    ("operator", "source", "mutants"),
    [
        *cases("drop_accumulation", {"(a) **= (b)": ["(a) = (b)"]}),
        *cases("drop_cause", {"raise (a) from (b)": ["raise (a)"]}),
        *cases("drop_await", {"await (a or b) ** c": ["(a or b) ** c"]}),
        *cases("unwrap_call", {"await abs(await a)": ["await (await a)"], "x = abs((yield))": ["x = (yield)"]}),
        *cases("remove_with", {"async with (a[b:], c):  # D: e.\n  f()": ["if True:  # D: e.\n  f()"]}),
        *cases(
            "remove_decorator",
            {"@(\n  a\n )\n # @\n @ b\n def g(): 1": ["# @\n @ b\n def g(): 1", "@(\n  a\n )\n # @\n def g(): 1"]},
        ),
        *cases(
            "remove_case",
            {
                "match (a):\n  case (1):\n   b()\n   c()\n  case 2: d()": [
                    "match (a):\n  case 2: d()",
                    "match (a):\n  case (1):\n   b()\n   c()",
                ]
            },
        ),
        *cases(
            "drop_alternative",
            {"match a:\n  case (1) | 2: b()": ["match a:\n  case 2: b()", "match a:\n  case (1): b()"]},
        ),
    ],
)
def test_a_statement_is_edited(module, operator, source, mutants):
    assert module(f"async def f():\n {source}").mutants(operator) == [f"async def f():\n {one}" for one in mutants]
