"""`mettle completion`, and what the shell is offered for our own kinds of argument."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click
from click.shell_completion import CompletionItem, get_completion_class

from testmettle.model.errors import UserError
from testmettle.model.wording import printable

if TYPE_CHECKING:
    from testmettle.results.mutants import Mutant

MOST_OFFERED = 200  # Nobody reads a longer list, and a shell is slow to draw it.


@click.command("completion")
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def command(context: click.Context, shell: str) -> None:
    """Print the script that completes commands, options, subjects and ids in your shell."""
    kind = get_completion_class(shell)
    assert kind
    click.echo(kind(context.find_root().command, {}, "mettle", "_METTLE_COMPLETE").source())


def complete_mutation(context: click.Context, parameter: click.Parameter, start: str) -> list[CompletionItem]:
    found = [one for one in _latest() if one.id.startswith(start) and not one.is_caught][:MOST_OFFERED]
    return [CompletionItem(one.id, help=printable(f"{one.path}:{one.line}").replace("\n", " ")) for one in found]


def complete_target(context: click.Context, parameter: click.Parameter, start: str) -> list[CompletionItem]:
    """Offer modules and ids from the newest run; where none fits, the shell's own files."""
    names = {name for one in _latest() for name in _names(one, start) if name.startswith(start)} if start else set()
    offered = [CompletionItem(name) for name in sorted(names)[:MOST_OFFERED] if name.isprintable()]
    return offered or [CompletionItem(start, type="file")]


def complete_operator(context: click.Context, parameter: click.Parameter, start: str) -> list[str]:
    from testmettle.mutation.operators import OPERATORS, SETS

    return [name for name in (*SETS, *OPERATORS) if name.startswith(start)]


def _names(mutant: "Mutant", start: str) -> Iterator[str]:
    yield mutant.expression if ":" in start else mutant.expression.partition(":")[0]
    if mutant.is_open:
        yield mutant.id


def _latest() -> "list[Mutant]":
    from testmettle.project.root import find_root
    from testmettle.project.settings import load_settings
    from testmettle.results.lookup import PastSessions

    try:
        root = find_root(Path.cwd())
        return PastSessions(root, load_settings(root), lambda damage: None).latest(lambda mutant: True)
    except UserError:  # An error would land in the middle of the user's line.
        return []
