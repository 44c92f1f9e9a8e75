"""What a run says before its first verdict."""

import os
import sys
import tempfile
from dataclasses import replace

from testmettle.pool.scratch import scratch_folder
from testmettle.report.mutation.runs import LONG_RUN, outlook_lines
from testmettle.run.listener import Outlook
from testmettle.run.scheduling import module_to_start_with

FILES = {
    "shop.py": "def is_adult(age):\n    return age >= 18\n",
    "tests/test_shop.py": "import shop\ndef test_adult(): assert shop.is_adult(18)\n",
}
RUN = "run", "-j1", "--operator", "shift_boundary", "--json"


def test_it_names_the_interpreter_the_framework_and_why_the_cache_is_not_used(make_project):
    slow = "import time\ndef test_slow(): time.sleep(2.1)\n"  # A quicker baseline shows no progress in a log.
    project = make_project(FILES | {"tests/test_slow.py": slow})

    first, second = project.mettle(*RUN), project.mettle(*RUN, "--", "-k", "adult")

    assert f"with pytest on Python {sys.version.split()[0]} ({sys.prefix}" in first.stderr
    assert "2/2 tests" in first.stderr
    assert "cache" not in first.stderr
    assert "The cache is not used, because the list of arguments for pytest has changed." in second.stderr


def test_a_failing_test_is_named_before_the_tests_after_it_have_run(make_project, tmp_path):
    log = tmp_path / "log"
    tests = f"""
        import time
        def test_fails(): assert False
        def test_waits_to_hear_of_it():
            deadline = time.monotonic() + 20
            while "test_fails fails with nothing mutated" not in open({str(log)!r}).read():
                assert time.monotonic() < deadline
                time.sleep(0.05)
    """
    project = make_project(FILES | {"tests/test_a.py": tests})
    mettle = [sys.executable, "-m", "testmettle", *RUN, "--skip-failing"]

    project.run(sys.executable, "-c", f"import subprocess; subprocess.run({mettle}, stderr=open({str(log)!r}, 'w'))")

    assert "Left out as failing before any mutation: tests/test_a.py::test_fails." in log.read_text()


def test_it_says_why_mutations_will_be_slow(make_project):
    project = make_project(FILES | {"shop.py": FILES["shop.py"] + "\n\nOLD = is_adult(70)\n"})

    assert "1 mutation will be slow, because their code runs while" in project.mettle(*RUN).stderr


def test_a_long_estimate_comes_with_a_module_to_start_with():
    outlook = Outlook(900, 90, 50, 2, 0, 0, {"warm": 900}, 2 * LONG_RUN, "shop.cart", [], [], None)

    assert "shop.cart" not in "".join(outlook_lines(outlook))
    assert "shop.cart:*" in "".join(outlook_lines(replace(outlook, work=3 * LONG_RUN)))


def test_the_module_to_start_with_is_the_largest_that_is_soon_done():
    assert module_to_start_with({"shop": 1, "shop.cart": 100, "shop.tax": 900}, jobs=2) == "shop.cart"
    assert module_to_start_with({"shop.cart": 500, "shop.tax": 900}, jobs=2) == "shop.cart"
    assert module_to_start_with({"shop": 900}, jobs=2) == ""


def test_copies_that_outlived_all_their_processes_go_and_those_in_use_stay(make_project, tmp_path, monkeypatch):
    project, temporary = make_project(FILES), tmp_path / "temporary"
    temporary.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(temporary))
    dying = "import os, testmettle.pool.scratch as s\nwith s.scratch_folder() as f: (f / 'copy').touch(); os._exit(9)"

    with scratch_folder() as in_use:
        project.run(sys.executable, "-c", dying, env={"TMPDIR": str(temporary)})
        assert len(list(temporary.glob("*/copy"))) == 1
        project.mettle("list", "subjects", env={"TMPDIR": str(temporary)})

        assert [path.name for path in temporary.iterdir()] == [in_use.name]


def test_bytecode_from_the_users_own_runs_is_used_only_where_it_is_current(make_project):
    tests = """
        import shop
        def test_place(): assert test_place.__code__.co_filename == __file__
        def test_adult(): assert shop.is_adult(18)
    """
    project = make_project(FILES | {"tests/test_shop.py": tests})
    test = project.root / "tests/test_shop.py"
    project.run(sys.executable, "-m", "pytest", "-p", "no:cacheprovider")
    [bytecode] = project.root.glob("tests/__pycache__/test_shop.*")
    bytecode.write_bytes(bytecode.read_bytes().replace(b"test_adult", b"test_elder"))

    assert "test_elder" in project.mettle("list", "tests").stdout

    before = test.stat()
    test.write_text(test.read_text().replace("18", "19"))
    os.utime(test, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert project.mettle(*RUN).json["alive"] == 1
