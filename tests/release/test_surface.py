"""All that users rely on, as it really is, against the list of what has been promised."""

import dataclasses
import inspect
import re
from pathlib import Path
from types import SimpleNamespace

import click
import msgspec

import testmettle
from testmettle import pytest_plugin
from testmettle.cli.main import mettle
from testmettle.cli.output import ExitCode
from testmettle.mutation.operators import OPERATORS
from testmettle.project.settings import FROM_ENVIRONMENT, Settings
from testmettle.results.sampling import Estimate
from testmettle.worker.hooks import Hooks

LIST = Path(__file__).with_name("surface.txt")
VARIABLE = re.compile(r'"(METTLE_[A-Z_]+|GITLAB_TOKEN|GITHUB_STEP_SUMMARY|NO_COLOR|FORCE_COLOR)"')
BETWEEN_OUR_PROCESSES = {"METTLE_STARTED_BY", "METTLE_TRIAL_PLUGINS"}
# The keys of these objects are data: routes taken, users' labels, settings.
FREE_KEYS = {"routes", "examples", "settings", "origins", "context", "tied_to", "passes_with", "fails_with"}
REFUND = "tests/test_billing.py::test_refund"
# In an order in which each has something to show.
JSON_COMMANDS = {
    "run": "--matrix",
    "suggest": "",
    "show": "22a28905",
    "test": "",
    "list subjects": "",
    "list mutations": "",
    "list tests": "",
    "list operators": "",
    "config": "",
    "report": "--format markdown",
    "session list": "",
    "session show": "--verbose",
    "session subject": "--verbose",
    "session merge": "{session}",
    "session gc": "",
    "flake ingest": "retried.xml --revision 2 --branch topic",
    "flake hunt": f"{REFUND} --rounds 2",
    "flake repeat": "again.xml --times 2 -- cp retried.xml again.xml",
    "flake quarantine add": f"{REFUND} --reason race --no-cost",
    "flake quarantine list": "",
    "flake quarantine propose": "--dry-run",
    "flake list": "",
    "flake show": REFUND,
    "flake gate": "red.xml --exit-code 1",
    "flake report": "-o -",
    "flake publish": "",
    "flake pull": "",
    "flake rename": "test_checkout test_pay",
    "flake forget": "--test test_pay",
    "flake prune": "",
}


def require_listed(found, is_json):
    lines = [line for line in LIST.read_text("utf-8").splitlines() if line and not line.startswith("#")]
    listed = {line for line in lines if line.startswith("json ") == is_json}
    gone, new = ("\n".join(sorted(some)) for some in (listed - set(found), set(found) - listed))
    complaints = {
        "Removing these breaks compatibility, for users' scripts and settings rely on them": gone,
        f"These are new. Document them, and list them in {LIST.name}, which keeps them for good": new,
    }
    assert not gone + new, "\n".join(f"{complaint}:\n{some}" for complaint, some in complaints.items() if some)


def commands(command=mettle, name="mettle"):
    yield name, command
    context = click.Context(command)
    for word in command.list_commands(context) if isinstance(command, click.Group) else ():
        yield from commands(command.get_command(context, word), f"{name} {word}")


def command_line():
    for name, command in commands():
        yield f"command {name}"
        for parameter in command.params:
            flags = parameter.opts if isinstance(parameter, click.Option) else ["ARGUMENT"]
            yield from (f"command {name} {flag}" for flag in flags)
            yield from (f"command {name} {flags[-1]} {choice}" for choice in getattr(parameter.type, "choices", ()))
    yield from (f"exit {code.value} {code.name.lower()}" for code in ExitCode)


def settings(kind=Settings, prefix=""):
    for field in msgspec.structs.fields(kind):
        if isinstance(field.default, msgspec.Struct):
            yield from settings(type(field.default), f"{prefix}{field.encode_name}.")
        else:
            yield f"setting {prefix}{field.encode_name}"


def variables():
    code = "".join(path.read_text("utf-8") for path in Path(testmettle.__file__).parent.rglob("*.py"))
    names = {*VARIABLE.findall(code), *(f"METTLE_{name.upper()}" for name in FROM_ENVIRONMENT)}
    return [f"variable {name}" for name in names - BETWEEN_OUR_PROCESSES]


def extensions():
    yield from (f"operator {name}" for name in OPERATORS)
    for name, hook in inspect.getmembers(Hooks, inspect.isfunction):
        yield f"hook {name}"
        yield from (f"hook {name} {argument}" for argument in list(inspect.signature(hook).parameters)[1:])
    flags = []
    group = SimpleNamespace(addoption=lambda *names, **_: flags.extend(names))
    pytest_plugin.pytest_addoption(SimpleNamespace(getgroup=lambda *_: group))
    yield from (f"pytest {flag}" for flag in flags)


def api():
    for name in testmettle.__all__:
        value = getattr(testmettle, name)
        properties = [key for key, member in vars(value).items() if isinstance(member, property)]
        yield f"api {name}"
        yield from (f"api {name} {part}" for part in (*inspect.signature(value).parameters, *properties))


def keys(value, prefix=""):
    for item in value if isinstance(value, list) else ():
        yield from keys(item, f"{prefix}[]")
    for key, item in value.items() if isinstance(value, dict) else ():
        yield f"{prefix}.{key}"
        yield from keys(item, f"{prefix}.{key}") if key not in FREE_KEYS else ()


def test_commands_settings_and_names_are_as_listed():
    require_listed([*command_line(), *settings(), *variables(), *extensions(), *api()], is_json=False)


def test_every_command_with_json_is_tried():
    with_json = {name for name, command in commands() if any("--json" in one.opts for one in command.params)}

    assert with_json == {f"mettle {name}" for name in JSON_COMMANDS}


def test_json_keys_are_as_listed(shipping, gitlab):
    [session] = shipping.root.glob(".mutant/results/*.json")
    # Only a run that its budget cuts short has an estimate, and that would be a matter of timing.
    found = [f"json run .estimate.{field.name}" for field in dataclasses.fields(Estimate)]

    for name, arguments in JSON_COMMANDS.items():
        words = [word.format(session=session) for word in f"{name} --json {arguments}".split()]
        result = shipping.mettle(*words, env=gitlab.job if name in ("flake publish", "flake pull") else None)
        assert result.exit_code in (0, 1), result.output
        found += [f"json {name} {key}" for key in keys(result.json)]
    found += [f"json run {key}" for key in keys(shipping.mettle("run", "--since", "HEAD", "--json").json)]

    require_listed(found, is_json=True)
