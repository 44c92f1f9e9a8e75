import copy
import json
import random
from pathlib import Path

import pytest
from flake.support import hours_ago, junit

from testmettle.flake.bundle.writer import classification

FOREIGN = {
    "schema_version": 1,
    "generated_at": "2026-03-02T12:00:00Z",
    "team": {"name": "graphics"},
    "window": {"note": 1},
    "runs": [
        {"run_id": "a", "status": "complete", "gfx_api": "dx12", "started_at": "2026-03-02T12:00:00+02:00", "x": [1]},
        {"run_id": "b", "status": "interrupted", "artifacts_url": "https://ci.test/b"},
        {"run_id": "unused", "status": "unknown"},
    ],
    "tests": [
        {
            "test_id": "any id at all",
            "name": "n",
            "owner": "gpu",
            "results_by_context": [
                {"gfx_api": "vulkan", "passing_run_ids": ["b", "a"], "failing_run_ids": ["b"], "driver": None},
                {"gfx_api": "dx12", "passing_run_ids": ["expired"], "failing_run_ids": ["a"]},
                {"custom_profile_hash": "f00", "passing_run_ids": [], "failing_run_ids": []},
            ],
            "overall": {"pass_count": 0, "fail_count": 0, "is_flaky": False, "flake_classification": "stable", "z": 2},
        },
        {"test_id": "never ran", "name": "m", "results_by_context": [], "overall": {}},
    ],
}


def test_how_each_kind_of_result_appears(flake):
    for commit, letters in enumerate(["PPSP", "RPSF", "PPSF"]):
        outcomes = dict(zip(("retried", "fine", "skipped", "broken"), letters, strict=True))
        flake.run(outcomes, f"c{commit}", "--run-id", f"r{commit}")

    seen = {}
    for test in flake.bundle()["tests"]:
        [cell], overall = test["results_by_context"], test["overall"]
        seen[test["name"]] = (cell["passing_run_ids"], cell["failing_run_ids"], cell["last_status"], *overall.values())
    assert seen == {
        "retried": (["r2", "r1", "r0"], ["r1"], "pass", 3, 1, 0.75, True, "intermittent"),
        "fine": (["r2", "r1", "r0"], [], "pass", 3, 0, 1.0, False, "stable"),
        "skipped": ([], [], None, 0, 0, None, False, "stable"),
        "broken": (["r0"], ["r2", "r1"], "fail", 1, 2, 0.3333, False, "actively_flaky"),
    }


@pytest.mark.parametrize(
    ("passes", "failures", "label"),
    [(19, 1, "stable"), (18, 1, "intermittent"), (1, 1, "intermittent"), (1, 2, "actively_flaky"), (0, 1, "broken")],
)
def test_the_viewers_thresholds(passes, failures, label):
    assert classification(passes, failures) == label


def test_two_labels_pass_through_and_the_rest_are_hashed_in_any_order(flake):
    for labels in (["gfx_api=dx12", "quality=low", "os=a", "py=3"], ["py=3", "os=a", "quality=low", "gfx_api=dx12"]):
        flake.run({"t": "P"}, "c1", *(f"--context={label}" for label in labels))
    flake.run({"t": "P"}, "c1", "--context=gfx_api=dx12", "--context=quality=low", "--context=os=b")

    first, second = flake.bundle()["tests"][0]["results_by_context"]
    assert (first["gfx_api"], first["quality"], first["pass_count"]) == ("dx12", "low", 2)
    assert first["mettle"]["labels"] == {"os": "a", "py": "3"}
    assert first["custom_profile_hash"] != second["custom_profile_hash"]


def test_a_foreign_bundle_keeps_its_ids_cells_and_unknown_fields(stored):
    stored.read(json.dumps(FOREIGN), name="in.json")

    bundle = stored.bundle()
    runs, (test, never_ran) = {run["run_id"]: run for run in bundle["runs"]}, bundle["tests"]
    assert (bundle["team"], bundle["window"]["note"]) == ({"name": "graphics"}, 1)
    assert set(runs) == {"a", "b", "unused", "expired"}
    assert (runs["a"]["x"], runs["a"]["started_at"]) == ([1], "2026-03-02T10:00:00Z")
    assert (runs["b"]["artifacts_url"], runs["b"]["status"]) == ("https://ci.test/b", "interrupted")
    assert (test["test_id"], test["owner"], never_ran["test_id"]) == ("any id at all", "gpu", "never ran")
    assert (test["overall"]["z"], test["overall"]["pass_count"], test["overall"]["fail_count"]) == (2, 3, 2)
    for cell in FOREIGN["tests"][0]["results_by_context"]:
        assert sum(cell.items() <= written.items() for written in test["results_by_context"]) == 1
    assert stored("ingest", "in.json", "--json").json["new_runs"] == 0
    assert stored.bundle()["tests"] == bundle["tests"]


def test_a_later_bundle_completes_a_run_that_was_still_going(flake):
    later = copy.deepcopy(FOREIGN)
    later["runs"][1]["status"] = "complete"
    later["tests"][1]["results_by_context"] = [{"passing_run_ids": ["b"], "failing_run_ids": []}]

    for bundle in (FOREIGN, later, FOREIGN):
        flake.read(json.dumps(bundle), name="in.json")

    assert [run["status"] for run in flake.runs() if run["run_id"] == "b"] == ["complete"]
    assert [test["overall"]["pass_count"] for test in flake.bundle()["tests"]] == [3, 1]


@pytest.mark.parametrize("seed", range(3))
def test_our_own_bundle_carries_the_whole_history(stored, seed):
    chance = random.Random(seed)
    for number in range(25):
        outcomes = {f"t{test}": chance.choice("PPPPPPFFRXS"[: 5 + test]) for test in range(7)}
        flags = chance.choice([[], ["--run-id", "shared"], ["--context", "os=a"]])
        revision = chance.choice([None, *[f"c{number // 2}"] * 5])
        stored.run(outcomes, revision, *flags, branch=chance.choice(["main", "main", "topic"]), hours=chance.random())
    stored("bundle", "-o", "out/bundle.json")

    stored("ingest", "out/bundle.json", "--db", "copy.db")

    assert stored.listed("--db", "copy.db") == stored.listed()
    original, copied = stored.bundle(), stored.bundle("--db", "copy.db")
    assert (copied["runs"], copied["tests"]) == (original["runs"], original["tests"])
    assert stored("ingest", "out/bundle.json", "--json").json["new_runs"] == 0


def test_a_report_that_arrived_in_a_bundle_is_not_stored_again(flake):
    flake.run({"t": "P"}, "c1", "--db", "other.db")
    flake("bundle", "-o", "bundle.json", "--db", "other.db")

    flake("ingest", "bundle.json", "report.xml", "--revision", "c1")

    assert len(flake.runs()) == 1


def test_histories_that_gave_one_id_to_different_runs_merge_without_loss(flake):
    for name, letter in (("a", "P"), ("b", "F")):
        flake.run({"t": letter}, "c1", "--run-id", "9", "--db", f"{name}.db")
        flake("bundle", "-o", f"{name}.json", "--db", f"{name}.db")

    flake("ingest", "a.json", "b.json")

    assert [result["outcome"] for result in flake.show()["results"]] == ["passed", "failed"]
    assert flake.show()["missing_label"]["revision"] == "c1"


def nested(depth):
    return [nested(depth - 1)] if depth else 0


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"schema_version": 2, "tests": [{"new": "shape"}]}, "schema_version 2"),
        ({"runs": {}}, "list of `runs`"),
        ({"runs": [{"run_id": "a", "status": "fine"}]}, "run 1"),
        ({"runs": FOREIGN["runs"] * 2}, "one run twice"),
        ({"tests": FOREIGN["tests"] * 2}, "any id at all"),
        ({"tests": [{"test_id": "t", "name": "t"}]}, "results_by_context"),
        ({"generated_at": "03/02/2026"}, "03/02/2026"),
        ({"deep": nested(250)}, "200 deep"),
    ],
)
def test_a_bad_bundle_is_refused_by_its_fault(flake, changes, cause):
    flake.write("in.json", json.dumps(FOREIGN | changes, sort_keys=True))

    result = flake("ingest", "in.json", exit_code=2)

    assert "in.json" in result.stderr
    assert cause in result.stderr
    assert flake.runs() == []


def test_a_failed_export_leaves_the_earlier_bundle(flake):
    flake.write("out/bundle.json", "earlier")

    flake("bundle", "-o", "out/bundle.json", "--db", flake.write("bad.db", "x" * 200), exit_code=2)

    assert {path.name: path.read_text() for path in Path("out").iterdir()} == {"bundle.json": "earlier"}
    assert "Cannot write out" in flake("bundle", "-o", "out/bundle.json/more", exit_code=2).stderr


def test_a_bundle_goes_into_a_folder_and_never_over_the_history(flake):
    flake.run({"t": "P"}, "c1")

    assert "would replace" in flake("bundle", "-o", ".mettle/history.db", exit_code=2).stderr
    flake("bundle", "-o", "out/")

    assert len(json.loads(Path("out/bundle.json").read_text())["runs"]) == 1


def test_a_bundle_with_a_field_named_results_is_no_ctrf_report(flake):
    flake.write("in.json", json.dumps({"results": {"tests": []}} | FOREIGN))

    assert flake("ingest", "in.json", "--json").json["new_runs"] == 4


def test_numbers_that_json_lacks_are_exported_as_null(flake):
    flake("ingest", flake.write("in.json", json.dumps(FOREIGN | {"rates": [float("nan"), float("inf"), 0.5]})))

    assert flake.bundle()["rates"] == [None, None, 0.5]


def cards(bundle):
    """As GitLabViz makes them: for each suite, whether the latest run of each `gfx_api` has a failure."""
    cells = [cell for test in bundle["tests"] for cell in test["results_by_context"]]
    failed = {run_id for cell in cells for run_id in cell["failing_run_ids"]}
    found = {}
    for run in sorted(bundle["runs"], key=lambda run: run["started_at"]):
        found.setdefault(run["suite"], {})[run["gfx_api"]] = "fail" if run["run_id"] in failed else "pass"
    return found


def test_the_viewer_gets_a_card_for_each_suite_and_a_line_for_each_context(stored):
    for hours, (system, letter) in enumerate([("linux", "P"), ("windows", "F")]):
        stored.write("r/unit.xml", junit({"t": "P"}, hours_ago(hours), "unit"))
        stored.write("r/e2e.xml", junit({"t": letter}, hours_ago(hours), "e2e"))
        stored("ingest", "r", "--revision", "c1", "--context", f"os={system}")

    assert cards(stored.bundle()) == {
        "unit": {"os=linux": "pass", "os=windows": "pass"},
        "e2e": {"os=linux": "pass", "os=windows": "fail"},
    }
    stored("bundle", "-o", "bundle.json")
    assert stored("ingest", "bundle.json", "--db", "copy.db", "--json").json["new_runs"] == 2
    assert stored.listed("--db", "copy.db") == stored.listed()
    assert stored.runs("--db", "copy.db") == stored.runs()


def test_a_run_with_a_suite_for_each_class_gets_its_jobs_card(flake):
    for number in range(13):
        flake.write(f"r/{number}.xml", junit({"t": "P"}, suite=f"Class{number}"))

    flake("ingest", "r", "--context", "gfx_api=dx12", env={"CI_PIPELINE_ID": "1", "CI_JOB_NAME": "maven"})

    assert cards(flake.bundle()) == {"maven": {"dx12": "pass"}}
