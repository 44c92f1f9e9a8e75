"""The `[tool.mettle]` table of `pyproject.toml`."""

import difflib
import os
import sys
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec

from testmettle.core.errors import UserError
from testmettle.project.flake_settings import FlakeSettings

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

Seconds = Annotated[float, msgspec.Meta(gt=0, le=86_400)]
PATH_PATTERN = r"\A[^\x00]+\Z"
PathText = Annotated[str, msgspec.Meta(pattern=PATH_PATTERN)]


class Settings(msgspec.Struct, frozen=True, forbid_unknown_fields=True, rename="kebab"):
    source: tuple[PathText, ...] = ()
    exclude: tuple[PathText, ...] = ()
    operators: tuple[str, ...] = ()
    functions_only: bool = False
    jobs: Annotated[int, msgspec.Meta(ge=1, le=512)] | None = None
    python: PathText | None = None
    pytest_args: tuple[str, ...] = ()
    test_command: tuple[str, ...] = ()
    env: dict[str, str] = {}
    isolation: Literal["auto", "process"] = "auto"
    skip_failing: bool = False
    fail_under: Annotated[float, msgspec.Meta(ge=0, le=100)] | None = None
    timeout: Seconds | None = None
    memory_limit: Annotated[int, msgspec.Meta(ge=16)] | None = None
    results_dir: PathText = ".mutant/results"
    flake: FlakeSettings = FlakeSettings()


FROM_ENVIRONMENT = ("jobs", "python", "isolation", "timeout", "memory_limit", "results_dir", "fail_under")


def load_settings(root: Path) -> Settings:
    """The environment beats the file."""
    settings = _from_file(root)
    for field in msgspec.structs.fields(Settings):
        variable = f"METTLE_{field.name.upper()}"
        if field.name in FROM_ENVIRONMENT and (text := os.environ.get(variable)):
            try:
                value = msgspec.convert(text, field.type, strict=False)
            except msgspec.ValidationError as error:
                raise UserError(f"{variable} is wrong: {error}.", "Correct it, or unset it.") from error
            settings = msgspec.structs.replace(settings, **{field.name: value})
    return settings


def _from_file(root: Path) -> Settings:
    path = root / "pyproject.toml"
    try:
        document = tomllib.loads(path.read_text("utf-8-sig"))
    except FileNotFoundError:
        return Settings()
    except (OSError, ValueError, RecursionError) as error:
        raise UserError(f"Cannot read {path}: {error}.", "Save it as valid TOML, in UTF-8.") from error
    tools = document.get("tool")
    tools = tools if isinstance(tools, dict) else {}
    if "testmettle" in tools:
        raise UserError(f"{path} has a table [tool.testmettle], which is not read.", "Rename it to [tool.mettle].")
    table = tools.get("mettle", {})
    try:
        return msgspec.convert(_respelled(table, Settings, "tool.mettle"), Settings)
    except msgspec.ValidationError as error:
        cause = str(error).replace(f"`str` matching regex {PATH_PATTERN!r}", "a path").replace("`$", "`tool.mettle")
        raise UserError(
            f"A setting in {path} is wrong: {cause}.",
            "Correct it; docs/settings.md lists each setting's type.",
        ) from error


def _respelled(table: Any, kind: type[msgspec.Struct], title: str) -> Any:
    """Accept `_` for `-` in keys, and refuse unknown ones with a suggestion."""
    if not isinstance(table, dict):
        return table
    fields = {field.encode_name: field.default for field in msgspec.structs.fields(kind)}
    result = {}
    for written, value in table.items():
        key = written.replace("_", "-")
        if key not in fields:
            close = difflib.get_close_matches(key.lower(), fields, n=1)
            raise UserError(
                f"Unknown setting `{written}` in [{title}] of pyproject.toml.",
                f"Did you mean `{close[0]}`?" if close else f"Remove it. The settings are: {', '.join(fields)}.",
            )
        if key in result:
            raise UserError(f"`{key}` is set twice in [{title}] of pyproject.toml.", "Remove one of them.")
        default = fields[key]
        is_table = isinstance(default, msgspec.Struct)
        result[key] = _respelled(value, type(default), f"{title}.{key}") if is_table else value
    return result
