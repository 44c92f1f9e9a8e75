import runpy
import sys
from pathlib import Path

import pytest

from testmettle.mutation import screening
from testmettle.mutation.source import compile_quietly, with_subject
from testmettle.mutation.tables import SAMPLE_SIZE

HERE = Path(__file__).parent
AWKWARD = (HERE / "samples" / "awkward.txt").read_bytes()
faults_in = runpy.run_path(str(HERE / "audit.py"))["faults_in"]


def test_every_edit_of_awkward_code_compiles_and_parses_to_what_was_meant():
    assert list(faults_in(AWKWARD)) == []


@pytest.mark.skipif(sys.version_info < (3, 12), reason="the syntax is newer")
def test_so_does_every_edit_of_newer_syntax():
    assert list(faults_in((HERE / "samples" / "newer.txt").read_bytes())) == []


def test_screening_by_expression_loses_nothing_and_admits_only_what_compiles(module, monkeypatch):
    found = module(AWKWARD)
    thorough = set(found.mutations("all"))
    monkeypatch.setattr(screening, "LONG_SUBJECT", 0)
    quick = set(found.mutations("all"))

    assert quick >= thorough
    for mutation in quick - thorough:
        assert compile_quietly(with_subject(found.file, mutation.subject, mutation.source).decode(), "awkward.py")


def test_mutations_are_unique_and_in_file_order(module):
    mutations = module(AWKWARD).mutations("all")

    assert len({m.identification for m in mutations}) == len(mutations) > 500
    assert [m.line for m in mutations] == sorted(m.line for m in mutations)
    assert mutations == module(AWKWARD).mutations("all")


def test_the_other_operators_only_add_to_the_default_ones(module):
    assert set(module(AWKWARD).mutations()) < set(module(AWKWARD).mutations("all"))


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
    found = module("\n".join([f"TABLE = {opening}", *(f"    {entry.format(n)}," for n in range(3000)), closing]))
    lines = [mutation.line for mutation in found.mutations("increment_number")]

    assert (len(lines), lines[0], lines[-1]) == (SAMPLE_SIZE, 2, 3001)
    assert len(found.mutations()) < 5 * SAMPLE_SIZE


def test_a_lambda_in_a_table_is_mutated_in_full(module):
    found = module("RULES = [\n" + "".join(f"    lambda n: n >= {n},\n" for n in range(300)) + "]")

    assert len(found.mutations("shift_boundary")) == 300


def test_a_long_function_is_not_compiled_once_for_each_edit(module, monkeypatch):
    found = module("def f(n):\n" + "".join(f"    use(n + {n}, 5 + 0)\n" for n in range(300)))
    compiled = []
    compile_unit = screening.Unit.compile
    monkeypatch.setattr(screening.Unit, "compile", lambda *given: compiled.append(given) or compile_unit(*given))

    assert len(found.mutations("swap_arithmetic")) == 300
    assert len(compiled) == 1


def test_a_long_chain_does_not_exhaust_the_stack(module):
    assert len(module("def f(n):\n    return " + " + ".join(["n"] * 600)).mutations("swap_arithmetic")) == 599
