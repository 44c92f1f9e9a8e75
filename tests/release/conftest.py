"""One project for the surface and the docs: the README's example, with a run, a history and a quarantine."""

import shutil
from pathlib import Path

import pytest
from flake.gitlab_stand_in import GitLab
from harness import Project

EXAMPLE = Path(__file__).parents[2] / "examples" / "shipping"
GIT = ("git", "-c", "user.name=Test", "-c", "user.email=test@example.com")
SETTINGS = '[tool.mettle]\njobs = 1\noperators = ["shift_boundary", "increment_number"]\n'
BILLING = """
    from shipping import fee

    ABROAD = []

    def test_refund():
        assert not ABROAD, "wrong fee"
        assert fee(1000, kilograms=2, express=True) == 1380

    def test_abroad():
        ABROAD.append(True)
"""


def report(tax="", refund=""):
    return f"""<testsuite name="pytest">
        <testcase classname="tests.test_billing" name="test_refund">{refund}</testcase>
        <testcase classname="test_shop" name="test_checkout"><flakyFailure message="timed out"/></testcase>
        <testcase classname="test_shop" name="test_tax">{tax}</testcase>
    </testsuite>"""


@pytest.fixture(scope="session")
def first_steps(tmp_path_factory):
    folder = tmp_path_factory.mktemp("release") / "shipping"
    project = Project(shutil.copytree(EXAMPLE, folder, ignore=shutil.ignore_patterns(".*", "__pycache__")))
    project.write(
        {
            "pyproject.toml": (EXAMPLE / "pyproject.toml").read_text() + SETTINGS,
            "tests/test_billing.py": BILLING,
            "reports/junit.xml": report(),
            "retried.xml": report(refund='<flakyFailure message="timed out"/>'),
            "red.xml": report(tax='<failure message="too much"/>'),
            "report.json": '{"Action": "run", "Package": "p", "Test": "T"}\n'
            '{"Action": "pass", "Package": "p", "Test": "T"}\n{"Action": "pass", "Package": "p"}\n',
        }
    )
    for command in ("init -b main", "config user.name Test", "add .", "commit -m Start", "branch origin/main"):
        assert project.run(*GIT, *command.split()).exit_code == 0
    for revision, name in enumerate(("reports", "red.xml")):
        assert project.mettle("flake", "ingest", name, "--revision", revision, "--branch", "main").exit_code == 0
    project.mettle("flake", "bundle", "-o", "bundle.json")
    project.first_run = project.mettle("run")  # Last, so that its cache serves the copies.
    for kept in (".mutant/results", ".mettle/sessions"):
        shutil.copytree(folder / kept, folder / "shards" / "1" / kept)
    return project


@pytest.fixture
def shipping(first_steps, tmp_path):
    return Project(shutil.copytree(first_steps.root, tmp_path / "shipping"))


@pytest.fixture
def gitlab():
    with GitLab() as stand_in:
        yield stand_in
