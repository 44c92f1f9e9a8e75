import os

import pytest
from flake.support import junit
from harness import Project
from hypothesis import given, settings
from hypothesis import strategies as st
from verdicts import PADDING, result_of

from testmettle.results.matrix import Catch, Matrix, redundant_tests

FILES = {
    "pyproject.toml": """
        [tool.pytest.ini_options]
        pythonpath = ["."]
        [tool.mettle]
        operators = ["swap_arithmetic"]
    """,
    "billing.py": """
        RATE = 4 + 1

        def total(price):
            return price + 2

        def refund(price):
            return price - 3

        def fee(price):
            return price + 5
    """,
    "test_billing.py": """
        import os, billing

        def test_crashes(): billing.total(1) == 3 or os._exit(9)
        def test_all(): assert (billing.RATE, billing.total(1), billing.refund(5), billing.fee(0)) == (5, 3, 2, 5)
        def test_idle(): billing.total(1), billing.refund(1)
        def test_fee(): assert billing.fee(0) == 5
    """,
    **PADDING,
}
CRASHES, ALL, IDLE, FEE = (f"test_billing.py::test_{name}" for name in ("crashes", "all", "idle", "fee"))


def mettle(project, *arguments):
    return project.mettle(*arguments, "-j1")


@pytest.fixture(scope="module")
def measured(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("matrix")).write(FILES)
    matrix = mettle(project, "run", "--matrix", "--json").json["matrix"]
    edits = [("4 + 1", "4 - 1"), ("price - 3", "price + 3"), ("price + 5", "price - 5")]
    *alone, fee = (
        result_of(project, "billing.py", *edit)["mutation_result"]["mutation_identification"] for edit in edits
    )
    return project, matrix, alone, fee


def test_the_matrix_names_sole_catchers_and_idle_and_redundant_tests(measured):
    _, matrix, alone, _ = measured

    assert matrix["caught_by_one_test"] == [{"test_id": ALL, "mutations": alone}]
    assert [test for test in matrix["catch_nothing"] if "padding" not in test] == [IDLE]
    assert matrix["redundant"] == [{"test_id": test, "covered_by": [ALL]} for test in (CRASHES, FEE)]


def test_flake_list_takes_the_cost_from_the_matrix(measured, flake, monkeypatch):
    project, _, alone, _ = measured
    flake.read(
        junit({"test_all": "R"}).replace('"c"', '"test_billing"'), "--db", db := flake.project.root / "history.db"
    )
    monkeypatch.chdir(project.root)

    assert flake.listed("--db", db)["s::test_billing::test_all"]["caught_alone"] == alone
    assert "2 mutations in billing.py are caught by this test alone." in flake("list", "--db", db).stdout


def test_quarantine_add_says_the_same_by_the_matrix_and_by_trials(measured):
    project, _, alone, fee = measured
    project.write({"mettle-quarantine.toml": f'[[quarantine]]\ntest = "{FEE}"\nexpires = 2999-01-01\n'})

    by_matrix = mettle(project, "flake", "quarantine", "add", ALL, "--reason", "slow", "--json")
    os.utime(project.root / "test_billing.py")  # The matrix is out of date.
    by_trials = mettle(project, "flake", "quarantine", "add", ALL, "--reason", "slow", "--json")

    assert ("Trying mutations" in by_matrix.stderr, "Trying mutations" in by_trials.stderr) == (False, True)
    for result in (by_matrix, by_trials):
        assert (result.json["caught_alone"], result.json["caught_only_in_quarantine"]) == (alone, [fee])


@settings(max_examples=80, derandomize=True, deadline=None)
@given(st.lists(st.frozensets(st.sampled_from("abcdef"), min_size=1), max_size=10))
def test_all_redundant_tests_can_go_at_once_and_no_other_can(killers):
    catches = [Catch(str(number), "a.py", 1, tests) for number, tests in enumerate(killers)]

    redundant = redundant_tests(Matrix("", True, list("abcdef"), frozenset(), catches))

    left = [tests - redundant.keys() for tests in killers]
    assert all(left)
    assert all({test} in left for tests in left for test in tests)
    for test, others in redundant.items():
        assert all(not tests.isdisjoint(others) for tests in killers if test in tests)
