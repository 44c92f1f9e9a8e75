"""What is said of a survivor, from its session alone."""

import pytest

from testmettle.model.results import Result
from testmettle.model.trials import Trial
from testmettle.mutation.generate import mutations_in
from testmettle.mutation.operators import select_operators
from testmettle.mutation.source import decode, parse
from testmettle.mutation.subjects import subjects_in
from testmettle.results.journal import Details, Entries
from testmettle.results.recording import subject_results
from testmettle.results.review import Review
from testmettle.results.schema import OUR_TOOL, Session


def sentences(text, operator):
    file = decode("shop.py", "shop", text.encode())
    [subject] = subjects_in(file, tree := parse(file))
    mutations = list(mutations_in(file, tree, [subject], select_operators([operator])))
    results = [Result("evil", subject.identification, one.code, Trial("warm", status=0)) for one in mutations]
    details = {one.identification: Details(one.operator, one.line, (one.start, one.end)) for one in mutations}
    subjects = subject_results({subject: mutations}, {subject: []}, results)
    session = Session(
        killtime=0.0,
        mutant_version=f"{OUR_TOOL} 1",
        pid=1,
        ruby_version="python",
        runtime=0.0,
        session_id="",
        subject_results=subjects,
    )
    return [mutant.explanation for mutant in Review(session, Entries("", "", details=details)).mutants]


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
