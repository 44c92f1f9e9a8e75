"""Whatever is edited, a run with the cache gives the verdicts of a run without."""

import json
import os

import pytest
from harness import Project
from reuse.editable_project import EditableProject

# For a longer search, as in METTLE_TEST_EDITS=20x10: that many projects, and rounds of edits in each.
SEEDS, ROUNDS = map(int, os.environ.get("METTLE_TEST_EDITS", "1x3").split("x"))
OPTIONS = "--json", "-j", "1"


def run(project, files, *options):
    for gone in project.before.keys() - files.keys():
        (project.root / gone).unlink()
    result = project.write(files).mettle("run", *OPTIONS, *options)
    assert result.exit_code in (0, 1), result.stderr
    journal = project.root / ".mettle" / "sessions" / f"{result.json['session_id']}.jsonl"
    lines = [line for line in map(json.loads, journal.read_text().splitlines()) if "operator" in line]
    return result.json["reused"], {(one["result"]["subject"], one["result"]["code"]): one["verdict"] for one in lines}


@pytest.mark.parametrize("seed", range(SEEDS))
def test_a_cached_run_equals_a_fresh_one(tmp_path, seed):
    model, cached, fresh = EditableProject(seed), Project(tmp_path / "cached"), Project(tmp_path / "fresh")
    run(cached, model.files())
    reused, edits = 0, []
    for _ in range(ROUNDS):
        edits.append([model.edit() for _ in range(model.chance.choice([1, 1, 2]))])
        count, verdicts = run(cached, model.files())

        assert verdicts == run(fresh, model.files(), "--no-cache")[1], edits
        reused += count
    assert reused
