import json
import os
import re
from datetime import timedelta
from xml.sax.saxutils import quoteattr

import pytest
from flake.support import Flake, junit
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
@pytest.mark.also_in_gecko
def test_every_view_can_be_clicked_through(visit, history, screen, theme):
    reader = visit(history, screen=screen, theme=theme)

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
    assert "3 of 8 runs failed, of which 3 passed on retry" in reader.panel


@pytest.mark.also_in_gecko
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

    address, seen = reader.address, reader.text("body")
    reader.page.evaluate("new Promise((done) => (addEventListener('hashchange', () => done()), history.back()))")
    assert (reader.settle().panel, reader.page.input_value("[name=branch]")) == ("", "main")

    assert visit(history, address).text("body") == seen
    assert reader.page.input_value("[name=q]") == "re"


def test_an_address_that_names_nothing_does_no_harm(visit, history):
    keys = ("view", "test", "run", "message", "sort", "status", "suite", "keep", "revisions", "with-__proto__")
    reader = visit(history, "&".join(f"{key}=constructor" for key in keys) + "&q=%E0%A4%A")

    assert "these filters leave nothing" in reader.text("main")
    assert len(reader.click("a", "Clear them").texts(NAMES)) == 5


@pytest.mark.also_in_gecko
def test_the_keyboard_is_enough(visit, history):
    reader = visit(history).press("/", "r", "e", "g")
    assert reader.texts(NAMES) == ["regressed"]

    for _ in range(20):
        if not reader.has_focus(".heatmap"):
            reader.page.keyboard.press("Tab")
    reader.press("ArrowDown", "Home", "ArrowRight")
    assert reader.text(".readout").startswith("✓ passed regressed in run r1")
    assert "Run r1" in reader.press("Enter").panel
    assert reader.has_focus("aside")
    assert reader.press("Escape").panel == ""
    assert reader.has_focus(".heatmap")


@pytest.mark.also_in_gecko
def test_the_theme_follows_the_system_until_it_is_chosen(visit, history):
    reader = visit(history, theme="dark")

    def look():
        page = "() => [getComputedStyle(document.body).color, document.querySelector('canvas').toDataURL()]"
        return reader.page.evaluate(page)

    systems = look()
    reader.click("header button")
    chosen = look()
    reader.page.reload()
    reader.settle()

    assert [one != other for one, other in zip(systems, chosen, strict=True)] == [True, True]
    assert look() == chosen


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


def failure(message, tag="failure"):
    return f"<{tag} message={quoteattr(message)}/>"


LONG = "test_a_customer_who_has_paid_twice_gets_one_refund_and_one_mail_in_the_language_of[{}]"


@pytest.fixture(scope="module")
def team(flake_in):
    """Two systems and two suites. Windows alone breaks `ported` and the long names, at c3."""
    flake = flake_in()
    flake.run({"steady": "F"}, "old", "--context", "os=solaris")
    flake.time += timedelta(days=60)
    for commit in range(6):
        outcomes = {"steady": "P", "shared": "P", "sums": "P", "status": "P"}
        if commit in (1, 2):
            outcomes["sums"] = failure("assert 2 == 3", "flakyFailure") * 2
            outcomes["status"] = failure("assert 503 == 200", "flakyFailure")
        for system in ("linux", "windows"):
            late = "F" if system == "windows" and commit >= 3 else "P"
            ported = dict.fromkeys(["ported", LONG.format("de"), LONG.format("fr")], late)
            flake.run(outcomes | ported, f"c{commit}", "--context", f"os={system}", "--run-id", f"{system}{commit}")
        shared = failure("no display") if commit >= 4 else "P"
        flake.run({"shared": shared}, f"c{commit}", "--context", "os=linux", "--suite", "browser")
    flake.write("c.py", "")
    flake.write("CODEOWNERS", "c.py @pay\n")
    flake.read(junit({"unowned": "P"}, flake.time).replace('classname="c"', 'classname="other"'))
    flake.page, flake.shown, flake.said = page_of(flake), flake.show("s::c::sums"), flake("show", "ported").stdout
    return flake


def test_a_test_shows_its_own_message_as_often_as_the_terminal_does(visit, team):
    reader = visit(team.page, "test=s::c::status")

    assert reader.texts("aside .message") == ["4 \u00d7 assert 503 == 200"]
    assert reader.click("aside a.mark.retry").text(".chosen-run pre") == "assert 503 == 200"
    assert team.shown["messages"] == [{"message": "assert 2 == 3", "count": 8}]
    assert reader.click(".heatmap .name", "sums").texts("aside .message") == ["8 \u00d7 assert 2 == 3"]
    assert reader.tab("Messages").type("q", "sums").texts("a.row .cell")[:2] == ["assert 2 == 3", "8"]


def test_the_longest_duration_may_be_a_failures(visit, flake_in):
    flake = flake_in()
    for number, (seconds, body) in enumerate([(1.3, ""), *[(30, failure("timed out"))] * 4, (1.1, ""), (1.2, "")]):
        report = f'<testsuite name="s"><testcase classname="c" name="t" time="{seconds}">{body}</testcase></testsuite>'
        flake.read(report, "--run-id", number)

    panel = visit(page_of(flake), "test=s::c::t").panel

    assert "Median 1.2 s when it passes. Longest 30 s, when it failed." in panel


def test_a_filtered_kiosk_names_its_filters_and_what_they_hide(visit, team):
    reader = visit(team.page, "view=kiosk&q=sums&with-os=linux")

    assert reader.text(".kiosk .note") == "Filtered by name: sums · os: linux"
    assert reader.texts(".board")[0] == "· 0 broken now under these filters The filters hide 4 broken tests."


@pytest.mark.also_in_gecko
def test_the_kiosk_shows_long_names_to_their_ends(visit, team):
    reader = visit(team.page, "view=kiosk")

    names = reader.page.locator(".entry > :first-child", has_text="customer")
    assert names.evaluate_all("all => all.map((name) => name.scrollWidth <= name.clientWidth)") == [True, True]
    assert {LONG.format("de"), LONG.format("fr")} <= set(reader.texts(".entry .test-name"))


def test_the_first_bad_commit_opens_the_run_that_failed(visit, team):
    reader = visit(team.page, "test=s::c::ported")

    assert reader.click("aside .facts a", "c3").text(".chosen-run").startswith("In this run ✕ failed Run windows3")
    assert reader.click("aside .facts a", "c2").text(".chosen-run").startswith("In this run ✓ passed Run windows2")


def test_owners_cost_and_tests_that_fail_together(visit, team):
    [cost] = re.findall(r"It cost (.*) of CI time", team.said)

    reader = visit(team.page, "view=leaderboard&test=s::c::ported")

    assert "Owned by @pay" in reader.panel
    assert f"CI time lost {cost}" in reader.panel
    assert cost in reader.text("a.row[aria-current=true]")
    assert reader.texts("aside .plain-list .test-name") == [LONG.format("de"), LONG.format("fr")]
    assert "These 3 tests broke at the same commit, so look for one cause." in reader.panel
    everyones = set(reader.texts("a.row .test-name"))
    assert everyones - set(reader.choose("owner", "@pay").texts("a.row .test-name")) == {"unowned"}


def test_a_test_that_two_suites_share_has_a_row_in_each(visit, team):
    reader = visit(team.page, "q=shared")

    assert reader.texts(".heatmap .name") == ["✕ broken shared browser · c", "✓ stable shared s · c"]
    assert "no display" in reader.click(".heatmap .name", "browser").panel
    assert "It has never failed" in reader.click("aside .plain-list a").panel
    assert "no display" not in reader.panel


def test_sorting_and_clearing_keep_the_view_and_the_details(visit, team):
    reader = visit(team.page, "view=leaderboard").click("a.row", "sums")

    assert reader.click(".head a", "Test").text("aside h2") == "sums"
    assert reader.click("a.row", "ported").click(".head a", "Status").text("aside h2") == "ported"
    assert reader.press("Escape").click(".head a", "Test").panel == ""
    assert reader.type("q", "unheard of").click("a", "Clear them").text("nav [aria-current=page]") == "Leaderboard"


def test_an_old_failure_under_a_retired_label_does_not_hold_the_days_at_none(visit, flake_in):
    days = {"old": "01-05", "a": "03-02", "b": "03-08"}
    runs = [
        {"run_id": name, "status": "complete", "started_at": f"2026-{day}T00:00:00Z"}
        | {"gfx_api": "opengl" if name == "old" else "vulkan"}
        for name, day in days.items()
    ]
    test = bundled("t", ["a", "b"], cell={"gfx_api": "vulkan"}, suite="unit")
    test["results_by_context"] += bundled("t", [], ["old"], {"gfx_api": "opengl"})["results_by_context"]

    reader = visit(page_of_bundle(flake_in(), runs, [test]))

    assert reader.text(".suite-card") == "63 days without a failure in unit ✓ vulkan 1/1"


def test_a_link_to_a_message_holds_when_the_page_is_made_again(visit, flake_in):
    flake = flake_in()
    flake.run({"t": failure("disk full")}, "c0")
    address = visit(page_of(flake), "view=messages").click("a.row").address
    for commit in ("c1", "c2"):
        flake.run({"a": failure("no route"), "t": "P"}, commit)

    assert visit(page_of(flake), address).text("aside pre") == "disk full"


def test_a_pytest_node_id_finds_its_test(visit, flake_in):
    flake = flake_in()
    cases = [f'<testcase classname="tests.test_pay.TestCard" name="{name}"/>' for name in ("test_a[1]", "test_b")]
    flake.read(f'<testsuite name="pytest">{"".join(cases)}</testsuite>')
    node_id = "tests/test_pay.py::TestCard::test_a[1]"

    assert visit(page_of(flake)).type("q", node_id).texts(NAMES) == ["test_a[1]"]
    assert visit(page_of(flake), f"test={node_id}").text("aside h2") == "test_a[1]"


def test_an_unknown_revision_is_named(visit, team):
    reader = visit(team.page).type("revisions", "c1..beef")

    assert reader.text(".empty").startswith("Unknown revision No run is of the revision beef")


@pytest.mark.parametrize("name", ["ported", "steady"])
def test_a_test_has_no_other_word_for_its_status_than_the_terminals(visit, team, name):
    panel = visit(team.page, f"test=s::c::{name}").panel

    assert {"ported": "✕ broken", "steady": "✓ stable"}[name] in panel
    assert "intermittent" not in panel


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
