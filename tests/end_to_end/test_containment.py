"""Mutants that do harm. Every path here is in a folder that the test made."""

import base64
import socket

import pytest
from harness import not_on_windows, not_under_wine
from verdicts import caught_and_alive, result_of, verdict_of

from testmettle.worker.sandbox.limits import has_landlock


def test_a_mutant_cannot_destroy_files_outside_its_copy(make_project, tmp_path):
    precious = tmp_path / "precious"
    (precious / "folder").mkdir(parents=True)
    for name in ("a", "b", "c", "d", "folder/e"):
        (precious / name).write_text("keep")
    project = make_project(
        {
            "notes.txt": "keep",
            "tidy.py": """
                import os, shutil, subprocess, sys

                def tidy(folder, notes, age):
                    if age > 1:
                        (folder / "a").unlink()
                    if age + 1 > 2:
                        (folder / "b").write_text("")
                    if age + 2 > 3:
                        os.replace(folder / "c", folder / "b")
                    if age + 3 > 4:
                        shutil.rmtree(folder / "folder")
                    if age + 4 > 5:
                        subprocess.check_call([sys.executable, "-c", "import os; os.remove('d')"], cwd=folder, env={})
                    if age + 5 > 6:
                        os.remove(notes)
            """,
        }
    )
    test = f"""
        from pathlib import Path
        from tidy import tidy

        def test_nothing_is_old_enough():
            tidy(Path({str(precious)!r}), {str(project.root / "notes.txt")!r}, 1)
    """
    project.write({"tests/test_tidy.py": test})

    project.mettle("run", "--operator", "shift_boundary")

    assert list(caught_and_alive(project).values()) == [True] * 6
    assert [path.read_text() for path in precious.rglob("*") if path.is_file()] == ["keep"] * 5
    assert project.changed_files() == []
    refused = result_of(project, "tidy.py", "age > 1", "age >= 1")["mutation_result"]["isolation_result"]
    assert "mettle refused" in refused["value"]["output"]["content"]


@pytest.mark.skipif(not has_landlock(), reason="this kernel has no Landlock")
def test_nor_through_another_program_or_c_code_while_a_suite_may_write_outside(make_project, tmp_path):
    precious, reports = tmp_path / "precious", tmp_path / "reports"
    for folder in (precious, reports):
        folder.mkdir()
    for name in "abc":
        (precious / name).write_text("keep")
    source = """
        import ctypes, subprocess

        def tidy(folder, age):
            if age > 1:
                subprocess.check_call(["rm", f"{folder}/a"])
            if age + 1 > 2:
                subprocess.check_call(["truncate", "--size=0", f"{folder}/b"])
            if age + 2 > 3:
                assert ctypes.CDLL(None).unlink(f"{folder}/c".encode()) == 0

        def report(file, size):
            subprocess.check_call(["sh", "-c", 'echo done > "$0" && rm "$0"', file])
            return [size >= 10, size >= 20]
    """
    tests = f"""
        import os
        from tidy import report, tidy

        def test_reporting():
            assert report(f"{reports}/{{os.getpid()}}", 10)[0]

        def test_nothing_is_old_enough():
            tidy({str(precious)!r}, 1)
    """
    project = make_project({"tidy.py": source, "tests/test_tidy.py": tests})

    project.mettle("run", "-j1", "--operator", "shift_boundary")

    assert [path.read_text() for path in precious.iterdir()] == ["keep"] * 3
    assert list(caught_and_alive(project).values()) == [True, True, True, True, False]


LEVELS = {"levels.py": "def level(n):\n    return [n >= 10, n >= 20, n >= 30, n >= 40, n >= 50, n >= 60]\n"}


def test_tests_that_bind_a_fixed_port_take_turns(make_project):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    test = f"""
        import socket, time
        from levels import level

        def test_while_serving():
            with socket.create_server(("127.0.0.1", {port})):
                time.sleep(0.2)
                assert len(level(5)) == 6
    """
    project = make_project(LEVELS | {"tests/test_levels.py": test})

    project.mettle("run", "-j", "2", "--operator", "shift_boundary")

    assert list(caught_and_alive(project).values()) == [False] * 6


def test_a_fixed_path_outside_the_copy_is_shared_in_turns_and_left_clean(make_project, tmp_path):
    test = f"""
        import os, time
        from levels import level

        def test_through_a_fixed_file():
            open({str(tmp_path / "fixed.lock")!r}, "x").close()
            time.sleep(0.1)
            assert level(10)[0]
            os.remove({str(tmp_path / "fixed.lock")!r})
    """
    project = make_project(LEVELS | {"tests/test_levels.py": test})

    project.mettle("run", "-j", "2", "--operator", "shift_boundary")

    assert list(caught_and_alive(project).values()) == [True] + [False] * 5
    project.mettle("run", next(iter(caught_and_alive(project))))
    assert not (tmp_path / "fixed.lock").exists()


@not_under_wine("ignores the limits of a job")
def test_memory_is_capped(make_project):
    project = make_project(
        {
            "pyproject.toml": "[tool.mettle]\nmemory-limit = 500\n",
            "buffers.py": "def buffer(n):\n    return bytearray(2_000_000_000 if n > 1 else 1)\n",
            "tests/test_buffers.py": "from buffers import buffer\n\ndef test_buffer():\n    assert buffer(1)\n",
        }
    )

    project.mettle("run", "--operator", "shift_boundary")

    seen = result_of(project, "buffers.py", "n > 1", "n >= 1")["mutation_result"]["isolation_result"]
    assert "MemoryError" in seen["value"]["output"]["content"]


def test_output_is_capped_and_bytes_that_are_not_text_are_kept(make_project):
    project = make_project(
        {
            "noise.py": """
                import os

                def hum(n):
                    if n > 1:
                        os.write(1, b"\\xff" + b"x" * 30_000_000)
            """,
            "tests/test_noise.py": "from noise import hum\n\ndef test_hum():\n    assert hum(1) is None\n",
        }
    )

    project.mettle("run", "--operator", "shift_boundary", "--", "-s")

    log = result_of(project, "noise.py", "n > 1", "n >= 1")["mutation_result"]["isolation_result"]["log"]
    assert log["type"] == "binary"
    assert b"\xffxxx" in base64.b64decode(log["content"])
    assert len(log["content"]) < 30_000


@not_on_windows("has no sessions, by which to find the worker")
def test_a_mutant_that_kills_its_worker_is_never_a_kill(make_project):
    project = make_project(
        {
            "rogue.py": """
                import os, time

                def rebel(n):
                    if n > 1 and "worker.service" in open(f"/proc/{os.getsid(0)}/cmdline").read():
                        os.kill(os.getsid(0), 9)
                        time.sleep(5)
                    return n >= 1
            """,
            "tests/test_rogue.py": "from rogue import rebel\n\ndef test_rebel():\n    assert rebel(1)\n",
        }
    )

    result = project.mettle("run", "-j", "1", "--operator", "shift_boundary", "--json")

    assert verdict_of(project, "rogue.py", "n > 1", "n >= 1") == "inconclusive"
    assert verdict_of(project, "rogue.py", "n >= 1", "n > 1") == "killed"
    assert (result.exit_code, result.json["inconclusive"]) == (1, 1)


def test_a_lasting_file_outside_the_copy_is_put_back(make_project, tmp_path):
    (tmp_path / "state").write_text("7")
    test = f"""
        from pathlib import Path
        from state import default, is_large

        def test_state():
            path = Path({str(tmp_path / "state")!r})
            assert path.read_text() == "7"
            path.write_text(str(default()))
            assert not is_large(1)
    """
    source = "def default():\n    return 7\n\ndef is_large(n):\n    return n >= 10\n"
    project = make_project({"state.py": source, "tests/test_state.py": test})

    project.mettle("run")

    assert verdict_of(project, "state.py", "7", "8") == "survived"
    assert verdict_of(project, "state.py", ">= 10", "> 10") == "survived"
    assert (tmp_path / "state").read_text() == "7"


def test_tests_that_share_a_database_take_turns(make_project, postgres):
    test = f"""
        import time, psycopg
        from levels import level

        def test_while_holding_a_lock():
            with psycopg.connect("{postgres}/postgres") as server:
                assert server.execute("SELECT pg_try_advisory_lock(77)").fetchone() == (True,)
                time.sleep(0.1)
                server.execute("SELECT pg_advisory_unlock(77)")
            assert len(level(5)) == 6
    """
    project = make_project(LEVELS | {"tests/test_levels.py": test})

    project.mettle("run", "-j", "2", "--operator", "shift_boundary")

    assert list(caught_and_alive(project).values()) == [False] * 6
    assert "as they use database" in project.mettle("test").stdout


def test_a_worker_on_which_the_suite_fails_is_not_used(make_project):
    test = """
        import os
        from levels import level

        def test_with_one_of_two_databases():
            assert os.environ["METTLE_WORKER"] in "01" and len(level(5)) == 6
    """
    project = make_project(LEVELS | {"tests/test_levels.py": test})

    result = project.mettle("run", "-j", "3", "--operator", "shift_boundary")

    assert "Worker 2 is not used" in result.stderr
    assert list(caught_and_alive(project).values()) == [False] * 6


@not_on_windows("does not show what a process waits for")
def test_waits_that_cannot_end_in_time_are_not_waited_out_and_others_are(make_project):
    source = """
        import asyncio, threading

        async def wait(n):
            if n > 1:
                await asyncio.Event().wait()
            if n + 1 > 2:
                threading.Event().wait(9000)
            if n + 2 > 3:
                await asyncio.to_thread(threading.Event().wait, 0.3)
            if n + 3 > 4:
                await asyncio.sleep(0.3)
    """
    test = "import asyncio\nfrom waits import wait\n\ndef test_wait():\n    assert asyncio.run(wait(1)) is None\n"
    project = make_project({"waits.py": source, "tests/test_waits.py": test})

    # Waiting out this limit would outlast the test's own.
    project.mettle("run", "--operator", "shift_boundary", env={"METTLE_TIMEOUT": "3000"})

    assert list(caught_and_alive(project).values()) == [True, True, False, False]


def test_an_interpreter_that_dies_as_it_starts_is_never_a_kill(make_project, tmp_path):
    """Each one dies that would load the mutant from the disk."""
    dying = (
        "import os\nif '_mettle' in __import__('sys').modules and 'n > 10' in open('levels.py').read(): os._exit(1)\n"
    )
    test = "from levels import level\n\ndef test_level():\n    assert level(20)\n"
    files = {"levels.py": "def level(n):\n    return n >= 10\n", "tests/test_levels.py": test}
    project = make_project(files)
    (tmp_path / "site").mkdir()
    (tmp_path / "site" / "sitecustomize.py").write_text(dying)

    project.mettle(
        "run", "--operator", "shift_boundary", "--isolation", "process", env={"PYTHONPATH": str(tmp_path / "site")}
    )

    assert verdict_of(project, "levels.py", "n >= 10", "n > 10") == "inconclusive"
