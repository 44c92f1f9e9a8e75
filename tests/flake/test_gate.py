import json
from datetime import timedelta

import pytest
from flake.support import junit
from flake.test_pytest_recording import run_pytest

from testmettle.flake.quarantine.entries import today
from testmettle.project.root import QUARANTINE_NAME as NAME


def quarantine(flake, test="s::c::t", days=30, more=""):
    flake.write(NAME, f'[[quarantine]]\ntest = "{test}"\nexpires = {today() + timedelta(days)}\n{more}')


def gate(flake, outcomes, *flags, exit_code):
    return flake(
        "gate",
        flake.write("new.xml", junit(outcomes)),
        "--exit-code",
        int("F" in outcomes.values()),
        *flags,
        exit_code=exit_code,
    )


def rulings(result):
    return [failure["ruling"] for failure in result.json["failures"]]


@pytest.mark.parametrize(
    ("suite", "exit_code"),
    [
        ('type="TestFixture" result="Failed" label="Error" site="TearDown"', 1),
        ('type="Assembly" result="Failed" label="Invalid" testcasecount="0"', 1),
        ('type="Assembly" result="Skipped" label="NoTests" testcasecount="0"', 0),
    ],
)
def test_an_nunit_suite_that_fails_without_a_failing_case_shuts_it(flake, suite, exit_code):
    passing = '<test-suite result="Passed"><test-case name="t" result="Passed"/></test-suite>'
    report = flake.write("a.xml", f"<test-run>{passing}<test-suite {suite}/></test-run>")

    assert (
        "a failure outside any test" in flake("gate", report, "--exit-code", 0, exit_code=exit_code).stdout
    ) == exit_code


def test_it_opens_only_if_every_failure_is_quarantined(flake):
    quarantine(flake)

    assert rulings(gate(flake, {"t": "F", "u": "R", "v": "S"}, "--json", exit_code=0)) == ["quarantined"]
    assert "s::c::u\n             not quarantined: boom" in gate(flake, {"t": "F", "u": "F"}, exit_code=1).stdout
    assert not (flake.project.root / ".mettle" / "history.db").exists()


@pytest.mark.parametrize(
    ("more", "outcome", "flags", "ruling"),
    [
        ('pattern = "^bo+m"', "X", [], "quarantined"),
        ('pattern = "timed out"', "F", [], "other_failure"),
        ('pattern = "boom"', '<failure message="boom"/><rerunFailure message="other"/>', [], "other_failure"),
        ('pattern = "boom"', "<failure/>", [], "other_failure"),
        ('context = { os = "mac" }', "F", ["--context", "os=mac", "--context", "gpu=none"], "quarantined"),
        ('context = { os = "mac" }', "F", ["--context", "os=linux"], "other_context"),
        ('context = { os = "mac" }', "F", [], "other_context"),
    ],
)
def test_a_pattern_or_a_context_narrows_an_entry(flake, more, outcome, flags, ruling):
    quarantine(flake, more=more)

    result = gate(flake, {"t": outcome}, "--json", *flags, exit_code=int(ruling != "quarantined"))

    assert rulings(result) == [ruling]


@pytest.mark.parametrize(
    ("days", "exit_code", "warning"), [(8, 0, ""), (7, 0, "in 7 days"), (0, 0, "today"), (-1, 1, "no longer protects")]
)
def test_an_entry_warns_near_its_expiry_and_then_stops_protecting(flake, days, exit_code, warning):
    quarantine(flake, days=days)

    stderr = gate(flake, {"t": "F"}, exit_code=exit_code).stderr

    assert ("The quarantine of s::c::t" in stderr) == bool(warning)
    assert warning in stderr


def test_a_quarantined_test_that_has_broken_is_not_excused(flake):
    quarantine(flake)
    flake.commits("PPRPPPPPF")
    gate(flake, {"t": "F"}, exit_code=0)

    flake.commits("FFFFFF", first=9)

    assert "quarantined, but now broken" in gate(flake, {"t": "F"}, exit_code=1).stdout


def test_a_node_id_covers_its_cases_and_no_namesake(flake):
    quarantine(flake, "c.py::t")

    result = gate(flake, {"t[1]": "F", "t2": "F", "tt": "F"}, "--json", exit_code=1)

    ruled = {failure["test_id"]: failure["ruling"] for failure in result.json["failures"]}
    assert ruled == {"s::c::t[1]": "quarantined", "s::c::t2": "not_quarantined", "s::c::tt": "not_quarantined"}


def test_too_few_tests_fail(flake):
    gate(flake, {"t": "P", "u": "P"}, "--expect", 2, exit_code=0)

    assert "2 tests, and 3 were expected" in gate(flake, {"t": "P", "u": "P"}, "--expect", 3, exit_code=1).stdout


def go_test(*events):
    lines = ({"Action": action, "Package": "shop", **({"Test": test} if test else {})} for action, test in events)
    return "".join(json.dumps(line) + "\n" for line in lines)


@pytest.mark.parametrize(
    ("content", "exit_code", "cause"),
    [
        (None, 2, "other.xml"),
        ("", 2, "empty"),
        (junit({"t": "P"})[:-9], 2, "cut off"),
        (junit({}), 1, "holds no test"),
        (
            junit({"u": "P"}).replace("</testsuite>", '<error message="no database"/></testsuite>'),
            1,
            "outside any test",
        ),
        (go_test(("run", "TestA"), ("pass", "TestA"), ("run", "TestB")), 1, "interrupted"),
        (go_test(("run", "TestA"), ("pass", "TestA"), ("fail", None)), 1, "interrupted"),
    ],
    ids=["missing", "no bytes", "cut off", "no tests", "stray failure", "interrupted", "failed package"],
)
def test_one_unsound_report_fails_the_gate(flake, content, exit_code, cause):
    if content is not None:
        flake.write("other.xml", content)

    assert cause in gate(flake, {"t": "P"}, "other.xml", exit_code=exit_code).output


def test_a_go_test_fails_with_its_quarantined_subtest(flake):
    quarantine(flake, "shop::shop::TestA/slow")
    events = [("run", "TestA"), ("run", "TestA/slow"), ("fail", "TestA/slow"), ("fail", "TestA"), ("fail", None)]

    assert rulings(flake("gate", flake.write("go.json", go_test(*events)), "--exit-code", 1, "--json")) == [
        "quarantined"
    ]


@pytest.mark.parametrize(
    ("flags", "exit_code", "words"),
    [
        (["-k", "not other"], 0, "The gate passes: 2 tests, 1 failure, 1 excused."),
        ([], 1, "not quarantined: assert 1 == 3"),
        (["-x"], 1, "The report is of a run that was interrupted."),
        (["-k", "sound", "--mettle-expect", "2"], 1, "1 test, and 2 were expected"),
    ],
)
def test_the_plugin_gates_pytests_exit_status(flake, flags, exit_code, words):
    flake.write("test_a.py", "def test_known(): assert 1 == 2\ndef test_other(): assert 1 == 3\ndef test_sound(): pass")
    quarantine(flake, "test_a.py::test_known", more='pattern = "1 == 2"')

    result = run_pytest(flake, "--mettle-gate", *flags)

    assert words in result.stdout
    assert result.exit_code == exit_code
