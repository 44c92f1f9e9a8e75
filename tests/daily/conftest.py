import shutil

import pytest
from harness import Project

VOTING = {
    "pyproject.toml": '[tool.pytest.ini_options]\npythonpath = ["."]\n[tool.mettle]\njobs = 1\n',
    # As an editor on Windows may leave it.
    "voting.py": (
        "\ufeff# Règles\r\n"
        "def can_vote(age):\r\n"
        "    return age >= 18\r\n"
        "\r\n"
        "def fee(late, days):\r\n"
        "    if late:\r\n"
        "        extra = days + 2\r\n"
        "        return extra\r\n"
        "    return 0\r\n"
    ).encode(),
    "tests/test_voting.py": """
        from voting import can_vote, fee

        def test_adult():
            assert can_vote(30) is True

        def test_child():
            assert can_vote(3) is False

        def test_on_time():
            assert fee(False, 1) == 0
    """,
}


@pytest.fixture(scope="session")
def first_run(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("voting")).write(VOTING)
    return project, project.mettle("run")


@pytest.fixture
def voting(first_run, tmp_path):
    """A copy of the project after its first run, with the ids of the survivors `>` and `19`."""
    original, result = first_run
    project = Project(shutil.copytree(original.root, tmp_path / "voting")).write({})
    lines = result.stdout.splitlines()
    project.boundary = lines[0].split()[2]
    project.nineteen = next(line.split()[1] for line in lines if line.startswith("  also"))
    return project
