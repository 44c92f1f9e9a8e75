"""The path of docs/guide/tutorial.md, on a project small enough for a test. Ids are taken from what mettle prints."""

import re

SOURCE = """
def too_old(age, max_age):
    return age > max_age

def too_new(age):
    return age < 0

def too_short(key):
    return len(key) < 16

def too_long(key):
    return len(key) > 64

def too_many(keys):
    return keys > 3

def describe(age):
    return "old" if age > 99 else "new"
"""
TESTS = """
import tokens

def test_roughly():
    assert tokens.too_old(9, 1) and tokens.too_new(-9) and tokens.too_many(9)
    assert tokens.too_short("k") and tokens.too_long("k" * 99)
"""
# The test that each sentence asks for.
ANSWERS = {
    "`age` equals `max_age`": "too_old(10, 10)",
    "`age` equals 0": "too_new(0)",
    "`len(key)` equals 16": "too_short('k' * 16)",
    "`len(key)` equals 64": "too_long('k' * 64)",
    "`keys` equals 3": "too_many(3)",
}
SETTINGS = '[tool.pytest.ini_options]\npythonpath = ["."]\n[tool.mettle]\njobs = 1\noperators = ["shift_boundary"]\n'


def test_kill_five_accept_the_rest_and_gate_on_new_code(make_project):
    project = make_project({"pyproject.toml": SETTINGS, "tokens.py": SOURCE, "tests/test_tokens.py": TESTS})
    first = project.mettle("run")
    asked = re.findall(r"survived  (\w{8}) .*?when (.*?)\.\n", first.stdout, re.DOTALL)
    assert (first.exit_code, len(asked)) == (1, 5)

    tests = (f"def test_{name}():\n    assert not tokens.{ANSWERS[lack]}\n" for name, lack in asked)
    # The new import moves every line.
    project.write({"tests/test_gaps.py": "import tokens\n" + "".join(tests), "tokens.py": f"import os\n{SOURCE}"})
    again = project.mettle("run", *dict(asked))
    assert again.exit_code == 0
    assert all(f"killed  {name}  by tests/test_gaps.py::test_{name}" in again.stdout for name, _ in asked)
    [left] = re.findall(r"unreached  (\w{8})", first.stdout)
    assert f"Still open from the run before: 1.\nNext: `mettle show {left}`" in again.stderr

    assert "Accepted 1 mutation" in project.mettle("accept", "--all", "--reason", "from before we measured").stdout
    reformatted = SOURCE.replace(
        '"old" if age > 99 else "new"', "(\n        'old' if age>99\n        else 'new'\n    )"
    )
    gate = project.write({"tokens.py": reformatted}).mettle("run", "--quiet")
    assert (gate.exit_code, gate.stderr) == (0, "")
    assert "Score: 100.0% (5 caught of 5, 1 accepted left out)" in gate.stdout

    branch = "def describe(age):\n    if age < -5:\n        return 'early'\n"
    gate = project.write({"tokens.py": reformatted.replace("def describe(age):\n", branch)}).mettle("run")
    assert gate.exit_code == 1
    assert "1 accepted, 1 not" in gate.stdout
    assert "if age < -5" in gate.stdout
