"""The `mettle` command."""

import importlib
import io
import sys

import click

from testmettle.cli.output import ExitCode, tell
from testmettle.core.errors import CannotJudge, UserError

# Each is imported when asked for, so no command pays for another's libraries.
COMMANDS = {"run": "run", "test": "test", "list": "listing", "config": "config", "session": "session", "flake": "flake"}


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = importlib.import_module(f"testmettle.cli.{COMMANDS[cmd_name]}").command
        return command

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except UserError as error:
            tell(f"Error: {error.problem}", "red")
            tell(f"\n{error.detail.rstrip()}\n\n{error.remedy}" if error.detail.strip() else error.remedy)
            ctx.exit(ExitCode.CANNOT_JUDGE if isinstance(error, CannotJudge) else ExitCode.BAD_INPUT)
        except KeyboardInterrupt:
            tell("Interrupted.")
            ctx.exit(ExitCode.INTERRUPTED)


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="testmettle", message="testmettle %(version)s")
def mettle() -> None:
    """Find out whether your tests fail when the code is wrong, and only then."""


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    mettle(prog_name="mettle")
