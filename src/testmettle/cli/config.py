"""`mettle config`: the settings in force."""

from pathlib import Path

import click
import msgspec

from testmettle.cli import options
from testmettle.cli.output import json_option, say, say_json
from testmettle.model.errors import UserError
from testmettle.pool.interpreter import choose_python
from testmettle.pool.pool import usable_cores
from testmettle.project.root import find_root
from testmettle.project.settings import Settings, load_settings, origins
from testmettle.report.settings import all_origins, as_toml, without_secrets


@click.command("config")
@options.python_option
@json_option
def command(python: str | None, as_json: bool) -> None:
    """Show the settings in force, and where each came from. Secrets are hidden."""
    root = find_root(Path.cwd())
    settings, sources = load_settings(root), origins(root)
    if python:
        settings, sources["python"] = msgspec.structs.replace(settings, python=python), "--python"
    values = without_secrets(msgspec.to_builtins(settings))
    sources = all_origins(values, sources)
    found, remarks = _found(root, settings)
    if as_json:
        say_json({"root": str(root), "settings": values, "origins": sources, "found": found})
        return
    say(f"# The project's root is {root}")
    for line in as_toml(values, {key: origin + remarks.get(key, "") for key, origin in sources.items()}):
        say(line)


def _found(root: Path, settings: Settings) -> tuple[dict[str, object], dict[str, str]]:
    """What a run would use for the settings that depend on the machine, and a remark on each."""
    jobs = settings.jobs or usable_cores()
    remarks = {} if settings.jobs else {"jobs": f": {jobs}, the usable cores"}
    try:
        python, origin = choose_python(root, settings.python, needs_pytest=not settings.test_command)
    except UserError as error:
        return {"jobs": jobs, "python": None}, remarks | {"python": f". {error.problem}"}
    return {"jobs": jobs, "python": python}, remarks | {
        "python": f": {python}" + ("" if settings.python else f", {origin}")
    }
