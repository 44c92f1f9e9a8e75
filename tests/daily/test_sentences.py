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
        ("return 'é', 18 <= age", "shift_boundary", "Check the outcome when `age` equals 18."),
        ("return age < 18", "increment_number", "Check the outcome when `age` equals 18."),
        ("return age <= 18", "increment_number", "Check the outcome when `age` equals 19."),
        ("if late: use()", "force_condition", "Check the outcome when `late` is false."),
        ("return a and b", "swap_and_or", "Check the outcome when only one of `a` and `b` is true."),
        ("raise Late(\n        days,\n    ) from e", "remove_raise", "Check the `Late` that is raised here."),
        ("save(\n        order\n    )", "remove_call", "Check the effect of `save(order)`."),
    ],
)
def test_the_sentence_names_the_missing_case(body, operator, first):
    assert sentences(f"def f():\n    {body}\n", operator)[0] == first


def test_a_removed_decorator_is_named_by_itself():
    text = "class A:\n    @checked\n    @cheap\n    def f(self):\n        pass\n"

    assert sentences(text, "remove_decorator") == [f"Check what `@{one}` adds." for one in ("checked", "cheap")]
