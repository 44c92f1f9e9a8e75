import pytest
from flake.support import junit

GOOD = junit({"t": "P"})
CTRF = '{"results": {"tool": {"name": "x"}, "tests": [{"name": "t", "status": "passed"}]}}'
GO = '{"Action":"run","Package":"p","Test":"T"}\n{"Action":"pass","Package":"p","Test":"T"}\n'
DAMAGED = {
    "empty": ("bad.xml", "", "is empty"),
    "blank": ("bad.txt", "\ufeff \r\n", "is empty"),
    "cut-off XML": ("bad.xml", GOOD[:-5], "is cut off"),
    "cut off between cases": ("bad.xml", GOOD.removesuffix("</testsuite>"), "is cut off"),
    "cut off after colours": ("bad.xml", "<testsuite><testcase name='t'><failure><![CDATA[\x1b[31m", "is cut off"),
    "cut off in a log": ("bad.xml", "<testsuite><testcase name='t'/><system-out>a\nb", "is cut off"),
    "a fault after a log": ("bad.xml", "<testsuite><system-out>a\nb\n</system-out><<", "line 3"),
    "cut-off UTF-16": ("bad.xml", GOOD.encode("utf-16")[:-7], "is cut off"),
    "cut-off summary": ("bad.xml", "<coverage><line", "is cut off"),
    "cut-off CTRF": ("bad.json", CTRF[:-2], "is cut off"),
    "cut-off Go": ("bad.jsonl", GO[:-9], "is cut off"),
    "garbled Go": ("bad.jsonl", GO + '{"Action":"pa\n' + GO, "line 3"),
    "two documents": ("bad.xml", GOOD * 2, "not well-formed"),
    "two JSON documents": ("bad.json", CTRF * 2, "goes on after"),
    "invalid JSON": ("bad.json", "{\n'results': 1}", "line 2"),
    "unknown status": ("bad.json", CTRF.replace("passed", "green"), "`green`"),
    "nameless test": ("bad.json", CTRF.replace('"name": "t", ', ""), "test 1"),
    "prose": ("bad.xml", "Segmentation fault", "neither XML nor JSON"),
    "binary": ("bad.xml", bytes(range(128, 256)), "neither XML nor JSON"),
    "undeclared encoding": ("bad.xml", junit({"é": "P"}).encode("cp1252"), "not well-formed"),
    "unknown encoding": ("bad.xml", f'<?xml version="1.0" encoding="klingon"?>{GOOD}', "encoding"),
    "an entity": ("bad.xml", '<!DOCTYPE a [<!ENTITY e "x">]><testsuite name="&e;"/>', "entity `e`"),
    "an outside entity": (
        "bad.xml",
        '<!DOCTYPE a [<!ENTITY e SYSTEM "good.xml">]><testsuite>&e;</testsuite>',
        "entity",
    ),
    "deep XML": ("bad.xml", "<testsuite>" * 201, "more than 200 deep"),
    "deep JSON": ("bad.json", '{"a":' + "[" * 100_000, "more than 200 deep"),
}


@pytest.mark.parametrize("fault", DAMAGED)
def test_a_damaged_file_is_named_with_its_fault_and_nothing_is_stored(flake, fault):
    name, content, cause = DAMAGED[fault]

    result = flake("ingest", flake.write("good.xml", GOOD), flake.write(name, content), "--json", exit_code=2)

    assert name in result.stderr
    assert cause in result.stderr
    assert result.stdout == ""
    assert not (flake.project.root / ".mettle").exists()


@pytest.mark.parametrize(
    ("limit", "name", "start"),
    [
        ("xml_stream.LONGEST_TAG", "a.xml", '<testsuite name="'),
        ("json_stream.LONGEST_VALUE", "a.json", '{"results": "'),
        ("formats.gotest.LONGEST_VALUE", "a.jsonl", GO + '{"Output": "'),
    ],
)
def test_one_entry_past_the_size_limit_is_refused(flake, monkeypatch, limit, name, start):
    monkeypatch.setattr(f"testmettle.flake.readers.{limit}", 2**20)

    assert "longer than 1 MB" in flake("ingest", flake.write(name, start + "x" * 2**22), exit_code=2).stderr


OTHER_KINDS = {
    "summary.xml": '<!DOCTYPE report SYSTEM "report.dtd"><failsafe-summary result="255"/>',
    "summary.json": '{"tests": [{"id": 1}], "results": {"tests": [1]}}',
    "events.jsonl": '{"event": 1}\n{"event": 2}\n',
    "list.json": "[1, 2]",
    "summary.txt": "Tests run: 3, Failures: 0",
    "index.html": "<!doctype html><p>3 tests<br>",
}


@pytest.mark.parametrize("name", OTHER_KINDS)
def test_another_kind_of_file_is_refused_alone_and_skipped_beside_a_report(flake, name):
    flake.write(name, OTHER_KINDS[name])

    assert f"{name} is not a test report" in flake("ingest", name, exit_code=2).stderr
    result = flake("ingest", name, flake.write("good.xml", GOOD), "--json")
    assert f"Warning: Skipped {name}" in result.stderr
    assert (result.json["tests"], result.json["skipped_files"]) == (1, [name])


def test_a_report_without_tests_is_refused_alone_and_harmless_beside_another(flake):
    flake.write("none.xml", "<testsuites/>")

    assert "none.xml holds no test" in flake("ingest", "none.xml", exit_code=2).stderr
    assert flake.counts("none.xml", flake.write("good.xml", GOOD)) == (1, 1, 0, 0, 0)


@pytest.mark.parametrize("name", ["missing.xml", "reports/*.xml", "hollow"])
def test_a_name_that_finds_nothing_is_an_error(flake, name):
    flake.write("hollow/notes.md", "")

    assert name in flake("ingest", flake.write("good.xml", GOOD), name, exit_code=2).stderr


def test_folders_and_globs_give_each_file_once(flake):
    for name in ("a.xml", "deep/b.XML", "[c].xml"):
        flake.write(f"reports/{name}", junit({name: "P"}))

    assert flake.counts("reports", "reports/**/*.xml", "reports/[c].xml")[0] == 3


@pytest.mark.parametrize("labels", [["linux"], ["=linux"], ["os=linux", "os=mac"]])
def test_a_malformed_context_is_refused(flake, labels):
    flags = [f"--context={label}" for label in labels]

    assert "--context" in flake("ingest", flake.write("a.xml", GOOD), *flags, exit_code=2).stderr


def test_names_and_messages_cannot_drive_the_terminal(flake):
    flake.run({"a\n::error::b\x9b\u202e": '<flakyFailure message="&#27;]0;title&#7;"/>'}, "c1", branch="m\x1b[2J")

    printed = flake("list").stdout + flake("show", "::error::").stdout

    assert "\\n::error::b" in printed
    assert not set("\x1b\x07\x9b\u202e") & set(printed)
    assert "\n::error::" not in printed
