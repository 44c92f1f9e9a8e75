import os
import shutil
from pathlib import Path

import pytest
from harness import Project

TESTS = Path(__file__).parent


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="Run only the tests that need no project or file.")
    parser.addoption("--thorough", action="store_true", help="Compare the runners on every mutation of each trap.")


def pytest_configure(config):
    config.addinivalue_line("markers", "each_pytest: CI also runs this on the oldest pytest, pytest 8 and the newest")


def pytest_collection_modifyitems(config, items):
    if config.getoption("quick"):
        items[:] = [item for item in items if {"tmp_path_factory", "shared"}.isdisjoint(item.fixturenames)]


@pytest.fixture
def make_project(tmp_path):
    """Write a project from {path: text or bytes}. Text is dedented."""

    def make(files, name="project"):
        return Project(tmp_path / name).write(
            {"pyproject.toml": '[tool.pytest.ini_options]\npythonpath = ["."]\n', **files}
        )

    return make


@pytest.fixture
def copy_project(tmp_path):
    """Copy one of the tiny projects in tests/traps or tests/projects."""

    def copy(name):
        [original] = [path for kind in ("traps", "projects") if (path := TESTS / kind / name).is_dir()]
        return Project(shutil.copytree(original, tmp_path / name)).write({})

    return copy


@pytest.fixture(scope="session")
def shared():
    """Other people's sample files and schemas, which are kept beside the repository."""
    folder = TESTS.parent.parent / "shared"
    if not folder.is_dir():
        pytest.skip("the folder of outside samples is absent")
    return folder


@pytest.fixture(scope="session")
def postgres():
    """The URL, without a database, of a PostgreSQL server whose user may create databases."""
    url = os.environ.get("METTLE_TEST_POSTGRES")
    if not url:
        pytest.skip("METTLE_TEST_POSTGRES is not set; scripts/with-postgres starts a server")
    return url
