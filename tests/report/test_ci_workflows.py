"""Runs the `mettle` commands of docs/guide/ci-shards.md, the action and the component, each job in a fresh clone."""

import json
import os
import re
import shutil
from pathlib import Path

import pytest
import yaml
from flake.hosts import ROOT, examples, run_action, run_component
from harness import METTLE, Project

GITHUB, GITLAB = examples("ci-shards.md")
SCRIPTS = {
    "github": {name: [step.get("run", "") for step in job["steps"]] for name, job in GITHUB["jobs"].items()},
    "gitlab": {name: job.get("script") for name, job in GITLAB.items()},
}
GIT = ("git", "-c", "user.name=Test", "-c", "user.email=test@example.com")
FILES = {
    "pyproject.toml": '[tool.mettle]\noperators = ["shift_boundary"]\njobs = 1\n',
    "shop.py": "def is_adult(age):\n    return age >= 18\n",
    "test_shop.py": "from shop import is_adult\n\ndef test_adult():\n    assert is_adult(30)\n",
}


@pytest.mark.parametrize("host", SCRIPTS)
def test_a_pull_request_reports_only_its_own_survivor(host, make_project, tmp_path):
    origin = make_project(FILES)
    for command in (["init", "-b", "main"], ["add", "."], ["commit", "-m", "Start"]):
        origin.run(*GIT, *command)
    variables = {
        "PATH": f"{Path(METTLE).parent}{os.pathsep}{os.environ['PATH']}",
        "GITHUB_BASE_REF": "main",
        "CI_MERGE_REQUEST_DIFF_BASE_SHA": origin.run("git", "rev-parse", "HEAD").stdout.strip(),
        "CI_NODE_TOTAL": "2",
    }

    def job(name, number="", brought=()):
        clone = Project(tmp_path / f"{name}{number}")
        origin.run("git", "clone", ".", clone.root)
        for earlier, folder in brought:
            shutil.copytree(earlier.root / folder, clone.root / folder, dirs_exist_ok=True)
        script = "\n".join(line for line in SCRIPTS[host][name] if line.startswith("mettle "))
        return clone, clone.run("bash", "-ec", script, env=variables | {"SHARD": number, "CI_NODE_INDEX": number})

    main, on_main = job("main")
    origin.run(*GIT, "checkout", "-b", "change")
    origin.write({"shop.py": FILES["shop.py"] + "\n\ndef is_dear(price):\n    return price > 100\n"})
    origin.run(*GIT, "commit", "-am", "Add prices")
    shards = [job("shard", number, [(main, ".mettle/cache")]) for number in "12"]
    artifacts = [(shard, folder) for shard, _ in shards for folder in GITLAB["shard"]["artifacts"]["paths"]]
    reporter, reported = job("report", brought=artifacts)

    assert (on_main.exit_code, reported.exit_code) == (0, 0), on_main.output + reported.output
    assert sorted(result.exit_code for _, result in shards) == [0, 1]
    if host == "github":
        assert re.findall(r"::warning file=shop.py,line=(\d+)", reported.stdout) == ["6"]
    else:
        [issue] = json.loads((reporter.root / "code-quality.json").read_text())
        assert issue["location"] == {"path": "shop.py", "lines": {"begin": 6}}


@pytest.mark.parametrize("host", SCRIPTS)
def test_the_action_and_the_component_report_only_a_pull_requests_survivor(host, make_project, tmp_path):
    origin, clone = make_project(FILES), Project(tmp_path / "clone")
    for command in (["init", "-b", "main"], ["add", "."], ["commit", "-m", "Start"], ["checkout", "-b", "change"]):
        origin.run(*GIT, *command)
    base = origin.run("git", "rev-parse", "HEAD").stdout.strip()
    origin.write({"shop.py": FILES["shop.py"] + "\n\ndef is_dear(price):\n    return price > 100\n"})
    origin.run(*GIT, "commit", "-am", "Add prices")
    origin.run("git", "clone", *["--depth=1"] * (host == "github"), origin.root.as_uri(), clone.root)

    if host == "github":
        _, result = run_action(clone, "mutation", {}, {"GITHUB_BASE_REF": "main"})
        lines = list(map(int, re.findall(r"::warning file=shop.py,line=(\d+)", result.stdout)))
    else:
        result = run_component(clone, "mutation", {"install": "true"}, {"CI_MERGE_REQUEST_DIFF_BASE_SHA": base})
        issues = json.loads((clone.root / "mettle-code-quality.json").read_text())
        lines = [issue["location"]["lines"]["begin"] for issue in issues]

    assert (result.exit_code, lines) == (1, [6]), result.output


def test_the_hook_keeps_the_tests_away_from_the_index_of_the_commit(make_project):
    [hook] = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())
    project = make_project(FILES | {"conftest.py": "import os\nassert 'GIT_INDEX_FILE' not in os.environ\n"})
    for command in (["init"], ["add", "."], ["commit", "-m", "Start"]):
        project.run(*GIT, *command)
    project.write({"shop.py": FILES["shop.py"].replace("18", "21")})

    result = project.mettle(*hook["entry"].split()[1:], env={"GIT_INDEX_FILE": str(project.root / ".git" / "index")})

    assert (result.exit_code, "age > 21" in result.stdout) == (1, True), result.output
