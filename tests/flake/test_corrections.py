"""Forgetting and renaming, and the ids of release 0.1."""

import gzip
from pathlib import Path

import pytest
from flake.support import RUNNERS, junit
from flake.test_gate import quarantine

FORMER = Path(__file__).with_name("former_ids")  # Release 0.1.0 wrote these. Never write them again.


def marks(flake, name="s::c::t", *flags):
    return "".join(result["outcome"][0] for result in flake("show", name, "--json", *flags).json["results"])


def quarantined(flake):
    return [entry["test_id"] for entry in flake("quarantine", "list", "--json").json]


def test_a_run_is_forgotten_until_it_is_ingested_again(stored):
    stored.run({"t": "P"}, "c1")
    stored.run({"t": "R", "stray": "F"}, "c2", "--run-id", "bad")
    stored("bundle", "-o", "before.json")

    assert "has no run `bda`" in stored("forget", "--run", "bda", "--test", "t", exit_code=2).stderr
    stored("forget", "--run", "bad")
    stored("ingest", "before.json")

    assert {test: entry["status"] for test, entry in stored.listed().items()} == {"s::c::t": "stable"}
    stored("ingest", "report.xml", "--revision", "c2", "--run-id", "bad")
    stored("ingest", "before.json")
    assert marks(stored) == "pp"


def test_a_forgotten_test_starts_anew(stored):
    stored.run({"t": "R", "u": "R"}, "c1")

    assert stored("forget", "--test", "t", "--json").json == {"run_ids": [], "test_ids": ["s::c::t"]}
    assert list(stored.listed()) == ["s::c::u"]
    stored.run({"t": "P"}, "c2")

    assert (stored.status("t"), stored.status("u")) == ("stable", "flaky")
    assert stored.attempts("u")[0][2] == "boom"


@pytest.mark.parametrize("new", ["sum", "s::c::sum"])
def test_a_new_name_gets_the_history_and_the_quarantine(stored, new):
    quarantine(stored, more="# See the ticket.\n")
    stored.commits("PR")
    stored.run({"sum": "P"}, "c2")

    stored("rename", "t", new)
    stored.run({"t": "F"}, "c3", branch="older")

    assert list(stored.listed()) == ["s::c::sum"]
    assert (marks(stored, "sum"), stored.status("sum")) == ("pppf", "flaky")
    assert stored.show("sum")["messages"] == [{"message": "boom", "count": 2}]
    assert quarantined(stored) == ["s::c::sum"]
    assert "# See the ticket." in Path("mettle-quarantine.toml").read_text()


def test_a_node_id_renames_all_its_cases_and_stays_a_node_id(flake):
    quarantine(flake, "c.py::t")
    flake.run({"t[1]": "P", "t[2]": "P", "tt": "P"})

    flake("rename", "c.py::t", "unit/d.py::u")

    assert set(flake.listed()) == {"s::unit.d::u[1]", "s::unit.d::u[2]", "s::c::tt"}
    assert quarantined(flake) == ["unit/d.py::u"]


def test_a_part_of_many_ids_is_renamed(flake):
    quarantine(flake)
    flake.run({"t": "P", "u": "P"})

    flake("rename", "--part", "::c::", "::shop.c::")

    assert list(flake.listed()) == ["s::shop.c::t", "s::shop.c::u"]
    assert quarantined(flake) == ["s::shop.c::t"]


def test_a_run_that_has_both_names_keeps_both(flake):
    flake.run({"t": "F"})
    flake.run({"t": "F", "u": "P"})

    flake("rename", "t", "u")

    assert (marks(flake, "s::c::t"), marks(flake, "u")) == ("f", "fp")


def test_corrections_reach_new_jobs_and_older_copies_through_the_registry(flake, gitlab):
    def sync(*flags):
        flake("publish", *flags, env=gitlab.job)

    flake.run({"a": "F", "b": "P", "junk": "F"}, "c1")
    flake.run({"a": "P"}, "c2", "--run-id", "bad")
    sync()
    flake("pull", "--db", "older.db", env=gitlab.job)
    flake("forget", "--run", "bad", "--test", "junk")
    for old, new in (("a", "spare"), ("b", "a"), ("spare", "b")):
        flake("rename", old, new)
    sync()
    flake.run({"a": "P", "b": "F"}, "c3", "--db", "job.db")

    for db in ("job.db", "older.db"):
        sync("--db", db)
    flake("pull", env=gitlab.job)

    for flags in ([], ["--db", "job.db"], ["--db", "older.db"]):
        assert {test: marks(flake, test, *flags) for test in flake.listed(*flags)} == {"s::c::a": "pp", "s::c::b": "ff"}


NEW_REPORTS = [RUNNERS / name for name in ("jest-after.xml", "mocha-files.xml", "node-files.xml", "rspec-names.xml")]


@pytest.mark.parametrize("source", ["history", "bundle"])
def test_results_under_the_first_releases_ids_carry_over(flake, source):
    if source == "history":
        flake.write(".mettle/history.db", gzip.decompress((FORMER / "history.db.gz").read_bytes()))
    flake("ingest", *NEW_REPORTS, "--revision", "c3", "--branch", "main")
    flake("ingest", flake.write("old.json", gzip.decompress((FORMER / "bundle.json.gz").read_bytes())))

    counts = {test: entry["runs"] for test, entry in flake.listed().items()}

    assert counts["jest tests::checkout pays::checkout pays"] == 3
    assert counts["a.js > in::y::A in y"] == counts["a.test.js > parent::test::child"] == 3
    assert counts["rspec::spec.a_spec::A is expected to eq #<Object:0x...>"] == 3
    assert not [test for test in counts if test.startswith(("checkout::", "basket::", "in::")) or "0x0" in test]
    # Two tests shared this one, and nothing says which result was whose.
    assert (counts["create::test::200"], counts["a.test.js > users > create::test::200"]) == (2, 1)


def test_an_entry_under_the_first_releases_id_still_excuses_its_test(flake):
    flake.write(".mettle/history.db", gzip.decompress((FORMER / "history.db.gz").read_bytes()))
    quarantine(flake, "checkout::checkout pays::checkout pays", more="even_if_broken = true")

    flake("gate", RUNNERS / "jest-after.xml", "--exit-code", 1, "--partial")


def test_a_present_id_is_not_taken_for_another_tests_former_one(flake):
    quarantine(flake)
    report = f'<testsuites>{junit({"t": "P"})}<testsuite name="outer">{junit({"t": "F"})}</testsuite></testsuites>'

    flake.read(report)

    assert set(flake.listed()) == {"s::c::t", "outer > s::c::t"}
    flake("gate", "report.xml", "--exit-code", 1, exit_code=1)
