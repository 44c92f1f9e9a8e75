import shlex
import sys
from importlib.metadata import requires

from testmettle.model.installing import PACKAGES, missing_extra


def command(extra):
    return shlex.split(missing_extra("It is missing.", extra).remedy.split("`")[1])


def test_each_extra_names_the_package_that_the_project_declares():
    declared = {line for line in requires("testmettle") if "extra ==" in line}

    assert declared == {f"{package}; extra == '{extra}'" for extra, package in PACKAGES.items()}


def test_the_command_installs_into_mettles_own_python(monkeypatch):
    monkeypatch.setattr(sys, "executable", "/my tools/python")

    assert command("gitlab") == ["/my tools/python", "-m", "pip", "install", PACKAGES["gitlab"]]


def test_without_pip_the_command_is_uvs(monkeypatch):
    monkeypatch.setitem(sys.modules, "pip", None)

    assert command("dask") == ["uv", "pip", "install", "--python", sys.executable, PACKAGES["dask"]]
