"""Settings that change a run, the choice of Python, and the command line's manners."""

import re
import sys
import venv
from pathlib import Path

import click
import msgspec
import pytest

from testmettle.cli.main import mettle
from testmettle.pool import interpreter
from testmettle.project.settings import Settings


def test_patterns_choose_subjects_and_calls(make_project):
    settings = "match = ['shop*']\nignore = ['*.__repr__']\nignore-calls = ['metrics.*']\njobs = 1"
    source = """
        class Cart:
            def __repr__(self):
                return str(1)

            def add(self):
                self.metrics.count(2)
                use(3)
    """
    project = make_project({"pyproject.toml": f"[tool.mettle]\n{settings}", "shop.py": source, "other.py": "A = 4"})

    found = project.mettle("list", "mutations", "--json").json

    assert {(one["expression"], one["line"]) for one in found} == {("shop:Cart.add", 7)}


def test_a_crash_counts_only_if_the_criteria_say_so(make_project):
    settings = """
        [tool.mettle]
        operators = ["shift_boundary"]
        results-dir = "out"
        coverage-criteria = {process-abort = false}
        env = {LEVEL = "0"}
    """
    source = "import os\ndef check(level):\n    if level > 0:\n        os._exit(9)"
    test = "import os, fuse\ndef test_check():\n    fuse.check(int(os.environ['LEVEL']))"
    project = make_project({"pyproject.toml": settings, "fuse.py": source, "test_fuse.py": test})

    result = project.mettle("run", "-j1")

    assert result.exit_code == 1
    assert "The tests crashed, which `coverage-criteria` does not count as caught." in result.stdout
    assert len(list((project.root / "out").glob("*.json"))) == 1


def test_config_says_where_each_value_came_from(make_project):
    text = "[tool.mettle]\njobs = 3\ntimeout = 2\nenv = {API_TOKEN = 'hush', MODE = 'test'}"
    project = make_project({"pyproject.toml": text})

    shown = project.mettle("config", "--json", "--python", sys.prefix, env={"METTLE_JOBS": "5"}).json

    origins = [shown["origins"][key] for key in ("python", "jobs", "timeout", "env.MODE", "isolation")]
    assert origins == ["--python", "METTLE_JOBS", "pyproject.toml", "pyproject.toml", "default"]
    assert (shown["settings"]["jobs"], shown["settings"]["env"]) == (5, {"API_TOKEN": "***", "MODE": "test"})


def test_config_hides_the_secrets_among_pytests_arguments_and_nothing_else(make_project):
    text = "[tool.mettle]\npytest-args = ['--api-token', 'hush', '--password=hush', '-k', 'token', '--tb', 'no']"

    shown = make_project({"pyproject.toml": text}).mettle("config", "--json").json["settings"]["pytest-args"]

    assert shown == ["--api-token", "***", "--password=***", "-k", "token", "--tb", "no"]


def test_every_setting_is_documented():
    page = (Path(__file__).parents[2] / "docs" / "reference" / "settings.md").read_text()
    keys = {field.encode_name for field in msgspec.structs.fields(Settings)}

    assert keys - set(re.findall(r"^\| `([\w-]+)", page, re.MULTILINE)) == set()


@pytest.mark.parametrize(
    ("with_pytest", "mettle_has_pytest", "chosen"),
    [
        ([".venv"], True, ".venv"),
        ([".venv", "active"], True, ".venv"),
        ([".venv", "active"], False, "active"),
        (["venv"], False, "venv"),
        (["active"], True, "active"),
        ([], True, ".venv"),
    ],
)
def test_the_python_that_can_run_the_tests_is_found(tmp_path, monkeypatch, with_pytest, mettle_has_pytest, chosen):
    for name in (".venv", "venv", "active"):
        venv.create(tmp_path / name, symlinks=True)
    for name in with_pytest:
        (next((tmp_path / name).glob("lib/*/site-packages")) / "pytest").mkdir()
    monkeypatch.setenv("VIRTUAL_ENV", str(tmp_path / "active"))
    monkeypatch.delenv("UV_PROJECT_ENVIRONMENT", raising=False)
    monkeypatch.setitem(sys.modules, "pytest", pytest if mettle_has_pytest else None)

    found = interpreter.choose_python(tmp_path, None).path

    assert found == str(tmp_path / chosen / "bin" / "python")


def commands(group, context, name="mettle"):
    yield name, group
    for word in group.list_commands(context) if isinstance(group, click.Group) else ():
        yield from commands(group.get_command(context, word), context, f"{name} {word}")


def test_each_command_has_an_example_whose_options_exist():
    known = dict(commands(mettle, click.Context(mettle)))

    for name, command in known.items():
        examples = re.findall(r"mettle [^#|)\n]*", command.epilog or "")
        assert any(example.startswith(name) for example in examples), name
        for example in examples:
            owner = known[max(filter(example.startswith, known), key=len)]
            options = {option for parameter in owner.params for option in parameter.opts}
            assert options >= set(re.findall(r" (--?[a-z-]+)", example.partition(" -- ")[0])), example


def test_no_color_beats_forced_colour(voting):
    assert "\x1b[" in voting.mettle("show", voting.boundary, env={"FORCE_COLOR": "1", "NO_COLOR": ""}).stdout
    assert "\x1b[" not in voting.mettle("show", voting.boundary, env={"FORCE_COLOR": "1", "NO_COLOR": "1"}).output


def test_bash_completes_an_id(voting):
    script = f"""
        PATH="{Path(sys.executable).parent}:$PATH"
        eval "$(mettle completion bash)"
        COMP_WORDS=(mettle show {voting.boundary[:4]}) COMP_CWORD=2
        _mettle_completion mettle
        echo "${{COMPREPLY[@]}}"
    """

    assert voting.run("bash", "-c", script).stdout.split() == [voting.boundary]
