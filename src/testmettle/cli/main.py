"""The `mettle` command."""

import errno
import gc
import importlib
import io
import os
import sys

import click

from testmettle.cli.examples import epilog_of
from testmettle.cli.output import QUIET, ExitCode, complain, tell
from testmettle.model.errors import CannotJudge, UserError

# Each is imported when asked for, so no command pays for another's libraries.
COMMANDS = {
    "run": "run",
    "show": "show",
    "suggest": "suggest",
    "apply": "apply",
    "accept": "accept",
    "test": "test",
    "list": "listing",
    "config": "config",
    "session": "session",
    "report": "report",
    "flake": "flake.history",
    "completion": "completion",
}


def _be_quiet(ctx: click.Context, parameter: click.Parameter, is_given: bool) -> None:
    if is_given:
        ctx.meta[QUIET] = True


quiet_option = click.option(
    "-q",
    "--quiet",
    is_flag=True,
    expose_value=False,
    callback=_be_quiet,
    help="Print only results, warnings and errors.",
)


def _furnished(command: click.Command, name: str) -> click.Command:
    """Give a command, and those under it, what all of them have."""
    if not any(parameter.name == "quiet" for parameter in command.params):
        quiet_option(command)
    command.short_help = command.short_help or (command.help or "").strip().partition("\n")[0]  # Or it is cut short.
    command.epilog = command.epilog or epilog_of(name)
    for word, inner in command.commands.items() if isinstance(command, click.Group) else ():
        _furnished(inner, f"{name} {word}")
    return command


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = importlib.import_module(f"testmettle.cli.{COMMANDS[cmd_name]}").command
        return _furnished(command, cmd_name)

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except UserError as error:
            complain(error)
            ctx.exit(ExitCode.CANNOT_JUDGE if isinstance(error, CannotJudge) else ExitCode.BAD_INPUT)
        except KeyboardInterrupt:
            tell("Interrupted.", "yellow")
            ctx.exit(ExitCode.INTERRUPTED)
        except OSError as error:
            # This is how a write fails on Windows once the reader of a pipe has gone, as `head` does.
            if sys.platform == "win32" and (error.errno, error.filename, error.winerror) == (errno.EINVAL, None, None):
                raise BrokenPipeError(errno.EPIPE, error.strerror) from error
            raise


@click.group(
    cls=Commands,
    epilog=epilog_of(""),
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@click.version_option(package_name="testmettle", message="testmettle %(version)s")
@quiet_option
def mettle() -> None:
    """Find out whether your tests fail when the code is wrong, and only then."""


def main() -> None:
    gc.set_threshold(50_000)  # Nearly all that a command builds lasts until its end.
    # Windows would write a report to a file or a pipe in its old code page.
    encoding = "utf-8" if os.name == "nt" and not os.environ.get("PYTHONIOENCODING") else None
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=encoding, errors="backslashreplace")
    mettle(prog_name="mettle")
