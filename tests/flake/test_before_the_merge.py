"""`hunt --since` and `repeat`: a flaky test is stopped before it merges."""

import pytest
from flake.support import RUNNERS, junit

from testmettle.flake.hunt import suite
from testmettle.flake.hunt.changed import changed_tests
from testmettle.model.errors import UserError
from testmettle.project.base import find_base

OLD = """\
import shop

def helper(): return 1
def test_empty(): assert not shop.STOCK
def test_one(): assert helper() == 1
class TestBase:
    def test_inherited(self): pass
"""
IDS = ["test_empty", "test_one", "TestBase::test_inherited", "TestSub::test_inherited", "test_new[a::b]"]
# Copies the next of the numbered reports, and fails if that has a failure.
RUNNER = 'echo >> count; cp "$(grep -c "" count).xml" out.xml; ! grep -q "<failure" out.xml'


@pytest.fixture
def branch(flake, git):
    flake.project.write({"shop.py": "STOCK = {}\n", "tests/test_shop.py": OLD, "tests/conftest.py": "A = 1\n"})
    git("add", ".")
    git("commit", "-m", "Tests")
    git("switch", "-c", "topic")
    return flake.project


def suite_of(file, ids=IDS):
    return suite.Suite([suite.Test(f"{file}::{name}", name, file) for name in ids], {}, [], has_generators=False)


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("test_shop.py", f"# A comment.\n{OLD}".replace("\n", "\r\n"), []),
        ("test_shop.py", OLD.replace("== 1", "> 0"), ["test_one"]),
        ("test_shop.py", f"import os\n{OLD}def test_new(): pass\n", ["test_new[a::b]"]),
        ("test_shop.py", f"{OLD}class TestSub(TestBase): pass\n", ["TestSub::test_inherited"]),
        ("test_shop.py", OLD.replace("return 1", "return 2"), IDS),
        ("conftest.py", "A = 2\n", IDS),
        ("conftest.py", "A = 1\ndef unused(): pass\n", []),
    ],
)
def test_which_tests_count_as_changed(branch, name, content, expected):
    branch.write({f"tests/{name}": content.encode()})

    places = changed_tests(find_base(branch.root, "trunk"), suite_of("tests/test_shop.py"))

    assert [IDS[place] for place in places] == expected


def test_a_file_that_has_only_moved_has_no_changed_test(branch, git):
    git("mv", "tests/test_shop.py", "tests/test_store.py")

    assert changed_tests(find_base(branch.root, "trunk"), suite_of("tests/test_store.py")) == []


def test_a_new_test_that_pollutes_an_old_one_is_named(branch):
    branch.write({"tests/test_shop.py": f"{OLD}def test_new(): shop.STOCK['pen'] = 1\n"})

    result = branch.mettle("flake", "hunt", "--since", "trunk", "-j1", "--rounds", 1, "--json")

    assert (result.exit_code, [(one["test_id"], one["culprits"]) for one in result.json]) == (
        1,
        [("tests/test_shop.py::test_empty", ["tests/test_shop.py::test_new"])],
    )


def test_a_budget_that_ends_before_a_test_has_run_is_no_pass(branch):
    branch.write({"tests/test_shop.py": f"import time\n{OLD}def test_new(): time.sleep(170)\n"})

    result = branch.mettle("flake", "hunt", "--since", "trunk", "-j1", "--budget", "4s", timeout=100)

    assert (result.exit_code, "The budget ran out" in result.output) == (3, True)


@pytest.mark.parametrize(
    ("name", "known", "remedy"),
    [
        ("one", ["cart.test.js::totals::one"], "flake repeat"),
        ("src/cart.test.ts", [], "flake repeat"),
        ("shop/cart::shop/cart::test_on", [], "flake repeat"),
        ("pytest::test_shop::test_on", [], "Did you mean"),
    ],
)
def test_another_runners_test_is_not_taken_for_a_python_one(name, known, remedy):
    with pytest.raises(UserError) as refusal:
        suite_of("test_a.py").named([name], lambda _: known)

    assert remedy in refusal.value.remedy


def repeat(flake, *rounds, flags=(), exit_code=1):
    for number, outcomes in enumerate(rounds, 1):
        flake.write(f"{number}.xml", junit(outcomes))
    return flake("repeat", "out.xml", "--times", len(rounds), *flags, "--", "sh", "-c", RUNNER, exit_code=exit_code)


def test_repeating_proves_a_flake_even_in_code_that_is_not_committed(stored, git):
    stored.write("app.py", "x = 2\n")

    said = repeat(stored, *({"t": letter, "u": "F", "v": "P"} for letter in "PPFP"), flags=["--json"]).json

    assert said["flaky"] == [{"test_id": "s::c::t", "attempts": 4, "failures": 1, "message": "boom"}]
    assert ([one["test_id"] for one in said["failing"]], said["faults"]) == (["s::c::u"], [])
    assert [test for test, one in stored.listed().items() if one["status"] == "flaky"] == ["s::c::t"]
    assert [run["run_id"] for run in stored.runs()] == [said["run_id"]]
    assert stored.show("s::c::v")["results"][0]["seconds"] == 0.5


def test_steady_tests_pass(flake):
    assert "1 test in 2 runs: 0 flaky, 0 failing." in repeat(flake, {"t": "P"}, {"t": "P"}, exit_code=0).stdout


def test_a_repetition_that_leaves_no_new_report_is_a_fault_and_no_pass(flake):
    flake.write("1.xml", junit({"t": "F"}))

    said = flake("repeat", "out.xml", "--times", 2, "--json", "--", "sh", "-c", RUNNER, exit_code=1).json

    assert (said["failing"][0]["attempts"], "did not write out.xml" in said["faults"][0]) == (1, True)


@pytest.mark.parametrize(
    ("script", "cause"),
    [("echo no such runner", "no such runner"), (f"cp '{RUNNERS}/go-cached.json' out.json", "-count=1")],
)
def test_a_command_that_runs_no_test_is_refused_at_once(flake, script, cause):
    assert cause in flake("repeat", "out.json", "--", "sh", "-c", script, exit_code=2).stderr
    assert flake.runs() == []


def test_a_cancelled_job_keeps_the_runs_that_had_ended(flake):
    flake.write("1.xml", junit({"t": "P"}))
    script = f"if [ -e count ]; then sleep 0.5; kill $PPID; exec sleep 60; fi; {RUNNER}"

    result = flake.project.mettle("flake", "repeat", "out.xml", "--", "sh", "-c", script)

    assert (result.exit_code, len(flake.runs())) == (130, 1)
