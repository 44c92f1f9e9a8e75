"""`--since` on real repositories."""

import re
import shlex
import shutil

import pytest
from harness import Project
from verdicts import PADDING, results

from testmettle.project.edited_tests import edited_names

SHOP = """\
def is_adult(age):
    return age >= 18


def fee(total, weight):
    if total >= 50:
        return 0
    return 9 if weight >= 20 else 5
"""
TESTS = """\
from shop import fee, is_adult

def test_adult():
    assert is_adult(18)

def test_fee():
    assert fee(50, 1) == 0
    assert fee(1, 1) == 5
"""
FILES = PADDING | {
    "pyproject.toml": '[tool.pytest.ini_options]\npythonpath = ["."]\n',
    "shop.py": SHOP,
    "tests/test_shop.py": TESTS,
}


def git(project, *words):
    result = project.run("git", "-c", "user.name=Test", "-c", "user.email=test@example.org", *words)
    assert result.exit_code == 0, result.output


def commit(project, files):
    git(project.write(files), "add", ".")
    git(project, "commit", "-m", "Edit")


def run(project, *arguments):
    command = "run", "-j1", "--operator", "shift_boundary", "--json"
    return project.mettle(*command, *arguments)


def tried(project):
    diffs = (result["mutation_result"]["mutation_diff"] for _, result in results(project))
    return sorted(re.search(r"\w+ > \d+", diff)[0] for diff in diffs)


@pytest.fixture(scope="module")
def main(tmp_path_factory):
    """It has one survivor of its own, and a cache."""
    project = Project(tmp_path_factory.mktemp("main") / "shop").write(FILES)
    git(project, "init", "-b", "main")
    commit(project, {})
    assert run(project).json["alive"] == 1
    return project


@pytest.fixture
def branch(main, tmp_path):
    project = Project(shutil.copytree(main.root, tmp_path / "branch"))
    git(project, "checkout", "-b", "topic")
    return project


def test_committed_uncommitted_and_new_lines_count_but_not_what_main_did_meanwhile(branch):
    git(branch, "checkout", "main")
    commit(branch, {"shop.py": SHOP.replace("weight >= 20", "weight >= 30")})
    git(branch, "checkout", "topic")
    commit(branch, {"shop.py": SHOP.replace("18", "17")})
    edited = SHOP.replace("18", "17").replace("50", "49").replace("\n", "\r\n")
    branch.write({"shop.py": edited.encode(), "new file.py": "", "fresh.py": "def is_hot(t):\n    return t >= 30\n"})

    result = run(branch, "--since", "main")

    assert tried(branch) == ["age > 17", "t > 30", "total > 49"]
    assert (result.exit_code, result.json["since"]["changed"]) == (1, 3)


@pytest.mark.parametrize("has_cache", [True, False])
def test_a_weakened_test_fails_the_build_and_an_old_survivor_does_not(branch, has_cache):
    branch.write({"tests/test_shop.py": TESTS.replace("fee(50, 1)", "fee(60, 1)")})

    result = run(branch, "--since", "main", *["--no-cache"] * (not has_cache))

    assert (result.exit_code, tried(branch), result.json["since"]["guarded"]) == (1, ["total > 50"], 1)
    assert ("at the base" in result.stderr) != has_cache


def test_a_deleted_test_file_gives_up_all_that_it_caught(branch):
    git(branch, "rm", "tests/test_shop.py")
    branch.write({"tests/test_less.py": "import shop\n\ndef test_less():\n    assert shop.is_adult(18)\n"})

    result = run(branch, "--since", "main")

    assert (tried(branch), result.json["alive"]) == (["age > 18", "total > 50"], 1)


def test_a_rename_a_comment_and_a_new_test_leave_nothing_to_do(branch):
    git(branch, "mv", "tests/test_shop.py", "tests/test_store.py")
    commit(branch, {"shop.py": "# Prices.\n" + SHOP, "tests/test_store.py": TESTS + "\ndef test_more():\n    pass\n"})

    result = run(branch, "--since", "main", "--fail-under", "100")

    assert (result.exit_code, result.json["mutations"]) == (0, 0)
    assert "nothing to do" in result.stderr
    assert "Running" not in result.stderr


def test_a_shallow_clone_gets_a_command_that_mends_it(branch, tmp_path):
    commit(branch, {"README.md": "News.\n"})
    git(branch, "clone", "--depth", "1", "--branch", "topic", branch.root.as_uri(), tmp_path / "shallow")
    clone = Project(tmp_path / "shallow")

    refused = run(clone, "--since", "origin/main")
    git(clone, *shlex.split(re.search(r"`git (fetch [^`]*)`", refused.stderr)[1]))

    assert (refused.exit_code, run(clone, "--since", "origin/main").exit_code) == (2, 0)


@pytest.mark.parametrize("revision", ["nowhere", "--output=x", ""])
def test_an_unknown_revision_is_bad_input(branch, revision):
    result = run(branch, f"--since={revision}")

    assert (result.exit_code, "git knows no commit" in result.stderr) == (2, True)


def test_so_is_one_with_no_commit_in_common(branch):
    git(branch, "checkout", "--orphan", "apart")
    commit(branch, {"README.md": "A new start.\n"})

    result = run(branch, "--since", "main")

    assert (result.exit_code, "no commit in common" in result.stderr) == (2, True)


def test_a_project_outside_git_is_bad_input(make_project):
    result = run(make_project(FILES), "--since", "main")

    assert (result.exit_code, "needs git" in result.stderr) == (2, True)


@pytest.mark.parametrize(
    ("edited", "names"),
    [
        (TESTS.replace("fee(1, 1) == 5", "fee( 1,1 )==5  # Cheap."), set()),
        ("import os\n" + TESTS + "\nclass TestMore:\n    def setup_method(self): ...\n", set()),
        (TESTS.replace("def test_fee", "@skip\ndef test_fee"), {"test_fee"}),
        (TESTS + "\ndef test_adult(): ...\n", {"test_adult"}),
        (TESTS + "\npytestmark = skip\n", None),
        (TESTS + "\n@fixture(autouse=True)\ndef quiet(): ...\n", None),
        (TESTS.replace("from shop", "from fakes"), None),
        (TESTS + "(", None),
    ],
)
def test_which_tests_an_edit_may_weaken(edited, names):
    assert edited_names(TESTS.encode(), edited.encode()) == names
