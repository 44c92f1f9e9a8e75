import importlib
from collections import Counter
from pathlib import Path

import pytest
from flake.support import junit

OTHERS = [f"other{number}" for number in range(12)]


@pytest.mark.parametrize(
    ("letters", "status"),
    [
        ("PPPP", "stable"),
        ("SSS", "stable"),
        ("PPRP", "flaky"),
        ("PFPPFPP", "flaky"),
        ("PFPFPF", "flaky"),
        ("PFFPFFPFFPFFP", "flaky"),
        ("PPFPP", "stable"),  # One bad commit, reverted.
        ("PXPPXPP", "stable"),  # Twice, and the retries agreed.
        ("PFFFPPFFFPPFFFP", "stable"),
        ("PPPFFF", "broken"),
        ("PPPFSF", "broken"),
        ("PFPPFFF", "broken"),
        ("FFF", "broken"),
        ("PRPRPFF", "flaky"),
        ("PRPRP" + "F" * 8, "broken"),
        ("PFFF" + "P" * 9, "stable"),
        ("PFFF" + "P" * 10, "fixed"),
        ("PRRPRR" + "P" * 10, "flaky"),
        ("PRRPRR" + "P" * 22, "fixed"),
        ("R" + "P" * 12 + "R" + "P" * 20, "flaky"),  # As many passes mean less for a rarer flake.
    ],
)
def test_a_run_for_each_commit_on_the_main_branch(flake, letters, status):
    flake.commits(letters)

    assert flake.status() == status


def test_a_pass_and_a_failure_on_one_commit_are_proof(stored):
    stored.run({"t": "F"}, "c1", "--run-id", "red")
    stored.run({"t": "P"}, "c1", "--run-id", "green")

    shown = stored.show()
    assert shown["status"] == "flaky"
    assert shown["latest_proofs"] == [
        {"revision": "c1", "context": {}, "failed_run_id": "red", "passed_run_id": "green"}
    ]


def test_a_regression_names_its_commit_and_the_last_good_one(stored):
    stored.commits("PPPFFF")
    stored.run({"t": "P"}, "c1")  # Running an old commit again repairs nothing.

    assert stored.show()["regressions"] == [{"first_bad": "c3", "last_good": "c2", "contexts": [{}], "failed_runs": 3}]
    assert "failing since c3, last good c2" in stored("list").stdout


def test_runs_are_ordered_by_their_own_time_and_not_by_arrival(flake):
    flake.commits("FF", first=2, hours=10)
    flake.commits("PP", hours=-30)

    assert flake.status() == "broken"


def test_failures_on_a_topic_branch_are_neither_flaky_nor_broken(flake):
    flake.commits("P" * 8)
    flake.commits("PFPFPFF", first=8, branch="topic")

    assert flake.status() == "stable"
    assert flake.show()["failed_runs"] == 0
    assert flake.status("t", "--main-branch", "topic") == "flaky"


def test_the_main_branch_is_the_commonest_if_nothing_else_tells(flake):
    flake.commits("PFF", branch="develop")
    flake.commits("P", first=3, branch="release")
    assert flake.status() == "broken"

    flake.write("pyproject.toml", '[tool.mettle.flake]\nmain-branch = "release"\n')
    assert flake.status() == "stable"
    assert "No run is on the main branch, mian" in flake("list", "--main-branch", "mian").stderr


def test_always_failing_in_one_context_is_broken_there(flake):
    for commit in range(6):
        for system, letter in (("linux", "P"), ("windows", "F")):
            flake.run({"t": letter}, f"c{commit}", "--context", f"os={system}", "--context", "python=3.13")

    shown = flake.show()
    assert (shown["status"], shown["tied_to"]) == ("broken", {"os": "windows"})
    [regression] = shown["regressions"]
    assert (regression["last_good"], regression["contexts"]) == (None, [{"os": "windows", "python": "3.13"}])


def test_one_bad_commit_is_one_flip_however_many_contexts_see_it(flake):
    for commit, letter in enumerate("PFPP"):
        for system in "abcd":
            flake.run({"t": letter}, f"c{commit}", "--context", f"os={system}")

    assert flake.status() == "stable"


def test_a_repair_seen_in_one_context_stands_for_those_that_have_not_run_since(flake):
    for commit, (system, letter) in enumerate(zip("ababa", "PPFFP", strict=True)):
        flake.run({"t": letter}, f"c{commit}", "--context", f"os={system}")

    assert flake.status() == "stable"


@pytest.mark.parametrize("letter", "FR")
def test_outages_are_not_flakiness_even_when_a_rerun_passes(flake, letter):
    for commit, outcome in [(0, "P"), (1, letter), (1, "P"), (2, letter), (3, "P"), (4, letter), (5, "P"), (6, letter)]:
        flake.run(dict.fromkeys(OTHERS, outcome) | {"spared": "P"}, f"c{commit}")

    assert flake("list", "--json").json == []


def test_a_regression_that_breaks_nearly_everything_is_no_outage(flake):
    for commit, letter in enumerate("PPFFFF"):
        flake.run(dict.fromkeys(OTHERS, letter), f"c{commit}")

    assert {(entry["status"], entry["regressions"][0]["first_bad"]) for entry in flake.listed().values()} == {
        ("broken", "c2")
    }


def test_a_flake_still_shows_in_a_suite_that_mostly_fails(flake):
    for commit, letter in enumerate("PPRPP"):
        flake.run(dict.fromkeys(OTHERS, "F") | {"t": letter, "a": "P", "b": "P"}, f"c{commit}")

    assert (flake.status(), flake.status("other0")) == ("flaky", "broken")


def test_regressions_that_pile_up_are_no_outage(flake):
    for commit in range(12):
        flake.run({name: "PF"[number < commit] for number, name in enumerate(OTHERS)} | {"t": "P"}, f"c{commit}")

    assert flake.show("other10")["regressions"][0]["first_bad"] == "c11"


def test_lately_counts_back_from_the_newest_run(flake):
    flake.commits("R")
    flake.commits("P", first=1, hours=29 * 24)
    assert flake.status() == "flaky"

    flake.commits("P", first=2, hours=2 * 24)
    assert flake.status() == "stable"
    assert flake.status("t", "--window-days", "40") == "flaky"

    flake.commits("P" * 8, first=3)
    assert (flake.show()["status"], flake.show()["was"]) == ("fixed", "flaky")


def test_a_failing_test_that_is_long_gone_is_not_broken(flake):
    flake.commits("PFF")
    flake.run({"other": "P"}, "c9", hours=31 * 24)

    assert flake.status() == "stable"


def test_a_file_that_did_not_load_is_broken_only_until_it_is_repaired(flake):
    flake.run({"module": "F"}, "c0")
    assert flake.status("module") == "broken"

    flake.commits("PPP", first=1)
    assert flake.status("module") == "stable"


def test_a_few_tests_that_all_pass_on_retry_are_no_outage(flake):
    flake.run(dict.fromkeys("abct", "R"), "c0")

    assert flake.status() == "flaky"


def test_the_list_is_ranked_by_the_runs_that_a_test_alone_turned_red(flake):
    for commit, (cheap, costly) in enumerate(["RP", "RF", "RP", "FF", "RP", "RF", "RP"]):
        flake.run({"cheap": cheap, "costly": costly, "fine": "P"}, f"c{commit}", "--run-id", f"run{commit}")

    listed = [(entry["test_id"], entry["turned_red"]) for entry in flake("list", "--json").json]
    assert listed == [("s::c::costly", 2), ("s::c::cheap", 0)]
    shown = flake.show("costly")
    assert shown["red_run_ids"] == ["run5", "run1"]
    assert (shown["failure_rate"], shown["failure_rate_interval"]) == (0.4286, [0.1582, 0.7495])
    assert "3 tests in 7 runs: 2 flaky, 0 broken, 0 fixed, 1 stable." in flake("list").stdout


def test_messages_are_grouped_without_their_numbers_and_addresses(flake):
    messages = ["no answer in 3.5 s from 0x7f3a", "disk full", "no answer in 12 s from 0x9bc0"]
    for message in messages:
        flake.run({"t": f'<flakyFailure message="{message}"/>'}, "c1")

    assert flake.show()["messages"] == [{"message": messages[2], "count": 2}, {"message": "disk full", "count": 1}]
    assert f"2 x {messages[2]}" in flake("show", "t").stdout


def test_show_says_when_a_name_is_unknown_or_ambiguous(flake):
    flake.read(junit({"test_total": "P", "test_totals": "P"}))

    assert flake.show("test_total")["test_id"] == "s::c::test_total"
    assert "matches 2 tests" in flake("show", "total", exit_code=2).stderr
    assert "Did you mean s::c::test_total?" in flake("show", "test_toatl", exit_code=2).stderr


def test_an_absent_history_is_empty_and_stays_absent(flake):
    assert flake("list", "--json").json == []
    assert "empty" in flake("list").stdout
    assert flake("prune", "--json").json["runs_removed"] == 0
    assert flake.bundle()["tests"] == []
    assert not (flake.project.root / ".mettle").exists()


def test_known_causes_in_a_simulated_history_are_found(flake, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    accuracy = importlib.import_module("flake_accuracy")
    team = accuracy.Team(contexts=("linux", "macos"), rerun_share=0.1, has_frequent_flakes=True)
    tests, runs = accuracy.simulate(team, seed=0)

    statuses = accuracy.by_mettle(tests, runs)

    pairs = Counter((test.truth, statuses.get(test.name)) for test in tests)
    assert min(accuracy.score(pairs, status)[2] for status in ("flaky", "broken")) >= 0.97
