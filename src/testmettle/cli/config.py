"""`mettle config`: the settings in force."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click
import msgspec

from testmettle.cli.output import json_option, say, say_json
from testmettle.project.root import find_root
from testmettle.project.settings import load_settings

# Up to the last `@`, since people do not escape the ones in a password.
PASSWORD = re.compile(r"(://[^:/]*:).*(?=@)", re.DOTALL)
PASSWORD_PARAMETER = re.compile(r"([?&;][\w-]*(?:password|passwd|pwd|secret|token)=)[^&]*", re.IGNORECASE)


@click.command("config")
@json_option
def command(as_json: bool) -> None:
    """Show the settings in force: the environment, over [tool.mettle] in pyproject.toml, over the defaults."""
    root = find_root(Path.cwd())
    settings = _without_passwords(msgspec.to_builtins(load_settings(root)))
    if as_json:
        say_json({"root": str(root), "settings": settings})
        return
    say(f"# The project's root is {root}")
    for line in _as_toml(settings, "tool.mettle"):
        say(line)


def _without_passwords(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_passwords(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_without_passwords(item) for item in value]
    if isinstance(value, str):
        return PASSWORD.sub(r"\1***", PASSWORD_PARAMETER.sub(r"\1***", value))
    return value


def _as_toml(table: dict[str, Any], title: str) -> Iterator[str]:
    yield ""
    yield f"[{title}]"
    for key, value in table.items():
        if value is None:
            yield f"# {key} is not set"
        elif not isinstance(value, dict):
            yield f"{key} = {json.dumps(value, ensure_ascii=False)}"
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _as_toml(value, f"{title}.{key}")
