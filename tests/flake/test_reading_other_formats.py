import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from testmettle.flake.readers.cases import Unreadable
from testmettle.flake.readers.json_stream import JsonStream

TRX = r"""<TestRun xmlns="http://microsoft.com/schemas/VisualStudio/TeamTest/2010">
<Times start="2026-03-02T12:00:00.1234567+02:00" finish="2026-03-02T12:00:09+02:00"/>
<Results>
  <UnitTestResult testId="1" testName="Shop.Cart.Adds" outcome="Passed" duration="00:00:01.25"/>
  <UnitTestResult testId="2" testName="Totals" outcome="Failed"><InnerResults>
    <UnitTestResult testId="2" testName="Totals (1)" outcome="Passed"/>
    <UnitTestResult testId="2" testName="Totals (2)" outcome="Timeout" duration="00:01:00">
      <Output><StdOut>noise</StdOut>
      <ErrorInfo><Message>too slow</Message><StackTrace>at Cart</StackTrace></ErrorInfo></Output>
    </UnitTestResult>
  </InnerResults></UnitTestResult>
  <UnitTestResult testId="3" testName="Later" outcome="NotExecuted"/>
</Results>
<TestDefinitions>
  <UnitTest id="1"><TestMethod codeBase="C:\out\Shop.dll" className="Shop.Cart"/></UnitTest>
  <UnitTest id="2"><TestMethod codeBase="/out/Shop.dll" className="Shop.Cart, Shop, Version=1.0"/></UnitTest>
</TestDefinitions>
<ResultSummary outcome="Failed"><Counters total="3"/></ResultSummary>
</TestRun>"""
NUNIT = """<test-run testcasecount="3" start-time="2026-03-02 10:00:00Z" end-time="2026-03-02 10:00:04Z">
<test-suite type="Assembly" name="Shop.dll"><failure><message>a child failed</message></failure>
  <test-suite type="TestFixture" fullname="Shop.Cart(1)">
    <test-case id="1" name="Adds(0.5)" fullname="Shop.Cart(1).Adds(0.5)" classname="Shop.Cart" result="Passed"/>
  </test-suite>
  <test-suite type="TestFixture" fullname="Shop.Cart(2)">
    <test-case id="2" name="Adds(0.5)" fullname="Shop.Cart(2).Adds(0.5)" result="Failed" duration="2">
      <failure><message><![CDATA[expected 2]]></message><stack-trace>at Cart</stack-trace></failure>
    </test-case>
    <test-case id="3" name="Maybe" fullname="Shop.Cart(2).Maybe" result="Inconclusive"/>
  </test-suite>
</test-suite></test-run>"""


def test_trx(flake):
    assert flake.read(TRX, name="a.trx") == (4, 2, 1, 1, 0)
    names = ["Shop::Shop.Cart::Adds", "Shop::Shop.Cart::Totals (1)", "Shop::Shop.Cart::Totals (2)", "trx::::Later"]
    assert sorted(flake.listed()) == names
    assert flake.attempts("Totals (2)") == [("failed", 60, "too slow")]
    assert {(run["started_at"], run["duration_seconds"]) for run in flake.runs()} == {("2026-03-02T10:00:00Z", 9)}


def test_nunit(flake):
    assert flake.read(NUNIT) == (3, 1, 1, 1, 0)
    assert flake.attempts("Shop::Shop.Cart(2)::Adds(0.5)") == [("failed", 2, "expected 2")]


def go(*events):
    return "".join(
        json.dumps({"Action": action, "Package": "app", **({"Test": test} if test else {}), **more}) + "\n"
        for action, test, more in (event if len(event) == 3 else (*event, {}) for event in events)
    )


GO_PASS = [("run", "TestA"), ("pass", "TestA")]
CRASHED = "<RunInfos><RunInfo><Text>The active test run was aborted.</Text></RunInfo></RunInfos><Counters"


@pytest.mark.parametrize(
    ("report", "status"),
    [
        (TRX, "complete"),
        (TRX.replace('total="3"', 'total="9"'), "unknown"),
        (TRX.replace('Summary outcome="Failed"', 'Summary outcome="Aborted"'), "interrupted"),
        (TRX.replace("<Counters", CRASHED), "interrupted"),
        (NUNIT, "complete"),
        (NUNIT.replace('count="3"', 'count="9"'), "unknown"),
        (NUNIT.replace('result="Failed"', 'result="Failed" label="Cancelled"'), "interrupted"),
        ('<testsuite tests="1"><testcase name="t"/></testsuite>', "unknown"),
        ('<testsuite name="pytest"><testcase name="t"/><testcase time="0"/></testsuite>', "interrupted"),
        (go(*GO_PASS, ("pass", None)), "unknown"),
        (go(*GO_PASS, ("run", "TestB")), "interrupted"),
        (go(*GO_PASS, ("fail", None)), "interrupted"),
    ],
    ids=range(12),
)
def test_a_run_is_complete_only_on_evidence(flake, report, status):
    flake.read(report)

    assert {run["status"] for run in flake.runs()} == {status}


def test_go_events_with_a_rerun_subtests_and_the_compilers_lines(flake):
    report = "go: downloading example.com/x v1.0.0\n" + go(
        ("run", "TestA"),
        ("run", "TestA/sub"),
        ("output", "TestA/sub", {"Output": "=== RUN   TestA/sub\n"}),
        ("output", "TestA/sub", {"Output": "    a_test.go:9: no answer\n"}),
        ("fail", "TestA/sub", {"Elapsed": 0.25}),
        ("fail", "TestA"),
        ("skip", "TestB"),
        ("fail", None),
        ("run", "TestA/sub"),
        ("pass", "TestA/sub", {"Elapsed": 1}),
        ("pass", "TestA"),
        ("pass", None),
    )

    assert flake.read(report.replace("\n", "\r\n").encode("utf-16"), name="go.out") == (3, 2, 0, 1, 2)
    assert flake.attempts("app::app::TestA/sub") == [("failed", 0.25, "a_test.go:9: no answer"), ("passed", 1, None)]


def test_a_go_test_that_was_running_when_its_package_died_has_failed(flake):
    panic = ("output", "TestB", {"Output": "panic: test timed out\n" + "goroutine 1\n" * 500})

    assert flake.read(go(*GO_PASS, ("run", "TestB"), panic, ("fail", None))) == (2, 1, 1, 0, 0)
    assert flake.attempts("TestB")[0][2].startswith("panic: test timed out")


FAILED, PASSED = {"status": "failed", "message": "no", "duration": 20}, {"status": "passed", "duration": 30}
RETRIED = [("failed", 0.02, "no"), ("passed", 0.03, None)]


@pytest.mark.parametrize(
    ("test", "attempts"),
    [
        (PASSED | {"retries": 1, "retryAttempts": [FAILED, PASSED]}, RETRIED),
        (PASSED | {"retries": 1, "retryAttempts": [FAILED]}, RETRIED),
        (PASSED | {"retryAttempts": [FAILED, PASSED]}, RETRIED),
        (FAILED | {"retries": 1, "retryAttempts": [FAILED]}, [RETRIED[0]] * 2),
        (FAILED | {"retries": 1, "retryAttempts": [FAILED, FAILED]}, [RETRIED[0]] * 2),
        (PASSED | {"retries": 2}, [("failed", None, None)] * 2 + RETRIED[1:]),
        (PASSED | {"flaky": True}, [("failed", None, None), RETRIED[1]]),
        (PASSED | {"retries": 2, "flaky": False}, []),
        (FAILED | {"status": "FAILED", "message": "\x1b[31mno\x00\ud83d"}, [("failed", 0.02, "no#x00#xD83D")]),
    ],
)
def test_ctrf_attempts(stored, test, attempts):
    report = {"results": {"tests": [{"name": "t", "suite": ["A", "B"], **test}], "tool": {"name": "runner"}}}

    stored.read(json.dumps(report), name="ctrf.json")

    assert stored.attempts("runner::A > B::t") == attempts


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3),
    max_leaves=8,
)


@settings(max_examples=100, derandomize=True, deadline=None, database=None)
@given(st.lists(VALUES, max_size=4), st.integers(1, 9), st.data())
def test_streamed_json_is_the_same_in_any_chunks_and_no_prefix_passes_for_whole(values, size, data):
    def items(text):
        return list(JsonStream(text[at : at + size] for at in range(0, len(text), size)).items())

    text = json.dumps(values, indent=1)

    assert items(text) == values
    with pytest.raises(Unreadable):
        items(text[: data.draw(st.integers(0, len(text) - 1))])
