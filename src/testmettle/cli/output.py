"""Printing and exit statuses. Nothing goes out that a terminal or a CI system would obey."""

import json
import os
from enum import IntEnum

import click

from testmettle.model.errors import UserError
from testmettle.model.wording import inert, printable

QUIET = "mettle.quiet"

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, and nothing else, on standard output.")


class ExitCode(IntEnum):
    FINE = 0
    FINDINGS = 1
    BAD_INPUT = 2
    CANNOT_JUDGE = 3
    INTERRUPTED = 130


def say(text: str = "", colour: str | None = None) -> None:
    """Print a result, on standard output."""
    click.secho(inert(printable(text)), fg=colour, color=_wants_colour())


def tell(text: str, colour: str | None = None) -> None:
    """Print progress or a remark, on standard error. Under `--quiet`, only one that is worth a colour."""
    if colour or not is_quiet():
        click.secho(inert(printable(text)), fg=colour, err=True, color=_wants_colour())


def is_quiet() -> bool:
    context = click.get_current_context(silent=True)
    return bool(context and context.meta.get(QUIET))


def _wants_colour() -> bool | None:
    """Read the user's wish from the environment. None leaves it to whether the stream is a terminal."""
    if os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb":
        return False
    return True if os.environ.get("FORCE_COLOR", "0") not in ("", "0") else None


def warn(text: str) -> None:
    tell(f"Warning: {text}", "yellow")


def complain(error: UserError) -> None:
    tell(f"Error: {error.problem}", "red")
    advice = f"\n{error.detail.rstrip()}\n\n{error.remedy}" if error.detail.strip() else error.remedy
    click.echo(inert(printable(advice)), err=True)


def say_json(value: object) -> None:
    click.echo(inert(json.dumps(value, indent=2)))
