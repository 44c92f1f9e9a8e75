"""Suites that use the parts of pytest which trials trim or load early."""

import pytest
from verdicts import IMPORTING_ROUTE, NO_LISTENERS, verdict_of

SHOP = {
    "shop.py": "READY = 1 + 1\n\ndef total(a):\n    return a + 2\n",
    "tests/test_shop.py": "import shop\n\ndef test_total():\n    assert shop.total(1) == 3\n",
}
SKIP = "import pytest\npytest.skip('not here', allow_module_level=True)\n"
FAILING = "def test_never_runs():\n    assert False\n"


def run(project):
    result = project.mettle("run", "--operator", "swap_arithmetic", "--json", env=NO_LISTENERS)
    assert result.exit_code == 1, result.output
    assert (result.json["routes"], result.json["inconclusive"]) == ({"warm": 1, IMPORTING_ROUTE: 1}, 0)
    return verdict_of(project, "shop.py", "1 + 1", "1 - 1"), verdict_of(project, "shop.py", "a + 2", "a - 2")


@pytest.mark.parametrize(
    "files",
    [
        pytest.param({"tests/test_a.py": "import pytest\npytest.importorskip('absent')\n"}, id="importorskip"),
        pytest.param({"tests/test_a.py": "import unittest\nraise unittest.SkipTest('not here')\n"}, id="unittest"),
        pytest.param({"tests/a/conftest.py": SKIP, "tests/a/test_a.py": FAILING}, id="conftest"),
        pytest.param(
            {"tests/test_a.py": f"import shop\nif not shop.READY:\n    exec({SKIP!r})\ndef test_a():\n    pass\n"},
            id="only when mutated",
        ),
    ],
)
def test_a_module_that_skips_itself_is_no_failure(make_project, files):
    if "tests/a/conftest.py" in files and pytest.version_tuple < (8,):
        pytest.skip("a folder is only a collector from pytest 8")

    assert run(make_project(SHOP | files)) == ("survived", "killed")


def test_a_hook_may_look_into_the_traceback_of_a_failure(make_project):
    files = {
        "conftest.py": """
            import pytest

            @pytest.hookimpl(hookwrapper=True)
            def pytest_runtest_makereport():
                report = (yield).get_result()
                if report.failed and "offline" in report.longrepr.reprcrash.message:
                    report.outcome, report.wasxfail = "skipped", "offline"
        """,
        "tests/test_a.py": "import shop\n\ndef test_ready():\n    assert shop.READY, 'offline'\n",
    }

    assert run(make_project(SHOP | files)) == ("survived", "killed")


def test_a_hook_that_runs_the_tests_itself_gets_whole_reports(make_project):
    conftest = """
        from _pytest.runner import runtestprotocol

        def pytest_runtest_protocol(item, nextitem):
            return [report.when for report in runtestprotocol(item, nextitem=nextitem)]
    """

    assert run(make_project(SHOP | {"conftest.py": conftest})) == ("survived", "killed")


def test_a_conftest_may_name_a_plugin_where_warnings_are_errors(make_project):
    files = {
        "pyproject.toml": '[tool.pytest.ini_options]\npythonpath = ["."]\nfilterwarnings = ["error"]\n',
        "conftest.py": 'pytest_plugins = ["pytester"]\n',
    }

    assert run(make_project(SHOP | files)) == ("survived", "killed")
