"""`mettle report` in the formats that CI reads."""

import json
import re
import shutil
import sys
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import unquote

import jsonschema
import junitparser
import pytest
from harness import Project
from lxml import etree
from markdown_it import MarkdownIt
from results.support import review_of
from verdicts import by_mutated_file, newest_session

from testmettle.report import markdown
from testmettle.report.mutation.formats import format_names, load_format
from testmettle.report.mutation.formats._report import Report, edit_of
from testmettle.results.changes import Change
from testmettle.results.session_file.importer import read_session

PATH = "shop, 100%/prices.py"
HOSTILE = "```<img src=x> @all %0A [a](1) {0} \x1b[2J \U0001f600"
SOURCE = f'''def is_adult(age):
    return age >= 18


def is_dear(price):
    return ("{HOSTILE}", price > 100)[1]


def unused(n):
    small = n < 3
    return small, n > 9
'''
FILES = {
    "pyproject.toml": '[tool.pytest.ini_options]\npythonpath = ["shop, 100%"]\n',
    PATH: SOURCE.replace("\n", "\r\n").encode("utf-8-sig"),
    "test_prices.py": """
        from prices import is_adult, is_dear

        def test_adult():
            assert is_adult(18)

        def test_dear():
            assert is_dear(500)
    """,
}
RUN = ("run", PATH, "-j", "1", "--operator", "shift_boundary", "--json")
IN_REPOSITORY = f"service/{PATH}"


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    """A project in a folder of a repository, with one mutation killed, one survived and two unreached."""
    project = Project(tmp_path_factory.mktemp("repository") / "service").write(FILES)
    project.run("git", "init", "..")
    assert project.mettle(*RUN).json["alive"] == 3
    return project


@pytest.fixture(scope="module")
def changed(base, tmp_path_factory):
    """Later: the lines have moved, the survivor is caught, and `is_adult` has lost its test."""
    tests = FILES["test_prices.py"].replace("is_adult(18)", "is_adult(30)").replace("is_dear(500)", "not is_dear(100)")
    project = Project(tmp_path_factory.mktemp("later") / "service")
    project.write(FILES | {PATH: b"# Prices.\n" + SOURCE.encode(), "test_prices.py": tests})
    project.run("git", "init", "..")
    project.mettle(*RUN)
    return project


def report(project, name, *arguments, **options):
    result = project.mettle("report", "--format", name, *arguments, **options)
    assert result.exit_code == 0, result.output
    return result.stdout


def session_file(project):
    return max(project.root.glob(".mutant/results/*.json"))


def test_the_default_is_a_page(base):
    result = base.mettle("report", "--json")

    assert result.json["path"] == str(base.root / "mettle-report.html")
    assert (base.root / "mettle-report.html").read_text("utf-8") == report(base, "html", "-o", "-")
    assert report(base, "html", "-o", "-").lower().startswith("<!doctype html>")


def test_a_report_does_not_replace_the_session_that_it_reads(base, tmp_path):
    brought = Path(shutil.copy(session_file(base), tmp_path / "main.json"))

    result = base.mettle("report", "--format", "sarif", "--base", brought, "-o", brought)

    assert (result.exit_code, brought.read_bytes()) == (2, session_file(base).read_bytes())


def test_markdown_has_the_score_a_diff_and_one_finding_for_an_unreached_block(base):
    text = report(base, "markdown")
    tokens = MarkdownIt("commonmark").enable("table").parse(text)

    assert "## Mutation score: 25.0%" in text
    [diff] = [token.content for token in tokens if token.type == "fence"]
    assert "price >= 100" in diff and "<img src=x>" in diff
    assert f"`{IN_REPOSITORY}:10-11` **unreached**" in text
    assert "\x1b" not in text


def test_markdown_gives_the_change_from_a_base(base, changed):
    text = report(changed, "markdown", "--base", session_file(base))

    assert "**+0.0 points** from 25.0%; 1 newly uncaught, 1 newly caught" in text
    new, old = text.split("### New")[1].split("### Also in the base")
    assert "age > 18" in new and "unreached" in old


@pytest.mark.parametrize(
    "words", [HOSTILE, "`", "a|b", "a\\|b", "*x* _y_ <b>", "one\n# two", "www.a.example :tada: #12"]
)
def test_users_text_stays_text_in_markdown(words):
    table = f"| a | b |\n|-|-|\n| {markdown.text(words)} | {markdown.code(words, in_table=True)} |"
    page = (
        MarkdownIt("commonmark")
        .enable("table")
        .render(f"{table}\n\n{markdown.sentence(words)}\n\n{markdown.block([words])}")
    )

    assert set(re.findall(r"<(\w+)", page)) <= {"table", "thead", "tbody", "tr", "th", "td", "code", "p", "pre"}
    assert (page.count("<td>"), page.count("<pre>"), page.count("<p>")) == (2, 1, 1)
    assert "@all" not in re.sub(r"(?s)<code>.*?</code>", "", page)


def test_github_gets_annotations_and_a_summary(base, tmp_path):
    summary = tmp_path / "summary.md"
    summary.write_text("Earlier.\n")

    survivor, block = report(base, "github", env={"GITHUB_STEP_SUMMARY": str(summary)}).splitlines()

    assert survivor.startswith(
        "::warning file=service/shop%2C 100%25/prices.py,line=6,endLine=6,title=Mutation survived::"
    )
    assert "@all %250A" in survivor and "%0Amettle show " in survivor
    assert ",line=10,endLine=11," in block
    assert summary.read_text() == "Earlier.\n\n" + report(base, "markdown")


def test_thousands_of_findings_stay_within_the_hosts_limits(base, tmp_path):
    session = newest_session(base)
    text = json.dumps(session["subject_results"][1])
    session["subject_results"] = [json.loads(text.replace("is_dear", f"dear_{number}")) for number in range(5100)]
    (tmp_path / "large.json").write_text(json.dumps(session))
    large = Report(review_of(read_session(tmp_path / "large.json")), None, "", lambda path: None)
    github = load_format("github")

    comment, summary = load_format("markdown").render(large), github.APPENDS["GITHUB_STEP_SUMMARY"](large)

    assert 60_000 < len(comment.encode()) < 65_536
    assert 500_000 < len(summary.encode()) < 1 << 20
    assert f"{5100 - comment.count('**survived**'):,} more findings did not fit" in comment
    assert [line.split()[0] for line in github.render(large).splitlines()] == ["::warning"] * 10 + ["::notice"]
    [run] = json.loads(load_format("sarif").render(large))["runs"]
    assert len(run["results"]) == 5000
    assert "100 results are left out" in str(run["invocations"])


def test_sarif_points_at_the_mutated_code(base):
    [run] = json.loads(report(base, "sarif"))["runs"]

    assert [result["ruleId"] for result in run["results"]] == ["survived", "unreached", "unreached"]
    assert list(run["results"][0]["partialFingerprints"]) == ["mettleMutation/v1"]
    place = run["results"][0]["locations"][0]["physicalLocation"]
    region = place["region"]
    assert (
        SOURCE.split("\n")[region["startLine"] - 1][region["startColumn"] - 1 : region["endColumn"] - 1]
        == "price > 100"
    )
    assert " " not in place["artifactLocation"]["uri"] and unquote(place["artifactLocation"]["uri"]) == IN_REPOSITORY


def test_gitlab_fingerprints_are_unique_and_outlive_moved_lines(base, changed):
    before, after = (json.loads(report(project, "gitlab")) for project in (base, changed))

    assert [issue["location"] for issue in before] == [
        {"path": IN_REPOSITORY, "lines": {"begin": n}} for n in (6, 10, 11)
    ]
    assert set(before[0]) == {"description", "check_name", "fingerprint", "severity", "location"}
    assert len({issue["fingerprint"] for issue in before + after}) == 4
    assert [issue["fingerprint"] for issue in before[1:]] == [issue["fingerprint"] for issue in after[1:]]


def test_junit_has_a_case_for_each_mutation(base):
    [suite] = junitparser.JUnitXml.fromstring(report(base, "junit").encode())

    assert (suite.name, suite.tests, suite.failures, suite.errors) == (IN_REPOSITORY, 4, 3, 0)
    assert [[outcome.type for outcome in case.result] for case in suite] == [
        [],
        ["survived"],
        ["unreached"],
        ["unreached"],
    ]


def test_a_long_edit_is_cut_to_where_it_differs():
    start = "a_long_name and " * 20
    mutant = SimpleNamespace(change=Change((1, 0), (1, 0), f"{start}x > 1 {start}", f"{start}x >= 1 {start}"))

    old, new = edit_of(mutant).split(" changed to ")

    assert "x > 1" in old and "x >= 1" in new and len(old) < 100


def test_an_accepted_mutation_that_is_caught_now_is_newly_caught(base, changed, tmp_path):
    project = Project(shutil.copytree(base.root, tmp_path / "service"))
    project.mettle("accept", "--all", "--reason", "later")

    text = report(project, "markdown", "--session-id", session_file(changed), "--base", session_file(base))

    assert "1 newly uncaught, 1 newly caught" in text


def test_accepted_mutations_are_no_findings(base, tmp_path):
    project = Project(shutil.copytree(base.root, tmp_path / "copy"))
    assert project.mettle("accept", "--all", "--reason", "Known <and> harmless").exit_code == 0

    [suite] = junitparser.JUnitXml.fromstring(report(project, "junit").encode())

    assert (suite.failures, suite.skipped) == (0, 3)
    assert json.loads(report(project, "gitlab")) == []
    assert report(project, "stryker").count('"Ignored"') == 3


def mutated_files(document):
    """Applies each mutant as Stryker's viewer does, counting in UTF-16 units."""
    for file in document["files"].values():
        lines = [line.encode("utf-16-le") for line in re.findall(".*\n?", file["source"])]
        for mutant in file["mutants"]:
            start, end = (
                sum(map(len, lines[: at["line"] - 1])) + 2 * (at["column"] - 1) for at in mutant["location"].values()
            )
            whole = b"".join(lines)
            yield whole[:start].decode("utf-16-le") + mutant["replacement"] + whole[end:].decode("utf-16-le")


def test_strykers_locations_and_replacements_make_the_mutations(base):
    document = json.loads(report(base, "stryker"))

    assert set(mutated_files(document)) == {text for _, text in by_mutated_file(base)}
    mutants = document["files"][PATH]["mutants"]
    assert [mutant["status"] for mutant in mutants] == ["Killed", "Survived", "NoCoverage", "NoCoverage"]
    names = {test["id"]: test["name"] for test in document["testFiles"]["test_prices.py"]["tests"]}
    assert [names[test] for test in mutants[0]["killedBy"] + mutants[1]["coveredBy"]] == ["test_adult", "test_dear"]


def test_stryker_shows_the_source_that_was_tested_though_the_file_has_changed(base, changed):
    document = json.loads(report(changed, "stryker", "--session-id", session_file(base)))

    assert set(mutated_files(document)) == {text.rstrip("\n") for _, text in by_mutated_file(base)}


def test_rubys_mutant_gets_a_session_whose_source_it_does_not_parse(base, tmp_path):
    report(base, "mutant", "-o", f"{tmp_path}/results/")

    written = (tmp_path / "results" / session_file(base).name).read_text()
    sources = re.findall(r'"(?:mutation_)?source":"(.{9})', written)
    assert len(sources) == 10 and set(sources) == {"__END__\\n"}
    assert json.loads(written.replace("__END__\\n", "")) == newest_session(base)


def validate(texts, schemas):
    for name, schema in (("sarif", "sarif-2.1.0-rtm.5.json"), ("stryker", "mutation-testing-report-schema.json")):
        jsonschema.validate(json.loads(texts[name]), json.loads((schemas / schema).read_bytes()))
    etree.XMLSchema(file=str(schemas / "junit-10.xsd")).assertValid(etree.fromstring(texts["junit"].encode()))


@pytest.fixture
def schemas():
    if not (folder := Path(sys.prefix, "schemas")).is_dir():
        pytest.skip("scripts/fetch-schemas has not been run")
    return folder


def test_our_sessions_meet_the_schemas(base, changed, schemas):
    texts = {name: report(base, name) for name in ("stryker", "junit")}

    validate(texts | {"sarif": report(changed, "sarif", "--base", session_file(base))}, schemas)


def test_rubys_sessions_meet_the_schemas(shared, schemas):
    for path in (shared / "samples" / "mutant-sessions").glob("*.json"):
        rubys = Report(review_of(read_session(path)), None, "", lambda path: None)
        texts = {name: "".join(load_format(name).render(rubys)) for name in format_names()}

        validate(texts, schemas)
        for mutant, text in zip(rubys.review.mutants, mutated_files(json.loads(texts["stryker"])), strict=True):
            assert mutant.source in text
        assert json.loads(texts["mutant"]) == json.loads(path.read_bytes())
        assert junitparser.JUnitXml.fromstring(texts["junit"].encode()).failures == len(rubys.review.open)


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["--session-id", "absent.json"], "There is no file absent.json"),
        (["--session-id", "pyproject.toml"], "not a readable session"),
        (["--base", "x" * 300 + ".json"], "There is no file xxx"),
        (["--base", "0000"], "There is no session `0000`"),
        (["-o", "pyproject.toml/report"], "Cannot write pyproject.toml"),
        (["-o", PATH], "would replace"),
        (["-o", ".mutant/results"], "where mettle keeps its own sessions"),
    ],
)
def test_bad_input(base, arguments, complaint):
    result = base.mettle("report", "--format", "mutant", *arguments)

    assert result.exit_code == 2
    assert complaint in result.stderr
