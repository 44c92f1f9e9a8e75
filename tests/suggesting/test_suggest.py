"""`mettle suggest` and the evidence of `mettle show`, through the real commands."""

import re
import shutil
import subprocess
import sys

import pytest
from harness import Project

TOKEN = "ghp_9aXk27LmQv81RtZw"
SOURCE = """
import os
import time
from pathlib import Path


class Order:
    def __init__(self, cents):
        self.cents = cents
        self.tax = cents - 180


def is_large(cents):
    return cents > 500


def _spread(cents):
    return cents * 3


def has_spread(cents):
    return _spread(cents) is not None


def is_stale(clock, limit):
    return clock() > limit


def header(count):
    return os.environ["SHOP_TOKEN"] * (count + 1)


def year(offset):
    return time.gmtime().tm_year + offset


def home(folder, count):
    return str(folder) * (count + 1)


def key(count):
    return count + 1, None


def erase(path, size):
    if size > 5:
        return Path(path).write_text("erased")
"""
TESTS = """
import shop


def test_order():
    order = shop.Order(200)
    assert order.cents == 200


def test_large():
    assert shop.is_large(900)


def test_spread():
    assert shop.has_spread(7)


def test_stale():
    now = 30
    clock = lambda: now
    assert shop.is_stale(clock, 10)


def test_private(tmp_path):
    header, home = shop.header(1), shop.home(tmp_path, 1)
    assert None not in (header, home)


def test_year():
    year = shop.year(2)
    assert year


def test_key():
    assert hash(shop.key(1))


def test_erase():
    shop.erase("kept.txt", 0)
"""
SETTINGS = """
[tool.pytest.ini_options]
pythonpath = ["."]
[tool.mettle]
jobs = 1
operators = ["shift_boundary", "swap_arithmetic"]
"""
ENVIRONMENT = {"SHOP_TOKEN": TOKEN}


def git_apply(project, diff):
    subprocess.run(["git", "apply"], cwd=project.root, input=diff.encode(errors="surrogateescape"), check=True)


@pytest.fixture(scope="module")
def suggested(tmp_path_factory):
    """The project after a run and a suggestion, with the ids of its survivors by subject."""
    files = {"pyproject.toml": SETTINGS, "shop.py": SOURCE, "tests/test_shop.py": TESTS}
    project = Project(tmp_path_factory.mktemp("shop")).write(files)
    project.mettle("run", env=ENVIRONMENT)
    findings = project.mettle("session", "show", "--json").json["findings"]
    project.ids = {one["expression"].partition(":")[2]: one["id"] for one in findings}
    project.result = project.mettle("suggest", "--json", env=ENVIRONMENT)
    project.code = {name: one for one in project.result.json["suggestions"] for name in one["catches"]}
    project.without = {one["id"]: one for one in project.result.json["without"]}
    return project


@pytest.fixture
def shop(suggested, tmp_path):
    project = Project(shutil.copytree(suggested.root, tmp_path / "shop")).write({})
    project.ids = suggested.ids
    return project


def test_the_diff_applies_and_catches_what_it_claims(suggested, shop):
    git_apply(shop, suggested.result.json["diff"])

    again = shop.mettle("run", "--json", *suggested.code, env=ENVIRONMENT).json

    assert again["caught"] == again["mutations"] == len(suggested.code) == 5
    assert suggested.changed_files() == []
    assert suggested.result.stderr.count("pin what the code does today") == 1


def test_a_value_that_a_test_already_has_gets_one_more_assertion(suggested):
    suggestion = suggested.code[suggested.ids["Order.__init__"]]

    assert (suggestion["kind"], suggestion["test"]) == ("assertion", "test_order")
    assert suggestion["code"] == "assert order.tax == 20"


def test_a_boundary_that_no_test_tries_gets_a_new_test(suggested):
    suggestion = suggested.code[suggested.ids["is_large"]]

    assert suggestion["code"] == "def test_shop_is_large_with_cents_500():\n    assert shop.is_large(500) is False"


def test_an_input_that_cannot_be_written_down_is_varied_inside_its_test(suggested):
    suggestion = suggested.code[suggested.ids["is_stale"]]

    assert (suggestion["test"], suggestion["code"]) == ("test_stale", "assert shop.is_stale(clock, 30) is False")


@pytest.mark.parametrize("subject", ["header", "year", "home"])
def test_secrets_dates_and_temporary_paths_are_not_pinned(suggested, subject):
    assert suggested.without[suggested.ids[subject]]["reason"]


def test_a_hash_is_not_pinned(suggested):
    assert "hash(" not in suggested.code[suggested.ids["key"]]["code"]


def test_a_secret_is_neither_printed_nor_stored(suggested):
    stored = (suggested.root / ".mettle" / "observations.json").read_text()

    assert "***" in suggested.without[suggested.ids["header"]]["observation"]["sentence"]
    assert TOKEN[4:14] not in suggested.result.output + stored


def test_a_made_up_input_that_would_write_a_file_is_not_used(suggested):
    """Only `erase(path, 5)` tells `>` from `>=`, and the mutant then writes a file."""
    assert suggested.without[suggested.ids["erase"]]["observation"]["reached"] == "nothing"


@pytest.mark.parametrize(
    ("subject", "words"),
    [
        ("Order.__init__", r"reaches a test, and is not checked: `order.tax` after line 5 is `\S+` instead of `20`"),
        ("year", r"Values that may vary from run to run were not compared"),
        ("_spread", r"lost before it reaches a test: what `_spread\(cents=7\)` returns is `\S+` instead of `21`"),
        (
            "is_large",
            r"No input seen makes a difference: in 1 call from 1 test.*\nInputs seen: `is_large\(cents=900\)`",
        ),
    ],
)
def test_show_says_how_far_the_difference_gets(shop, subject, words):
    assert re.search(words, shop.mettle("show", shop.ids[subject], "--no-observe").stdout)


def test_show_watches_anew_once_the_tests_have_changed(shop):
    shop.write({"tests/test_shop.py": TESTS.replace("Order(200)", "Order(300)").replace("== 200", "== 300")})
    name = shop.ids["Order.__init__"]

    assert shop.mettle("show", name, "--json", "--no-observe").json["observation"] is None
    observation = shop.mettle("show", name, "--json", env=ENVIRONMENT).json["observation"]

    assert (observation["reached"], observation["in_test"]["original"]) == ("test", "120")
    assert observation["host"] == {"test": "tests/test_shop.py::test_order", "path": "tests/test_shop.py", "line": 4}


def test_the_markdown_report_has_what_was_seen(shop):
    report = shop.mettle("report", "--format", "markdown").stdout

    assert "The difference reaches a test" in report
    assert "```python\nassert order.tax == 20\n```" in report


def test_an_applied_mutation_is_not_pinned(shop):
    shop.mettle("apply", shop.ids["is_large"])

    result = shop.mettle("suggest")

    assert (result.exit_code, result.stdout) == (2, "")
    assert "mettle apply --revert" in result.stderr


def test_edited_code_gets_no_suggestion(shop):
    result = shop.write({"shop.py": SOURCE.replace("> 500", "> 600")}).mettle("suggest", shop.ids["is_large"])

    assert (result.exit_code, result.stdout) == (0, "")
    assert "Its code has changed since the run." in result.stderr


def test_a_unittest_file_keeps_its_style_and_bytes_with_a_mutation_that_runs_at_import(make_project):
    source = (
        "LIMIT = 2 * 3\n\ndef check(size):\n    if size > 9:\n        raise OverflowError(size)\n    return LIMIT\n"
    )
    tests = (
        "# coding: latin-1\r\nimport unittest\r\nfrom sizes import check\r\n\r\nclass Tailles(unittest.TestCase):\r\n"
        "\tdef test_petite(self):\r\n\t\tlimit = check(1)\r\n\t\tself.assertTrue(limit, 'r\xe8gle')"
    )
    project = make_project(
        {"pyproject.toml": SETTINGS, "sizes.py": source, "my tests/test_s.py": tests.encode("latin-1")}
    )
    project.mettle("run")

    git_apply(project, project.mettle("suggest", "--json").json["diff"])

    added = (
        "\r\n\t\tself.assertEqual(limit, 6)\r\n\r\n"
        "\tdef test_check_with_size_9(self):\r\n\t\tself.assertEqual(check(9), 6)\r\n"
    )
    assert (project.root / "my tests/test_s.py").read_bytes() == (tests + added).encode("latin-1")
    assert project.run(sys.executable, "-m", "pytest", "-q").exit_code == 0


@pytest.mark.parametrize("value", ["os.environ['TZ']", "int(os.environ['PYTHONHASHSEED']) % 8 == 0"])
def test_what_fails_the_proof_is_left_out(make_project, value):
    """Each value is the same in both watched runs."""
    source = f"import os\n\ndef zone(count):\n    return [{value}] * (count + 1)\n"
    tests = "from zones import zone\n\ndef test_zone():\n    found = zone(1)\n    assert found is not None\n"
    project = make_project({"pyproject.toml": SETTINGS, "zones.py": source, "tests/test_zones.py": tests})
    project.mettle("run", env={"TZ": "UTC"})

    result = project.mettle("suggest", "--json", env={"TZ": "UTC"}).json

    assert result["diff"] == ""
    assert {one["reason"] for one in result["without"]} == {"No test that was written for it passed the proof."}


SEARCHES = {
    "keywords that are passed on": (
        "import json\n\ndef dump(value, **options):\n    return json.dumps(value, **options)\n",
        "from shop import dump\n\ndef test_dump():\n    assert dump([1]) == '[1]'\n",
        "default_argument",
    ),
    "a later call shows what is private": (
        """
        class Tally:
            def __init__(self):
                self._count = 0
            def add(self):
                self._count += 1
            def count(self):
                return self._count
        """,
        "import shop\n\ndef test_add():\n    tally = shop.Tally()\n    tally.add()\n    assert tally.count() == 1\n",
        "drop_accumulation",
    ),
    "a class that the test defines": (
        "class Rule:\n    def allows(self, size):\n        return size < self.most\n",
        """
        from shop import Rule

        def test_rule():
            limit = 7
            class Small(Rule):
                most = limit
            assert Small().allows(2)
        """,
        "shift_boundary",
    ),
    "a decorator's wrapper": (
        """
        def clamped(function):
            def wrapper(size):
                return function(size) if size < 40 else None
            return wrapper

        @clamped
        def double(size):
            return 2 * size
        """,
        "import shop\n\ndef test_double():\n    assert [shop.double(size) for size in (1, 2)] == [2, 4]\n",
        "shift_boundary",
    ),
    "a coroutine": (
        "async def is_large(size):\n    return size > 500\n",
        "from asyncio import run\nimport shop\n\ndef test_large():\n    assert run(shop.is_large(900))\n",
        "shift_boundary",
    ),
    "a row of a table": (
        "UNITS = ['a', 'b', 'c', 'd', 'e', 'f', 'g']\n\ndef unit(place):\n    return UNITS[place]\n",
        "import shop\n\ndef test_unit():\n    assert shop.unit(0) == 'a'\n",
        "replace_string",
    ),
}


@pytest.mark.parametrize(("source", "tests", "operator"), SEARCHES.values(), ids=SEARCHES)
def test_an_input_is_found(make_project, source, tests, operator):
    project = make_project({"shop.py": source, "tests/test_shop.py": tests})
    command = "run", "--operator", operator, "--json"
    assert project.mettle(*command).json["alive"]

    git_apply(project, project.mettle("suggest").stdout)

    assert project.mettle(*command).json["alive"] == 0


def test_a_suggestion_that_breaks_a_test_of_another_file_is_left_out(make_project):
    source = "SEEN = set()\n\ndef is_large(size):\n    SEEN.add(size)\n    return size > 500\n"
    files = {
        "shop.py": source + "\ndef is_small(size):\n    return size < 20\n",
        "tests/test_a.py": "import shop\n\ndef test_sizes():\n    assert shop.is_large(900) and shop.is_small(3)\n",
        "tests/test_b.py": "import shop\n\ndef test_seen():\n    assert 500 not in shop.SEEN\n",
    }
    project = make_project(files)
    project.mettle("run", "--operator", "shift_boundary")

    diff = project.mettle("suggest").stdout

    assert ("is_small(20)" in diff, "is_large(500)" in diff) == (True, False)


def test_what_depends_on_the_system_is_not_pinned(make_project):
    source = "import sys\n\nIS_OLD = sys.version_info < (3, 2)\n"
    project = make_project({"shop.py": source, "tests/test_shop.py": "import shop\n\ndef test_import():\n    pass\n"})
    project.mettle("run", "--operator", "assign_none")

    result = project.mettle("suggest")

    assert (result.stdout, "would fail on another" in result.stderr) == ("", True)


def test_a_changed_default_gets_an_assertion(make_project):
    tests = "from sizes import padded\n\n\ndef test_padded():\n    size = padded()\n    assert size > 0\n"
    project = make_project({"sizes.py": "def padded(size=11):\n    return size\n", "tests/test_sizes.py": tests})
    project.mettle("run", "--operator", "increment_number")

    assert "== 11" in project.mettle("suggest").stdout
