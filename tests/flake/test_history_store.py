import json
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta, timezone
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from flake.support import junit
from harness import clean_environment, not_on_windows

from testmettle.flake.store import tables
from testmettle.flake.store.address import Address
from testmettle.flake.store.database import writing
from testmettle.flake.store.rows import read_note, write_note
from testmettle.model.errors import UserError

# The real command, which says when it has written a run's results and then waits to be killed.
STALLING = """
import time
from testmettle.cli.main import main
from testmettle.flake.store.rows import Writer
add_results = Writer.add_results
def stall(*arguments):
    add_results(*arguments)
    print("halfway", flush=True)
    time.sleep(60)
Writer.add_results = stall
main()
"""


def test_the_default_history_needs_no_set_up_and_hides_from_git(flake, monkeypatch):
    flake.write("sub/report.xml", junit({"t": "P"}))
    monkeypatch.chdir("sub")

    flake("ingest", "report.xml")

    assert sorted(path.name for path in (flake.project.root / ".mettle").iterdir()) == [".gitignore", "history.db"]


def test_the_flag_beats_the_variable(flake):
    flake.run({"t": "P"}, "c1", "--db", "new folder/flag%.db", env={"METTLE_DB": "variable.db"})

    assert flake.runs("--db", "variable.db") == []
    assert len(flake.runs("--db", "new folder/flag%.db")) == 1


def test_eight_ingests_at_once_into_a_new_history_lose_nothing(stored, db):
    shared_tests = {f"t{number}": "P" for number in range(300)}
    files = [stored.write(f"{job}.xml", junit(shared_tests | {f"own{job}": "F"})) for job in range(8)]

    def ingest(file):
        return stored.project.mettle("flake", "ingest", file, "--run-id", "9", "--db", db)

    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(ingest, files))

    assert [result.exit_code for result in results] == [0] * 8, [result.stderr for result in results]
    bundle = stored.bundle()
    assert len({run["run_id"] for run in bundle["runs"]}) == 8
    assert sorted(test["overall"]["pass_count"] for test in bundle["tests"]) == [0] * 8 + [8] * 300


def test_a_kill_halfway_leaves_the_history_as_it_was(stored, db):
    stored.run({"t": "R"}, "c1")
    before = stored.bundle()
    stored.write("next.xml", junit({"t": "P", "new": "F"}))
    command = [sys.executable, "-c", STALLING, "flake", "ingest", "next.xml", "--db", db]

    with subprocess.Popen(command, stdout=subprocess.PIPE, env=clean_environment()) as process:
        assert process.stdout.readline().strip() == b"halfway"
        process.kill()

    assert stored.bundle() | {"generated_at": None} == before | {"generated_at": None}
    assert stored("ingest", "next.xml", "--json").json["new_runs"] == 1


def test_prune_forgets_old_runs_and_the_tests_that_only_they_knew(stored):
    stored.time = datetime.now(timezone.utc) - timedelta(days=100)
    stored.run({"t": "R", "gone": "F"}, "c1")
    stored.run({"t": "P"}, "c2", hours=80 * 24)
    stored.run({"t": "P"}, "c3", hours=19 * 24)

    assert stored("prune", "--json").json == {"runs_removed": 1, "tests_removed": 1, "runs_kept": 2}
    assert stored.show()["messages"] == []
    stored.write("pyproject.toml", "[tool.mettle.flake]\nretention-days = 10\n")
    assert "Removed 0 runs" in stored("prune", "--days", "30").stdout
    assert "Removed 1 run " in stored("prune").stdout
    assert [run["source_revision"] for run in stored.runs()] == ["c3"]


def test_any_text_is_stored_as_text(stored):
    name = "x'); DROP TABLE mettle_runs; -- %s :a ? \U0001f600 " + "long" * 2_000

    stored.run({name: "R"}, name, "--run-id", name, "--context", f"k={name}", "--suite", "caf\udce9", branch="\udce9")

    [result] = stored.show(f"caf#xDCE9::c::{name}")["results"]
    assert (result["run_id"], result["revision"], result["context"]) == (name, name, {"k": name})


def test_the_migrations_make_the_tables_that_the_code_uses(db):
    with writing(Address.parse(db)) as connection:
        context = MigrationContext.configure(connection, opts={"version_table": tables.VERSION_TABLE})

        assert context.get_current_revision() == tables.REVISION
        assert compare_metadata(context, tables.metadata) == []


@pytest.mark.parametrize("command", [["list"], ["prune"], ["ingest", "report.xml"]])
def test_a_history_from_a_later_release_is_refused_by_name(stored, db, command):
    stored.run({"t": "P"}, "c1")
    with writing(Address.parse(db)) as connection:
        connection.exec_driver_sql(f"UPDATE {tables.VERSION_TABLE} SET version_num = '99'")

    assert "has format 99" in stored(*command, exit_code=2).stderr


def test_a_postgresql_database_without_an_encoding_holds_any_name(flake, make_database):
    db = make_database("ENCODING 'SQL_ASCII' TEMPLATE template0")

    flake.run({"größe": "R"}, "c1", "--db", db)

    assert flake.status("größe", "--db", db) == "flaky"


def test_a_writer_sees_those_before_it_whatever_the_servers_default_isolation(make_database):
    strict = Address.parse(make_database() + "?options=-c%20default_transaction_isolation%3Dserializable")
    waiting = "SELECT count(*) FROM pg_locks JOIN pg_database ON oid = database WHERE NOT granted AND datname = %s"

    def read():
        with writing(strict) as connection:
            return read_note(connection, "first", None)

    with ThreadPoolExecutor(1) as pool:
        with writing(strict) as connection:
            write_note(connection, "first", "was here")
            second = pool.submit(read)
            while not (second.done() or connection.exec_driver_sql(waiting, (strict.url.database,)).scalar()):
                time.sleep(0.01)

        assert second.result() == "was here"


TOO_LONG = pytest.param("x" * 5_000, marks=not_on_windows("only says that there is no such file"))


@pytest.mark.parametrize("path", [TOO_LONG, "report.xml/history.db"], ids=["too long", "below a file"])
def test_a_history_out_of_reach_is_an_error_and_not_an_empty_one(flake, path):
    flake.write("report.xml", "")

    assert "Cannot use the history" in flake("list", "--db", path, exit_code=2).stderr


@pytest.mark.parametrize("url", ["sqlite:///a%00.db", "postgresql://a..b/history", "postgresql:///caf\udce9"])
def test_a_url_that_no_driver_could_take_is_malformed(url):
    with pytest.raises(UserError, match="malformed"):
        Address.parse(url)


def test_a_file_that_is_no_database_is_left_alone(flake):
    content = json.dumps({"precious": "x" * 200})
    flake.write("data.json", content)

    result = flake("ingest", flake.write("a.xml", junit({"t": "P"})), "--db", "data.json", exit_code=2)

    assert "data.json: file is not a database" in result.stderr
    assert Path("data.json").read_text() == content


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://me:hunter2@127.0.0.1:{port}/history",
        "postgres://me@127.0.0.1:{port}/history?password=hunter2",
        "postgresql://me:x@hunter2@127.0.0.1:{port}/history",
        "postgresql://me:hunter2",
        "postgresql:/me:hunter2@127.0.0.1/history",
        "postgresql//me:hunter2@127.0.0.1/history",
        "mysql://me:hunter2@127.0.0.1:{port}/history",
    ],
)
def test_a_database_error_does_not_print_the_password(flake, url):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        result = flake("list", "--db", url.format(port=closed.getsockname()[1]), exit_code=2)

    assert "history" in result.stderr
    assert "hunter2" not in result.output
