"""What is said of a survivor, from its session alone."""

import pytest
from results.support import run

from testmettle.mutation.generate import mutations_in
from testmettle.mutation.operators import select_operators
from testmettle.mutation.source import decode, parse
from testmettle.mutation.subjects import subjects_in


def sentences(text, operator):
    file = decode("shop.py", "shop", text.encode())
    [subject] = subjects_in(file, tree := parse(file))
    mutations = list(mutations_in(file, tree, [subject], select_operators([operator])))
    return [mutant.explanation for mutant in run(dict.fromkeys(mutations, "survived")).mutants]


@pytest.mark.parametrize(
    ("body", "operator", "first"),
    [
        ("return 'é', 18 <= age", "shift_boundary", "No test has `age` equal to 18 and checks the outcome."),
        ("return age < 18", "increment_number", "No test has `age` equal to 18 and checks the outcome."),
        ("return age <= 18", "increment_number", "No test has `age` equal to 19 and checks the outcome."),
        ("if late: use()", "force_condition", "No test makes `late` false and checks the outcome."),
        ("return a and b", "swap_and_or", "No test makes only one of `a` and `b` true and checks the outcome."),
        ("raise Late(\n        days,\n    ) from e", "remove_raise", "No test expects `Late` to be raised here."),
        ("save(\n        order\n    )", "remove_call", "No test checks the effect of `save(order)`."),
    ],
)
def test_the_sentence_names_the_missing_case(body, operator, first):
    assert sentences(f"def f():\n    {body}\n", operator)[0] == first


def test_a_removed_decorator_is_named_by_itself():
    text = "class A:\n    @checked\n    @cheap\n    def f(self):\n        pass\n"

    assert sentences(text, "remove_decorator") == [f"No test needs what `@{one}` adds." for one in ("checked", "cheap")]
