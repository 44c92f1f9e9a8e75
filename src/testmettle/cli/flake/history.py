"""`mettle flake`. Each command imports its action itself, so that `--help` loads no database library."""

import dataclasses
import gc
import sys
from functools import partial
from typing import TYPE_CHECKING, Any

import click
import msgspec

from testmettle.cli.flake import corrections, gate, hunt, listing, quarantine, repeat, report
from testmettle.cli.flake.options import (
    DAYS,
    context_option,
    db_option,
    find_workspace,
    given_facts,
    main_branch_option,
    masked,
    origin_options,
    repeats_option,
    warn_of_ambiguous,
    warn_of_skipped,
    window_option,
)
from testmettle.cli.output import json_option, say, say_json, tell, warn
from testmettle.model.wording import counted, inert
from testmettle.project.saving import place_for, save

if TYPE_CHECKING:
    from testmettle.flake.publish import Transfer

url_option = click.option("--url", metavar="URL", help="The GitLab server. [default: the job's own]")
project_option = click.option("--project", metavar="ID", help="The project's id or path. [default: the job's own]")


@click.group("flake")
@click.pass_context
def command(context: click.Context) -> None:
    """Keep a history of test runs, and tell flaky tests from broken ones."""
    # These commands make millions of small objects and few cycles. The usual pace of collection adds a third.
    context.call_on_close(partial(gc.set_threshold, *gc.get_threshold()))
    gc.set_threshold(200_000)


@command.command()
@click.argument("files", metavar="FILE ...", nargs=-1, required=True)
@origin_options
@click.option("--link", metavar="URL", help="The run's page in your CI system.")
@context_option
@repeats_option
@db_option
@json_option
def ingest(files: tuple[str, ...], db: str | None, as_json: bool, **facts: Any) -> None:
    """Add test reports to the history.

    Takes files, folders and globs of JUnit XML, most runners' own reports, and flake-history bundles. What
    the flags leave unsaid comes from the CI's variables, else from git.
    """
    from testmettle.flake import ingest
    from testmettle.report.flake.text import LABEL_REMEDY, counts_line, run_line

    done = ingest.ingest(find_workspace(db), files, given_facts(**facts))
    warn_of_ambiguous(done.ambiguous)
    warn_of_skipped(done.skipped_files)
    if done.runs and done.edited:
        warn(
            f"{done.edited[0]} differs from the commit, so this run proves nothing about that commit. "
            "If the edit does not matter, pass --revision."
        )
    if done.runs and not done.runs[0].revision:
        warn("The revision is unknown, so only a retry in this run can show flakiness. Pass --revision.")
    if done.disputed_tests:
        warn(
            f"{counted(done.disputed_tests, 'test')} passed in one job or report and failed in another. {LABEL_REMEDY}"
        )
    if as_json:
        stored = {"run_ids": [run.run_id for run in done.runs], "new_runs": len(done.runs) + done.imported_runs}
        say_json(msgspec.structs.asdict(done.counts) | stored | {"skipped_files": list(done.skipped_files)})
        return
    say(counts_line(done.counts))
    for run in done.runs:
        say(f"Stored run {run_line(run)}.")
    if done.imported_runs:
        say(f"Imported {counted(done.imported_runs, 'run')}.")
    elif done.is_cached:
        say("No test ran, so nothing was stored: every result came from the runner's cache.")
    elif not done.runs:
        say("The history had all of this already.")


@command.command()
@click.argument("test", callback=masked)
@main_branch_option
@window_option
@db_option
@json_option
def show(test: str, as_json: bool, **options: Any) -> None:
    """Show one test's status and the evidence for it.

    TEST is an id from `flake list`, a pytest node id, or a part of an id that only one test has.
    """
    from testmettle.flake import queries
    from testmettle.report.flake.as_json import detail_json
    from testmettle.report.flake.gather_notes import notes_for
    from testmettle.report.flake.text import show_lines

    workspace = find_workspace(**options)
    notes = notes_for(workspace.root, queries.stored_findings(workspace))
    history, detail = queries.show_test(workspace, test, hunted=[finding.test for finding in notes.findings])
    found = detail.summary.test
    if as_json:
        say_json(detail_json(history, detail) | notes.json(found))
    else:
        for line in show_lines(history, detail, notes.on_all([found], with_commands=True)):
            say(*line)
    listing.check_main_branch(history)


@command.command()
@click.option("--days", "retention_days", type=DAYS, metavar="N", help="How many days to keep. [default: 90]")
@db_option
@json_option
def prune(as_json: bool, **options: Any) -> None:
    """Forget runs that are older than the retention."""
    from testmettle.flake import queries

    workspace = find_workspace(**options)
    pruned = queries.prune(workspace)
    if as_json:
        say_json(dataclasses.asdict(pruned))
    else:
        age = counted(workspace.settings.retention_days, "day")
        say(f"Removed {counted(pruned.runs_removed, 'run')} older than {age}, and kept {pruned.runs_kept:,}.")


@command.command()
@click.option("-o", "--output", metavar="PATH", default="-", help="A file or a folder. [default: standard output]")
@main_branch_option
@window_option
@db_option
def bundle(output: str, **options: Any) -> None:
    """Write the history as GitLabViz's flake-history bundle."""
    from testmettle.flake import queries

    workspace = find_workspace(**options)
    pieces = queries.bundle(workspace)
    if output == "-":
        sys.stdout.writelines(map(inert, pieces))
    else:
        path = place_for(output, "bundle.json", filter(None, [workspace.address.file]))
        save(pieces, path)
        tell(f"Wrote {path}.")


@command.command()
@url_option
@project_option
@main_branch_option
@window_option
@db_option
@json_option
def publish(url: str | None, project: str | None, as_json: bool, **options: Any) -> None:
    """Upload the bundle to GitLab's package registry, where GitLabViz finds it.

    The token is METTLE_GITLAB_TOKEN, else GITLAB_TOKEN, else the job's own.
    """
    from testmettle.flake.publish import connect, publish

    done = publish(find_workspace(**options), connect(url, project))
    deleted = f", and deleted {counted(done.deleted, 'old version')}" if done.deleted else ""
    _report(
        done, as_json, f"Published version {done.published}{deleted}.", version=done.published, deleted=done.deleted
    )


@command.command()
@url_option
@project_option
@db_option
@json_option
def pull(url: str | None, project: str | None, db: str | None, as_json: bool) -> None:
    """Merge the bundles in GitLab's package registry into the history.

    The token is METTLE_GITLAB_TOKEN, else GITLAB_TOKEN, else the job's own.
    """
    from testmettle.flake.publish import connect, pull

    done = pull(find_workspace(db), connect(url, project))
    found = f"Pulled {counted(done.new_runs, 'new run')} from {counted(len(done.merged), 'version')}."
    _report(done, as_json, found if done.merged else "Nothing has been published yet.")


def _report(transfer: "Transfer", as_json: bool, sentence: str, **fields: object) -> None:
    for warning in transfer.warnings:
        warn(warning)
    if as_json:
        say_json({"new_runs": transfer.new_runs, "versions_merged": len(transfer.merged)} | fields)
    else:
        say(sentence)


command.add_command(listing.command)
command.add_command(hunt.command)
command.add_command(repeat.command)
command.add_command(report.command)
command.add_command(quarantine.quarantine)
command.add_command(gate.command)
command.add_command(corrections.forget)
command.add_command(corrections.rename)
