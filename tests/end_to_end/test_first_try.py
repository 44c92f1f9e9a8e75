"""Healthy projects that are easy to refuse, or to describe wrongly."""

import os
import shutil
import socket
import sys
from types import SimpleNamespace

import pytest
from harness import PLUGINS
from verdicts import IMPORTING_ROUTE, verdict_of

from testmettle.model.errors import UserError
from testmettle.pool.original import copy_original
from testmettle.worker.sandbox.copies import Copy

FEE = {
    "shop.py": "def fee(n):\n    return n * 3\n",
    "tests/test_shop.py": "import shop\n\ndef test_fee():\n    assert shop.fee(2) == 6\n",
}
ONE_MUTATION = ("run", "-j", "1", "--operator", "swap_arithmetic", "--json")


def all_caught(project, *arguments, **options):
    result = project.mettle(*ONE_MUTATION, *arguments, **options)
    assert result.exit_code == 0, result.output
    assert result.json["caught"] == result.json["mutations"] > 0
    return result


def test_nothing_of_mettles_raises_a_warning(make_project):
    """pytest-benchmark warns if it sees xdist's variable, and Python does of each file that is left open."""
    conftest = """
        import gc, os, pytest, warnings

        def pytest_configure(config):
            if any("XDIST" in name for name in os.environ):
                warnings.warn("Benchmarks are off")

        @pytest.fixture(autouse=True)
        def collect_garbage():
            yield
            gc.collect()
    """
    settings = '[tool.pytest.ini_options]\npythonpath = ["."]\nfilterwarnings = ["error"]\n'
    files = {"shop.py": "RATE = 2 + 1\n\ndef fee(n):\n    return n * RATE\n", "conftest.py": conftest}
    project = make_project(FEE | files | {"pyproject.toml": settings})

    result = all_caught(project, "--verify", "1", env={"PYTHONWARNINGS": "error"})

    assert set(result.json["routes"]) <= {"warm", IMPORTING_ROUTE}


def test_a_suite_that_only_passes_under_its_plain_command_is_judged_by_that(make_project):
    needs_report = "def test_report(request):\n    assert request.config.option.xmlpath\n"
    settings = '[tool.pytest.ini_options]\npythonpath = ["."]\naddopts = "--junitxml=report.xml"\n'
    project = make_project(FEE | {"tests/test_report.py": needs_report, "pyproject.toml": settings})

    result = all_caught(project, env=PLUGINS)

    assert "The tests pass under `python -m pytest" in result.stderr
    assert project.changed_files() == []


def test_bytecode_may_be_kept_elsewhere(make_project, tmp_path):
    all_caught(make_project(FEE), env={"PYTHONPYCACHEPREFIX": str(tmp_path / "bytecode")})


def test_a_template_that_is_not_python_is_named_and_skipped(make_project):
    project = make_project(FEE | {"templates/{{name}}/main.py": "def {{ name }}():\n    pass\n"})

    for result in (all_caught(project), project.mettle("list", "subjects")):
        assert "cannot read: templates/{{name}}/main.py:1" in result.stderr


def test_a_script_that_is_loaded_by_its_path_is_mutated(make_project):
    test = "import runpy\n\ndef test_fee():\n    assert runpy.run_path('scripts/shop.py')['fee'](2) == 6\n"

    all_caught(make_project({"scripts/shop.py": FEE["shop.py"], "tests/test_shop.py": test}))


def test_another_python_does_not_reach_what_it_never_opens(make_project):
    # Only Linux tells what an interpreter that is not the tests' own has opened.
    other = repr(shutil.which("python3", path=os.defpath)) if sys.platform == "linux" else "sys.executable"
    test = f"""
        import subprocess, sys

        def test_tools():
            subprocess.run([sys.executable, "-c", "import shop"], check=True)
            subprocess.run([{other}, "-I", "-c", "pass"], check=True)
    """
    project = make_project(FEE | {"unused.py": "def never(n):\n    return n + 1\n", "test_tools.py": test})

    project.mettle(*ONE_MUTATION)

    assert verdict_of(project, "unused.py", "n + 1", "n - 1") == "unreached"


@pytest.mark.skipif(sys.platform == "win32", reason="it has no such files")
def test_a_pipe_and_a_socket_that_a_test_has_left_do_not_stop_a_restore(tmp_path, monkeypatch):
    (tmp_path / "original").mkdir()
    copy = Copy(tmp_path / "copy", tmp_path / "original")
    monkeypatch.chdir(copy.folder)
    os.mkfifo("pipe")
    with socket.socket(socket.AF_UNIX) as server:
        server.bind("socket")
    kept = copy.keep_changes(tmp_path / "kept")

    copy.restore(copy.pristine)
    assert not os.path.exists("pipe")
    copy.restore(kept)

    assert (copy.folder / "pipe").is_fifo() and (copy.folder / "socket").is_socket()


def with_large_data(make_project, test):
    project = make_project(FEE | {"tests/test_data.py": test, "data/small.txt": "x"})
    for name in ("read.bin", "written.bin"):
        with (project.root / "data" / name).open("wb") as file:
            file.truncate(33 << 20)
    return project


def first_byte(project):
    with (project.root / "data/written.bin").open("rb") as file:
        return file.read(1)


needs_links = pytest.mark.skipif(sys.platform == "win32", reason="large data is copied on Windows")


@needs_links
def test_large_data_is_only_copied_if_the_tests_change_it(make_project):
    test = """
        import os, shop

        def test_data():
            assert os.path.islink("data/read.bin") and not os.path.islink("data/small.txt")
            with open("data/written.bin", "r+b") as file:
                assert file.read(1) == b"\\0"
                file.seek(0)
                file.write(bytes([shop.fee(1)]))
    """
    project = with_large_data(make_project, test)

    first, second = all_caught(project), all_caught(project, "--no-cache")

    assert "The tests change data/written.bin, so" in first.stderr
    assert "The tests change" not in second.stderr
    assert first_byte(project) == b"\0"


@needs_links
def test_a_mutant_cannot_write_through_a_link_to_large_data(make_project):
    test = """
        import shop

        def test_data():
            if shop.fee(2) != 6:
                with open("data/written.bin", "r+b") as file:
                    file.write(b"!")
    """
    project = with_large_data(make_project, test).write({"tests/test_shop.py": ""})

    project.mettle(*ONE_MUTATION)

    assert verdict_of(project, "shop.py", "n * 3", "n / 3") == "survived"
    assert first_byte(project) == b"\0"


@needs_links
def test_tests_that_fail_with_links_to_large_data_get_copies(make_project):
    test = """
        from pathlib import Path

        def test_data():
            assert Path("data/read.bin").resolve().is_relative_to(Path.cwd())
    """

    assert "Trying again with copies" in all_caught(with_large_data(make_project, test)).stderr


def test_copies_that_do_not_fit_are_refused_with_the_folder_and_the_space(make_project, tmp_path, monkeypatch):
    project = make_project(FEE | {"dump/rows.bin": bytes(2 << 20)})
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=5 << 20))

    with pytest.raises(UserError, match=r"5\.0 MiB free, and 3 .* need 6\.0 MiB.* dump/ has 2\.0 MiB.*leave-out"):
        copy_original(project.root, tmp_path / "scratch" / "original", (), copies=3)


def test_a_folder_can_be_left_out_of_the_copies(make_project):
    test = "import os\n\ndef test_gone():\n    assert not os.path.exists('dump')\n"
    settings = '[tool.mettle]\nleave-out = ["dump/"]\n'

    all_caught(make_project(FEE | {"tests/test_gone.py": test, "dump/a.py": "N = 1 + 2\n", "pyproject.toml": settings}))
