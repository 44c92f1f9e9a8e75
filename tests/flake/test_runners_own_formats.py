"""The runners' own formats. Each sample is of one tiny suite: a pass, a failure, a skip, and a retry where it can."""

import json

import pytest
from flake.support import RUNNERS, junit

from testmettle.flake.model import FAILED, PASSED, SKIPPED
from testmettle.flake.readers.report_file import ReportFile

LETTERS = {PASSED: "P", FAILED: "F", SKIPPED: "S"}
BROWSER = "cart.spec.js::cart.spec.js [desktop]::totals \u203a "
# How the ids start, each test's attempts, the start of the failure's message, and that of the retried attempt.
SAMPLES = {
    "jest-cart.json": (
        "cart.test.js::totals::",
        {"adds": "P", "rounds": "FF", "syncs": "FP", "ships": "S"},
        "Error: expect(received).toBe(expected) // Object.is equality\n\nExpected: 3\nReceived: 2",
        "Error: timed out",
    ),
    "vitest-cart.json": (
        "cart.test.mjs::totals::",
        {"adds": "P", "rounds": "F", "syncs": "FP", "ships": "S"},
        "AssertionError: expected 2 to be 3 // Object.is equality",
        "Error: timed out",
    ),
    "mocha-cart.json": ("cart.test.js::totals::", {"adds": "P", "rounds": "FF", "syncs": "FP", "ships": "S"}, "2 == 3"),
    "playwright-cart.json": (
        BROWSER,
        {"adds": "P", "rounds": "FF", "syncs": "FP", "ships": "S", "is known to be wrong": "P"},
        "Error: expect(received).toBe(expected) // Object.is equality\n\nExpected: 3\nReceived: 2",
        "Error: timed out",
    ),
    "rspec-cart.json": (
        "rspec::spec.cart_spec::totals ",
        {"adds": "P", "rounds": "F", "ships": "S"},
        "expected: 3\n     got: 2\n\n(compared using ==)",
    ),
    "testng-cart.xml": (
        "Command line test::shop.CartTest::",
        {"adds[1, a]": "P", "adds[2, null]": "P", "rounds": "F", "syncs": "FP", "ships": "S"},
        "expected [3] but found [2]",
        "timed out",
    ),
    "nunit2-cart.xml": (
        "Shop::Shop.Cart::",
        {"Adds(1.5d)": "P", "Rounds": "F", "Ships": "S"},
        "Expected: 3\n  But was:  2",
    ),
    "xunit-cart.xml": (
        "Shop::Shop.Cart::",
        {"Adds(n: 1.5)": "P", "Rounds": "F", "Ships": "S"},
        "Assert.Equal() Failure",
    ),
    "node-cart.tap": ("tap::totals::", {"adds #1": "P", "rounds": "F", "ships": "S", "taxes": "S"}, "2 == 3"),
    "tape-cart.tap": (
        "tap::",
        {"adds::should be strictly equal": "PP", "rounds::should be strictly equal": "F"},
        "operator: equal\nexpected: 3\nactual: 2",
    ),
    "perl-cart.tap": (
        "tap::",
        {"::adds": "P", "totals::rounds": "F", "totals::2": "P", "::3": "S"},
        "Failed test 'rounds'\nat cart.t line 3.\ngot: '2'\nexpected: '3'",
    ),
}


def cases_of(path):
    return [case for cases in ReportFile(path).cases() for case in cases]


def edited(name, old, new):
    text = (RUNNERS / name).read_text("utf-8")
    assert old in text
    return text.replace(old, new)


@pytest.mark.parametrize("name", SAMPLES)
def test_ids_attempts_and_messages(flake, name):
    start, expected, failure, retried = (*SAMPLES[name], "")[:4]
    attempts, messages = {}, {}

    for case in cases_of(RUNNERS / name):
        test = f"{case.suite}::{case.classname}::{case.name}".removeprefix(start)
        attempts[test] = attempts.get(test, "") + LETTERS[case.outcome]
        messages.setdefault(test, []).append(case.message)

    assert attempts == expected
    assert [messages[test][-1] for test in expected if "rounds" in test.lower()] == [failure]
    assert messages.get("syncs", [""])[0] == retried
    assert flake.counts(RUNNERS / name)[2::2] == (1, int("syncs" in expected))
    assert flake("gate", RUNNERS / name, "--exit-code", 1, "--json", exit_code=1).json["faults"] == []


@pytest.mark.parametrize("name", SAMPLES)
def test_line_ends_encoding_order_of_keys_and_chunks_change_nothing(name, tmp_path, monkeypatch):
    expected, text = cases_of(RUNNERS / name), (RUNNERS / name).read_text("utf-8")
    if name.endswith(".json"):
        text = json.dumps(json.loads(text), indent=1, sort_keys=True)
    (tmp_path / name).write_bytes(text.replace("\n", "\r\n").encode("utf-16"))
    if name.endswith(".tap"):
        monkeypatch.setattr("testmettle.flake.readers.report_file._CHUNK", 42)

    assert sorted(cases_of(tmp_path / name), key=repr) == sorted(expected, key=repr)


def test_playwrights_json_carries_on_the_history_of_its_xml(flake):
    flake("ingest", RUNNERS / "playwright-cart.xml", "--revision", "c1")
    flake("ingest", RUNNERS / "playwright-cart.json", "--revision", "c2")

    assert len(flake.listed()) == 5
    assert flake.listed()[f"{BROWSER}syncs"]["status"] == "flaky"


def test_a_tests_own_data_does_not_change_the_format(flake):
    report = edited("jest-cart.json", '"actual":2', '"actual":{"results":{"tests":[]}}')

    assert flake.read(report, name="a.json") == (4, 2, 1, 1, 1)


def test_colours_and_a_duration_that_cannot_be_read_lose_no_test(flake):
    assert flake.read(edited("node-cart.tap", "not ok 2 - ", "\x1b[31mnot\xa0ok\x1b[0m 2 - "), name="a.tap")[2] == 1
    assert flake.read(edited("mocha-cart.json", '"duration":0', '"duration":"n/a"'), name="a.json") == (4, 2, 1, 1, 1)


def test_testng_7_marks_a_retry_and_a_skip_after_a_failed_dependency_stays_one(flake):
    report = edited("testng-cart.xml", "org.testng.SkipException", "java.lang.Throwable")
    report = report.replace(
        '"SKIP">\n          <exception class="java.lang.Illegal', '"SKIP" retried="true"><exception a="'
    )

    assert flake.read(report) == (5, 3, 1, 1, 1)


@pytest.mark.parametrize(
    ("name", "old", "new", "fault"),
    [
        ("jest-not-loaded.json", "", "", "outside any test"),
        ("jest-cart.json", '"wasInterrupted":false', '"wasInterrupted":true', "interrupted"),
        ("jest-cart.json", '"numTotalTestSuites":1', '"numTotalTestSuites":2', "interrupted"),
        ("vitest-cart.json", '"message":""', '"message":"afterAll failed"', "outside any test"),
        ("mocha-hook.json", "", "", "outside any test"),
        ("rspec-cart.json", 'examples_count":0', 'examples_count":1', "outside any test"),
        ("playwright-cart.json", '"errors":[],"stats"', '"errors":[{}],"stats"', "outside any test"),
        ("playwright-cart.json", '"status":"skipped","duration"', '"status":"interrupted","duration"', "interrupted"),
        ("testng-cart.xml", '"55" status="PASS"', '"55" status="FAIL"', "outside any test"),
        ("xunit-cart.xml", "<errors />", "<errors><error/></errors>", "outside any test"),
        ("nunit2-cart.xml", '"Adds" executed="True" result="Success"', '"Adds" result="Error"', "outside any test"),
        ("nunit2-cart.xml", "Ignored", "Cancelled", "interrupted"),
        ("node-cart.tap", "not ok 2", "ok 2", "outside any test"),
        ("node-cart.tap", "1..4", "1..5", "interrupted"),
        ("tape-cart.tap", "1..3", "", "interrupted"),
        ("perl-cart.tap", "1..3", "1..4", "interrupted"),
        ("perl-cart.tap", "1..3", "Bail out! no database\n1..3", "interrupted"),
    ],
)
def test_a_run_that_went_wrong_beside_its_tests_shuts_the_gate(flake, name, old, new, fault):
    [said] = flake("gate", flake.write(name, edited(name, old, new)), "--exit-code", 0, "--json", exit_code=1).json[
        "faults"
    ]

    assert fault in said


@pytest.mark.parametrize(
    ("content", "producer", "remedy"),
    [
        ('<Site BuildName="Linux" Name="ci"><Testing/></Site>', "CTest", "--output-junit"),
        ('<TestLog><TestSuite name="a"/></TestLog>', "Boost.Test", "--logger=JUNIT"),
        ('<TestCase name="a">\n<Environment></Environment></TestCase>', "QTest", "junitxml"),
        ("<TestRun>\n <FailedTests></FailedTests></TestRun>", "CppUnit", "--output-junit"),
        ('<?xml-stylesheet a="b"?><testsuites xmlns="http://check.sourceforge.net/ns"/>', "Check", "--output-junit"),
    ],
)
def test_a_known_format_that_is_not_read_is_named_with_the_way_to_junit(flake, content, producer, remedy):
    flake.write("r/a.xml", f'<?xml version="1.0"?>\n{content}')
    flake.write("r/b.xml", junit({"t": "P"}))

    for said in (flake("ingest", "r/a.xml", exit_code=2).stderr, flake("ingest", "r").stderr):
        assert f"is {producer}'s own XML" in said
        assert remedy in said
    flake("gate", "r", "--exit-code", 0, exit_code=1)
