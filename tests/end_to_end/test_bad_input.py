import sys

import pytest
from harness import WINDOWS, python_in
from verdicts import verdict_of

CODE = {"sizes.py": "def is_large(n):\n    return n >= 10\n"}
TEST = {"tests/test_sizes.py": "from sizes import is_large\n\ndef test_large():\n    assert is_large(10)\n"}
FAILING = {"tests/test_wrong.py": "from sizes import is_large\n\ndef test_wrong():\n    assert is_large(1)\n"}
BROKEN = {"tests/test_broken.py": "import no_such_module\n"}
OLD, UNREADABLE = {"old.py": "x = 1\nprint 'x'\n"}, ["old.py:2", 'exclude = ["old.py"]']
NO_PYTHON, NEW_PYTEST = ("hostname", '"pytest>=7"') if WINDOWS else ("false", "'pytest>=7'")

CASES = {
    "a failing test": (CODE | TEST | FAILING, [], 3, ["tests/test_wrong.py::test_wrong fails", "--skip-failing"]),
    "a collection error": (CODE | TEST | BROKEN, [], 3, ["tests/test_broken.py cannot be", "no_such_module"]),
    "a broken conftest": (CODE | TEST | {"conftest.py": "1 / 0\n"}, [], 3, ["ZeroDivisionError", "Make `pytest` pass"]),
    "a test that crashes": (
        CODE | {"tests/test_crash.py": "import os\n\ndef test_crash():\n    os._exit(7)\n"},
        [],
        3,
        ["in tests/test_crash.py::test_crash", "status 7"],
    ),
    "no tests": (CODE, [], 3, ["no tests", "test_*.py"]),
    "only failing tests": (CODE | FAILING, ["--skip-failing"], 3, ["no tests"]),
    "only skipped tests": (
        CODE | {"tests/test_off.py": "import pytest, sizes\n\n@pytest.mark.skip\ndef test_off():\n    pass\n"},
        [],
        3,
        ["no tests"],
    ),
    "tests of nothing": (CODE | {"tests/test_sum.py": "def test_sum():\n    assert 1 + 1\n"}, [], 3, ["reach none"]),
    "no source": ({"tests/test_sum.py": "def test_sum():\n    assert 1 + 1\n"}, [], 2, ["source"]),
    "nothing to mutate": ({"sizes.py": "import os\n"} | TEST, [], 2, ["mettle list"]),
    "a syntax error that a test imports": (CODE | TEST | OLD | {"test_old.py": "import old\n"}, [], 2, UNREADABLE),
    "a syntax error that is selected": (CODE | TEST | OLD, ["sizes.py", "old.py"], 2, UNREADABLE),
    "an unknown subject": (CODE | TEST, ["sizes:is_lage"], 2, ["sizes:is_large"]),
    "an unknown operator": (CODE | TEST, ["--operator", "shift_bondary"], 2, ["shift_boundary"]),
    "an unknown setting": (CODE | TEST | {"pyproject.toml": "[tool.mettle]\njbos = 2\n"}, [], 2, ["jbos", "`jobs`"]),
    "an unknown pytest flag": (CODE | TEST, ["--", "--no-such-flag"], 2, ["--no-such-flag", "Correct"]),
    "a missing interpreter": (CODE | TEST, ["--python", "nowhere/python"], 2, ["nowhere/python", "--python"]),
    "a program that is no Python": (CODE | TEST, ["--python", NO_PYTHON], 2, ["3.10", "--python"]),
}


@pytest.mark.parametrize(("files", "arguments", "status", "words"), CASES.values(), ids=CASES)
def test_bad_input_gives_its_cause_and_remedy_and_no_score(make_project, files, arguments, status, words):
    project = make_project(files)

    result = project.mettle("run", *arguments)

    assert result.exit_code == status, result.output
    assert [word for word in words if word not in result.stderr] == []
    assert result.stdout == ""
    assert list(project.root.glob(".mutant/results/*")) == []


def test_a_missing_pytest_is_named(make_project, tmp_path):
    project = make_project(CODE | TEST)
    project.run(sys.executable, "-m", "venv", "--without-pip", tmp_path / "bare")

    result = project.mettle("run", "--python", tmp_path / "bare")

    assert result.exit_code == 2
    assert f"uv pip install --python {python_in(tmp_path / 'bare')} {NEW_PYTEST}" in result.stderr


def test_a_pytest_that_is_too_old_is_named(make_project, tmp_path):
    project = make_project(CODE | TEST)
    project.run(sys.executable, "-m", "venv", "--without-pip", tmp_path / "old")
    [packages] = tmp_path.glob("old/[Ll]ib/**/site-packages")
    (packages / "pytest.py").touch()
    (packages / "pytest-6.2.5.dist-info").mkdir()
    (packages / "pip-25.0.dist-info").mkdir()
    (packages / "pytest_cov-7.0.0.dist-info").mkdir()

    result = project.mettle("run", "--python", tmp_path / "old")

    assert result.exit_code == 2
    assert "needs pytest 7 or later" in result.stderr
    assert "has pytest 6." in result.stderr
    assert f"{python_in(tmp_path / 'old')} -m pip install {NEW_PYTEST}" in result.stderr


def test_failing_tests_can_be_left_out(make_project):
    project = make_project(CODE | TEST | FAILING | BROKEN | {"limits.py": "MOST = 5\n"})

    result = project.mettle("run", "--skip-failing")

    assert "tests/test_broken.py, tests/test_wrong.py::test_wrong" in result.stderr
    assert verdict_of(project, "sizes.py", ">= 10", "> 10") == "killed"
    assert verdict_of(project, "sizes.py", "return n >= 10", "return None") == "killed"
    assert verdict_of(project, "limits.py", "5", "6") == "unreached"
