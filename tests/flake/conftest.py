import os
import uuid

import pytest
from flake.gitlab_stand_in import GitLab
from flake.support import Flake
from harness import clean_environment


@pytest.fixture
def flake(make_project, monkeypatch):
    """`mettle flake` in an empty project outside CI, with the default SQLite history."""
    kept = clean_environment()
    for name in list(os.environ):
        if (
            (name not in kept and not name.startswith(("PYTEST_", "METTLE_TEST_")))
            or "proxy" in name.lower()
            or name.startswith("TOX_")
        ):
            monkeypatch.delenv(name)
    project = make_project({})
    monkeypatch.chdir(project.root)
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(project.root.parent))
    return Flake(project)


@pytest.fixture
def make_database(postgres):
    """Makes an empty PostgreSQL database, and gives its URL."""
    import psycopg

    def make_database(options=""):
        name = f"history_{uuid.uuid4().hex}"
        with psycopg.connect(f"{postgres}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name} {options}")
        return f"{postgres}/{name}"

    return make_database


@pytest.fixture(params=["sqlite", "postgresql"])
def db(request, tmp_path):
    """The URL of an empty history."""
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/history.db"
    return request.getfixturevalue("make_database")()


@pytest.fixture
def stored(flake, db, monkeypatch):
    """`flake`, once on each kind of database."""
    monkeypatch.setenv("METTLE_DB", db)
    return flake


@pytest.fixture
def gitlab():
    with GitLab() as stand_in:
        yield stand_in


@pytest.fixture
def git(flake):
    """Runs git in the project, which has one commit on the branch `trunk`."""

    def git(*arguments):
        done = flake.project.run("git", "-c", "user.name=t", "-c", "user.email=t@localhost", *arguments)
        assert done.exit_code == 0, done.output
        return done.stdout.strip()

    flake.write("app.py", "x = 1\n")
    git("init", "--initial-branch=trunk")
    git("add", ".")
    git("commit", "-m", "first")
    return git
