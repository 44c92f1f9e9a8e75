import shlex
import signal
import sys
from importlib.metadata import version

import pytest
from harness import not_on_windows
from packaging.version import Version

from testmettle.model.test_ids import is_node, junit_names

SUITE = """
import os, pathlib, pytest, unittest

def first_time(name):
    mark = pathlib.Path(name + ".mark")
    return not mark.exists() and not mark.touch()

@pytest.fixture
def shaky():
    assert not first_time("setup"), "no database"

@pytest.fixture
def leaky():
    yield
    raise OSError("left open")

def test_flaky():
    assert not first_time("call"), "unlucky"

def test_flaky_setup(shaky): pass
def test_fails(): assert 1 == 2
def test_teardown(leaky): pass

@pytest.mark.skip
def test_skipped(): pass

@pytest.mark.xfail
def test_expected_failure(): assert False

@pytest.mark.xdist_group("db")
class TestOuter:
    class TestInner:
        @pytest.mark.parametrize("text", ["a::b/c.py", "me@host", "é[1]"])
        def test_odd(self, text): pass

def test_changes_the_environment():
    os.environ["METTLE_DB"] = "elsewhere.db"
"""


def run_pytest(flake, *arguments, env=None):
    return flake.project.run(sys.executable, "-m", "pytest", "-p", "mettle", *arguments, env=env)


@pytest.mark.parametrize("workers", [[], ["-n", "2", "--dist", "loadgroup"]], ids=["alone", "xdist"])
def test_the_plugin_and_the_xml_give_the_same_tests_and_retries(flake, workers):
    flake.write("tests/v1.0/test_all.py", SUITE)
    plugins = ["-p", "rerunfailures", "-p", "xdist", "--reruns", "1", *workers]

    result = run_pytest(flake, *plugins, "--mettle-record", "--mettle-context", "os=linux", "--junitxml=out.xml")

    assert result.exit_code == 1
    assert "mettle: 10 tests: 6 passed (2 on retry), 2 failed, 2 skipped." in result.stdout
    [run] = flake.runs()
    assert (run["status"], run["suite"], run["mettle"]["labels"]) == ("complete", "pytest", {"os": "linux"})
    attempts = flake.attempts("tests/v1.0/test_all.py::test_flaky")
    assert [outcome for outcome, _, _ in attempts] == ["failed", "passed"]
    assert attempts[0][2].startswith("AssertionError: unlucky")
    assert flake.show("tests/v1.0/test_all.py::TestOuter::TestInner::test_odd[a::b/c.py]")["status"] == "stable"
    if Version(version("pytest-rerunfailures")) < Version("16.6.1"):  # It leaves retries out of the XML.
        assert flake.counts("out.xml", "--db", "xml.db") == (10, 6, 2, 2, 0)
        return
    assert flake.counts("out.xml", "--db", "xml.db") == (10, 6, 2, 2, 2)
    statuses = [{test: entry["status"] for test, entry in flake.listed(*db).items()} for db in ([], ["--db", "xml.db"])]
    assert statuses[0] == statuses[1]


NEEDS_SIGNAL = not_on_windows("ends a process without telling it")


@pytest.mark.parametrize(
    ("body", "flags", "exit_code", "tests"),
    [
        ("raise KeyboardInterrupt", [], 2, 1),
        ("pytest.exit('enough', returncode=0)", [], 0, 1),
        ("assert False", ["-x"], 1, 2),
        pytest.param("os.kill(os.getpid(), 15); time.sleep(30)", [], -signal.SIGTERM, 1, marks=NEEDS_SIGNAL),
    ],
)
def test_a_run_that_stops_early_is_marked_and_keeps_what_finished(flake, body, flags, exit_code, tests):
    flake.write("test_a.py", f"import os, time, pytest\ndef test_1(): pass\ndef test_2(): {body}\ndef test_3(): pass\n")
    flake.write("test_b.py", "import pytest\npytest.importorskip('absent')\n")

    assert run_pytest(flake, "--mettle-record", *flags).exit_code == exit_code
    assert [run["status"] for run in flake.runs()] == ["interrupted"]
    assert len(flake.listed()) == tests + 1  # With the skipped file.


def test_subtests_a_crashed_worker_and_a_file_that_does_not_import_all_fail(flake):
    flake.write("test_a.py", "import missing_module\n")
    flake.write(
        "test_b.py",
        "import os, unittest\n"
        "class Rows(unittest.TestCase):\n"
        "    def test_rows(self):\n"
        "        for row in (1, 0, 1):\n"
        "            with self.subTest(row): assert row\n"
        "def test_crash(): os._exit(1)\n"
        "def test_after(): pass\n",
    )

    run_pytest(flake, "-p", "xdist", "-n", "1", "--mettle-record", "--mettle-suite", "unit")

    failed = {test for test, entry in flake.listed().items() if entry["failed_runs"]}
    assert failed == {"unit::::test_a", "unit::test_b.Rows::test_rows", "unit::test_b::test_crash"}


def test_a_history_out_of_reach_is_reported_and_does_not_fail_the_tests(flake):
    flake.write("test_a.py", "def test_1(): pass\n")
    env = {"METTLE_DB": flake.write("bad.db", "x" * 200), "TMPDIR": str(flake.project.root)}

    result = run_pytest(flake, "--mettle-record", "--mettle-context", "os=any unix", env=env)

    assert result.exit_code == 0
    assert "not a database" in result.stdout
    assert flake.counts(*shlex.split(result.stdout.partition("mettle flake ingest ")[2])) == (1, 1, 0, 0, 0)
    assert flake.runs()[0]["mettle"]["labels"] == {"os": "any unix"}


def test_a_project_may_have_a_module_named_like_one_of_our_libraries(flake):
    flake.write("click.py", "raise SystemExit('the wrong click')\n")
    flake.write("test_a.py", "def test_1(): pass\n")

    run_pytest(flake, "--mettle-record")

    assert list(flake.listed()) == ["pytest::test_a::test_1"]


def test_when_off_it_loads_nothing_more_and_writes_nothing(flake):
    flake.write(
        "test_a.py",
        "import signal, sys\n"
        "def test_off(request):\n"
        "    __import__('inspect').getmembers(sys.modules['testmettle'])  # As freezegun does.\n"
        "    assert {m for m in sys.modules if 'testmettle' in m} == {'testmettle', 'testmettle.pytest_plugin'}\n"
        "    assert not request.config.pluginmanager.has_plugin('mettle-recorder')\n"
        "    assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL\n",
    )

    assert run_pytest(flake).exit_code == 0
    assert run_pytest(flake, "--mettle-record", "--collect-only").exit_code == 0
    assert not (flake.project.root / ".mettle").exists()


def test_a_malformed_label_is_refused_before_any_test_runs(flake):
    result = run_pytest(flake, "--mettle-record", "--mettle-context", "linux")

    assert result.exit_code == pytest.ExitCode.USAGE_ERROR
    assert "KEY=VALUE" in result.stderr


@pytest.mark.parametrize(
    ("node_id", "names"),
    [
        ("tests/test_a.py::TestB::test_c[x::y/z.py]", ("tests.test_a.TestB", "test_c[x::y/z.py]")),
        ("tests/[old]/test_a.py::test_c@group", ("tests.[old].test_a", "test_c")),
        ("test_a.py::test_c[\x1b]", ("test_a", "test_c[#x1B]")),
        ("docs/use.rst::use.rst", ("docs.use.rst", "use.rst")),
        ("tests/test_a.py", ("", "tests.test_a")),
    ],
)
def test_a_node_id_finds_its_test_in_any_suite(node_id, names):
    assert junit_names(node_id) == names
    assert is_node("any::suite::{}::{}".format(*names), node_id)
    assert not is_node("suite::more.{}::{}".format(*names), node_id)


# As flaky does: an attempt that is retried is never logged.
HIDING = """
from _pytest.runner import runtestprotocol

def pytest_runtest_protocol(item, nextitem):
    reports = runtestprotocol(item, log=False, nextitem=nextitem)
    if any(report.failed for report in reports):
        reports = runtestprotocol(item, log=False, nextitem=nextitem)
    for report in reports:
        item.ihook.pytest_runtest_logreport(report=report)
    return True
"""
# As pytest-retry does: it logs the failed call under an outcome of its own, and no teardown before the next.
RELABELLING = """
import pytest

@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item):
    report = (yield).get_result()
    if report.failed:
        report.outcome = "retried"
        item.ihook.pytest_runtest_logreport(report=report)
        item.runtest()
        report.outcome, report.longrepr = "passed", None
"""


@pytest.mark.parametrize("plugin", [HIDING, RELABELLING], ids=["hiding", "relabelling"])
def test_another_plugins_retry_is_recorded_and_passes_the_gate(flake, plugin):
    flake.write("conftest.py", plugin)
    flake.write("test_a.py", "seen = []\ndef test_t():\n    seen.append(1)\n    assert seen[1:], 'unlucky'\n")

    assert run_pytest(flake, "--mettle-record", "--mettle-gate").exit_code == 0
    [(first, _, message), (second, _, _)] = flake.attempts("test_t")
    assert (first, second) == ("failed", "passed")
    assert "unlucky" in message
    assert flake.runs()[0]["status"] == "complete"


@pytest.mark.skipif(pytest.version_tuple < (9,), reason="pytest 9 added subtests")
def test_a_subtest_that_fails_every_rerun_fails_the_gate(flake):
    flake.write("test_a.py", "def test_rows(subtests):\n    with subtests.test('row'):\n        assert 1 == 2\n")

    result = run_pytest(flake, "-p", "rerunfailures", "--reruns", "1", "--mettle-gate")

    assert result.exit_code == 1
    assert "not quarantined: assert 1 == 2" in result.stdout
