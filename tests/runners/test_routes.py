"""The process route by itself, and the ways in which users can check the others."""

import pytest
from harness import PLUGINS
from verdicts import PADDING, caught_and_alive, verdict_of

WITHOUT_FORK = """
import os, signal, sys

for name in ("fork", "forkpty", "register_at_fork", "setpgid", "setsid", "killpg", "sched_getaffinity"):
    delattr(os, name)
for name in ("setitimer", "SIGPROF", "SIGVTALRM", "SIGHUP"):
    delattr(signal, name)
sys.modules["resource"] = None
"""


@pytest.mark.parametrize("trap", ["filled_cache", "configured_first", "ordered_tests"])
def test_the_process_route_does_the_whole_job_without_fork(copy_project, tmp_path, trap):
    project = copy_project(trap).write(PADDING)
    (tmp_path / "sitecustomize.py").write_text(WITHOUT_FORK)
    project.mettle("run")
    with_fork = caught_and_alive(project)

    result = project.mettle("run", "--json", env={"PYTHONPATH": str(tmp_path)})

    assert list(result.json["routes"]) == ["process"]
    assert "No warm route: this system cannot fork." in result.stderr
    assert caught_and_alive(project) == with_fork


def test_a_spin_is_ended_without_fork_or_timers(copy_project, tmp_path):
    project = copy_project("runaway")
    (tmp_path / "sitecustomize.py").write_text(WITHOUT_FORK)
    environment = {"PYTHONPATH": str(tmp_path), "METTLE_TIMEOUT": "1"}

    project.mettle("run", "loops:count_up", "--operator", "swap_arithmetic", env=environment)

    assert verdict_of(project, "loops.py", "n + 1", "n - 1") == "timed out"


def test_the_run_says_why_it_has_no_warm_route(copy_project):
    result = copy_project("threads_at_import").mettle("run", "--operator", "shift_boundary")

    assert "No warm route: threads are running" in result.stderr
    assert "Routes: 1 cold." in result.stderr


CHURN = """
    import os, tempfile, threading, time

    def churn(folder=tempfile.mkdtemp()):
        for _ in range(200):
            paths = [os.path.join(folder, str(number)) for number in range(100)]
            for path in paths:
                open(path, "w").close()
            for path in paths:
                os.unlink(path)
            time.sleep(0)

    def as_daemon():
        if not os.fork():
            os.setsid()
            if not os.fork():
                churn()
            os._exit(0)
        os.wait()

    def pytest_collection_finish():
        {start}
        time.sleep(0.05)

    def pytest_sessionfinish():
        time.sleep(0.1)
"""


@pytest.mark.parametrize("start", ["threading.Thread(target=churn, daemon=True).start()", "as_daemon()"])
def test_files_may_come_and_go_while_a_route_is_refused(make_project, start):
    files = {
        "conftest.py": CHURN.format(start=start),
        "ages.py": "def is_adult(age):\n    return age >= 18\n",
        "test_ages.py": "from ages import is_adult\n\ndef test_adult():\n    assert is_adult(18)\n",
    }
    project = make_project(files)

    result = project.mettle("run", "ages", "--operator", "shift_boundary")

    assert result.exit_code == 0, result.output
    assert verdict_of(project, "ages.py", ">= 18", "> 18") == "killed"


def test_a_package_that_pytest_would_rewrite_keeps_the_warm_route(make_project):
    files = {
        "pyproject.toml": '[tool.pytest.ini_options]\npythonpath = ["."]\nfilterwarnings = ["error"]\n',
        "conftest.py": """
            import pytest
            pytest.register_assert_rewrite("kit")
            import kit.ages
            pytest_plugins = "kit.ages"
        """,
        "kit/__init__.py": "",
        "kit/ages.py": "def is_adult(age):\n    return age >= 18\n",
        "kit/checks.py": """
            def check_bulk(count):
                assert count == 0

            def is_bulk(count):
                return count >= 10
        """,
        "tests/test_kit.py": """
            import pytest
            from kit import ages, checks

            def test_kit():
                assert ages.is_adult(18) and checks.is_bulk(11)
                with pytest.raises(AssertionError, match="3 == 0"):
                    checks.check_bulk(3)
        """,
    }

    result = make_project(PADDING | files).mettle("run", "--operator", "shift_boundary", "--verify", "2", "--json")

    assert (result.json["routes"], result.json["caught"], result.json["alive"]) == ({"warm": 1, "cold": 1}, 1, 1)


POLLUTER = PADDING | {
    "quiet.py": """
        import logging

        def hush(n):
            if n > 1:
                logging.disable(50)
    """,
    "tests/test_quiet.py": """
        import logging
        from quiet import hush

        def test_hush():
            assert hush(1) is None

        def test_never_runs_the_code():
            assert not logging.root.manager.disable
    """,
}


def test_the_reference_sees_a_mutant_that_only_pollutes_a_later_test(make_project):
    project = make_project(POLLUTER)

    result = project.mettle("run", "--operator", "shift_boundary", "--isolation", "process", "--json")

    assert (result.exit_code, result.json["routes"]) == (0, {"process": 1})


def test_verify_fails_on_a_disagreement_whatever_the_threshold(make_project):
    project = make_project(POLLUTER)

    result = project.mettle("run", "--operator", "shift_boundary", "--verify", "5", "--fail-under", "0")

    assert result.exit_code == 3
    assert "was survived, and is killed on replay" in result.stderr
    assert verdict_of(project, "quiet.py", "n > 1", "n >= 1") == "killed"


def test_verify_replays_as_many_as_asked(copy_project):
    result = copy_project("untested_limit").mettle("run", "--verify", "4", "--fail-under", "0", "--json")

    assert (result.exit_code, result.json["verified"], result.json["disagreements"]) == (0, 4, [])


def test_mettle_test_agrees_with_plain_pytest_and_names_order_dependence(copy_project):
    project = copy_project("ordered_tests")

    result = project.mettle("test", "--json")

    assert result.exit_code == 0
    assert result.json.items() >= {"passed": 2, "failed": [], "differences": []}.items()
    assert result.json["order_dependent"] == ["tests/test_ledger.py::test_needs_the_entry_above"]
    assert project.changed_files() == []


@pytest.mark.parametrize(
    ("condition", "explanation"),
    [
        ("False", "Plain pytest agrees"),
        ("os.path.isdir('node_modules')", "It leaves out node_modules"),
        ("'METTLE_WORKER' not in os.environ", "passes in plain pytest, in the same copy"),
        ("'METTLE_WORKER' in os.environ", "Only plain pytest fails tests/test_odd.py::test_odd"),
    ],
)
def test_mettle_test_explains_a_failure(copy_project, condition, explanation):
    test = f"import os\n\ndef test_odd():\n    assert {condition}\n"
    project = copy_project("untested_limit").write({"tests/test_odd.py": test, "node_modules/index.js": ""})

    result = project.mettle("test")

    assert result.exit_code == 1
    assert explanation in result.stdout
    assert project.changed_files() == []


@pytest.mark.parametrize("failed", [[], ["tests/test_loud.py::test_loud"]])
def test_what_a_test_prints_is_not_taken_for_a_failure(copy_project, failed):
    test = f"def test_loud():\n    print('\\nERROR no such user')\n    assert {not failed}\n"

    result = copy_project("untested_limit").write({"tests/test_loud.py": test}).mettle("test", "--json", "--", "-s")

    assert (result.json["failed"], result.json["differences"]) == (failed, [])


@pytest.mark.parametrize("addopts", ["--cov=voting --junitxml=out.xml", "-p no:junitxml -p no:pytest_cov"])
def test_mettle_test_leaves_no_reports_whichever_plugins_are_on(copy_project, addopts):
    project = copy_project("untested_limit").write({"tests/test_odd.py": "def test_odd():\n    assert False\n"})

    result = project.mettle("test", env=PLUGINS | {"PYTEST_ADDOPTS": addopts})

    assert "Plain pytest agrees" in result.stdout
    assert project.changed_files() == []


def test_mettle_test_explains_a_coverage_threshold(copy_project):
    result = copy_project("untested_limit").mettle("test", "--", "--cov=voting", "--cov-fail-under=100", env=PLUGINS)

    assert result.exit_code == 0
    assert "though no test fails" in result.stdout
