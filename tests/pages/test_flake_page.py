import json
import os
from xml.sax.saxutils import quoteattr

import pytest
from flake.support import Flake
from harness import Project, clean_environment
from pages.reader import DESKTOP, MARKUP, PHONE

# A letter for each commit on main. See `junit`.
LETTERS = {"regressed": "PPPPFFFF", "retried": "PRPPRPRP", "steady": "PPPPPPPP", "waiting": "SSSSSSSS"}
NAMES = ".heatmap .test-name"


@pytest.fixture(scope="module")
def flake_in(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        for name in os.environ.keys() - clean_environment().keys() - {"PYTEST_CURRENT_TEST"}:
            patch.delenv(name)

        def new_project():
            project = Project(tmp_path_factory.mktemp("shop")).write({"pyproject.toml": ""})
            patch.chdir(project.root)
            return Flake(project)

        yield new_project


def page_of(flake, *arguments):
    flake("report", *arguments)
    return flake.project.root / "mettle-flake.html"


def page_of_bundle(flake, runs, tests):
    bundle = {"schema_version": 1, "generated_at": "2026-03-09T12:00:00Z", "runs": runs, "tests": tests}
    return page_of(flake, flake.write("bundle.json", json.dumps(bundle)))


def bundled(name, passing=(), failing=(), cell=None, **more):
    overall = {"pass_count": 0, "fail_count": 0, "is_flaky": False, "flake_classification": "stable"}
    cell = {"passing_run_ids": list(passing), "failing_run_ids": list(failing), **(cell or {})}
    return {"test_id": name, "name": name, "results_by_context": [cell], "overall": overall, **more}


@pytest.fixture(scope="module")
def history(flake_in):
    flake = flake_in()
    for commit in range(8):
        outcomes = {name: letters[commit] for name, letters in LETTERS.items()}
        if outcomes["regressed"] == "F":
            outcomes["regressed"] = f"<failure message={quoteattr(f'no answer from port {8000 + commit} {MARKUP}')}/>"
        link = f"https://ci.example.com/{commit}"
        flake.run(outcomes, f"c{commit}", "--context", "os=linux", "--run-id", f"r{commit}", "--link", link)
    flake.run({"steady": "F"}, "topic", "--context", "os=linux", branch="feature")
    flake.run({"rendered": "P"}, "c7", "--context", "os=windows", "--suite", "browser")
    return page_of(flake)


@pytest.mark.parametrize(("screen", "theme"), [(DESKTOP, "light"), (PHONE, "dark")], ids=["desktop", "phone"])
def test_every_view_can_be_clicked_through(visit, history, screen, theme):
    reader = visit(history, screen=screen, color_scheme=theme)

    assert MARKUP in reader.tour()
    broken, flaky = reader.texts(".kiosk .board")
    assert "1 broken now regressed" in broken
    assert "1 flaky retried" in flaky
    assert not reader.page.is_visible("header")
    assert reader.click("a", "Leave the kiosk").texts(NAMES)[:2] == ["regressed", "retried"]


def test_broken_and_flaky_tests_show_their_evidence(visit, history):
    reader = visit(history).click(".heatmap .name", "regressed")

    assert "✕ broken" in reader.panel
    assert "First bad commit c4 Last good commit c3" in reader.panel
    assert f"4 \u00d7 no answer from port 8007 {MARKUP}" in reader.panel
    assert "Median 500 ms" in reader.panel
    assert reader.click("aside a", "c4").links("aside") == ["https://ci.example.com/4"]

    reader.click(".heatmap .name", "retried")
    assert "≈ flaky" in reader.panel
    assert "Failed and passed within run r6 at c6 with os=linux." in reader.panel
    assert "Passed on retry 3 runs" in reader.panel


def test_a_cell_opens_its_run(visit, history):
    reader = visit(history).click("canvas", position={"x": 16 * 4 + 10, "y": 22 + 11})

    assert reader.text(".chosen-run").startswith("In this run ○ passed on retry Run r4")
    assert reader.links(".heads") == [f"https://ci.example.com/{commit}" for commit in range(8)]


def test_filters_narrow_the_tests_and_their_rates(visit, history):
    reader = visit(history, "view=leaderboard")

    def failures():
        cells = zip(reader.texts("a.row .test-name"), reader.texts("a.row .cell:nth-child(5)"), strict=True)
        return dict(cells)

    assert list(failures().items())[:3] == [("regressed", "4/8"), ("retried", "3/8"), ("steady", "1/9")]
    for narrow, expected in [
        (lambda: reader.type("q", "RETR"), {"retried": "3/8"}),
        (lambda: reader.click(".chip", "broken"), {"regressed": "4/8"}),
        (lambda: reader.choose("suite", "browser"), {"rendered": "0/1"}),
        (lambda: reader.choose("with-os", "windows"), {"rendered": "0/1"}),
        (lambda: reader.choose("branch", "feature"), {"steady": "1/1"}),
        (lambda: reader.type("q", "re").type("revisions", "c3..c5"), {"regressed": "2/3", "retried": "1/3"}),
        (lambda: reader.type("revisions", "unheard-of"), {}),
    ]:
        narrow()
        assert failures() == expected
        reader.click("a.clear")
    assert reader.click(".head a", "Test").texts("a.row .test-name") == sorted([*LETTERS, "rendered"])


def test_messages_that_differ_in_numbers_are_one_kind(visit, history):
    reader = visit(history, "view=messages")

    assert reader.texts("a.row .cell:first-child") == [f"no answer from port 8007 {MARKUP}", "boom"]
    assert reader.click("a.row", "boom").panel.startswith("✕ 4 failures in 2 tests")
    assert reader.choose("branch", "main").panel == "✕ 3 failures in 1 test boom Tests s::c::retried \u00d7 3"


def test_an_address_brings_back_the_view(visit, history):
    reader = visit(history).tab("Leaderboard").choose("branch", "main").type("q", "re").click("a.row", "retried")

    colleague = visit(history, reader.address)

    assert colleague.text("body") == reader.text("body")
    assert colleague.page.input_value("[name=q]") == "re"
    reader.page.go_back()
    assert (reader.settle().panel, reader.page.input_value("[name=branch]")) == ("", "main")


def test_an_address_that_names_nothing_does_no_harm(visit, history):
    keys = ("view", "test", "run", "message", "sort", "status", "suite", "keep", "revisions", "with-__proto__")
    reader = visit(history, "&".join(f"{key}=constructor" for key in keys) + "&q=%E0%A4%A")

    assert "Nothing matches" in reader.text("main")
    assert len(reader.click("a", "Clear them").texts(NAMES)) == 5


def test_the_keyboard_is_enough(visit, history):
    reader = visit(history).press("/", "r", "e", "g")
    assert reader.texts(NAMES) == ["regressed"]

    for _ in range(20):
        if not reader.page.is_visible(".heatmap:focus"):
            reader.page.keyboard.press("Tab")
    reader.press("ArrowDown", "Home", "ArrowRight")
    assert reader.text(".readout").startswith("✓ passed regressed in run r1")
    assert "Run r1" in reader.press("Enter").panel
    assert reader.press("Escape").panel == ""
    assert reader.page.is_visible(".heatmap:focus")


def test_the_theme_follows_the_system_until_it_is_chosen(visit, history):
    reader = visit(history, color_scheme="dark")

    def look():
        page = "() => [getComputedStyle(document.body).color, document.querySelector('canvas').toDataURL()]"
        return reader.page.evaluate(page)

    dark = look()
    reader.click("header button")
    light = look()
    reader.page.reload()
    reader.settle()

    assert [one != other for one, other in zip(dark, light, strict=True)] == [True, True]
    assert look() == light


def test_what_a_bundle_says_stays_text_and_only_web_links_are_links(visit, flake_in):
    links = ["javascript:alert(1)", " JavaScript:alert(1)//https://a.example", "data:text/html,x", "//a.example/"]
    links += ["file:///etc/hosts", "HTTPS://user:secret@ci.example.com/1"]
    said = dict.fromkeys(("suite", "branch", "source_revision", "gfx_api", "quality", "runner_id"), MARKUP)
    runs = [
        {"run_id": f"{MARKUP}{n}", "status": "complete", "pipeline_url": link, "artifacts_url": link, **said}
        for n, link in enumerate(links)
    ]
    ids = [run["run_id"] for run in runs]
    name = f"{MARKUP} #&%20+ 日本語"
    tests = [bundled(name, ids[::2], ids[1::2], {"gfx_api": MARKUP}, suite=MARKUP, module=MARKUP)]
    tests.append(bundled("back\u202ewards", ids, suite="__proto__"))

    reader = visit(page_of_bundle(flake_in(), runs, tests))

    assert reader.texts(NAMES) == [name, "back\\u202ewards"]
    assert set(reader.links("body")) == {"https://ci.example.com/1"}
    assert "Pipeline: javascript:alert(1)" in reader.click(".heads .run").panel
    assert reader.click(".heatmap .name").text("aside h2") == name
    assert "secret" not in reader.tour()


def test_interrupted_runs_and_days_without_a_failure(visit, flake_in):
    runs = [
        {"run_id": str(day), "status": status, "started_at": f"2026-03-0{day}T00:00:00Z", "pipeline_id": 2**60 + day}
        for day, status in [(2, "complete"), (4, "interrupted"), (8, "complete")]
    ]
    tests = [bundled("a", ["4", "8"], ["2"], suite="unit"), bundled("b", ["2"], ["8"], suite="browser")]

    reader = visit(page_of_bundle(flake_in(), runs, tests))

    assert list(zip(reader.texts(".suite-card b"), reader.texts(".days"), strict=True)) == [
        ("browser", "0"),
        ("unit", "7"),
    ]
    assert reader.texts(".heads .run") == ["", "!", ""]
    assert f"Run 4 in pipeline {2**60 + 4}" in reader.click(".run.interrupted").panel
    assert "Interrupted" in reader.panel


def test_a_bundle_with_only_the_required_fields(visit, flake_in):
    flake = flake_in()
    runs = [{"run_id": name, "status": "complete"} for name in "ab"]

    reader = visit(page_of_bundle(flake, runs, [bundled("t", ["a"], ["b"]), bundled("never")]))

    assert "1 of 2 runs failed" in reader.tour()
    assert not (flake.project.root / ".mettle" / "history.db").exists()


def test_an_empty_history_says_how_to_fill_it(visit, flake_in):
    assert "The history is empty Add test reports with mettle flake ingest" in visit(page_of(flake_in())).tour()
    assert "The history is empty" in visit(page_of_bundle(flake_in(), [], [])).tour()


def test_only_what_is_on_screen_is_drawn(visit, flake_in):
    ids = [str(number) for number in range(150)]
    runs = [{"run_id": one, "status": "complete"} for one in ids]
    tests = [bundled(f"t{number:03}", ids[number % 50 :: 50]) for number in range(500)]
    reader = visit(page_of_bundle(flake_in(), runs, tests), "test=t499")

    assert "t499" in reader.texts(NAMES)
    assert len(reader.texts(NAMES)) < 40
    assert len(reader.texts(".heads .run")) < 80
    reader.tab("Leaderboard").page.focus(".list")
    assert reader.press("End", "Enter").text("aside h2") == "t499"
    assert len(reader.texts("a.row")) < 40


def test_the_viewers_own_sample(visit, flake_in, shared):
    reader = visit(page_of(flake_in(), shared / "samples" / "flake-history-bundle-sample.json"))

    assert "6 tests \u00d7 4 runs" in reader.tour()


def test_where_the_page_goes(flake_in):
    flake = flake_in()
    flake.run({"t": "P"})
    flake("bundle", "-o", "bundle.json")
    before = flake.project.files()

    assert flake("report", "-o", "-").stdout.startswith("<!doctype html>")
    assert "would replace" in flake("report", "bundle.json", "-o", "bundle.json", exit_code=2).stderr
    assert "would replace" in flake("report", "-o", ".mettle/history.db", exit_code=2).stderr
    assert "not a flake-history bundle" in flake("report", "report.xml", exit_code=2).stderr
    assert flake.project.files() == before
    assert flake("report", "-o", "public/", "--json").json == {
        "path": str(flake.project.root / "public" / "mettle-flake.html")
    }
    assert flake.project.files().keys() - before.keys() == {"public/mettle-flake.html"}
