import sys

import pytest
from harness import Project, not_on_windows
from hypothesis import given, settings
from hypothesis import strategies as st

from testmettle.flake.hunt.shrinking import smallest

SHOP = {"pyproject.toml": '[tool.pytest.ini_options]\npythonpath = ["."]\n', "shop.py": "STOCK, HOOKS = {}, []\n"}
SUITE = """
    import datetime, hashlib, shop

    def toss():  # A real coin can fall one way in all of a short hunt's runs.
        with open({tosses!r}, "ab") as tosses:
            earlier = tosses.tell()
            tosses.write(b".")
        return hashlib.sha256(str(earlier).encode()).digest()[1] % 2

    def test_few_hooks(): assert len(shop.HOOKS) < 2
    def test_adds_a_hook(): shop.HOOKS.append("a")
    def test_stocks_pens(): shop.STOCK["pen"] = 3
    def test_sound(): assert shop.HOOKS is not None
    def test_pens(): assert shop.STOCK["pen"] == 3
    def test_adds_another_hook(): shop.HOOKS.append("b")
    def test_hash(): assert hash("pen") == {hash}
    def test_hour(): assert datetime.datetime.fromtimestamp(0).hour == 0
    def test_coin(): assert toss()
    def test_broken(): assert shop.HOOKS is None
"""
PAIR = """
    import shop

    def test_empty(): assert not shop.STOCK
    def test_sound(): pass
    def test_stocks(): shop.STOCK["pen"] = 3
"""


def hunt(project, *arguments):
    return project.mettle("flake", "hunt", "-j1", *arguments, env={"TZ": "UTC"})


def named(*tests):
    return [f"test_shop.py::{test}" for test in tests]


@pytest.fixture(scope="module")
def hunted(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("hunted")).write(SHOP)
    usual = project.run(sys.executable, "-c", "print(hash('pen'))", env={"PYTHONHASHSEED": "1"}).stdout.strip()
    tosses = tmp_path_factory.mktemp("coin") / "tosses"
    project.write({"test_shop.py": SUITE.format(hash=usual, tosses=str(tosses))})
    result = hunt(project, "--rounds", 2, "--json")
    return project, result, {finding["test_id"].partition("::")[2]: finding for finding in result.json}


def test_each_cause_is_named_with_the_fewest_culprits(hunted):
    project, result, findings = hunted

    assert {test: (one["cause"], one["relation"], sorted(one["culprits"])) for test, one in findings.items()} == {
        "test_few_hooks": ("order", "polluted_by", named("test_adds_a_hook", "test_adds_another_hook")),
        "test_pens": ("order", "needs", named("test_stocks_pens")),
        "test_hash": ("hash_seed", None, []),
        "test_hour": ("timezone", None, []),
        "test_coin": ("random", None, []),
    }
    assert (result.exit_code, project.changed_files()) == (1, [])


def test_a_finding_has_its_values_or_its_rate(hunted):
    findings = hunted[2]

    assert (findings["test_hash"]["passes_with"], findings["test_hour"]["passes_with"]) == ("1", "UTC")
    low, high = findings["test_coin"]["failure_rate_interval"]
    assert 0.15 < low < findings["test_coin"]["failure_rate"] < high < 0.85


def test_each_command_reproduces_its_failure_in_plain_pytest(hunted):
    project, _, findings = hunted

    for finding in findings.values():
        done = project.shell(finding["command"], env={"TZ": "UTC"})
        assert f"FAILED {finding['test_id']}" in done.stdout


def test_a_test_that_always_fails_is_failing_and_not_flaky(hunted):
    assert "failing    test_shop.py::test_broken" in hunted[1].stderr


def test_findings_are_stored_apart_from_runs(hunted, flake):
    db = ("--db", hunted[0].root / ".mettle" / "history.db")

    assert [one["cause"] for one in flake("show", "test_pens", "--json", *db).json["findings"]] == ["order"]
    assert "Found by hunts" in flake("list", *db).stdout
    markdown = flake("list", "--format", "markdown", *db).stdout
    assert "| found by a hunt | `test_shop.py::test_pens` | A hunt found the cause, order" in markdown
    assert flake.runs(*db) == []


def test_the_process_route_finds_a_polluter(make_project):
    project = make_project(SHOP | {"test_shop.py": PAIR})

    [finding] = hunt(project, "test_empty", "--isolation", "process", "--json").json

    assert (finding["cause"], finding["culprits"]) == ("order", named("test_stocks"))


@not_on_windows("cannot fork, and only a fork makes a guess cheap")
@pytest.mark.parametrize(
    ("pollution", "is_guessed"), [("shop.restock()", True), ("""exec("shop.STOCK['pen'] = 3")""", False)]
)
def test_a_polluter_that_names_what_its_victim_uses_is_tried_first(make_project, tmp_path, pollution, is_guessed):
    log = tmp_path / "log"
    sound = "".join(f"def test_{number}(): open({str(log)!r}, 'a').close()\n" for number in range(40))
    suite = f"import shop\ndef test_empty(): assert not shop.STOCK\n{sound}def test_stocks(): {pollution}\n"
    project = make_project(SHOP | {"shop.py": "STOCK = {}\ndef restock(): STOCK['pen'] = 3\n", "test_shop.py": suite})

    [finding] = hunt(project, "test_empty", "--json").json

    assert finding["culprits"] == named("test_stocks")
    assert log.exists() != is_guessed


def test_an_unknown_test_is_refused_with_a_suggestion(make_project):
    result = hunt(make_project(SHOP | {"test_shop.py": PAIR}), "test_emtpy")

    assert result.exit_code == 2
    assert "Did you mean test_shop.py::test_empty?" in result.stderr


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    st.permutations(range(40)), st.lists(st.sets(st.integers(0, 39), min_size=1, max_size=4), min_size=1, max_size=3)
)
def test_shrinking_leaves_one_sufficient_set_in_its_order(order, sufficient):
    found = smallest(tuple(order), lambda tests: any(one <= set(tests) for one in sufficient))

    assert set(found) in sufficient
    assert not any(one < set(found) for one in sufficient)
    assert list(found) == [test for test in order if test in found]
