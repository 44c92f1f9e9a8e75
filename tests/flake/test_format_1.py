"""Release 0.1.0 wrote the files in `format_1/`. Every later release must open them: never write them again."""

import gzip
import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from flake.support import junit

FOLDER = Path(__file__).with_name("format_1")
HISTORY, QUARANTINE = ".mettle/history.db", "mettle-quarantine.toml"
STATUSES = {f"s::c::{name}": name for name in ("flaky", "broken")}
STATUSES |= dict.fromkeys(("s::c::fine", "s::c::skipped", "imported"), "stable")


@pytest.fixture
def old(flake):
    flake.write(HISTORY, gzip.decompress((FOLDER / "history.db.gz").read_bytes()))
    shutil.copy(FOLDER / QUARANTINE, QUARANTINE)
    shutil.copy(FOLDER / "bundle.json", "bundle.json")
    return flake


def cut_to(value, model):
    """Without the keys that `model` lacks, since a later release may add some."""
    if isinstance(value, dict) and isinstance(model, dict):
        return {key: cut_to(value[key], model[key]) for key in value if key in model}
    if isinstance(value, list) and isinstance(model, list) and len(value) == len(model):
        return list(map(cut_to, value, model))
    return value


def assert_whole(flake):
    bundle = json.loads((FOLDER / "bundle.json").read_text())
    del bundle["generated_at"], bundle["generator"]

    exported = flake.bundle()
    for run in exported["runs"]:  # What is changed for the viewer's sake is kept beside it.
        run |= run["mettle"].get("stored", {})

    assert cut_to(exported, bundle) == bundle
    assert {test: entry["status"] for test, entry in flake.listed().items()} == STATUSES


def test_the_history_opens_whole(old):
    assert_whole(old)
    [finding] = old.show("test_empty")["findings"]
    assert (finding["relation"], finding["culprits"]) == ("polluted_by", ["test_shop.py::test_stocks"])
    assert finding["command"].endswith("pytest test_shop.py::test_stocks test_shop.py::test_empty")


def test_the_history_knows_its_own_runs_and_takes_more(old):
    assert old("ingest", "bundle.json", "--json").json["new_runs"] == 0

    old.run({"fine": "R"}, "c4", "--context", "os=linux")

    assert old.show("fine")["contexts"] == [{"context": {"os": "linux"}, "runs": 4, "failed_runs": 1}]


def test_the_bundle_opens_whole(stored):
    stored("ingest", FOLDER / "bundle.json")

    assert_whole(stored)


def test_the_quarantine_list_opens_whole_and_excuses(old):
    keys = ("test_id", "reason", "owner", "expires", "context", "pattern")

    assert [tuple(map(entry.get, keys)) for entry in old("quarantine", "list", "--json").json] == [
        ("s::c::flaky", "a race", "web", "2999-01-02", {"os": "linux"}, "bo+m"),
        ("test_shop.py::test_empty", "polluted", "shop", "2026-03-02", {}, None),
    ]
    report = old.write("new.xml", junit({"flaky": "F"}))
    assert "1 excused" in old("gate", report, "--context", "os=linux", "--exit-code", 1).stdout


def make_newer(name):
    if name == HISTORY:
        with closing(sqlite3.connect(name)) as connection, connection:
            connection.execute("UPDATE mettle_version SET version_num = '99'")
    else:
        text = Path(name).read_text().replace("format = 1", "format = 99\nnew = 1")
        Path(name).write_text(text.replace('"schema_version":1', '"schema_version":99').replace('"name"', '"title"'))


@pytest.mark.parametrize(
    ("name", "command"),
    [
        *((HISTORY, command) for command in ("list", "prune", "ingest bundle.json", "bundle -o bundle.json", "report")),
        *((QUARANTINE, f"quarantine {verb}") for verb in ("list", "remove flaky", "add fine --reason r --no-cost")),
        *(("bundle.json", f"{verb} bundle.json") for verb in ("ingest", "report")),
    ],
)
def test_a_file_from_a_later_release_is_refused_by_name_and_nothing_changes(old, name, command):
    make_newer(name)
    before = {file: Path(file).read_bytes() for file in (HISTORY, QUARANTINE, "bundle.json")}

    error = old(*command.split(), exit_code=2).stderr

    assert Path(name).name in error
    assert " 99, and this release reads" in error
    assert "Upgrade testmettle" in error
    assert {file: Path(file).read_bytes() for file in before} == before
