"""`mettle test`."""

from harness import PLUGINS

LOUD = "def test_loud():\n    print('\\nERROR no such user')\n    assert {}\n"
REPORTING = "-p pytest_cov --cov=voting --junitxml=out.xml"
ODD = """
    import os

    def test_needs_what_copies_lack():
        assert os.path.isdir("node_modules")

    def test_fails_in_the_engine():
        assert "METTLE_WORKER" not in os.environ

    def test_fails_in_plain_pytest():
        assert "METTLE_WORKER" in os.environ
"""


def test_it_agrees_with_plain_pytest_and_names_order_dependence(copy_project):
    project = copy_project("ordered_tests").write({"tests/test_loud.py": LOUD.format(True)})

    result = project.mettle("test", "--json", "--", "-s")

    assert result.exit_code == 0
    assert result.json.items() >= {"passed": 3, "failed": [], "differences": []}.items()
    assert result.json["order_dependent"] == ["tests/test_ledger.py::test_needs_the_entry_above"]
    assert project.changed_files() == []


def test_it_explains_each_difference_from_plain_pytest_whichever_plugins_are_off(copy_project):
    project = copy_project("untested_limit").write({"tests/test_odd.py": ODD, "node_modules/index.js": ""})

    result = project.mettle("test", env={"PYTEST_ADDOPTS": "-p no:junitxml"})

    assert result.exit_code == 1
    assert "test_needs_what_copies_lack passes in plain pytest in the project's own folder" in result.stdout
    assert "It leaves out node_modules" in result.stdout
    assert "test_fails_in_the_engine passes in plain pytest, in the same copy" in result.stdout
    assert "Only plain pytest fails tests/test_odd.py::test_fails_in_plain_pytest." in result.stdout
    assert project.changed_files() == []


def test_it_names_only_real_failures_and_leaves_no_reports(copy_project):
    project = copy_project("untested_limit").write({"tests/test_loud.py": LOUD.format(False)})

    result = project.mettle("test", "--", "-s", env={"PYTEST_ADDOPTS": REPORTING})

    assert result.exit_code == 1
    assert "FAILED tests/test_loud.py::test_loud" in result.stdout
    assert "1 failed. Plain pytest agrees." in result.stdout
    assert project.changed_files() == []


def test_it_explains_a_coverage_threshold(copy_project):
    result = copy_project("untested_limit").mettle("test", "--", "--cov=voting", "--cov-fail-under=100", env=PLUGINS)

    assert result.exit_code == 0
    assert "though no test fails" in result.stdout
