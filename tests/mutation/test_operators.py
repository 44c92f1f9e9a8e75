import runpy
from pathlib import Path
from textwrap import dedent, indent

import pytest

from testmettle.core.errors import UserError
from testmettle.mutation.operators import OPERATORS, select_operators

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
    page = (ROOT / "docs" / "operators.md").read_text("utf-8")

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
