import pytest
from flake.support import junit
from hypothesis import given, settings
from hypothesis import strategies as st

from testmettle.flake.readers.cases import Summary
from testmettle.flake.readers.formats.junit import JUnit
from testmettle.flake.readers.values import instant, milliseconds
from testmettle.flake.readers.xml_stream import read_xml


def suite(*cases, attributes='name="s"'):
    return f"<testsuite {attributes}>{''.join(cases)}</testsuite>"


def case(body="", name="t", attributes=""):
    return f'<testcase classname="c" name="{name}" {attributes}>{body}</testcase>'


FAILURE = '<failure message="boom"/>'
GO = '<properties><property name="go.version" value="go1.22"/></properties>'
GRADLE = 'name="c" tests="2" skipped="0" failures="1" errors="0" timestamp="" hostname="h" time="1"'
TEARDOWN = '<error message="failed on teardown with &quot;OSError&quot;"/>'


def test_cases_are_counted_whatever_the_header_says(flake):
    report = suite(
        case(name="passes"),
        case("<failure/>", "fails"),
        case("<error>trace</error>", "errs"),
        case("<skipped/>", "skips"),
        case(name="disabled", attributes='status="notrun"'),
        case("<skipped/><failure/>", "both"),
        attributes='name="s" tests="99" failures="0"',
    )

    assert flake.read(report) == (6, 1, 3, 2, 0)


def test_each_attempt_keeps_its_duration_and_message(stored):
    retries = '<flakyFailure message="first" time="2"/><flakyError time="3"><stackTrace>second</stackTrace>'
    report = suite(case(retries + "<system-out>noise</system-out></flakyError>", attributes='time="1.5"'))

    assert stored.read(report) == (1, 1, 0, 0, 1)
    assert stored.attempts("t") == [("failed", 2, "first"), ("failed", 3, "second"), ("passed", 1.5, None)]


def test_reruns_that_failed_too_follow_the_failure(flake):
    assert flake.read(suite(case('<rerunError message="again"/>' + FAILURE))) == (1, 0, 1, 0, 0)
    assert flake.attempts("t") == [("failed", None, "boom"), ("failed", None, "again")]


@pytest.mark.parametrize(
    ("report", "counts", "status"),
    [
        pytest.param(suite(GO, case(FAILURE), case(name="u"), case()), (2, 2, 0, 0, 1), "flaky", id="gotestsum"),
        pytest.param(suite(GO, case(), case(FAILURE)), (1, 0, 1, 0, 0), "flaky", id="the last attempt decides"),
        pytest.param(suite(GO, case(FAILURE), case("<skipped/>")), (1, 0, 1, 0, 0), "broken", id="skipped at last"),
        pytest.param(suite(case(FAILURE), case()), (1, 0, 1, 0, 0), "broken", id="an unknown producer"),
        pytest.param(
            suite(case("<failure>at c.t(C.java:3)</failure>"), case(), attributes=GRADLE),
            (1, 1, 0, 0, 1),
            "flaky",
            id="a method that Gradle retried",
        ),
        pytest.param(
            suite(case("<failure>at c.rounds(C.java:3)</failure>"), case(), attributes=GRADLE),
            (1, 0, 1, 0, 0),
            "broken",
            id="Gradle's parameterised cases",
        ),
        pytest.param(
            suite(case(), case("<skipped/>"), attributes='name="pytest"'),
            (1, 0, 0, 1, 0),
            "stable",
            id="pytest counts a skipped rerun as skipped",
        ),
        pytest.param(suite(case(), case()), (1, 1, 0, 0, 0), "stable", id="passing twice"),
        pytest.param(suite(case(), case(), attributes='name="pytest"'), (1, 1, 0, 0, 1), "flaky", id="pytest rerun"),
        pytest.param(
            suite(case(), case(), case(FAILURE), attributes='name="pytest"'), (1, 0, 1, 0, 0), "broken", id="all reruns"
        ),
        pytest.param(
            suite(case(), case(name="u"), case(), case(name="u"), attributes='name="pytest" tests="4"'),
            (2, 2, 0, 0, 0),
            "stable",
            id="pytest --keep-duplicates",
        ),
        pytest.param(
            f'<testsuites name="jest tests">{suite(case(FAILURE), case())}</testsuites>',
            (1, 0, 1, 0, 0),
            "broken",
            id="two jest tests of one name",
        ),
    ],
)
def test_a_repeated_name(flake, report, counts, status):
    assert flake.read(report, "--revision", "c1") == counts
    assert flake.show("t")["status"] == status


def test_a_teardown_error_is_part_of_the_failed_attempt(flake):
    flake.read(suite(case(FAILURE), case(TEARDOWN), attributes='name="pytest"'))

    assert flake.attempts("t") == [("failed", None, "boom")]


def test_playwright_projects_are_tests_of_their_own(flake):
    projects = [
        suite(case(body), attributes=f'name="a.spec.ts" hostname="{name}"')
        for name, body in [("p", FAILURE), ("q", "")]
    ]

    assert flake.read(f'<testsuites id="">{"".join(projects)}</testsuites>', "--revision", "c1") == (2, 1, 1, 0, 0)
    assert {test: entry["status"] for test, entry in flake.listed().items()} == {
        "a.spec.ts::c [p]::t": "broken",
        "a.spec.ts::c [q]::t": "stable",
    }


def test_a_machines_name_or_a_time_in_the_suites_name_does_not_split_a_history(flake):
    flake.read(suite(case(FAILURE), attributes='name="s-20260302101500" hostname="runner-1"'), "--revision", "c1")
    flake.read(suite(case(), attributes='name="s-20260302111500" hostname="runner-2"'), "--revision", "c1")

    assert list(flake.listed()) == ["s::c::t"]
    assert flake.status() == "flaky"


def test_nested_and_nameless_suites_and_names_that_differ_in_punctuation(flake):
    inner = suite(case(name="a-b"), case(name="a_b"), attributes='name="inner"')

    flake.read(f"<testsuites>{suite(inner, case(), attributes='')}</testsuites>")

    assert set(flake.listed()) == {"inner::c::a-b", "inner::c::a_b", "tests::c::t"}


def test_one_suite_name_for_all_keeps_namesakes_apart(flake):
    report = suite(case(FAILURE), case(name="u"), attributes='name="a"') + suite(case(), attributes='name="b"')

    assert flake.read(f"<testsuites>{report}</testsuites>", "--suite", "unit") == (3, 2, 1, 0, 0)
    assert set(flake.listed()) == {"unit::a c::t", "unit::b c::t", "unit::c::u"}


PLAIN = junit({"größe": '<failure message="é &#27;[31mred&#x1b;[0m"/>', "other": "P"})
SAVED_AS = {
    "UTF-8 with a mark": PLAIN.encode("utf-8-sig"),
    "UTF-16": f'<?xml version="1.0" encoding="UTF-16"?>{PLAIN}'.encode("utf-16"),
    "UTF-16 without a mark": PLAIN.encode("utf-16-be"),
    "redirected by PowerShell": f'<?xml version="1.0" encoding="utf-8"?>\r\n{PLAIN}\r\n'.encode("utf-16"),
    "UTF-8 that says UTF-16": f'<?xml version="1.0" encoding="utf-16"?>{PLAIN}'.encode(),
    "Windows-1252": f'<?xml version="1.0" encoding="windows-1252"?>{PLAIN}'.encode("cp1252"),
    "a blank line first": f'\n<?xml version="1.0"?>{PLAIN}'.encode(),
    "raw escapes": PLAIN.replace("&#27;", "\x1b").encode(),
    "a namespace": PLAIN.replace("<testsuite", '<testsuite xmlns="urn:junit"').encode(),
    "a prefix": PLAIN.replace("</", "{").replace("<", "<j:").replace("{", "</j:").encode(),
    "a document type": f'<!DOCTYPE testsuite SYSTEM "junit.dtd">{PLAIN}'.encode(),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_however_it_was_saved_it_reads_the_same(flake, form):
    assert flake.read(SAVED_AS[form]) == (2, 1, 1, 0, 0)
    assert flake.attempts("s::c::größe") == [("failed", 0.5, "é red")]


def test_a_huge_section_is_read_and_its_message_cut_short(flake):
    assert flake.read(suite(case(f"<failure><![CDATA[{'<&> ' * 3_000_000}]]></failure>"))) == (1, 0, 1, 0, 0)
    assert flake.attempts("t") == [("failed", None, "<&> " * 250)]


def test_attempts_meet_again_in_a_report_that_is_too_large_for_one_partition(flake, monkeypatch):
    monkeypatch.setattr("testmettle.flake.report_set._BYTES_PER_PARTITION", 2_000)
    monkeypatch.setattr("testmettle.flake.report_set._HELD_BYTES", 1)
    monkeypatch.setattr("testmettle.flake.readers.report_file._CHUNK", 500)
    names = [f"t{number}" for number in range(200)]

    counts = flake.read(suite(GO, *(case(FAILURE, name) for name in names[:30]), *(case(name=name) for name in names)))

    assert counts == (200, 200, 0, 0, 30)
    assert len(flake.runs()) == 1
    assert [outcome for outcome, _, _ in flake.attempts("t7")] == ["failed", "passed"]


def test_of_countless_attempts_enough_are_kept_to_decide(flake):
    assert flake.read(suite(GO, case() * 2500, case(FAILURE), case() * 2500)) == (1, 1, 0, 0, 1)
    assert len(flake.attempts("t")) < 1024


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(
    st.lists(st.sampled_from(["&#27;", "&#x1B;", "\x1b", "\x00", "&amp;", "&#55357;", "\uffff", "\ufffd", "é", "a"])),
    st.integers(1, 40),
)
def test_where_the_chunks_end_makes_no_difference(pieces, size):
    def names(chunks):
        return [one.name for cases in read_xml(iter(chunks), None, {"testsuite": JUnit}, Summary()) for one in cases]

    data = suite(case(name="".join(pieces))).encode()

    assert names(data[at : at + size] for at in range(0, len(data), size)) == names([data])


@pytest.mark.parametrize("size", [1, 2, 7, 16, 10_000])
@pytest.mark.parametrize(
    "body",
    [
        "<system-out>a > b &amp; é\n</system-out>",
        "<system-out>\n<![CDATA[</testcase> ]] ]]]><![CDATA[<failure/>]]></system-out><system-err/>",
        "<system-err><![CDATA[it printed <system-out>]]></system-err>",
        "<properties><![CDATA[it printed <system-out> and stopped]]></properties>",
        "<!-- no <system-out> here -->",
    ],
)
def test_captured_output_hides_no_case_and_invents_none(body, size):
    data = suite(case(body), case(FAILURE + body, "u")).encode()
    chunks = (data[at : at + size] for at in range(0, len(data), size))

    read = [one for cases in read_xml(chunks, None, {"testsuite": JUnit}, Summary()) for one in cases]

    assert [(one.name, one.message) for one in read] == [("t", ""), ("u", "boom")]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        *[("1,200.058", 1_200_058), ("1.200,058", 1_200_058), ("1 200.5", 1_200_500), ("0,125", 125), ("1e-2", 10)],
        *[("0.5s", 500), ("250 ms", 250), ("00:01:02.5", 62_500), ("1.00:00:00", 86_400_000)],
        *[("", -1), ("NaN", -1), ("inf", -1), ("-3", -1), ("soon", -1), ("1,200", -1), ("1.2.3", -1)],
    ],
)
def test_durations(text, expected):
    assert milliseconds(text) == expected


@pytest.mark.parametrize(
    "text",
    ["2026-03-02T00:00:00", "2026-03-02 00:00:00Z", "2026-03-02T02:00:00.0000000+02:00", "2026-03-01T18:30:00-0530"],
)
def test_times_respect_their_offset(text):
    assert instant(text) == 1_772_409_600


@pytest.mark.parametrize("text", ["", "0001-01-01T00:00:00Z", "1970-01-01T00:00:00", "2026-13-45", "02/03/2026"])
def test_unset_and_ambiguous_times_are_unknown(text):
    assert instant(text) is None
