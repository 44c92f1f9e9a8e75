"""`mettle flake forget` and `mettle flake rename`."""

import click

from testmettle.cli.flake.options import db_option, find_workspace, masked
from testmettle.cli.output import json_option, say, say_json
from testmettle.model.test_ids import spelled_out
from testmettle.model.wording import counted, one_line


def _name(context: click.Context, parameter: click.Parameter, text: str) -> str:
    if not text.strip():
        raise click.BadParameter("it is empty.")
    return spelled_out(masked(context, parameter, text))


def _names(context: click.Context, parameter: click.Parameter, texts: tuple[str, ...]) -> list[str]:
    return [_name(context, parameter, text) for text in texts]


@click.command()
@click.option("--run", "run_ids", metavar="ID", multiple=True, help="A run's id. Repeat it for more.")
@click.option("--test", "tests", metavar="TEST", multiple=True, callback=_names, help="As for `flake show`. Likewise.")
@db_option
@json_option
def forget(run_ids: tuple[str, ...], tests: list[str], db: str | None, as_json: bool) -> None:
    """Remove a run, or a test's results so far, from the history.

    They stay removed in every history that takes in this one's bundle.
    """
    from testmettle.flake import corrections

    if not run_ids and not tests:
        raise click.UsageError("Give --run or --test.")
    done = corrections.forget(find_workspace(db), run_ids, tests)
    if as_json:
        say_json({"run_ids": done.run_ids, "test_ids": done.test_ids})
        return
    for run_id in done.run_ids:
        say(f"Forgot run {one_line(run_id)}.")
    for test_id in done.test_ids:
        say(f"Forgot the results of {one_line(test_id)}.")


@click.command()
@click.argument("old", callback=_name)
@click.argument("new", callback=_name)
@click.option("--part", is_flag=True, help="Replace OLD with NEW in every id that has it, as after moving a class.")
@db_option
@json_option
def rename(old: str, new: str, part: bool, db: str | None, as_json: bool) -> None:
    """Carry a test's history and quarantine over to its new name.

    OLD names a test as for `flake show`. NEW is a whole id, a pytest node id, or only the test's new name.
    """
    from testmettle.flake import corrections

    done = corrections.rename(find_workspace(db), old, new, is_part=part)
    if as_json:
        tests = [{"old": before.test_id, "new": after.test_id} for before, after in done.tests.items()]
        say_json({"tests": tests, "quarantine": [entry.test for entry in done.entries]})
        return
    for before, after in done.tests.items():
        say(f"Renamed {one_line(before.test_id)} to {one_line(after.test_id)}.")
    if done.entries:
        say(f"Changed the quarantine of {counted(len(done.entries), 'test')}. Commit mettle-quarantine.toml.")
