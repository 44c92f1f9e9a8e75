import pytest

from testmettle.project.selection import parse_selection
from testmettle.project.settings import load_settings
from testmettle.project.sources import find_sources


@pytest.fixture
def discover(make_project, monkeypatch):
    """Write a project, and find its source as a command given `arguments` would."""
    monkeypatch.delenv("DJANGO_SETTINGS_MODULE", raising=False)

    def find(files, *arguments, cwd="."):
        root = make_project({"pyproject.toml": "", **files}).root
        return find_sources(root, load_settings(root), parse_selection(arguments, root, root / cwd))

    return find
