"""Mutants that make a test wait, and suites that freeze time."""

import subprocess
import sys
import time

import pytest
from harness import PLUGINS
from verdicts import SUITES_PYTHON, caught_and_alive, verdict_of

from testmettle.worker.sandbox import linux

WAITING = {
    "gate.py": """
        def release(first, second):
            first.set()
            second.set()
    """,
    "tests/test_gate.py": """
        import threading
        from gate import release

        def test_release():
            first, second = threading.Event(), threading.Event()
            release(first, second)
            assert first.wait(1.5)
            second.wait(1.5)
    """,
}


def test_a_mutant_that_makes_a_test_wait_keeps_its_verdict(make_project):
    project = make_project(WAITING)

    project.mettle("run", "-j", "1", "--operator", "remove_call")

    assert verdict_of(project, "gate.py", "first.set()", "pass") == "killed"
    assert verdict_of(project, "gate.py", "second.set()", "pass") == "survived"


@pytest.mark.skipif(not linux.read_proc("self/syscall"), reason="this system does not show what a process waits for")
def test_a_wait_is_a_deadlock_only_if_it_outlasts_the_limit():
    with subprocess.Popen([sys.executable, "-c", "import threading; threading.Event().wait(600)"]) as waiting:
        try:
            deadline = time.monotonic() + 60
            while not linux.stuck_state(waiting.pid, 300):
                assert time.monotonic() < deadline
                time.sleep(0.01)

            assert linux.stuck_state(waiting.pid, 601) is None
        finally:
            waiting.kill()


def test_time_is_frozen_in_a_module_that_gains_a_name_late(make_project):
    files = {
        "clock.py": """
            spare = None

            def year():
                global spare, datetime
                if "datetime" not in globals():
                    del spare
                    from datetime import datetime
                return datetime.now().year + 0
        """,
        "tests/test_clock.py": """
            from freezegun import freeze_time
            from clock import year

            def test_year():
                year()
                with freeze_time("2001-02-03"):
                    assert year() in (2001, 2002)
        """,
    }
    project = make_project(files)

    result = project.mettle("run", "--operator", "increment_number", "--python", SUITES_PYTHON, "--json", env=PLUGINS)

    assert list(result.json["routes"]) == ["warm"]
    assert list(caught_and_alive(project).values()) == [False]
