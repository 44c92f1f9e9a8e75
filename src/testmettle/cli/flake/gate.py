"""`mettle flake gate`."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

import click

from testmettle.cli.flake.options import (
    TEST_COMMAND,
    WithTestCommand,
    context_option,
    db_option,
    find_workspace,
    given_facts,
    main_branch_option,
    origin_options,
    repeats_option,
    warn_of_ambiguous,
    warn_of_skipped,
    window_option,
)
from testmettle.cli.output import ExitCode, json_option, say, say_json, warn
from testmettle.model.errors import UserError
from testmettle.model.wording import counted

if TYPE_CHECKING:
    from testmettle.flake.gate.command import Echo
    from testmettle.flake.gate.rules import Gate

_BOTH_WAYS = """\
Let it run the tests:   mettle flake gate FILE ... -- COMMAND
Or pass their status:   status=0; COMMAND || status=$?
                        mettle flake gate FILE ... --exit-code $status"""


@click.command("gate", cls=WithTestCommand)
@click.argument("files", metavar="FILE ... [-- COMMAND]", nargs=-1, required=True)
@click.option("--exit-code", type=int, metavar="N", help="The runner's exit status, if you ran the tests yourself.")
@click.option("--expect", type=click.IntRange(0), metavar="N", help="Fail if the reports have fewer tests.")
@click.option("--partial", is_flag=True, help="This run leaves out some of the main branch's suites on purpose.")
@origin_options
@context_option
@repeats_option
@main_branch_option
@window_option
@db_option
@click.option(
    "--format",
    "form",
    type=click.Choice(["text", "markdown", "github"]),
    help="Markdown fits a pull request's comment. `github` annotates a job, and writes its summary.",
)
@json_option
@click.pass_context
def command(
    context: click.Context,
    /,
    files: tuple[str, ...],
    exit_code: int | None,
    expect: int | None,
    partial: bool,
    main_branch: str | None,
    window_days: int | None,
    db: str | None,
    form: str | None,
    as_json: bool,
    **facts: Any,
) -> None:
    """Exit with 0 only if the tests passed, but for quarantined failures.

    Runs COMMAND and reads the reports that it writes to FILE: files, folders and quoted globs. If the tests have run
    already, give their --exit-code instead. Stores nothing. Describe the run as you do for `flake ingest`.
    """
    from testmettle.flake.gate.check import Request, check
    from testmettle.flake.gate.command import run_command
    from testmettle.flake.quarantine.file import read_quarantine

    if as_json and form:
        raise click.UsageError("Give either --json or --format.")
    words = context.meta[TEST_COMMAND]
    if bool(words) == (exit_code is not None):
        problem = "Give a command or --exit-code, not both." if words else "The gate must know how the runner ended."
        raise UserError(problem, _BOTH_WAYS)
    workspace = find_workspace(db, main_branch=main_branch, window_days=window_days)
    request = Request(files, given_facts(**facts), expect, is_partial=partial)
    if exit_code is None:
        read_quarantine(workspace.root)  # A damaged list should not wait until the tests have run.
        stdout = _echo_to(sys.stderr if as_json or form == "markdown" else sys.stdout)
        finished = run_command(words, files, stdout, _echo_to(sys.stderr), workspace.secrets)
        gate = check(workspace, request, finished)
    else:
        gate = check(workspace, request, exit_code)
    _warn(gate)
    _print(gate, "json" if as_json else form, workspace.root)
    raise SystemExit(ExitCode.FINE if gate.passes else ExitCode.FINDINGS)


def _print(gate: "Gate", form: str | None, root: Path) -> None:
    from testmettle.flake.owners.repository import Repository
    from testmettle.report.flake.gate import gate_annotations, gate_json, gate_lines, gate_markdown

    repository = Repository(root)
    if form == "json":
        say_json(gate_json(gate))
    elif form == "markdown":
        say(gate_markdown(gate, repository))
    elif form == "github":
        click.echo("\n".join(gate_annotations(gate, repository)))
        _add_to_summary(gate_markdown(gate, repository))
    else:
        for line in gate_lines(gate):
            say(*line)


def _add_to_summary(markdown: str) -> None:
    if path := os.environ.get("GITHUB_STEP_SUMMARY"):
        try:
            with open(path, "a", encoding="utf-8") as summary:
                summary.write(f"{markdown}\n\n")
        except OSError as error:  # The gate's verdict stands.
            warn(f"Cannot write the job's summary to {path}: {error.strerror}.")


def _echo_to(stream: TextIO) -> "Echo":
    return lambda data: click.echo(data, stream, nl=False)


def _warn(gate: "Gate") -> None:
    from testmettle.report.flake.quarantine import expiry_warning

    warn_of_skipped(gate.skipped_files)
    warn_of_ambiguous(gate.ambiguous)
    if gate.old_files:
        warn(f"Left out {counted(len(gate.old_files), 'file')} that the command did not write: {gate.old_files[0]}.")
    for entry in gate.expiring:
        warn(expiry_warning(entry, gate.today))
    if gate.history_fault:
        warn(f"{gate.history_fault} So the gate cannot say which failures are new.")
    if not gate.knows_history:
        warn("There is no history here, so a quarantined test that has broken, or a missing suite, goes unseen.")
