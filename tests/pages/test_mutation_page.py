import csv
import json
import os
import re
import shutil
from datetime import date, timedelta

import pytest
from click.testing import CliRunner
from harness import Project, clean_environment
from pages.reader import DESKTOP, MARKUP, PHONE

from testmettle.cli.main import mettle
from testmettle.model.observations import Difference, Host, Observation, Suggestion
from testmettle.results.observations import StoredObservations

SETTINGS = """
    [tool.pytest.ini_options]
    pythonpath = ["."]
    [tool.mettle]
    source = ["shop"]
    operators = ["shift_boundary", "swap_arithmetic"]
"""
FEES = f"""
    # {MARKUP}
    def is_free(total):
        return total >= 50  # {MARKUP}


    def is_heavy(kilograms):
        return kilograms > 20


    def doubled(cents):
        return cents + cents
"""
STOCK = """
    def is_low(count):
        return count < 3


    def left(count, sold):
        return count - sold
"""
TESTS = f"""
    import pytest
    from shop import fees
    from shop.store import stock

    @pytest.mark.parametrize("name", [{MARKUP!r}])
    def test_free(name):
        assert fees.is_free(TOTAL)

    def test_heavy():
        assert not fees.is_heavy(KILOGRAMS)

    def test_doubled():
        assert fees.doubled(2) == 4, {MARKUP!r}

    def test_doubled_again():
        assert fees.doubled(3) == 6, {MARKUP!r}

    def test_low():
        assert stock.is_low(1)
"""
ZONED = "import time\ndef test_zone():\n    assert time.localtime(0).tm_hour == 0\n"
HEAVY, DOUBLED = "tests/test_shop.py::test_heavy", "tests/test_shop.py::test_doubled"
LATER = date.today() + timedelta(30)
PLACES = "a.row .cell:nth-child(2) .file-name"


def with_findings(project, *arguments, **options):
    result = project.mettle(*arguments, **options)
    assert result.exit_code == 1, result.output


def in_process(project, *arguments):
    """For commands that run no tests, whose cost is mostly imports."""
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(project.root)
        unset = dict.fromkeys(os.environ.keys() - clean_environment().keys())
        done = CliRunner().invoke(mettle, list(map(str, arguments)), env=unset, catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.stdout


def copy_of(project, tmp_path_factory):
    return Project(shutil.copytree(project.root, tmp_path_factory.mktemp("copy") / "shop"))


def page_of(project, *arguments, name="page.html"):
    in_process(project, "report", "-o", name, *arguments)
    return project.root / name


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    """Two runs, between which one limit gained its test and another lost it. `test_heavy` is flaky."""
    files = {"shop/fees.py": FEES, "shop/store/stock.py": STOCK, "shop/__init__.py": "", "shop/store/__init__.py": ""}
    project = Project(tmp_path_factory.mktemp("shop")).write({"pyproject.toml": SETTINGS, **files})
    for total, kilograms, flags in [("50", "1", ()), ("60", "20", ("--matrix",))]:
        project.write({"tests/test_shop.py": TESTS.replace("TOTAL", total).replace("KILOGRAMS", kilograms)})
        with_findings(project, "run", "-j", "1", *flags)
    [session] = sorted((project.root / ".mutant" / "results").glob("*.json"))[1:]
    results = (
        one for subject in json.loads(session.read_text())["subject_results"] for one in subject["coverage_results"]
    )
    names = (one["mutation_result"]["mutation_identification"] for one in results)
    in_process(
        project, "accept", next(name for name in names if "is_low" in name and "evil" in name), "--reason", MARKUP
    )
    cases = '<testcase classname="tests.test_shop" name="test_heavy"><flakyFailure message="slow"/></testcase>'
    cases += '<testcase classname="tests.test_shop" name="test_doubled"/>'
    project.write({"report.xml": f'<testsuite name="unit">{cases}</testsuite>'})
    in_process(project, "flake", "ingest", "report.xml")
    in_process(project, "report")
    project.page, project.session = project.root / "mettle-report.html", session
    return project


@pytest.mark.parametrize(("screen", "theme"), [(DESKTOP, "dark"), (PHONE, "light")], ids=["desktop", "phone"])
@pytest.mark.also_in_gecko
def test_every_view_can_be_clicked_through(visit, shop, screen, theme):
    reader = visit(shop.page, screen=screen, theme=theme)

    assert reader.texts("nav a") == ["Overview", "Findings", "Source", "Mutations", "Tests"]
    assert f"# {MARKUP}" in reader.tour()


def test_the_overview_has_the_score_its_trend_and_the_map(visit, shop):
    reader = visit(shop.page)

    assert "50.0% 2 caught of 4, 1 accepted left out" in reader.text(".score-card")
    assert len(reader.texts(".trend .dot")) == 2
    assert reader.texts("[aria-label=Files] a.row") == ["fees.py shop/ 1 3 66.6%", "stock.py shop/store/ 1 2 0.0%"]
    assert reader.texts("[aria-label=Subjects] a.row")[:2] == ["is_free fees.py 1 1 0.0%", "left stock.py 1 1 0.0%"]
    fees, store = (reader.page.locator(".tile", has_text=name).bounding_box() for name in ("fees.py", "store/"))
    assert fees["width"] * fees["height"] / (store["width"] * store["height"]) == pytest.approx(3 / 2, rel=0.02)

    reader.click(".tile", "store/", position={"x": 9, "y": 9})
    assert reader.text(".score-card").startswith("Score under these filters 0.0%")
    reader.click(".tile", "left")
    assert reader.texts(".code-row:has(> [aria-current=true])") == ["5 def left(count, sold):"]
    assert reader.click("button", "Next").text("aside h2") == "shop.store.stock:left"


def test_the_source_has_each_mutation_under_its_line(visit, shop):
    reader = visit(shop.page, "view=source&file=shop/fees.py")

    assert reader.texts(".code-row")[2:4] == [
        f"✕1 3 return total >= 50 # {MARKUP}",
        f"✕ survived return total > 50 # {MARKUP} new",
    ]
    assert reader.texts(".code .keyword")[:2] == ["def", "return"]
    reader.click("button", "Next")
    assert reader.texts("aside .diff mark") == [">=", ">"]
    assert "total" in reader.text("aside .note")
    assert f"Missed by 1 test test_free[{MARKUP}]" in reader.panel

    reader.click("button.gutter >> nth=2").click(".mutant", "killed")
    assert "Caught by 2 tests test_doubled tests/test_shop.py test_doubled_again" in reader.panel
    assert MARKUP in reader.text("aside pre >> nth=0")


def test_filters_by_verdict_operator_path_and_change(visit, shop):
    reader = visit(shop.page, "view=mutations")

    for narrow, expected in [
        (lambda: reader.click(".chip", "survived").click(".chip", "unreached"), ["fees.py:3", "stock.py:6"]),
        (lambda: reader.choose("operator", "swap_arithmetic"), ["fees.py:11", "stock.py:6"]),
        (lambda: reader.type("path", "STOCK"), ["stock.py:2", "stock.py:6"]),
        (lambda: reader.click(".chip", "newly open"), ["fees.py:3"]),
        (lambda: reader.click(".chip", "newly caught"), ["fees.py:7"]),
        (lambda: reader.type("path", "elsewhere"), []),
    ]:
        narrow()
        assert reader.texts(PLACES) == expected
        reader.click("a.clear")
    assert f"Accepted because {MARKUP}" in reader.click("a.row", "accepted").panel


def test_the_base_can_be_chosen(visit, shop):
    page = page_of(shop, "--base", shop.session.stem, name="based.html")

    assert visit(page).text(".score-card").endswith("none newly open")


def test_the_view_by_test_has_sole_catches_and_flake_statuses(visit, shop):
    reader = visit(shop.page, "view=tests")

    assert reader.texts("a.row")[0] == "test_heavy tests/test_shop.py ≈ flaky 1 1 0"
    assert "test_doubled tests/test_shop.py ✓ stable 1 0 0" in reader.texts("a.row")
    assert "It alone catches 1 mutation fees.py:7" in reader.click("a.row").panel
    assert "Caught by 1 test test_heavy tests/test_shop.py ≈ flaky" in reader.click(".caught-entry").panel


@pytest.mark.also_in_gecko
def test_the_keyboard_is_enough_and_the_address_brings_back_the_view(visit, shop):
    reader = visit(shop.page).press(*["Tab"] * 4, "Enter", "/", "s", "t", "o")
    reader.page.focus(".list")
    reader.press("ArrowDown", "ArrowDown", "Enter")

    assert reader.text("aside h2") == "shop.store.stock:left"
    assert reader.has_focus("aside")
    address, seen = reader.address, reader.text("body")
    assert reader.press("Escape", "ArrowUp", "Enter").text("aside h2") == "shop.store.stock:is_low"
    assert visit(shop.page, address).text("body") == seen
    visit(shop.page, "view=source&" + address.rpartition("&")[2])
    assert "unreached return count + sold" in reader.text(".mutant[aria-current=true]")


def test_a_session_file_alone_is_enough(visit, shop, make_project):
    elsewhere = make_project({"shop/fees.py": "changed = True\n"})
    shutil.copy(shop.session, elsewhere.root / "session.json")

    reader = visit(page_of(elsewhere, "--session-id", "session.json"))

    assert "40.0% 2 caught of 5" in reader.text(".score-card")
    assert "these are its subjects as the session has them" in reader.tour()
    source = reader.tab("Overview").click("a.row", "fees.py").text(".source")
    assert source.startswith("shop.fees:is_free 2 def is_free(total): ✕1 3 return total >= 50")


@pytest.mark.parametrize(("kept", "says"), [("doubled", "No mutation survived"), ("none", "has no mutations")])
def test_a_session_with_nothing_to_look_at(visit, shop, make_project, kept, says):
    session = json.loads(shop.session.read_text())
    session["subject_results"] = [one for one in session["subject_results"] if kept in one["expression_syntax"]]
    elsewhere = make_project({"session.json": json.dumps(session)})
    page = page_of(elsewhere, "--session-id", "session.json")

    assert says in visit(page, "view=mutations&verdict=survived").text("main")
    assert ("100.0% 1 caught of 1 No mutation is left open" in visit(page).tour()) == (kept == "doubled")


def test_next_and_previous_go_on_after_the_details_were_closed(visit, odd):
    reader = visit(odd.pages["whole"], "view=source", screen=PHONE)

    def line_after(step):
        place = reader.click(f"button[aria-label={step}]").text("aside .title a")
        reader.click("aside .close")
        return int(place.rpartition(":")[2])

    assert [line_after(step) for step in ("Next", "Next", "Next", "Previous")] == [1, 5, 9, 5]


def test_the_source_shows_no_file_that_the_filters_leave_out(visit, shop):
    reader = visit(shop.page, "view=source&file=shop/fees.py").type("path", "stock")

    assert "def is_low" in reader.text(".source")
    assert "The filters hide 1 mutation here" in reader.type("path", "is_low").text(".source-bar")
    assert reader.type("path", "elsewhere").text("main").startswith("Nothing matches")


def test_search_finds_whatever_the_terminal_calls_a_mutation(visit, shop):
    [(place, short_id)] = re.findall(r"^(\S+)  survived  (\w+)", in_process(shop, "session", "show"), re.MULTILINE)
    [full_id] = re.findall(r"evil:\S+is_free\S+", in_process(shop, "session", "show", "--verbose"))
    reader = visit(shop.page, "view=mutations")

    for search, expected in [
        *((name, ["fees.py:3"]) for name in (place, short_id, short_id[:4], full_id, "shop.fees:is_free")),
        ("shop/fees.py:doubled", ["fees.py:11"]),
        ("shop.store", ["stock.py:2", "stock.py:6"]),
        ("fees.py:4-11", ["fees.py:7", "fees.py:11"]),
        ("stock is_", ["stock.py:2"]),
        ("fees.py:1", []),
    ]:
        assert reader.type("path", search).texts(PLACES) == expected, search


def test_a_tests_details_list_the_catches_that_they_count(visit, shop):
    for test in (DOUBLED, f"{DOUBLED}_again"):
        assert "It catches 1 mutation fees.py:11" in visit(shop.page, f"view=tests&test={test}").panel


def test_a_mutation_has_what_was_observed_and_the_suggested_test(visit, shop, tmp_path_factory):
    project = copy_of(shop, tmp_path_factory)
    [short_id] = re.findall(r"  survived  (\w+)", in_process(project, "session", "show"))
    code = f"assert fees.is_free(50) # {MARKUP}"
    seen = Observation(
        "test",
        "is_free",
        in_test=Difference("`fees.is_free(50)`", "True", "False", HEAVY),
        host=Host(HEAVY, "tests/test_shop.py", 9),
        suggestion=Suggestion("assertion", "tests/test_shop.py", 10, "test_heavy", code, ("import math",)),
    )
    StoredObservations(project.root).add({short_id: seen}, {short_id: ["shop/fees.py"]})

    reader = visit(page_of(project), "view=findings").click("a.row", "test suggested")

    assert "fees.is_free(50) is False instead of True" in reader.panel
    assert "Add this to test_heavy, after tests/test_shop.py:10." in reader.panel
    assert reader.text("aside .suggestion") == f"import math {code}"


FAMILY = "👩‍👩‍👧"
ODD = {
    "pyproject.toml": """
        [tool.pytest.ini_options]
        pythonpath = ["."]
        [tool.mettle]
        operators = ["shift_boundary", "increment_number", "spacing"]
        plugins = ["tests/spacing.py"]
    """,
    "tests/spacing.py": """
        import ast

        def spacing(node: ast.Constant):
            "Survives when no test counts spaces."
            if node.value == " ":
                yield ast.Constant("  ")

        def mettle_operators():
            return [spacing]
    """,
    "odd.py": f"""
        LIMIT = 5


        def is_quote(text):
            return text >= "`"


        def padded(text):
            return text + ' '


        def is_late(text):
            return "{FAMILY * 30}" < text


        def is_adult(age):
            return age >= 18
    """,
    "tests/test_odd.py": """
        import pytest
        import odd

        def test_all():
            odd.is_quote("a"), odd.padded("a"), odd.is_late("a")
            assert odd.is_adult(18)

        @pytest.mark.skip
        def test_skipped():
            pass
    """,
}


@pytest.fixture(scope="module")
def odd(tmp_path_factory):
    """A page and the terminal's words after each of several runs, with nothing changed in between."""
    project = Project(tmp_path_factory.mktemp("odd")).write(ODD)
    project.pages, project.said = {}, {}

    def keep(name, *flags):
        project.pages[name] = page_of(project, *flags, name=f"{name}.html")
        project.said[name] = in_process(project, "session", "show", *flags)

    def run(name, *arguments):
        result = project.mettle("run", "-j", "1", "--fail-under", "0", "--json", *arguments)
        assert result.exit_code == 0, result.output
        keep(name, "--session-id", result.json["session_id"])
        return result.json["session_id"]

    run("first")
    narrow = run("operator", "--operator", "increment_number")
    run("whole")
    project.pages["based"] = page_of(project, "--base", narrow, name="based.html")
    run("retry", re.search(r"\b[0-9a-f]{8}\b", in_process(project, "list", "mutations", "odd:is_adult"))[0])
    keep("standing", "--standing")
    in_process(project, "accept", "odd.py", "--reason", "known")
    keep("accepted", "--standing")
    return project


@pytest.mark.parametrize("name", ["whole", "operator", "retry", "standing", "accepted"])
def test_the_score_is_the_terminals(visit, odd, name):
    [(score, basis, scope)] = re.findall(r"^Score: (\S+) \((.*?)\)(?:, partial: (.*))?$", odd.said[name], re.MULTILINE)

    reader = visit(odd.pages[name])

    assert reader.text(".score-card").startswith(f"{'Partial score' if scope else 'Score'} {score} {basis}")
    assert reader.texts("[aria-label=Files] a.row")[0].endswith(score)
    assert (f"This run is partial: {scope.replace('`', '')}." in reader.text(".notices")) == bool(scope)


def test_a_score_is_rounded_down_as_in_the_terminal(visit, shop):
    assert "Score: 66.6% (2 caught of 3)" in in_process(shop, "session", "subject", "shop/fees.py")

    assert "66.6% 2 caught of 3" in visit(shop.page, "path=shop/fees.py").text(".score-card")


def test_only_runs_of_the_same_mutations_are_compared(visit, odd):
    reader = visit(odd.pages["whole"])
    assert len(reader.texts(".trend .dot")) == 2
    for name in ("whole", "based"):
        card = visit(odd.pages[name]).text(".score-card")
        assert "points" not in card
        assert card.endswith("none newly open")
    assert "whose score is for other mutations" in card

    assert visit(odd.pages["retry"]).text(".score-card").endswith("None of these mutations is open")
    assert reader.texts(".trend") == []
    assert "This page joins 2 runs" in visit(odd.pages["standing"]).text(".notices")


def test_a_run_that_a_budget_ended_has_the_terminals_estimate(visit, shop, tmp_path_factory):
    project = copy_of(shop, tmp_path_factory)
    journal = project.root / ".mettle" / "sessions" / f"{shop.session.stem}.jsonl"
    lines = [json.loads(line) for line in journal.read_text().splitlines()]
    results = [line["result"] for line in lines if "edit" in line]
    next(line for line in lines if "subject" in line)["subject"]["mutations"] += 40
    drawn = [f"evil:{result['subject']}:{result['code']}" for result in results]
    lines.insert(-1, {"samples": [{"drawn": drawn, "untried": 40}]})
    journal.write_text("".join(f"{json.dumps(line)}\n" for line in lines))
    [estimate] = re.findall("^Estimated score: (.*interval.*)$", in_process(project, "session", "show"), re.MULTILINE)

    reader = visit(page_of(project))

    assert reader.text(".score-card") == f"Estimated score {estimate} 2 open mutations to look at"
    assert "This run is partial: a sample. That leaves 40 mutations untried." in reader.text(".notices")


def test_accepting_every_survivor_catches_none_and_moves_no_point_of_the_trend(visit, odd):
    def trend(name):
        return visit(odd.pages[name]).page.locator(".trend .dot").evaluate_all("all => all.map((dot) => dot.title)")

    assert [title.rpartition(": ")[2] for title in trend("accepted")] == ["33.3%, 2 of 6"] * 3
    assert trend("accepted") == trend("standing")
    reader = visit(odd.pages["accepted"], "view=mutations&verdict=survived")
    assert reader.text("main") == "No survivor is open The tests did not catch 4 accepted mutations."


def test_findings_come_in_the_terminals_order_with_its_words(visit, odd):
    said = odd.said["whole"]

    reader = visit(odd.pages["whole"]).click(".score-card a", "to look at")

    assert reader.texts(".finding .file-name") == re.findall(r"^(odd.py:\d+)  survived", said, re.MULTILINE)
    assert reader.texts(".finding .advice")[0].replace("`", "") in said.replace("`", "")


def test_a_skipped_test_misses_nothing(visit, odd):
    reader = visit(odd.pages["whole"], "view=tests")

    assert reader.texts("a.row") == ["test_all tests/test_odd.py 2 2 4", "test_skipped tests/test_odd.py 0 0 0"]
    assert "Missed by 1 test test_all" in reader.tab("Mutations").click("a.row", "LIMIT").panel


@pytest.mark.also_in_gecko
def test_spaces_emoji_and_backticks_are_shown_as_they_are(visit, odd):
    reader = visit(odd.pages["whole"], "view=mutations")

    assert reader.text("a.row:has-text('odd.py:9') ins") == "␣"
    assert reader.click("a.row", "odd.py:9").texts("aside .diff mark") == ["", "␣"]
    assert re.fullmatch(f'…({FAMILY})+"', reader.text("a.row:has-text('odd.py:13') .lead"))
    assert "'`'" in reader.click("a.row", "odd.py:5").texts("aside .note code")


@pytest.mark.parametrize(
    ("ending", "fate"), [({"timeout": 5.0}, "ran out of time"), ({"process_status": {"exitstatus": 134}}, "crashed")]
)
def test_a_ruby_mutation_whose_tests_never_finished_says_so(visit, shop, make_project, ending, fate):
    session = json.loads(shop.session.read_text()) | {"mutant_version": "0.16.3", "ruby_version": "3.3.0"}
    [subject] = session["subject_results"] = [one for one in session["subject_results"] if "is_free" in one["source"]]
    for result in subject["coverage_results"][1:]:
        result["mutation_result"]["isolation_result"] |= {"value": None, "process_status": None} | ending
    page = page_of(make_project({"session.json": json.dumps(session)}), "--session-id", "session.json")

    panel = visit(page, "view=mutations").click("a.row").panel

    assert f"The tests {fate}" in panel
    assert "Run by 1 test" in panel
    assert "In a terminal" not in panel


def test_sessions_of_rubys_mutant(visit, make_project, shared):
    folder, project = shared / "samples" / "mutant-sessions", make_project({})
    with (folder / "expected.tsv").open() as table:
        cases = {row["case"]: folder / f"{row['session_id']}.json" for row in csv.DictReader(table, delimiter="\t")}

    for case, says in [
        ("killed_and_alive", "3 open mutations"),
        ("neutral_failure", "The tests fail with nothing mutated"),
        ("timeout", "timed out"),
    ]:
        seen = visit(page_of(project, "--session-id", cases[case])).tour()
        assert says in seen
        assert "Mutant reformats what it records" in seen


@pytest.fixture(scope="module")
def hunted(shop, tmp_path_factory):
    project = copy_of(shop, tmp_path_factory).write({"tests/test_zone.py": ZONED})
    with_findings(
        project, "flake", "hunt", "tests/test_zone.py::test_zone", "-j", "1", "--rounds", "4", env={"TZ": "UTC"}
    )
    entries = [(HEAVY, LATER), (DOUBLED, date(2020, 1, 1)), (f"{DOUBLED}_again", LATER)]
    entry = "[[quarantine]]\ntest = '{}'\nexpires = {}\nreason = '{reason}'\nowner = 'payments'\n"
    project.write({"mettle-quarantine.toml": "".join(entry.format(*one, reason=MARKUP) for one in entries)})
    in_process(project, "flake", "report")
    return project.root / "mettle-flake.html"


def test_the_flake_page_has_findings_quarantine_and_protection(visit, hunted):
    reader = visit(hunted).click(".heatmap .name", "test_heavy")

    assert f"Quarantine Until {LATER} Q active Reason {MARKUP} Owner payments" in reader.panel
    assert "1 mutation in shop/fees.py is caught by this test alone. shop/fees.py:7" in reader.panel
    reader.click(".chip", "quarantine expired").click(".heatmap .name")
    assert reader.texts(".heatmap .test-name") == ["test_doubled"]
    assert "1 is caught only by it and other quarantined tests" in reader.panel
    reader.click("a.clear").click(".chip", "cause found").click(".heatmap .name")
    assert "Cause found by a hunt timezone" in reader.panel
    assert "TZ=" in reader.text("aside pre")
