"""Settings and the root, through `mettle config`."""

import pytest
from harness import OWN_JOBS

from testmettle.model.errors import UserError
from testmettle.project.root import find_root
from testmettle.project.settings import load_settings


def test_the_file_is_shown_over_the_defaults(make_project):
    project = make_project({"pyproject.toml": "\ufeff[tool.mettle]\r\nfail_under = 80\r\n", "src/a.py": ""})

    shown = project.mettle("config", "--json", cwd="src").json

    assert shown["root"] == str(project.root)
    assert (shown["settings"]["fail-under"], shown["settings"]["isolation"]) == (80, "auto")


def test_what_is_shown_can_be_pasted_back(make_project):
    odd = r'env = {"\U0001F600" = "\u007f \u0085 \u202e"}'
    project = make_project({"pyproject.toml": "[tool.mettle]\njobs = 3\nsource = ['a\\b \"é\"']\n" + odd})
    before = load_settings(project.root)

    project.write({"pyproject.toml": project.mettle("config", env=OWN_JOBS).stdout})

    assert load_settings(project.root) == before


@pytest.mark.parametrize("flags", [[], ["--json"]])
def test_no_password_is_shown(make_project, flags):
    urls = ["--db=postgresql://me:hush@hush/hush@host/db", "redis://:hush@host", "postgresql:///db?password=hush&a=1"]
    project = make_project({"pyproject.toml": f"[tool.mettle]\npytest-args = {urls}"})

    output = project.mettle("config", *flags).stdout

    assert "hush" not in output
    assert "postgresql://me:***@host/db" in output


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[tool.mettle]\nsorce = []", "Unknown setting `sorce`.*Did you mean `source`"),
        ("[tool.mettle]\njobs = 0", r">= 1 - at `tool\.mettle\.jobs`"),
        ("[tool.mettle]\nsource = 'src'", r"Expected `array`, got `str` - at `tool\.mettle\.source`"),
        ("[tool.mettle]\nfail-under = 1\nfail_under = 2", "set twice"),
        ("[tool.mettle]\nresults-dir = ''", "results-dir"),
        ('[tool.mettle]\nresults-dir = "a\\u0000"', "results-dir"),
        ("[tool.testmettle]\njobs = 1", r"Rename it to \[tool\.mettle\]"),
        ("[mettle]\njobs = 1", r"table \[mettle\], which is not read"),
        ("[tool.Mettle]\njobs = 1", r"table \[tool\.Mettle\], which is not read"),
        ("[tool.mettle]\ntest-command = ['']", "the program to run"),
        ("[tool.mettle", "valid TOML"),
        ("a = " + "[" * 5000, "valid TOML"),
    ],
    ids=lambda value: value[:40],
)
def test_a_wrong_setting_is_explained(make_project, text, message):
    with pytest.raises(UserError, match=message):
        load_settings(make_project({"pyproject.toml": text}).root)


@pytest.mark.parametrize("value", ["nan", "1\udcff"], ids=ascii)
def test_a_wrong_variable_is_named(make_project, monkeypatch, value):
    monkeypatch.setenv("METTLE_TIMEOUT", value)

    with pytest.raises(UserError, match="METTLE_TIMEOUT is wrong"):
        load_settings(make_project({}).root)


def test_the_root_is_the_nearest_project(make_project):
    root = make_project({"a/tox.ini": "[pytest]", "a/b/c.py": "", "d/setup.cfg": "[flake8]"}).root

    assert (find_root(root / "a/b"), find_root(root / "d")) == (root / "a", root)
