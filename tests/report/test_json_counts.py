"""Commands agree on what a key of their JSON means."""

import json

FILES = {
    "pyproject.toml": '[tool.mettle]\noperators = ["shift_boundary"]\njobs = 1\n',
    "shop.py": "def is_adult(age):\n    return age >= 18\n",
    "test_shop.py": "from shop import is_adult\n\ndef test_adult():\n    assert is_adult(30)\n",
}


def test_with_a_failed_control_and_an_accepted_inconclusive_mutation(make_project):
    project = make_project(FILES)
    project.mettle("run")
    project.mettle("accept", "--all", "--reason", "later")
    [path] = project.root.glob(".mutant/results/*.json")
    session = json.loads(path.read_bytes())
    for result in session["subject_results"][0]["coverage_results"]:
        result["criteria_result"]["test_result"] = False
        result["mutation_result"]["isolation_result"]["value"]["passed"] = False
    path.write_text(json.dumps(session))
    (project.root / ".mettle/sessions" / f"{path.stem}.jsonl").unlink()  # Or its verdicts would count.

    shown = project.mettle("session", "show", "--json").json
    merged = project.mettle("session", "merge", path, "--json").json

    control, evil = shown["findings"]
    assert (control["verdict"], evil["verdict"]) == ("failed", "inconclusive")
    assert (control.keys(), control["id"]) == (evil.keys(), None)
    assert (shown["accepted"], merged["accepted"], merged["open"]) == (1, 1, 0)
