"""Runs the scripts of docs/guide/flake-ci.md, as printed there, in jobs that start with an empty disk."""

import gzip
import os
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import yaml
from flake.support import junit
from harness import METTLE

PAGE = (Path(__file__).parents[2] / "docs" / "guide" / "flake-ci.md").read_text()
GITLAB, GITHUB = map(yaml.safe_load, re.findall(r"```yaml\n(.*?)```", PAGE, re.DOTALL))
PATH = f"{Path(METTLE).parent}{os.pathsep}{os.environ['PATH']}"
RUNNER = "#!/bin/sh\nmkdir reports && cp made.xml reports/junit.xml\n"


def run_jobs(make_project, tests, script, variables):
    """Two matrix jobs finish together. Then the one that failed is run again from its start, and passes."""

    def job(python, attempt, letter, before=RUNNER):
        project = make_project({"made.xml": junit({"t": letter}), "bin/pytest": RUNNER}, f"job-{python}-{attempt}")
        (project.root / "bin" / "pytest").chmod(0o755)
        env = {"PATH": f"{project.root / 'bin'}{os.pathsep}{PATH}", "PYTHON": python, "RUNNER_TEMP": str(project.root)}
        result = project.run("bash", "-eo", "pipefail", "-c", script(before), env=env | variables(python, attempt))
        assert result.exit_code == 0, result.output
        return result.stdout

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(job, ["3.12", "3.13"], "11", "PF"))
    printed = job("3.13", "2", "P", before=tests)
    assert "The gate passes" in printed
    return printed


def test_gitlab(flake, make_project, gitlab):
    def variables(python, attempt):
        return gitlab.job | {"CI_COMMIT_SHA": "abc", "CI_PIPELINE_ID": "7", "CI_JOB_ID": python[2:] + attempt}

    tests, after = ("\n".join(GITLAB["test"][part]) for part in ("script", "after_script"))

    printed = run_jobs(make_project, tests, lambda before: f"{before}\n{after}", variables)

    assert "1 test in 3 runs: 1 flaky" in printed
    assert gitlab.newest_bundle()["tests"][0]["overall"]["is_flaky"]


def test_github(flake, make_project, tmp_path):
    def variables(_python, attempt):
        return {"GITHUB_SHA": "abc", "GITHUB_RUN_ID": "7", "GITHUB_JOB": "test", "GITHUB_RUN_ATTEMPT": attempt}

    remote = tmp_path / "remote.git"
    flake.project.run("git", "init", "--bare", remote)
    checkout = f"git init --quiet && git remote add origin '{remote}'\n"
    tests, after = (step["run"] for step in GITHUB["jobs"]["test"]["steps"][-2:])

    printed = run_jobs(make_project, tests, lambda before: checkout + before + after, variables)

    assert "1 test in 3 runs: 1 flaky" in printed
    kept = subprocess.check_output(["git", "cat-file", "blob", "flake-history:bundle.json.gz"], cwd=remote)
    flake.read(gzip.decompress(kept), name="bundle.json")
    assert len(flake.runs()) == 3
