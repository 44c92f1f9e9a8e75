"""Outcomes, retries and ids are what each runner means by them."""

import json
import os

import pytest
from flake.support import RUNNERS, START, hours_ago, junit
from flake.test_reading_other_formats import go

from testmettle.model.test_ids import without_addresses


@pytest.mark.parametrize(
    ("name", "counts"),
    [
        ("ctrf-twins.json", (1, 0, 1, 0, 0)),
        ("gradle-twins.xml", (1, 0, 1, 0, 0)),
        ("node-twins-nested.xml", (2, 1, 1, 0, 0)),
        ("node-twins-two-files.xml", (1, 0, 1, 0, 0)),
        ("vitest-twins.xml", (1, 0, 1, 0, 0)),
        ("rspec-names.xml", (3, 1, 1, 1, 0)),
        ("gradle-failed-then-skipped.xml", (2, 1, 1, 0, 0)),
        ("ctest-not-built.xml", (2, 1, 1, 0, 0)),
        ("ctest-outcomes.xml", (6, 1, 3, 2, 0)),
        ("node-todo.xml", (2, 1, 0, 1, 0)),
        ("go-paused-at-panic.json", (9, 6, 1, 2, 0)),
        ("go-benchmarks.json", (3, 2, 1, 0, 0)),
        ("gotestsum-panic.xml", (4, 0, 3, 1, 0)),
    ],
)
def test_counts_are_the_runners_own(flake, name, counts):
    assert flake.counts(RUNNERS / name) == counts


@pytest.mark.parametrize(
    ("name", "failing", "passing"),
    [
        ("node-twins-nested.xml", "users > create::test::returns 200", "orders > create::test::returns 200"),
        ("node-files.xml", "users/a.test.js > tests::test::empty", "orders/a.test.js > tests::test::empty"),
        ("mocha-files.xml", "a.js > A::x::A x", "b.js > A::x::A x"),
        ("jest-two-files.xml", "undefined:: works:: works", "b:: works:: works"),
    ],
)
def test_tests_of_one_name_are_told_apart_on_any_machine(flake, name, failing, passing):
    report = (RUNNERS / name).read_text()

    flake.read(report, "--revision", "c1")
    flake.read(report.replace('file="/app', 'file="D:\\work'), "--revision", "c2")

    listed = flake.listed()
    assert [(listed[test]["status"], listed[test]["runs"]) for test in (failing, passing)] == [
        ("broken", 2),
        ("stable", 2),
    ]


def test_a_repeated_name_is_explained_and_a_flag_makes_it_a_retry(flake):
    report = RUNNERS / "vitest-twins.xml"

    assert "--repeats-are-retries" in flake("ingest", report).stderr
    assert "--repeats-are-retries" in flake("gate", report, "--exit-code", 0, exit_code=1).stderr
    assert flake.counts(report, "--repeats-are-retries") == (1, 1, 0, 0, 1)
    flake("gate", report, "--exit-code", 0, "--repeats-are-retries")


def test_phpunits_ids_do_not_depend_on_how_it_was_started(flake):
    case = '<testsuite name="CartTest"><testcase name="t" class="CartTest" classname="CartTest"/></testsuite>'

    for outer in ("CLI Arguments", "/build/phpunit.xml"):
        flake.read(f'<testsuite name="{outer}">{case}</testsuite>')

    assert list(flake.listed()) == ["CartTest::CartTest::t"]


def test_a_jest_test_keeps_its_history_and_quarantine_when_its_file_gets_a_new_first_group(flake, git):
    flake("ingest", RUNNERS / "jest-before.xml")
    flake("quarantine", "add", "checkout pays", "--reason", "a race", "--owner", "web")

    flake("gate", RUNNERS / "jest-after.xml", "--exit-code", 1)
    flake("ingest", RUNNERS / "jest-after.xml")

    assert flake.show("checkout pays")["runs"] == 2


@pytest.mark.parametrize(
    ("name", "stable"),
    [
        ("eq #<Object:0x00007fecbd993a70 @a=1>", "eq #<Object:0x... @a=1>"),
        ("t[<A object at 0x7f3a2c1d9e50>]", "t[<A object at 0x...>]"),
        ("[1] shop.Order@1b6d3586, [I@4e25154f", "[1] shop.Order@..., [I@..."),
        ("[2] A$$Lambda/0x0000000800c03000@1b6d3586", "[2] A$$Lambda/0x...@..."),
        ("TestParse/0xc000012345", "TestParse/0x..."),
        *((name, name) for name in ("t[0xdeadbeef]", "max:0xffffffffffffffff", "mails me@facade.org", "pkg@abc1234")),
    ],
)
def test_an_address_is_no_part_of_a_name_but_a_constant_is(name, stable):
    assert without_addresses(name) == stable


def test_an_address_in_a_name_makes_no_new_test(flake):
    for address in ("00007fecbd993a70", "000055d1c0ffee10"):
        flake.run({f"equals #<Object:0x{address}>": "P"})

    assert list(flake.listed()) == ["s::c::equals #<Object:0x...>"]


CACHED = [("run", "TestA"), ("pass", "TestA"), ("output", None, {"Output": "ok  \tapp\t(cached)\n"}), ("pass", None)]


def test_a_cached_go_pass_is_no_run_but_ends_a_retry(flake):
    assert "cache" in flake("ingest", RUNNERS / "go-cached.json").stdout
    assert flake.runs() == []

    flake.read(go(*CACHED) + json.dumps({"Action": "pass", "Package": "other", "Test": "TestB"}), name="go.json")
    assert [test["runs"] for test in flake.listed().values()] == [0, 1]

    assert flake.read(go(("run", "TestA"), ("fail", "TestA"), ("fail", None), *CACHED)) == (1, 1, 0, 0, 1)


def test_under_gos_count_a_later_pass_does_not_undo_a_failure(flake):
    events = [("run", "TestA"), ("fail", "TestA"), ("run", "TestA"), ("pass", "TestA"), ("fail", None)]

    assert flake.read(go(*events)) == (1, 0, 1, 0, 0)
    assert flake.show("TestA")["status"] == "flaky"


@pytest.mark.parametrize(
    ("reports", "counts"),
    [
        ([{"ok": "P", "t": "F"}, {"t": "P"}], (2, 2, 0, 0, 1)),
        ([{"ok": "P", "t": "F"}, {"ok": "S", "t": "P"}], (2, 2, 0, 0, 1)),
        ([{"ok": "P", "t": "F", "u": "F"}, {"t": "F", "u": "P"}, {"t": "F"}], (3, 2, 1, 0, 1)),
        pytest.param([{"t": "P"}, {"ok": "P", "t": "F"}], (3, 2, 1, 0, 0), id="earlier"),
        pytest.param([{"ok": "P", "t": "F"}, {"ok": "P", "t": "P"}], (4, 3, 1, 0, 0), id="more than the failures"),
    ],
)
@pytest.mark.parametrize("is_dated", [True, False])
def test_a_later_report_of_only_the_failures_is_a_retry(flake, reports, counts, is_dated):
    for number, outcomes in enumerate(reports):
        name = flake.write(f"r/{9 - number}.xml", junit(outcomes, hours_ago(1 - number / 10) if is_dated else None))
        os.utime(name, (0, START.timestamp() + (-number if is_dated else number)))

    assert flake.counts("r") == counts


def test_a_rerun_of_the_failures_that_one_job_ingests_by_itself_is_proof(flake):
    env = {"GITHUB_SHA": "abc", "GITHUB_RUN_ID": "7", "GITHUB_JOB": "test"}
    flake.run({"ok": "P", "t": "F"}, env=env)

    assert flake.run({"t": "P"}, env=env).stderr == ""
    assert flake.status() == "flaky"
