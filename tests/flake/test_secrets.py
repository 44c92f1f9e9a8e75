"""No secret is stored or printed, and a test whose id held one is still found."""

import json
import sqlite3
from contextlib import closing

import pytest
from flake.support import junit
from flake.test_pytest_recording import run_pytest

URL, TOKEN = "postgresql://u:MadeUp9876xyz@db.invalid/x", "MadeUp5432abc"
NAME, MASKED = f"t[{URL}-{TOKEN}]", "s::c::t[postgresql://u:***@db.invalid/x-***]"
FLAKY = f'<flakyFailure message="refused {TOKEN} at {URL}"/>'


@pytest.fixture(autouse=True)
def token(flake, monkeypatch):
    monkeypatch.setenv("API_TOKEN", TOKEN)


def leaks(flake, *but):
    files = [path for path in flake.project.root.rglob("*") if path.is_file() and path.name not in but]
    return [path.name for path in files if b"MadeUp" in path.read_bytes()]


def test_a_masked_test_is_shown_quarantined_excused_and_renamed_by_its_real_name(flake):
    printed = flake.run({NAME: FLAKY}, "c1", "--context", f"db={URL}").output
    flake.write("report.xml", junit({NAME: f'<failure message="{TOKEN}"/>'}))

    for command in (
        ["show", NAME],
        ["quarantine", "add", f"s::c::{NAME}", "--reason", f"see {URL}", "--owner", "me", "--context", f"db={URL}"],
        ["gate", "report.xml", "--exit-code", 1, "--context", f"db={URL}"],
        ["list", "--format", "markdown"],
        ["bundle", "-o", "bundle.json"],
    ):
        printed += flake(*command).output

    assert flake.show(NAME)["test_id"] == MASKED
    assert ("MadeUp" in printed, leaks(flake, "report.xml")) == (False, [])
    flake("rename", NAME, "other")
    assert list(flake.listed()) == ["s::c::other"]


def test_an_entry_that_was_written_with_the_secret_still_applies(flake):
    flake.write("mettle-quarantine.toml", f'[[quarantine]]\ntest = "s::c::{NAME}"\nexpires = 2999-01-01\n')

    flake("gate", flake.write("a.xml", junit({NAME: "F"})), "--exit-code", 1)

    assert MASKED in flake("quarantine", "list").stdout


def test_tests_that_differ_only_in_a_secret_are_no_retries_of_each_other(flake):
    report = junit({"t[redis://u:first-one@h]": "F", "t[redis://u:second-one@h]": "P"}, suite="pytest")

    assert flake.read(report) == (1, 0, 1, 0, 0)


def test_a_bundle_is_masked_as_it_comes_in(flake, monkeypatch):
    monkeypatch.delenv("API_TOKEN")
    flake.run({f"t[{TOKEN}]": FLAKY, "t[MadeUp-another-1]": "P"}, "c1", "--db", "old.db")
    flake("bundle", "-o", "in.json", "--db", "old.db")
    monkeypatch.setenv("API_TOKEN", TOKEN)
    monkeypatch.setenv("OTHER_TOKEN", "MadeUp-another-1")

    flake("ingest", "in.json")

    assert sorted(flake.listed()) == ["s::c::t[***]", "s::c::t[***] #2"]
    assert leaks(flake, "report.xml", "old.db", "in.json") == []


def test_what_the_first_release_stored_is_masked_and_keeps_its_history(flake, monkeypatch):
    monkeypatch.delenv("API_TOKEN")
    flake.run({f"t[{TOKEN}]": FLAKY}, "c1")
    with closing(sqlite3.connect(".mettle/history.db")) as connection, connection:
        connection.execute("""UPDATE mettle_runs SET document = replace(document, '"id_format":2', '"id_format":1')""")
    monkeypatch.setenv("API_TOKEN", TOKEN)

    flake.run({f"t[{TOKEN}]": "P"}, "c2")

    assert {test: one["runs"] for test, one in flake.listed().items()} == {"s::c::t[***]": 2}
    assert "MadeUp" not in json.dumps(flake.bundle())


def test_the_report_that_the_plugin_keeps_is_masked(flake):
    suite = (
        "import os, pytest\n@pytest.mark.parametrize('key', [os.environ['API_TOKEN']])\ndef test_a(key): assert not key"
    )
    flake.write("test_a.py", suite)
    flake.write("no.db", "not a database")
    (kept := flake.project.root / "kept").mkdir()
    env = {"API_TOKEN": TOKEN, "METTLE_DB": "no.db", "TMPDIR": str(kept)}

    run_pytest(flake, "--mettle-record", "-p", "no:cacheprovider", env=env)

    assert leaks(flake) == []
    flake("ingest", *kept.glob("mettle-*.json"))
    assert flake.show(f"test_a.py::test_a[{TOKEN}]")["test_id"] == "pytest::test_a::test_a[***]"


@pytest.mark.parametrize("command", [["list", "--format", "markdown"], ["bundle"], ["report", "-o", "-"]])
def test_a_name_cannot_give_a_ci_system_a_command(flake, command):
    flake.run({"##[error]x": "R"}, "c1")

    assert "##[" not in flake(*command).stdout
    assert flake.bundle()["tests"][0]["name"] == "##[error]x"


@pytest.mark.parametrize("form", ["text", "markdown", "github"])
def test_the_output_that_the_gate_passes_on_has_no_secret_and_no_command(flake, form):
    flake.write("made.xml", junit({"t": '<failure message="::error::a&#10;::error::b ##[error]c"/>'}))
    script = r"""printf 'at %.6s' "$API_TOKEN"; sleep 0.1; printf '%s\n' "${API_TOKEN#??????}"
        printf ' ::error::x\r::error::y ##[error]z\n--- FAIL: TestA\n' >&2; cp made.xml a.xml; exit 1"""

    output = flake("gate", "a.xml", "--format", form, "--", "sh", "-c", script, exit_code=1).output

    assert "at ***\n" in output
    assert "\n--- FAIL: TestA\n" in output
    assert "##[" not in output
    assert not any(line.lstrip().startswith("::error::") for line in output.splitlines())
