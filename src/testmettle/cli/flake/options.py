"""What several flake commands share."""

import os
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import click

from testmettle.cli.output import warn
from testmettle.model.secrets import Secrets
from testmettle.model.test_ids import spelled_out
from testmettle.model.wording import counted, one_line
from testmettle.project.flake_settings import MOST_DAYS

if TYPE_CHECKING:
    from testmettle.flake.origin import Given
    from testmettle.flake.workspace import Workspace

TEST_COMMAND = "mettle.test_command"
DAYS = click.IntRange(1, MOST_DAYS)

db_option = click.option(
    "--db", metavar="URL", help="The history: a PostgreSQL URL or an SQLite file. [env: METTLE_DB]"
)
main_branch_option = click.option("--main-branch", metavar="NAME", help="[default: the repository's default branch]")
window_option = click.option(
    "--window-days", type=DAYS, metavar="N", help='How far "lately" reaches back from the newest run. [default: 30]'
)


class WithTestCommand(click.Command):
    """Keeps the words after `--` apart, which click would add to the files."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        end = args.index("--") if "--" in args else len(args)
        ctx.meta[TEST_COMMAND] = args[end + 1 :]
        return super().parse_args(ctx, args[:end])


def masked(_context: click.Context, _parameter: click.Parameter, value: Any) -> Any:
    """Mask what a user types as reports are masked, so that a name with a secret in it finds its test."""
    mask = Secrets.of(os.environ).mask
    return tuple(map(mask, value)) if isinstance(value, tuple) else value and mask(value)


def _labels(context: click.Context, option: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str]:
    labels: dict[str, str] = {}
    for pair in masked(context, option, pairs):
        name, _, value = (part.strip() for part in pair.partition("="))
        if not name or "=" not in pair:
            raise click.BadParameter(f"{pair!r} is not KEY=VALUE, as in os=linux.")
        if labels.setdefault(name, value) != value:
            raise click.BadParameter(f"{name!r} is given two values. Keep one.")
    return {name: value for name, value in labels.items() if value}  # A matrix may leave a variable unset.


context_option = click.option(
    "--context", "labels", metavar="KEY=VALUE", multiple=True, callback=_labels, help="A label, such as os=linux."
)


repeats_option = click.option(
    "--repeats-are-retries", is_flag=True, help="A name that a report repeats is another attempt at one test."
)


def origin_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add the flags that say which run the reports are of."""
    options = [
        click.option("--run-id", metavar="ID", help="Names the run. Jobs that share one ran side by side."),
        click.option("--revision", metavar="R", help="The commit that was tested."),
        click.option("--branch", metavar="B", help="Its branch."),
        click.option(
            "--suite", metavar="S", callback=masked, help="The suite of every test. [default: as each report names it]"
        ),
    ]
    for option in reversed(options):
        command = option(command)
    return command


def given_facts(labels: dict[str, str], repeats_are_retries: bool, **texts: str | None) -> "Given":
    from testmettle.flake.origin import Given

    facts = {name: (text or "").strip() or None for name, text in texts.items()}
    facts["suite"] = facts["suite"] and spelled_out(facts["suite"])
    return Given(labels=labels, repeats_are_retries=repeats_are_retries, **facts)


def find_workspace(db: str | None, **flags: object) -> "Workspace":
    from testmettle.flake.workspace import Workspace

    return Workspace.find(db, **flags)


def warn_of_skipped(files: dict[str, str]) -> None:
    for name, reason in files.items():
        warn(f"Skipped {name}, which {reason}.")


def warn_of_ambiguous(test_ids: Sequence[str]) -> None:
    if test_ids:
        warn(
            f"{first_of(test_ids)} failed and passed under one name in a report. That may be two tests, so the "
            "failure stands. Give each test a name of its own, or pass --repeats-are-retries if your runner lists "
            "retries this way."
        )


def first_of(test_ids: Sequence[str]) -> str:
    """Name the first test, and count the others."""
    others = f" and {counted(len(test_ids) - 1, 'other test')}" if len(test_ids) > 1 else ""
    return one_line(test_ids[0]) + others
