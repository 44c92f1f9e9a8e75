"""The quarantine and the history are the repository's, also in a package with a `pyproject.toml` of its own."""

from pathlib import Path

import pytest
from flake.support import hours_ago, junit
from flake.test_gate import quarantine


@pytest.fixture
def enter(flake, git, monkeypatch):
    for package in ("api", "web"):
        flake.write(f"{package}/pyproject.toml", f'[project]\nname = "{package}"\n')
        flake.write(f"{package}/c.py", "def t(): pass")
    flake.write("r.xml", junit({"t": "F"}))
    return lambda package: monkeypatch.chdir(flake.project.root / package)


def gate(flake, exit_code):
    flake("gate", flake.project.root / "r.xml", "--exit-code", 1, exit_code=exit_code)


def test_the_repositorys_quarantine_applies_unless_a_package_has_its_own(flake, enter):
    quarantine(flake)
    flake.write("web/mettle-quarantine.toml", "format = 1\n")

    for package, exit_code in (("api", 0), ("web", 1)):
        enter(package)
        gate(flake, exit_code)


def test_a_node_id_is_written_from_the_top_and_names_one_packages_test(flake, enter):
    enter("api")
    flake("quarantine", "add", "c.py::t", "--reason", "a race", "--owner", "api", "--no-cost")

    assert 'test = "api/c.py::t"' in Path("../mettle-quarantine.toml").read_text()
    for package, exit_code in (("api", 0), (".", 0), ("web", 1)):
        enter(package)
        gate(flake, exit_code)


def test_packages_share_the_history_and_its_settings_and_prove_nothing_against_each_other(flake, enter):
    flake.write("pyproject.toml", "[tool.mettle.flake]\nretention-days = 400\n")
    for package, letter in (("api", "F"), ("web", "P")):
        enter(package)
        flake("ingest", flake.project.root / flake.write("r.xml", junit({"t": letter}, hours_ago(1))), "--revision=c1")

    assert "400 days" in flake("prune").stdout
    enter(".")
    assert len(flake.runs()) == 2
    assert flake.status() == "stable"


def test_a_package_keeps_a_history_that_it_has(flake, enter):
    flake("ingest", "r.xml", "--db", "api/.mettle/history.db")
    flake.run({"u": "P"})

    enter("api")

    assert list(flake.listed()) == ["s::c::t"]
