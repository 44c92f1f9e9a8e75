"""Tests must import the copy, however the project is installed, and never write to the original."""

import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
from harness import WINDOWS, not_under_wine
from verdicts import IMPORTING_ROUTE, PADDING, SUITES_PYTHON, verdict_of

UV = Path(sys.executable).with_name("uv")
# uv does not start under Wine 8.
INSTALL = (
    (sys.executable, "-m", "pip", "--python=env", "install") if WINDOWS else (UV, "pip", "install", "--python=env")
)
METADATA = '[project]\nname = "tally"\nversion = "1"\nscripts = {tally = "tally:main"}\n'
SETUPTOOLS = '[build-system]\nrequires = []\nbuild-backend = "setuptools.build_meta"\n' + METADATA
HATCH = '[build-system]\nrequires = []\nbuild-backend = "hatchling.build"\n' + METADATA
TALLY = """
    START = 100

    def by_script(n):
        return n + 1

    def by_child(n):
        return n + 2

    def here(n):
        return n + 3

    def main():
        print(by_script(START))
"""
TESTS = PADDING | {
    "tests/test_tally.py": """
        import subprocess, sys, sysconfig
        import tally

        def test_here():
            assert tally.here(0) == 3

        def test_console_script():
            assert subprocess.check_output(["tally"], cwd="/").strip() == b"101"

        def test_isolated_child():
            code = "import tally; print(tally.by_child(0))"
            assert subprocess.check_output([sys.executable, "-I", "-c", code], env={}, cwd="/").strip() == b"2"
    """
}


def install(project, *how):
    """Into an environment in the project, which borrows pytest and the build tools."""
    subprocess.run([SUITES_PYTHON, "-m", "venv", "--without-pip", project.root / "env"], check=True)
    [packages] = project.root.glob("env/[Ll]ib/**/site-packages")
    [borrowed] = SUITES_PYTHON.parents[1].glob("[Ll]ib/**/site-packages")
    (packages / "0_borrowed.pth").write_text(f"{borrowed}\n")
    done = project.run(*INSTALL, "--no-index", "--no-build-isolation", "--no-cache-dir", *how)
    assert done.exit_code == 0, done.output
    project.write({})


def run(project):
    return project.mettle("run", "--python", "env", "--json")


NEEDS_LINKS = not_under_wine("makes no links")
INSTALLS = {
    "path file": ("src", SETUPTOOLS, []),
    "setuptools finder": ("lib", SETUPTOOLS + '[tool.setuptools.package-dir]\ntally = "lib/tally"\n', []),
    "link tree": pytest.param("src", SETUPTOOLS, ["-C", "editable_mode=strict"], marks=NEEDS_LINKS),
    "hatch finder": ("src", HATCH + "[tool.hatch.build]\ndev-mode-exact = true\n", ["--no-deps"]),
}


@pytest.mark.parametrize(("folder", "pyproject", "flags"), INSTALLS.values(), ids=INSTALLS)
def test_an_editable_install_leads_to_the_copy(make_project, folder, pyproject, flags):
    path = f"{folder}/tally/__init__.py"
    project = make_project(TESTS | {"pyproject.toml": pyproject, path: TALLY})
    install(project, "-e", ".", *flags)

    result = run(project)

    assert result.exit_code == 0, result.output
    assert set(result.json["routes"]) == {"warm", IMPORTING_ROUTE}
    for before, after in (("n + 1", "n - 1"), ("n + 2", "n - 2"), ("n + 3", "n - 3"), ("100", "101")):
        assert verdict_of(project, path, before, after) == "killed"
    assert project.changed_files() == []
    assert list((project.root / folder).rglob("*.pyc")) == []


def test_an_installed_copy_is_refused(make_project):
    project = make_project(TESTS | {"pyproject.toml": SETUPTOOLS, "src/tally/__init__.py": TALLY})
    install(project, ".")

    result = run(project)

    assert result.exit_code == 3
    assert "installed copy" in result.stderr
    assert "pip install -e ." in result.stderr


def test_a_copy_inside_the_project_is_refused(make_project):
    """Where it can make no symbolic links, setuptools' strict editable mode leaves such a tree."""
    files = {"pyproject.toml": SETUPTOOLS, "src/tally/__init__.py": TALLY, "build/tree/tally/__init__.py": TALLY}
    project = make_project(TESTS | files | {"tests/test_tally.py": "import os, tally\ndef test(): os.system('exit')\n"})

    result = project.mettle("run", env={"PYTHONPATH": str(project.root / "build/tree")})

    assert result.exit_code == 3, result.output
    assert "installed copy" in result.stderr


def test_a_helper_of_the_tests_may_have_the_name_of_a_source_file(make_project):
    files = {"utils.py": "A = 1\n", "tests/utils.py": "B = 2\n", "shop.py": "def fee(n):\n    return n + 3\n"}
    test = "import shop, utils\n\ndef test_fee():\n    assert shop.fee(utils.B) == 5\n"

    result = make_project(files | {"tests/test_shop.py": test}).mettle("run", "shop.py", "--json")

    assert result.exit_code == 0, result.output


def test_absolute_paths_into_the_project_lead_to_the_copy(make_project):
    project = make_project(
        {
            "pyproject.toml": "",
            "one/first.py": "FIRST = 1\n",
            "two/second.py": "SECOND = 2\n",
            "tests/test_both.py": """
                import first, second

                def test_both():
                    assert (first.FIRST, second.SECOND) == (1, 2)
            """,
        }
    )
    project.write({"conftest.py": f"import sys\nsys.path.append({str(project.root / 'two')!r})\n"})

    result = project.mettle("run", "--json", env={"PYTHONPATH": str(project.root / "one")})

    assert (result.exit_code, result.json["caught"]) == (0, result.json["mutations"]), result.output


@pytest.mark.skipif(
    not (shutil.which("cc") and Path(sysconfig.get_path("include"), "Python.h").exists()),
    reason="there is no C compiler, or no Python.h",
)
def test_a_copy_has_ignored_files_but_no_environments(make_project):
    project = make_project(
        {
            ".gitignore": "*.so\n_version.py\n",
            "fast/__init__.py": "from fast import _c, _version\n\ndef answer():\n    return _c.N + _version.MAJOR\n",
            "fast/_version.py": "# Generated by the build. Do not edit.\nMAJOR = 2\n",
            "c.c": """
                #include <Python.h>
                static struct PyModuleDef module = {PyModuleDef_HEAD_INIT, "_c"};
                PyMODINIT_FUNC PyInit__c(void) {
                    PyObject *made = PyModule_Create(&module);
                    PyModule_AddIntConstant(made, "N", 40);
                    return made;
                }
            """,
            "node_modules/left-pad/index.js": "",
            "python-here/pyvenv.cfg": "",
            "tests/test_fast.py": """
                import os, fast

                def test_answer():
                    assert fast.answer() == 42
                    assert not {"node_modules", "python-here"} & set(os.listdir())
            """,
        }
    )
    built = project.run("cc", "-shared", "-fPIC", "-I", sysconfig.get_path("include"), "c.c", "-o", "fast/_c.so")
    assert built.exit_code == 0, built.output

    project.mettle("run")

    assert verdict_of(project, "fast/__init__.py", "N + _", "N - _") == "killed"


@NEEDS_LINKS
def test_nothing_is_written_through_a_link(make_project, tmp_path):
    project = make_project(
        {
            "data/count.txt": "0",
            "counter.py": "def bump(path):\n    path.write_text(str(int(path.read_text()) + 1))\n",
            "tests/test_counter.py": """
                from pathlib import Path
                from counter import bump

                def test_through_links():
                    for name in ("file_link", "folder_link/count.txt", "outside_link"):
                        bump(Path(name))
                    assert Path("data/count.txt").read_text() == "2"
                    assert Path("outside_link").read_text() == "1"
            """,
        }
    )
    (tmp_path / "outside.txt").write_text("0")
    (project.root / "file_link").symlink_to(project.root / "data/count.txt")
    (project.root / "folder_link").symlink_to(project.root / "data")
    (project.root / "outside_link").symlink_to(tmp_path / "outside.txt")
    (project.root / "alias.py").symlink_to(project.root / "counter.py")
    (project.root / "dangling").symlink_to("nowhere")
    project.write({})

    result = project.mettle("run")

    assert result.exit_code == 0, result.output
    assert project.changed_files() == []
    assert (tmp_path / "outside.txt").read_text() == "0"
