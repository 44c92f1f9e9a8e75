"""Printing and exit statuses. Users' text goes through `printable` on its way out."""

import json
from enum import IntEnum

import click

from testmettle.report.text import printable

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, and nothing else, on standard output.")


class ExitCode(IntEnum):
    FINE = 0
    FINDINGS = 1
    BAD_INPUT = 2
    CANNOT_JUDGE = 3
    INTERRUPTED = 130


def say(text: str = "", colour: str | None = None) -> None:
    """A result, on standard output."""
    click.secho(printable(text), fg=colour)


def tell(text: str, colour: str | None = None) -> None:
    """Progress or a remark, on standard error."""
    click.secho(printable(text), fg=colour, err=True)


def warn(text: str) -> None:
    tell(f"Warning: {text}", "yellow")


def say_json(value: object) -> None:
    click.echo(json.dumps(value, indent=2))
