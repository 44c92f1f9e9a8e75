"""The gate's action and component, in jobs that start with an empty disk."""

import gzip
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from flake.hosts import PATH, examples, run_action, run_component
from flake.support import junit

GITHUB, GITLAB = examples("flake-ci.md")[:2]
RUNNER = "#!/bin/sh\nmkdir reports && cp made.xml reports/junit.xml && ! grep -q failure made.xml\n"
# If this reached a shell as code, there would be a file `obeyed`.
LABEL = "--context os=$(:>obeyed)*"


@pytest.fixture
def checkout(make_project):
    def checkout(name, letter):
        project = make_project({"made.xml": junit({"t": letter}), "bin/pytest": RUNNER}, name)
        (project.root / "bin" / "pytest").chmod(0o755)
        return project, {"PATH": f"{project.root / 'bin'}{os.pathsep}{PATH}"}

    return checkout


def test_gitlab(flake, checkout, gitlab):
    inputs = GITLAB["include"][0]["inputs"] | {"install": "true", "args": LABEL}

    def job(number, letter):
        project, env = checkout(f"job-{number}", letter)
        env |= gitlab.job | {"CI_COMMIT_SHA": "abc", "CI_PIPELINE_ID": "7", "CI_JOB_ID": number}
        return run_component(project, "gate", inputs, env).exit_code

    assert (job("1", "F"), job("2", "P")) == (1, 0)
    assert gitlab.newest_bundle()["tests"][0]["overall"]["is_flaky"]
    assert not list(flake.project.root.parent.rglob("obeyed"))


def test_github_loses_no_run_of_jobs_that_finish_together(flake, checkout, tmp_path):
    remote, inputs = tmp_path / "remote.git", GITHUB["jobs"]["test"]["steps"][-1]["with"]
    flake.project.run("git", "init", "--bare", remote)

    def job(python, letter):
        project, env = checkout(f"job-{python}", letter)
        project.run("sh", "-c", f"git init --quiet && git remote add origin '{remote}'")
        env |= {"GITHUB_SHA": "abc", "GITHUB_RUN_ID": "7", "GITHUB_JOB": "test", "GITHUB_RUN_ATTEMPT": "1"}
        steps = run_action(project, "gate", inputs | {"args": f"{LABEL} --context python={python}"}, env)
        return [step.exit_code for step in steps], steps[1].stdout, (project.root / ".git/runner/summary").read_text()

    with ThreadPoolExecutor(2) as pool:
        green, red = pool.map(job, ["3.12", "3.13"], "PF")

    assert (green[0], red[0]) == ([0, 0, 0], [0, 1, 0])
    assert "::error title=A test failed" in red[1]
    assert red[2].startswith("## The gate fails")
    kept = subprocess.check_output(["git", "cat-file", "blob", "flake-history:bundle.json.gz"], cwd=remote)
    flake.read(gzip.decompress(kept), name="bundle.json")
    assert len(flake.runs()) == 2
    assert not list(tmp_path.rglob("obeyed"))
