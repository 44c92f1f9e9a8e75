"""Suites and systems that rule out a runner."""

import json

import pytest
from verdicts import caught_and_alive, verdict_of


def test_a_system_without_fork_gets_the_same_verdicts(copy_project, without_fork):
    project = copy_project("ordered_tests")
    project.mettle("run")
    with_fork = caught_and_alive(project)

    result = project.mettle("run", "--no-cache", "--json", env=without_fork)

    assert "warm" in result.json["routes"] and "cold" not in result.json["routes"]
    assert caught_and_alive(project) == with_fork


def test_the_run_says_why_it_could_not_fork(copy_project):
    test = "import os, pool\n\ndef test_program():\n    assert pool.is_long('.' * 8) and not os.system('')\n"
    project = copy_project("threads_at_import").write({"tests/test_pool.py": test})

    result = project.mettle("run", "--operator", "shift_boundary")

    assert "Some mutations took longer, because threads are running" in result.stderr
    assert verdict_of(project, "pool.py", ">= 8", "> 8") == "killed"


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
def test_files_may_come_and_go_while_a_fork_is_refused(make_project, start):
    files = {
        "conftest.py": CHURN.format(start=start),
        "ages.py": "def is_adult(age):\n    return age >= 18\n",
        "test_ages.py": "from ages import is_adult\n\ndef test_adult():\n    assert is_adult(18)\n",
    }
    project = make_project(files)

    result = project.mettle("run", "ages", "--operator", "shift_boundary")

    assert result.exit_code == 0, result.output
    assert verdict_of(project, "ages.py", ">= 18", "> 18") == "killed"


@pytest.mark.each_pytest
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

    result = make_project(files).mettle("run", "--operator", "shift_boundary", "--verify", "2", "--json")

    assert (result.json["routes"], result.json["caught"], result.json["alive"]) == ({"warm": 1, "cold": 1}, 1, 1)


def test_a_default_is_set_in_place_unless_something_looks_at_it(make_project):
    source = "def called(size=11):\n    return size\n\n\ndef documented(size=21):\n    return size\n"
    tests = """
        import inspect, sizes
        def test_called(): assert sizes.called() == 11
        def test_documented(): assert "21" in str(inspect.signature(sizes.documented))
    """
    project = make_project({"sizes.py": source, "test_sizes.py": tests})

    result = project.mettle("run", "--operator", "increment_number", "--json")

    assert (result.json["routes"], result.json["caught"]) == ({"warm": 1, "cold": 1}, 2)


def test_imports_are_compared_although_they_make_a_temporary_folder_and_a_thread_has_its_own_state(make_project):
    source = "import threading\n\nLOCAL = threading.local()\nUNUSED = 11\n"
    tests = """
        import tempfile, sizes
        FOLDER = tempfile.mkdtemp()
        def test_local(): assert not vars(sizes.LOCAL)
    """
    project = make_project({"sizes.py": source, "test_sizes.py": tests})

    project.mettle("run", "sizes:UNUSED", "--operator", "increment_number")

    [journal] = (project.root / ".mettle" / "sessions").iterdir()
    lines = map(json.loads, journal.read_text().splitlines())
    [line] = [line for line in lines if line.get("result", {}).get("kind") == "evil"]
    assert (line["verdict"], line["result"]["trial"]["started"]) == ("survived", 0)
