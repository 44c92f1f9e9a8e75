"""The `[tool.mettle]` table of `pyproject.toml`."""

import difflib
import os
import re
import shlex
import sys
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec

from testmettle.model.errors import UserError
from testmettle.model.trials import Verdict
from testmettle.project.flake_settings import FlakeSettings

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

Seconds = Annotated[float, msgspec.Meta(gt=0, le=86_400)]
PATH_PATTERN = r"\A[^\x00]+\Z"
PathText = Annotated[str, msgspec.Meta(pattern=PATH_PATTERN)]
VARIABLE_PATTERN = r"\A[^\x00=]+\Z"
TEXT_PATTERN = r"\A[^\x00]*\Z"
Variable = Annotated[str, msgspec.Meta(pattern=VARIABLE_PATTERN)]
Text = Annotated[str, msgspec.Meta(pattern=TEXT_PATTERN)]
CALL_PATTERN = r"\A[\w.*?]+\Z"
CallPattern = Annotated[str, msgspec.Meta(pattern=CALL_PATTERN)]
PATTERN_NAMES = {
    PATH_PATTERN: "a path",
    VARIABLE_PATTERN: "a variable's name",
    TEXT_PATTERN: "text without a null character",
    CALL_PATTERN: "a dotted name such as `metrics.*`, without brackets",
}


class Criteria(msgspec.Struct, frozen=True, forbid_unknown_fields=True, rename="kebab"):
    """What counts as caught. The names are the session file's."""

    test_result: bool = True
    timeout: bool = True
    process_abort: bool = True

    def __post_init__(self) -> None:
        if not self.test_result:
            raise ValueError("a failing test always counts, so `test-result` cannot be false")

    def discounts(self, verdict: Verdict) -> bool:
        """Whether a mutation that was caught this way counts as alive."""
        return not {Verdict.TIMED_OUT: self.timeout, Verdict.CRASHED: self.process_abort}.get(verdict, True)


class Settings(msgspec.Struct, frozen=True, forbid_unknown_fields=True, rename="kebab"):
    source: tuple[PathText, ...] = ()
    exclude: tuple[PathText, ...] = ()
    leave_out: tuple[PathText, ...] = ()
    match: tuple[PathText, ...] = ()
    ignore: tuple[PathText, ...] = ()
    ignore_calls: tuple[CallPattern, ...] = ()
    operators: tuple[str, ...] = ()
    plugins: tuple[PathText, ...] = ()
    functions_only: bool = False
    jobs: Annotated[int, msgspec.Meta(ge=1, le=512)] | None = None
    python: PathText | None = None
    framework: Literal["auto", "pytest", "unittest", "django"] = "auto"
    pytest_args: tuple[Text, ...] = ()
    test_command: tuple[Text, ...] = ()
    env: dict[Variable, Text] = {}
    isolation: Literal["auto", "process"] = "auto"
    skip_failing: bool = False
    fail_under: Annotated[float, msgspec.Meta(ge=0, le=100)] | None = None
    timeout: Seconds | None = None
    memory_limit: Annotated[int, msgspec.Meta(ge=16)] | None = None
    results_dir: PathText = ".mutant/results"
    coverage_criteria: Criteria = Criteria()
    flake: FlakeSettings = FlakeSettings()

    def __post_init__(self) -> None:
        if self.test_command and not self.test_command[0].strip():
            raise ValueError("begin `test-command` with the program to run")
        if self.test_command and self.framework == "pytest":
            raise ValueError('with `framework = "pytest"`, give `pytest-args` and no `test-command`')
        # Another interpreter would import an editable install from the user's folder, and see no mutation.
        if self.test_command and re.search(r"[/\\]python[\d.]*(\.exe)?\Z", self.test_command[0]):
            raise ValueError("begin `test-command` with plain `python`, and name the interpreter in `python`")

    def left_out(self, root: Path) -> list[Path]:
        """Give the files and folders that copies of the project do without."""
        return [Path(os.path.normpath(root / entry.replace("\\", "/"))) for entry in self.leave_out]


FROM_ENVIRONMENT = ("jobs", "python", "framework", "isolation", "timeout", "memory_limit", "results_dir", "fail_under")


def load_settings(root: Path) -> Settings:
    """The environment beats the file."""
    settings = _from_file(root)
    for field in msgspec.structs.fields(Settings):
        variable = f"METTLE_{field.name.upper()}"
        if field.name in FROM_ENVIRONMENT and (text := os.environ.get(variable)):
            try:
                value = msgspec.convert(text, field.type, strict=False)
            except (msgspec.ValidationError, UnicodeError) as error:
                raise UserError(f"{variable} is wrong: {error}.", "Correct it, or unset it.") from error
            settings = msgspec.structs.replace(settings, **{field.name: value})
    return settings


def origins(root: Path) -> dict[str, str]:
    """Where each setting that is not a default comes from, by its dotted key."""
    found: dict[str, str] = {}
    for key, value in _respelled(_table(root / "pyproject.toml"), Settings, "tool.mettle").items():
        keys = [f"{key}.{inner}" for inner in value] if isinstance(value, dict) else [key]
        found |= dict.fromkeys(keys, "pyproject.toml")
    variables = {name.replace("_", "-"): f"METTLE_{name.upper()}" for name in FROM_ENVIRONMENT}
    return found | {key: variable for key, variable in variables.items() if os.environ.get(variable)}


def _table(path: Path) -> Any:
    try:
        document = tomllib.loads(path.read_text("utf-8-sig"))
    except FileNotFoundError:
        return {}
    except (OSError, ValueError, RecursionError) as error:
        raise UserError(f"Cannot read {path}: {error}.", "Save it as valid TOML, in UTF-8.") from error
    tools = document.get("tool")
    tools = tools if isinstance(tools, dict) else {}
    for title in (*document, *(f"tool.{name}" for name in tools)):
        if title != "tool.mettle" and title.lower().removeprefix("tool.") in ("mettle", "testmettle"):
            raise UserError(f"{path} has a table [{title}], which is not read.", "Rename it to [tool.mettle].")
    return tools.get("mettle", {})


def _from_file(root: Path) -> Settings:
    path = root / "pyproject.toml"
    try:
        return msgspec.convert(_respelled(_table(path), Settings, "tool.mettle"), Settings)
    except msgspec.ValidationError as error:
        cause = str(error).replace("`$", "`tool.mettle")
        for pattern, name in PATTERN_NAMES.items():
            cause = cause.replace(f"`str` matching regex {pattern!r}", name)
        raise UserError(
            f"A setting in {path} is wrong: {cause}.",
            "Correct it; docs/reference/settings.md lists each setting's type.",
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
        if key == "test-command" and isinstance(value, str):
            value = _words(value)
        default = fields[key]
        is_table = isinstance(default, msgspec.Struct)
        result[key] = _respelled(value, type(default), f"{title}.{key}") if is_table else value
    return result


def _words(command: str) -> list[str]:
    """No shell runs it, so what only a shell understands is refused."""
    command = command.replace("\N{NO-BREAK SPACE}", " ")  # As when it is copied from a web page.
    try:
        words = shlex.split(command.replace("\\", "\\\\") if os.name == "nt" else command)
    except ValueError as error:
        raise UserError(f"`test-command` cannot be split into words: {error}.", "Write it as a list.") from error
    if words and ("=" in words[0] or {"&&", "||", "|", ";", ">", "2>&1"} & set(words)):
        raise UserError(
            "`test-command` uses a shell's syntax, and no shell runs it.",
            'Put variables in [tool.mettle.env], or write ["sh", "-c", "..."].',
        )
    return words
