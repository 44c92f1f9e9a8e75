"""What a second run reuses, and what it must not."""

import shutil

import pytest
from harness import Project
from verdicts import PADDING, caught_and_alive, verdict_of

FILES = PADDING | {
    "pyproject.toml": '[tool.pytest.ini_options]\npythonpath = ["."]\n',
    "shop.py": """
        def is_adult(age):
            return age >= 18


        def is_bulk(count):
            return count >= 10
    """,
    "README.md": "A shop.",
    "tests/ten.txt": "10",
    "tests/test_shop.py": """
        import os
        from shop import is_adult, is_bulk

        def test_adult():
            assert is_adult(int(os.environ.get("SHOP_AGE", "18"))), os.environ.get("SHOP_TOKEN")

        def test_bulk():
            assert is_bulk(int(open("tests/ten.txt").read()))
    """,
}
SECRET = "hunter2-of-the-shop"
ADULT, BULK = ("shop.py", "age >= 18", "age > 18"), ("shop.py", "count >= 10", "count > 10")


def run(project, *arguments, **variables):
    environment = {"SHOP_TOKEN": SECRET} | variables
    return project.mettle("run", "-j1", "--operator", "shift_boundary", "--json", *arguments, env=environment)


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("first") / "shop").write(FILES)
    assert run(project).json["caught"] == 2
    return project


@pytest.fixture
def project(first, tmp_path):
    """Another checkout, which has only the cache of the first."""
    project = Project(tmp_path / "elsewhere").write(FILES)
    shutil.copytree(first.root / ".mettle" / "cache", project.root / ".mettle" / "cache")
    return project


def test_a_moved_cache_answers_without_running_a_test(first, project):
    project.write({"README.md": "News.\n", "junit.xml": "<testsuite/>"})

    result = run(project, UNRELATED="1")

    assert result.json["reused"] == 2
    assert "Running" not in result.stderr
    assert caught_and_alive(project) == caught_and_alive(first)


def test_an_edit_costs_only_its_own_function(project):
    project.write({"shop.py": "# Moved.\n" + (project.root / "shop.py").read_text().replace("10", "9")})

    result = run(project)

    assert (result.json["reused"], result.json["alive"]) == (1, 1)
    assert "the tests that the changes touch" in result.stderr


def test_a_new_test_reaches_a_module_that_it_imports_by_name(make_project):
    project = make_project(FILES | {"tolls.py": "def is_heavy(tons):\n    return tons >= 7\n"})
    run(project)
    test = "import importlib\ndef test_toll(): assert importlib.import_module('tol' + 'ls').is_heavy(9)\n"

    result = run(project.write({"tests/test_tolls.py": test}))

    assert verdict_of(project, "tolls.py", "tons >= 7", "tons > 7") == "survived"
    assert "cold" not in result.json["routes"]


def test_a_verdict_rests_on_the_data_that_its_test_read(project):
    result = run(project.write({"tests/ten.txt": "11"}))

    assert (result.json["reused"], verdict_of(project, *BULK)) == (1, "survived")


def test_a_verdict_rests_on_the_variables_that_its_test_read(project):
    run(project, SHOP_AGE="30")

    assert verdict_of(project, *ADULT) == "survived"


def test_an_edit_that_breaks_the_suite_is_noticed(project):
    result = run(project.write({"shop.py": (project.root / "shop.py").read_text().replace("18", "21")}))

    assert result.exit_code == 3
    assert "test_adult fails before any mutation" in result.stderr


def test_the_cache_holds_no_secret(first):
    [session] = (first.root / ".mutant" / "results").glob("*.json")
    assert "AssertionError" in session.read_text()
    assert not any(SECRET.encode() in path.read_bytes() for path in (first.root / ".mettle" / "cache").iterdir())


def test_a_damaged_cache_is_replaced(project):
    state = project.root / ".mettle" / "cache" / "state"
    state.write_bytes(state.read_bytes().replace(b"test_adult", b"test_adulT"))

    assert [(result["reused"], result["caught"]) for result in (run(project).json, run(project).json)] == [
        (0, 2),
        (2, 2),
    ]


def test_a_kill_is_judged_again_once_its_killer_is_a_suspect(project):
    project.mettle("flake", "quarantine", "add", "tests/test_shop.py::test_adult", "--reason", "wavers", "--no-cost")

    assert [(result["reused"], result["caught"]) for result in (run(project).json, run(project).json)] == [
        (1, 2),
        (2, 2),
    ]


@pytest.mark.parametrize("flags", [["--no-cache"], ["--matrix"], ["--isolation", "process"], ["--", "-k", "not pad"]])
def test_some_runs_reuse_no_verdict(project, flags):
    assert run(project, "shop:is_bulk", *flags).json["reused"] == 0


def test_a_named_mutation_is_tried_again(first, project):
    assert run(project, next(iter(caught_and_alive(first)))).json["reused"] == 0


def test_shards_share_one_survey(make_project):
    project = make_project(FILES)
    project.mettle("list", "tests", env={"SHOP_TOKEN": SECRET})

    result = run(project, "--shard", "1/2")

    assert (result.json["caught"], result.json["reused"]) == (1, 0)
    assert "Running" not in result.stderr


FEES = """
import functools
{remark}
def standard():
    return 5

{decorator}
def reduced():
    return {reduced}

def fee(age):
    return standard() if age >= 18 else reduced()

def is_bulk(count):
    return count >= 10
"""
ASKING = {
    "directly": "fees.fee(18)",
    "in a child": "int(subprocess.check_output([sys.executable, '-c', 'import fees; print(fees.fee(18))']))",
}
FEE = "fees.py", "age >= 18", "age > 18"


def fees_project(make_project, asking, **parts):
    tests = f"""
        import fees, subprocess, sys
        def test_reduced(): assert fees.reduced() > 0
        def test_bulk(): assert fees.is_bulk(10)
        def test_adult(): assert {ASKING[asking]} == 5
    """
    files = {"pyproject.toml": FILES["pyproject.toml"], "tests/test_fees.py": tests, "fees.py": fees(**parts)}
    return make_project(PADDING | files)


def fees(reduced=2, decorator="", remark=""):
    return FEES.format(reduced=reduced, decorator=decorator, remark=remark)


@pytest.mark.parametrize(
    ("asking", "decorator", "before", "after"),
    [
        ("directly", "", 2, 5),
        ("directly", "", 5, 2),
        ("in a child", "", 2, 5),
        ("directly", "@functools.cache", 2, 5),
    ],
)
def test_a_verdict_rests_on_a_function_that_only_its_mutant_calls(make_project, asking, decorator, before, after):
    project = fees_project(make_project, asking, reduced=before, decorator=decorator)
    run(project)
    first = verdict_of(project, *FEE)

    run(project.write({"fees.py": fees(after, decorator, remark="def added():\n    pass\n")}))
    second = verdict_of(project, *FEE)
    run(project.write({"fees.py": fees(before, decorator, remark="def added():\n    pass\n")}))

    expected = {2: "killed", 5: "survived"}
    assert [first, second, verdict_of(project, *FEE)] == [expected[before], expected[after], expected[before]]


def test_a_verdict_outlasts_an_edit_of_a_function_that_its_mutant_never_called(make_project):
    project = fees_project(make_project, "directly")
    run(project)

    result = run(project.write({"fees.py": fees(remark="# Moved.\n").replace("10", "5 + 5")}))

    assert (result.json["reused"], result.json["caught"]) == (1, 2)


def test_a_test_that_needs_an_earlier_one_is_surveyed_after_it(make_project):
    tests = """
        import os
        from shop import is_adult, is_bulk
        def test_opens(): os.environ["SHOP_IS_OPEN"] = "yes"
        def test_adult(): assert is_adult(18) and os.environ["SHOP_IS_OPEN"]
        def test_bulk(): assert is_bulk(10)
    """
    project = make_project(FILES | {"tests/test_shop.py": tests})
    run(project)

    result = run(project.write({"shop.py": (project.root / "shop.py").read_text().replace("18", "17")}))

    assert "the tests that the changes touch" in result.stderr
    assert result.stderr.count("Running") == 1
    assert (result.json["reused"], verdict_of(project, "shop.py", "age >= 17", "age > 17")) == (1, "survived")


def test_a_verdict_rests_on_data_that_a_cached_loader_read_in_an_earlier_test(make_project):
    tests = """
        import functools
        from shop import is_bulk

        @functools.cache
        def count(): return int(open("tests/ten.txt").read())

        def test_has_a_count(): assert count()
        def test_bulk(): assert is_bulk(count())
    """
    project = make_project(FILES | {"tests/test_shop.py": tests})
    run(project)
    assert verdict_of(project, *BULK) == "killed"

    run(project.write({"tests/ten.txt": "11"}))
    assert verdict_of(project, *BULK) == "survived"
    assert run(project.write({"tests/ten.txt": "9"})).exit_code == 3


def test_an_unrelated_variable_costs_only_the_test_that_copies_them_all(make_project):
    copying = "import os\ndef test_copies(): assert os.environ.copy().get('SHOP_IS_SHUT') is None\n"
    project = make_project(FILES | {"tests/test_variables.py": copying})
    run(project)

    result = run(project, UNRELATED="1")

    assert (result.json["reused"], "cache is not used" in result.stderr) == (2, False)
    assert run(project, SHOP_IS_SHUT="1").exit_code == 3


LIMITS = """
    LIMIT = 18
    SIZES = (1, 2)
    _, LARGE = SIZES

    def is_adult(age, margin=0):
        return age + margin >= LIMIT

    def is_bulk(count):
        return count >= 10
"""
LIMIT_TESTS = """
    import shop
    AGE = shop.LIMIT
    def test_adult(): assert shop.is_adult(AGE)
    def test_bulk(): assert shop.is_bulk(10)
"""


def test_verdicts_at_import_outlast_an_edit_of_a_body_but_not_of_what_a_test_file_takes_from_the_source(make_project):
    project = make_project({"shop.py": LIMITS, "tests/test_shop.py": LIMIT_TESTS})
    arguments = "run", "--json", "shop:LIMIT", "shop:SIZES"
    first = project.mettle(*arguments).json
    assert verdict_of(project, "shop.py", "18", "19") == "survived"

    edited = project.write({"shop.py": LIMITS.replace(">= 10", "> 9")}).mettle(*arguments).json
    assert edited["reused"] >= first["caught"] > 0

    project.write({"tests/test_shop.py": LIMIT_TESTS.replace("shop.LIMIT", "18")}).mettle(*arguments)
    assert verdict_of(project, "shop.py", "18", "19") == "killed"


def test_a_survivor_at_import_is_tried_again_only_for_a_test_that_reads_what_it_changes(make_project):
    rows = ", ".join(f"{size}: {100 * size}" for size in range(1, 17))
    source = f"FEES = {{{rows}}}\n\n\ndef fee():\n    return FEES[1]\n"
    tests = "import shop\ndef test_fee(): assert shop.fee() in (100, 200)\n"
    project = make_project({"shop.py": source, "tests/test_shop.py": tests})
    arguments = "run", "--json", "shop:FEES"
    first = project.mettle(*arguments).json
    row = "shop.py", ": 200", ": 201"
    assert verdict_of(project, *row) == "survived"

    added = project.write({"tests/test_shop.py": tests + "def test_more(): assert shop.fee() > 0\n"}).mettle(*arguments)
    project.write({"shop.py": source.replace("FEES[1]", "FEES[2]")}).mettle(*arguments)

    assert added.json["reused"] == first["mutations"]
    assert verdict_of(project, *row) == "killed"
    assert verdict_of(project, "shop.py", ": 100,", ": 101,") == "survived"


def test_a_prerequisite_keeps_its_kills_although_it_runs_more_lines_without_the_tests_before_it(make_project):
    source = """
        import sys

        def is_adult(age):
            if "colorsys" not in sys.modules:
                import colorsys
            return age >= 18

        def is_bulk(count):
            return count >= 10
    """
    tests = """
        import os, shop
        def test_first(): import colorsys
        def test_adult(): os.environ["SHOP_IS_OPEN"] = "yes"; assert shop.is_adult(18)
        def test_bulk(): assert shop.is_bulk(10)
    """
    project = make_project({"shop.py": source, "tests/test_shop.py": tests})
    run(project)

    result = run(project.write({"shop.py": source.replace("10", "9")}))

    assert (result.json["reused"], result.json["alive"]) == (1, 1)


BASE_TESTS = """
    from shop import is_adult, is_bulk

    class Checks:
        def test_adult(self): assert is_adult(self.age)
        def test_bulk(self): assert is_bulk(10)

    def test_nothing(): pass
"""
HEIRS = {
    "tests/test_shop.py": BASE_TESTS,
    "tests/test_middle.py": "from test_shop import Checks\nclass Middle(Checks): age = 18\ndef test_nothing(): pass\n",
    "tests/test_heir.py": "import test_middle\nclass TestHeir(test_middle.Middle): pass\n",
}


def test_a_new_test_in_a_file_that_others_import_costs_no_kill(make_project):
    project = make_project(FILES | HEIRS)
    run(project)

    result = run(project.write({"tests/test_shop.py": BASE_TESTS + "    def test_more(): assert is_bulk(11)\n"}))

    assert (result.json["reused"], result.json["caught"]) == (2, 2)


@pytest.mark.parametrize(
    "edit",
    [
        {"tests/test_shop.py": BASE_TESTS.replace("self.age", "self.age + 1")},
        {"tests/test_middle.py": HEIRS["tests/test_middle.py"].replace("18", "19")},
        {"tests/test_middle.py": HEIRS["tests/test_middle.py"].replace(" age", "\n def test_adult(self): pass\n age")},
    ],
    ids=["its body", "an attribute", "an override"],
)
def test_a_kill_rests_on_the_files_that_its_test_is_inherited_from(make_project, edit):
    project = make_project(FILES | HEIRS)
    run(project)
    assert verdict_of(project, *ADULT) == "killed"

    run(project.write(edit))

    assert verdict_of(project, *ADULT) != "killed"


def test_a_kill_rests_on_a_test_that_its_test_calls(make_project):
    tests = """
        from shop import is_adult
        class TestShop:
            def test_any(self, age=30): assert is_adult(age)
            def test_limit(self): self.test_any(18)
    """
    project = make_project(FILES | {"tests/test_shop.py": tests})
    run(project)
    assert verdict_of(project, *ADULT) == "killed"

    run(project.write({"tests/test_shop.py": tests.replace("is_adult(age)", "is_adult(age + 1)")}))

    assert verdict_of(project, *ADULT) == "survived"
