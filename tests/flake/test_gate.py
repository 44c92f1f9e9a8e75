import json
import os
import random
import sys
from datetime import timedelta

import pytest
from flake.support import RUNNERS, hours_ago, junit
from flake.test_pytest_recording import run_pytest
from harness import not_on_windows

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


def test_it_must_be_told_how_the_runner_ended(flake):
    report = RUNNERS / "vitest-unhandled-rejection.xml"

    advice = flake("gate", report, exit_code=2).stderr
    assert "-- COMMAND" in advice
    assert "--exit-code" in advice
    assert "not both" in flake("gate", report, "--exit-code", 0, "--", "true", exit_code=2).stderr
    assert "though no test in the reports failed" in flake("gate", report, "--exit-code", 1, exit_code=1).stdout
    flake("gate", report, "--exit-code", 0)


def test_a_failed_runner_is_excused_only_by_quarantined_failures_of_a_whole_run(flake):
    quarantine(flake, "s::c::known")
    chance = random.Random(0)
    verdicts = set()
    for _ in range(80):
        names = chance.sample(["known", "known", "new", "other", "other"], chance.randint(1, 4))
        cases = [(name, chance.choice("FXPS" if name == "known" else "PPPRSF")) for name in names]
        status = chance.choice([0, 1, 1, 1, 3, 124, 137, -9])
        report = f"<testsuites>{''.join(junit(dict([case])) for case in cases)}</testsuites>"
        failed = {name for name, letter in cases if letter in "FX"}
        passes = failed <= {"known"} and (status == 0 or (bool(failed) and status in (1, 3)))

        flake("gate", flake.write("r.xml", report), "--exit-code", status, exit_code=int(not passes))

        verdicts.add((status != 0, passes))
    assert len(verdicts) == 4


def runner(*lines, exit_code=1):
    """A command in which `write` copies a report with the quarantined failure, or another file."""
    start = "import os, shutil, sys\ndef write(to, source='made.txt'): shutil.copy(source, to)"
    return ["--", sys.executable, "-ISc", "\n".join([start, *lines, f"sys.exit({exit_code})"])]


@pytest.fixture
def known(flake):
    quarantine(flake)
    flake.write("made.txt", junit({"ok": "P", "t": "F"}))
    flake.write("red.txt", junit({"new": "F"}))
    flake.write("r/old.xml", junit({"old": "F"}))
    return flake


def test_it_runs_the_command_and_trusts_only_what_that_writes(known):
    result = known("gate", "r", "--json", *runner("write('r/a.xml')", "print('--expect')"))

    assert (result.json["tests"], result.json["exit_code"]) == (2, 1)
    assert "--expect" in result.stderr
    assert f"did not write: r{os.sep}old.xml" in result.stderr
    assert "did not write r/a.xml" in known("gate", "r/a.xml", *runner(), exit_code=2).stderr
    assert "Cannot run no-such-runner" in known("gate", "r", "--", "no-such-runner", exit_code=2).stderr


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        pytest.param("os.kill(os.getpid(), 9)", "killed by signal 9", marks=not_on_windows("has no such signal")),
        ("sys.exit(137)", "exited with 137"),
        ("print('Vitest caught 1 unhandled error during the test run.')", "Vitest caught 1 unhandled error"),
        ("write('r/b.xml', 'red.txt')", f"also wrote failures to r{os.sep}b.xml"),
    ],
)
def test_a_command_that_failed_for_another_reason_too_is_not_excused(known, line, cause):
    assert cause in known("gate", "r/a.xml", *runner("write('r/a.xml')", line), exit_code=1).stdout


@pytest.mark.parametrize(
    ("report", "test", "status", "cause"),
    [
        ((RUNNERS / "go-panic.json").read_text(), "ex/p::ex/p::TestFlaky", 1, "interrupted"),
        ((RUNNERS / "gotestsum-panic.xml").read_text(), "ex/p::ex/p::TestA", 1, "interrupted"),
        (junit({"t": "F"}, suite="pytest"), "c.py::t", 2, "not how it says that tests failed"),
        (junit({"t": "F"}, suite='rspec" errors="1'), "rspec::c::t", 1, "outside any test"),
    ],
    ids=["go", "gotestsum", "pytest", "rspec"],
)
def test_a_run_that_was_not_whole_is_not_excused(flake, report, test, status, cause):
    quarantine(flake, test)

    assert cause in flake("gate", flake.write("report", report), "--exit-code", status, exit_code=1).stdout


@pytest.mark.parametrize(
    ("name", "content", "exit_code"),
    [
        ("e2e.txt", "TAP version 13\n1..1\nnot ok 1 - login\n", 1),
        ("xunit-1.xml", '<?xml version="1.0"?><assembly/>', 1),
        ("jest.json", '{"numFailedTests": 1}', 1),
        ("junit.xml.gz", "", 1),
        ("junit.part", junit({"u": "F"}), 1),
        ("coverage.xml", '<?xml version="1.0"?><coverage/>', 0),
        ("coverage.json", '{"totals": {"covered_lines": 1}}', 0),
        ("summary.txt", "Tests run: 2, Failures: 1", 0),
        ("index.html", "<!DOCTYPE html><html>test results</html>", 0),
    ],
)
def test_a_report_in_the_folder_that_cannot_be_read_fails_it(flake, name, content, exit_code):
    quarantine(flake)
    flake.write("r/a.xml", junit({"t": "F"}))
    flake.write(f"r/{name}", content)

    assert (name in flake("gate", "r", "--exit-code", 1, exit_code=exit_code).stdout) == exit_code


def test_a_suite_that_the_main_branch_has_must_be_there_when_a_failure_is_excused(flake):
    quarantine(flake)
    files = [flake.write(f"{name}.xml", junit({"t": "P", "u": "P"}, suite=name)) for name in ("s", "e2e")]
    flake("ingest", *files, "--revision", "c1", "--branch", "main")
    flake.read(junit({"v": "P"}, suite="another shard"), "--revision", "c1", "--branch", "main")

    assert "had tests of e2e, and" in gate(flake, {"t": "F"}, exit_code=1).stdout
    gate(flake, {"t": "F"}, "e2e.xml", exit_code=0)
    gate(flake, {"t": "F"}, "--partial", exit_code=0)
    gate(flake, {"t": "P"}, exit_code=0)
    flake("ingest", flake.write("new.xml", junit({"t": "F"})), "--revision", "c2", "--branch", "main")
    gate(flake, {"t": "F"}, "--revision", "c2", "--branch", "main", exit_code=1)


@pytest.mark.parametrize("time", [None, hours_ago(1)], ids=["undated", "dated"])
@pytest.mark.parametrize(("before", "exit_code"), [("PP", 0), ("PF", 1)])
def test_this_run_counts_once_whether_or_not_it_has_been_ingested(flake, git, before, exit_code, time):
    quarantine(flake)
    for letter in before:
        flake.read(junit({"t": letter}))
        git("commit", "--allow-empty", "-m", "next")
    report = flake.write("new.xml", junit({"t": "F"}, time))

    flake("gate", report, "--exit-code", 1, exit_code=exit_code)
    flake("ingest", report)
    flake("gate", report, "--exit-code", 1, exit_code=exit_code)


def test_an_entry_can_hold_even_if_its_test_is_broken(flake):
    flake.commits("PFFF")
    add = ["quarantine", "add", "t", "--reason", "bursts", "--owner", "web", "--no-cost"]

    for flags, exit_code in [(["--even-if-broken"], 0), ([], 0), (["--unless-broken"], 1)]:
        flake(*add, *flags)
        gate(flake, {"t": "F"}, exit_code=exit_code)


def test_a_pattern_must_fit_every_test_that_shares_the_name(flake):
    quarantine(flake, more='pattern = "boom"')
    report = junit({"t": "F"}) + junit({"t": '<failure message="other"/>'})

    result = flake("gate", flake.write("r.xml", f"<testsuites>{report}</testsuites>"), "--exit-code=1", exit_code=1)

    assert "not the known failure" in result.stdout
