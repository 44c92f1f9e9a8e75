import csv
import json
import os
import shutil
from datetime import date, timedelta

import pytest
from click.testing import CliRunner
from harness import Project, clean_environment
from pages.reader import DESKTOP, MARKUP, PHONE

from testmettle.cli.main import mettle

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
def test_every_view_can_be_clicked_through(visit, shop, screen, theme):
    reader = visit(shop.page, screen=screen, color_scheme=theme)

    assert reader.texts("nav a") == ["Overview", "Source", "Mutations", "Tests"]
    assert f"# {MARKUP}" in reader.tour()


def test_the_overview_has_the_score_its_trend_and_the_map(visit, shop):
    reader = visit(shop.page)

    assert "50.0% 2 caught of 4, besides 1 accepted" in reader.text(".score-card")
    assert len(reader.texts(".trend .dot")) == 2
    assert reader.texts("[aria-label=Files] a.row") == ["fees.py shop/ 1 3 66.7%", "stock.py shop/store/ 1 2 0%"]
    assert reader.texts("[aria-label=Subjects] a.row")[:2] == ["is_free fees.py 1 1 0%", "left stock.py 1 1 0%"]
    fees, store = (reader.page.locator(".tile", has_text=name).bounding_box() for name in ("fees.py", "store/"))
    assert fees["width"] * fees["height"] / (store["width"] * store["height"]) == pytest.approx(3 / 2, rel=0.02)

    reader.click(".tile", "store/", position={"x": 9, "y": 9})
    assert reader.text(".score-card").startswith("Score under these filters 0%")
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


def test_the_keyboard_is_enough_and_the_address_brings_back_the_view(visit, shop):
    reader = visit(shop.page).press("Tab", "Tab", "Tab", "Enter", "/", "s", "t", "o")
    reader.page.focus(".list")
    reader.press("ArrowDown", "ArrowDown", "Enter")

    assert reader.text("aside h2") == "shop.store.stock:left"
    assert visit(shop.page, reader.address).text("body") == reader.text("body")
    in_source = visit(shop.page, "view=source&" + reader.address.rpartition("&")[2])
    assert "unreached return count + sold" in in_source.text(".mutant[aria-current=true]")
    assert reader.press("Escape", "ArrowUp", "Enter").text("aside h2") == "shop.store.stock:is_low"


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
    assert ("100% 1 caught of 1 No mutation is left open" in visit(page).tour()) == (kept == "doubled")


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


def test_the_flake_page_has_findings_quarantine_and_protection(visit, shop, tmp_path):
    project = Project(shutil.copytree(shop.root, tmp_path / "shop")).write({"tests/test_zone.py": ZONED})
    with_findings(
        project, "flake", "hunt", "tests/test_zone.py::test_zone", "-j", "1", "--rounds", "4", env={"TZ": "UTC"}
    )
    later = date.today() + timedelta(30)
    entries = [(HEAVY, later), (DOUBLED, date(2020, 1, 1)), (f"{DOUBLED}_again", later)]
    entry = "[[quarantine]]\ntest = '{}'\nexpires = {}\nreason = '{reason}'\nowner = 'payments'\n"
    project.write({"mettle-quarantine.toml": "".join(entry.format(*one, reason=MARKUP) for one in entries)})
    in_process(project, "flake", "report")

    reader = visit(project.root / "mettle-flake.html").click(".heatmap .name", "test_heavy")

    assert f"Quarantine Until {later} Q active Reason {MARKUP} Owner payments" in reader.panel
    assert "1 mutation in shop/fees.py is caught by this test alone. shop/fees.py:7" in reader.panel
    reader.click(".chip", "quarantine expired").click(".heatmap .name")
    assert reader.texts(".heatmap .test-name") == ["test_doubled"]
    assert "1 is caught only by it and other quarantined tests" in reader.panel
    reader.click("a.clear").click(".chip", "cause found").click(".heatmap .name")
    assert "Cause found by a hunt timezone" in reader.panel
    assert "TZ=" in reader.text("aside pre")
