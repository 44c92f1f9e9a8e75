"""Private names of pytest and CPython are used in `worker/compat/` alone, and verdicts do not depend on them."""

import ast
import re
import shutil
from pathlib import Path

import _pytest
import pluggy
import pytest
from verdicts import verdict_of

import testmettle

SOURCE = Path(testmettle.__file__).parent
COMPAT, INTEGRATIONS = SOURCE / "worker" / "compat", SOURCE / "worker" / "integrations"
# These begin with an underscore, and are documented all the same: by Python, by Pygments and by macOS.
DOCUMENTED = {"_exit", "_getframe", "_thread", "_fields", "_replace", "_asdict", "_name_", "_value_", "_TokenType"}
DOCUMENTED |= {"_dyld_get_image_name", "_dyld_image_count"}
# This only passes calls on to Windows, which documents them.
DOCUMENTED |= {"_winapi"}
LOOKING_UP = {"getattr", "hasattr", "setattr", "delattr", "get", "import_module"}


def nodes_in(paths):
    return [node for path in paths for node in ast.walk(ast.parse(path.read_bytes()))]


def names_used_by(node):
    match node:
        case ast.Attribute(value, name) if ast.unparse(value) not in ("self", "cls", "super()"):
            return [name]
        case ast.Import(aliases):
            return [alias.name for alias in aliases]
        case ast.ImportFrom(module, aliases, 0) if not module.startswith("testmettle"):
            return [module, *(alias.name for alias in aliases)]
        case ast.Call(function, arguments) if ast.unparse(function).rpartition(".")[2] in LOOKING_UP:
            return [one.value for one in arguments[:2] if isinstance(one, ast.Constant)]
        case ast.Subscript(_, ast.Constant(name)):
            return [name]
    return []


def private_names_in(path):
    """Give those that the file uses, but for its own and mettle's."""
    nodes = nodes_in([path])
    own = {node.name for node in nodes if isinstance(node, ast.FunctionDef | ast.ClassDef)}
    own |= {node.attr for node in nodes if isinstance(node, ast.Attribute) and ast.unparse(node.value) == "self"}
    used = {part for node in nodes for name in names_used_by(node) for part in str(name).split(".")}
    return {name for name in used - own if re.fullmatch(r"_(?!mettle)[a-z]\w*", name, re.IGNORECASE)} - DOCUMENTED


def test_only_compat_uses_private_names():
    paths = [path for path in SOURCE.rglob("*.py") if path.parent not in (COMPAT, INTEGRATIONS)]

    assert {str(path.relative_to(SOURCE)): names for path in paths if (names := private_names_in(path))} == {}


def test_the_integrations_use_only_those_of_their_own_libraries():
    used = {name for path in INTEGRATIONS.glob("*.py") for name in private_names_in(path)}
    sources = [path for package in (_pytest, pluggy) for path in Path(package.__file__).parent.rglob("*.py")]
    words = {word for path in sources for word in re.findall(r"\w+", path.read_text("utf-8"))}

    assert used & words == set()


# `ctypes` is how Python's objects are read from memory, and some builds lack it.
WITHOUT_CTYPES = "import sys; sys.modules['ctypes'] = None"
FILES = {
    "conftest.py": """
        import pytest

        pytest.register_assert_rewrite("limits")

        @pytest.fixture(scope="module")
        def basket():
            return []
    """,
    "limits.py": "def is_late(hour):\n    return hour >= 22\n",
    "sizes.py": """
        SEEN = []

        def is_large(n):
            return n >= 10

        def is_huge(n):
            return n >= 100

        def is_tiny(n):
            return n <= 1

        def note(n):
            if n > 5:
                SEEN.append(n)
    """,
    "test_sizes.py": """
        import unittest
        import limits, sizes

        class Large(unittest.TestCase):
            def test_large(self):
                self.assertTrue(sizes.is_large(10))

        def test_fills(basket):
            basket.append(sizes.is_huge(500))
            sizes.note(5)

        def test_uses(basket):
            assert basket == [True] and sizes.is_tiny(1) and limits.is_late(22)

        def test_nothing_was_noted():
            assert not sizes.SEEN
    """,
}
VERDICTS = {
    ("sizes.py", ">= 10\n", "> 10\n"): "killed",
    ("sizes.py", ">= 100", "> 100"): "survived",
    ("sizes.py", "<= 1", "< 1"): "killed",
    ("sizes.py", "> 5", ">= 5"): "killed",
    ("limits.py", ">= 22", "> 22"): "killed",
}


@pytest.mark.each_pytest
def test_with_every_private_name_changed_verdicts_are_right_and_the_run_says_what_is_slower(make_project, tmp_path):
    names = private_names_in(COMPAT / "pytest_internals.py") - {"_pytest"}
    assert names >= {"_setupstate", "_report_sections", "_remove_plugin", "_should_rewrite"}
    names |= {"_rewritten_names", "_excinfo", "_conftest_plugins"}
    changed = tmp_path / "changed"
    for package in (_pytest, pluggy):
        shutil.copytree(Path(package.__file__).parent, changed / package.__name__)
    for path in changed.rglob("*.py"):
        text, count = re.subn(rf"\b({'|'.join(names)})\b", r"\1_renamed", path.read_text("utf-8"))
        if count:
            path.write_text(text, "utf-8")
    (changed / "sitecustomize.py").write_text(WITHOUT_CTYPES)
    project = make_project(FILES)

    result = project.mettle("run", "-j1", "--operator", "shift_boundary", env={"PYTHONPATH": str(changed)})

    assert {edit: verdict_of(project, *edit) for edit in VERDICTS} == VERDICTS
    assert set(re.findall(r"^(.*) is not as mettle knows it, so \w.*\.$", result.stderr, re.MULTILINE)) == {
        "Pytest's teardown",
        "Pytest's request for fixtures",
        "Pytest's record of output",
        "Pytest's rewriting of asserts",
        "Pluggy's list of hooks",
        "Python's memory",
    }
