import hashlib
import tracemalloc

import pytest

from testmettle.mutation import screening
from testmettle.mutation.tables import SAMPLE_SIZE


def test_a_code_depends_on_neither_the_lines_above_nor_the_other_operators(module):
    [alone] = module("def f(n): return n >= 1").mutations("shift_boundary")
    among_others = module("LIMIT = 3\n\ndef f(n): return n >= 1").mutations("all")

    assert [m.code for m in among_others if m.source == alone.source] == [alone.code]


def test_an_edit_that_compiles_to_the_original_is_dropped(module):
    assert module("def f(): return 5 + 0").changed_lines("swap_arithmetic") == []


def test_of_equal_edits_the_operator_swap_is_kept(module):
    lines = module("def f(): return 2 * 1 + 2 ** 0").changed_lines("keep_one_operand", "swap_arithmetic")

    assert "def f(): return 2 * 1 - 2 ** 0" in lines
    assert "def f(): return 2 ** 0" not in lines


def test_an_edit_that_would_not_compile_is_dropped(module):
    found = module("match n:\n    case x if x: a()\n    case {1: _, 2: _}: b()")

    assert found.changed_lines("increment_number") == ["case {1: _, 3: _}: b()"]


def test_a_generator_stays_one(module):
    assert module("def f():\n    use((yield))").changed_lines("remove_call") == []
    assert module("def f():\n    use((yield))\n    yield").changed_lines("remove_call") == ["pass"]


def test_functions_only_keeps_to_bodies(module):
    found = module("""
        LIMIT = 1
        double = lambda n: n * 2
        class Cart:
            size = 3
            @retry(4)
            def total(self, tax=5, key=lambda: 6):
                @retry(7)
                def inner(n=8): return lambda: 9
    """)

    assert [m.line for m in found.mutations("increment_number", functions_only=True)] == [7, 8, 8]
    assert len(found.mutations("increment_number")) == 9


@pytest.mark.parametrize(
    ("source", "operator", "site"),
    [
        ("x = c if é and b else d", "swap_and_or", "é and b"),
        ("x = [a or b or c]", "drop_operand", "a or b or c"),
        ("x = a if b else c", "force_condition", "b"),
        ("x = [a for a in b if a.ok]", "force_filter", "a.ok"),
        ("@retry(3)\ndef f(): ...", "remove_decorator", "retry(3)"),
        ("def f(n=3): ...", "increment_number", "3"),
        ("x = f(a, k=b)", "default_argument", "f(a, k=b)"),
        ("x = 'é' f'{n + 1}'", "swap_arithmetic", "n + 1"),
        ("with lock: f()", "remove_with", "with lock: f()"),
    ],
)
def test_a_mutation_spans_the_node_whose_evaluation_changes(module, source, operator, site):
    mutation = module(source).mutations(operator)[0]
    line = source.split("\n")[mutation.start[0] - 1].encode()

    assert line[mutation.start[1] : mutation.end[1]].decode() == site


def test_an_edit_keeps_the_comments_and_layout_around_it(module):
    found = module("x = f(\n    a=1,  # One.\n    b=(2)  # Two.\n      +  3,\n)")

    assert [m.source for m in found.mutations("default_argument", "swap_arithmetic")] == [
        "x = f(\n    b=(2)  # Two.\n      +  3,\n)",
        "x = f(\n    a=1,  # One.\n)",
        "x = f(\n    a=1,  # One.\n    b=(2)  # Two.\n      -  3,\n)",
    ]


@pytest.mark.parametrize(("opening", "entry", "closing"), [("{", "'k{0}': Row({0})", "}"), ("dict(", "k{0}={0}", ")")])
def test_a_table_is_sampled_from_its_first_entry_to_its_last(module, opening, entry, closing):
    found = module("\n".join([f"TABLE = {opening}", *(f"    {entry.format(n)}," for n in range(201)), closing]))
    lines = [mutation.line for mutation in found.mutations("increment_number")]

    assert (len(lines), lines[0], lines[-1]) == (SAMPLE_SIZE, 2, 202)
    assert len(found.mutations("drop_element", "default_argument")) == SAMPLE_SIZE


def test_a_lambda_in_a_table_is_mutated_in_full(module):
    found = module("RULES = [\n" + "".join(f"    lambda n: n >= {n},\n" for n in range(140)) + "]")

    assert len(found.mutations("shift_boundary")) == 140


def test_a_long_function_is_not_compiled_once_for_each_edit(module, monkeypatch):
    found = module("def f(n):\n" + "".join(f"    use(n + {n}, 5 + 0, {'n' * 80})\n" for n in range(30)))
    compiled = []
    compile_unit = screening.Unit.compile
    monkeypatch.setattr(screening.Unit, "compile", lambda *given: compiled.append(given) or compile_unit(*given))

    assert len(found.mutations("swap_arithmetic")) == 30
    assert len(compiled) == 1


@pytest.mark.parametrize(
    ("source", "count"),
    [
        pytest.param("x = [" + "1, " * 200 + "]", 200, id="at the limit"),
        pytest.param("x = [" + "1," * 201 + "]", SAMPLE_SIZE, id="past it"),
        pytest.param("x = [\n" + "a," * 180 + "1," * 21 + "\n]", SAMPLE_SIZE, id="names count"),
        pytest.param("x = f(" + "[a, a, a, a, a, a, a, a, 1, 1]," * 20 + ")", 40, id="a call with few arguments"),
        pytest.param("x = f(" + "[a, a, a, a, a, a, a, a, 1, 1]," * 21 + ")", SAMPLE_SIZE, id="one with many"),
    ],
)
def test_what_is_a_table(module, monkeypatch, source, count):
    monkeypatch.setattr(screening, "LONG_SUBJECT", 0)
    monkeypatch.setattr(screening, "_WINDOW", 0)

    assert len(module(source).mutations("increment_number")) == count


@pytest.mark.parametrize(
    ("body", "operator", "lines"),
    [
        ("use(5 + 0, n + 1)", "swap_arithmetic", ["use(5 + 0, n - 1)"]),
        ("use(n and n)", "drop_operand", ["use(n)"]),
        ("use(1 + 1 + 1)", "increment_number", ["use(2 + 1 + 1)"]),
        (f"use({'n' * 500}, 5 + 0, *n[:5 + 0], f'{{n:{{5 + 0}}}}')", "swap_arithmetic", []),
        (f"use({'n' * 500}, *n + 1)", "swap_arithmetic", [f"use({'n' * 500}, *n - 1)"]),
        (f"{'n' * 500} / n ** 2", "swap_arithmetic", [f"{'n' * 500} * n ** 2", f"{'n' * 500} / (n * 2)"]),
        ("use(); use()", "remove_call", ["pass; use()", "use(); pass"]),
        ("[*n[1]] = n", "increment_number", ["[*n[2]] = n"]),
        ("match n:\n        case {1: _, 2: _}: pass", "increment_number", ["case {1: _, 3: _}: pass"]),
        ("match n:\n        case {-1: _, -2: _}: pass", "increment_number", ["case {-1: _, -3: _}: pass"]),
        ("use(m := 1); n()\n    def g(): nonlocal m", "remove_call", ["use(m := 1); pass"]),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_a_long_subject_is_screened_too(module, monkeypatch, body, operator, lines):
    monkeypatch.setattr(screening, "LONG_SUBJECT", 0)

    assert module(f"def f(n):\n    {body}").changed_lines(operator) == lines


@pytest.mark.parametrize(("padding", "count"), [('"""{}"""', 1), ("use('{}')", 2)])
def test_a_docstring_does_not_make_a_subject_long(module, padding, count):
    found = module(f"def f():\n    {padding.format('x' * 3000)}\n    if __debug__: check()")

    assert len(found.mutations("force_condition")) == count


def test_a_default_operator_is_kept_over_its_equal_that_is_not(module):
    mutations = module("x = n.get(a, b)").mutations("drop_argument", "default_argument")

    assert {one.source: one.operator for one in mutations}["x = n.get(a)"] == "default_argument"


def test_only_the_subjects_given_are_mutated_and_in_file_order(module):
    found = module("A = 1\nB = 2\nC = 3")
    found.subjects = found.subjects[::-2]

    assert found.mutants() == ["A = 2", "C = 4"]


@pytest.mark.parametrize(
    ("source", "operator", "lines"),
    [
        ("x = (a\n  and b\n  and c)", "drop_operand", [1, 2, 3]),
        ("x = [\n  a,\n  b,\n]", "drop_element", [2, 3]),
        ("x = (not\n  a\n)", "drop_not", [1]),
        ("x = (a.\n  b\n).strip()", "unwrap_call", [3]),
        ("x = (a\n  .b\n  .strip())", "unwrap_call", [3]),
    ],
)
def test_a_mutations_line_is_where_its_text_first_differs(module, source, operator, lines):
    assert [one.line - 1 for one in module(f"import a\n{source}").mutations(operator)] == lines


def test_a_code_is_short_unless_another_has_it(module, monkeypatch):
    found = module("x = [" + "1, " * 17 + "]")
    assert {len(one.code) for one in module("x = 1, 2").mutations()} == {8}
    monkeypatch.setattr("testmettle.mutation.codes.CODE_LENGTH", 1)

    assert len({one.code for one in found.mutations("increment_number")}) == 17


def test_a_generator_may_lose_what_it_yields_but_not_its_last_yield(module):
    assert module("def f():\n    x = a or (yield from b)").changed_lines("drop_operand") == ["x = (yield from b)"]
    assert module("def f():\n    use(lambda: (yield))").changed_lines("remove_call") == ["pass"]


def test_a_code_is_the_hash_of_the_subject_before_and_after(module):
    found = module("def f(n):\n" + "".join(f"    use('é', n + {n})\n" for n in range(120)))

    for one in found.mutations():
        assert one.code == hashlib.sha256(f"{one.subject.source}\0{one.source}".encode()).hexdigest()[:8]


def test_memory_grows_with_a_functions_length_and_not_with_its_square(module):
    def peak(lines):
        found = module("def f(n):\n" + "".join(f"    use(n + {n})  # {'-' * 300}\n" for n in range(lines)))
        tracemalloc.start()
        try:
            assert len(found.mutations("swap_arithmetic")) == lines
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(300) < 13 * peak(30)
