import json
import os
from urllib.parse import urlsplit

import psycopg
import pytest
from harness import PLUGINS
from verdicts import FORKED_ROUTE, IMPORTING_ROUTE, PADDING, SUITES_PYTHON, caught_and_alive, verdict_of


@pytest.fixture(params=["sqlite", "postgresql"])
def database(request):
    if request.param == "sqlite":
        return {"ENGINE": "django.db.backends.sqlite3", "NAME": "library.sqlite3"}
    url = urlsplit(request.getfixturevalue("postgres"))
    server = {"HOST": url.hostname, "PORT": url.port, "USER": url.username, "PASSWORD": url.password or ""}
    return {"ENGINE": "django.db.backends.postgresql", "NAME": f"library_{os.getpid()}", **server}


def run(project, database, log, *arguments):
    environment = {"LIBRARY_DATABASE": json.dumps(database), "LIBRARY_MIGRATIONS": str(log)}
    result = project.mettle(
        "run", "-j", "2", "--python", SUITES_PYTHON, "--json", *arguments, env=PLUGINS | environment
    )
    assert result.exit_code in (0, 1), result.output
    return result


def test_each_worker_has_a_clean_database_that_is_migrated_once(copy_project, database, tmp_path, request):
    project = copy_project("django_library").write(PADDING)

    result = run(project, database, tmp_path / "log", "library.lending", "library.models")

    assert set(result.json["routes"]) == {FORKED_ROUTE, IMPORTING_ROUTE}
    assert verdict_of(project, "library/lending.py", "copies > 1", "copies >= 1") == "crashed"
    assert verdict_of(project, "library/models.py", "=7", "=8") == "killed"
    for limit in (10, 20, 30):
        assert verdict_of(project, "library/lending.py", f">= {limit}", f"> {limit}") == "survived"
    migrated = (tmp_path / "log").read_text().split()
    assert len(migrated) <= 3 < len(caught_and_alive(project))
    assert project.changed_files() == []
    if "HOST" in database:
        assert set(migrated) == {f"test_{database['NAME']}_gw{number}" for number in (0, 1)}
        with psycopg.connect(f"{request.getfixturevalue('postgres')}/postgres") as server:
            left = server.execute("SELECT datname FROM pg_database WHERE datname ~ %s", [database["NAME"]]).fetchall()
        assert left == []


def test_code_that_a_migration_runs_is_migrated_afresh(copy_project, database, tmp_path):
    project = copy_project("django_library").write(PADDING)

    run(project, database, tmp_path / "log", "library.stock")

    assert verdict_of(project, "library/stock.py", "2 + 3", "2 - 3") == "killed"


def test_a_database_that_the_user_keeps_is_left_alone(copy_project, postgres, tmp_path):
    url, name = urlsplit(postgres), f"kept_{os.getpid()}"
    server = {"HOST": url.hostname, "PORT": url.port, "USER": url.username, "PASSWORD": url.password or ""}
    project, query = copy_project("django_library"), "SELECT oid FROM pg_database WHERE datname ~ %s"
    with psycopg.connect(f"{postgres}/postgres", autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE test_{name}_gw0")
        before = connection.execute(query, [name]).fetchall()

        database = {"ENGINE": "django.db.backends.postgresql", "NAME": name, **server}
        run(project, database, tmp_path / "log", "library.models", "--", "--reuse-db")

        assert connection.execute(query, [name]).fetchall() == before
        connection.execute(f"DROP DATABASE test_{name}_gw0")
