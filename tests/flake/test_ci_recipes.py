"""Runs the scripts of docs/flake-ci.md, as printed there, in jobs that start with an empty disk."""

import gzip
import os
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import yaml
from flake.support import junit
from harness import METTLE

PAGE = (Path(__file__).parents[2] / "docs" / "flake-ci.md").read_text()
GITLAB, GITHUB = map(yaml.safe_load, re.findall(r"```yaml\n(.*?)```", PAGE, re.DOTALL))
PATH = f"{Path(METTLE).parent}{os.pathsep}{os.environ['PATH']}"


def run_jobs(make_project, script, variables):
    """Two matrix jobs finish together. Then the one that failed is run again, and passes."""

    def job(python, attempt, letter):
        project = make_project({"reports/junit.xml": junit({"t": letter})}, f"job-{python}-{attempt}")
        env = {"PATH": PATH, "PYTHON": python, "RUNNER_TEMP": str(project.root), **variables(python, attempt)}
        result = project.run("bash", "-eo", "pipefail", "-c", script, env=env)
        assert result.exit_code == 0, result.output
        return result.stdout

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(job, ["3.12", "3.13"], "11", "PF"))
    return job("3.13", "2", "P")


def test_gitlab(flake, make_project, gitlab):
    def variables(python, attempt):
        return gitlab.job | {"CI_COMMIT_SHA": "abc", "CI_PIPELINE_ID": "7", "CI_JOB_ID": python[2:] + attempt}

    printed = run_jobs(make_project, "\n".join(GITLAB["test"]["after_script"]), variables)

    assert "1 test in 3 runs: 1 flaky" in printed
    assert gitlab.newest_bundle()["tests"][0]["overall"]["is_flaky"]


def test_github(flake, make_project, tmp_path):
    def variables(_python, attempt):
        return {"GITHUB_SHA": "abc", "GITHUB_RUN_ID": "7", "GITHUB_JOB": "test", "GITHUB_RUN_ATTEMPT": attempt}

    remote = tmp_path / "remote.git"
    flake.project.run("git", "init", "--bare", remote)
    checkout = f"git init --quiet && git remote add origin '{remote}'\n"

    printed = run_jobs(make_project, checkout + GITHUB["jobs"]["test"]["steps"][-1]["run"], variables)

    assert "1 test in 3 runs: 1 flaky" in printed
    kept = subprocess.check_output(["git", "cat-file", "blob", "flake-history:bundle.json.gz"], cwd=remote)
    flake.read(gzip.decompress(kept), name="bundle.json")
    assert len(flake.runs()) == 3
