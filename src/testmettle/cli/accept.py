"""`mettle accept`."""

from pathlib import Path

import click

from testmettle.cli.completion import complete_mutation
from testmettle.cli.lookup import open_sessions, session_id_option
from testmettle.cli.output import say, tell, warn
from testmettle.model.wording import counted, one_line
from testmettle.report.mutation.sessions import place
from testmettle.results import triage
from testmettle.results.accepted import FILE_NAME, Acceptance
from testmettle.results.mutants import change_text

NAMED = 10  # Past this many, a count reads better than a list.


@click.command("accept")
@click.argument("mutations", nargs=-1, metavar="[MUTATION ...]", shell_complete=complete_mutation)
@click.option("--all", "takes_all", is_flag=True, help="Accept all that the newest run left open.")
@click.option("--reason", metavar="TEXT", help="Why no test should catch them. Required.")
@click.option("--whole", is_flag=True, help="Write one entry for each statement, such as a table, whatever its edits.")
@click.option("--operator", metavar="NAME", help="Write one entry for each subject, for all that this operator edits.")
@click.option("--prune", is_flag=True, help="Remove the entries that the newest run found stale.")
@session_id_option
def command(
    mutations: tuple[str, ...],
    takes_all: bool,
    reason: str | None,
    whole: bool,
    operator: str | None,
    prune: bool,
    session_id: str | None,
) -> None:
    """Record survivors in mettle-accepted.toml, so that only new ones fail a run.

    MUTATION is an id. A place (`cart.py:12`, `cart.py:12-15`), a subject or a path stands for all that is open there.
    """
    if mutations and takes_all:
        raise click.UsageError("Give mutations or `--all`, not both.")
    if not (mutations or takes_all or prune):
        raise click.UsageError("Give the mutations to accept, or `--all`.")
    if (mutations or takes_all) and not (reason or "").strip():
        raise click.UsageError("Say why with `--reason TEXT`: the next reader of the list will want to know.")
    if whole and operator:
        raise click.UsageError("Give `--whole` or `--operator`, not both.")
    past = open_sessions(session_id)
    if mutations or takes_all:
        chosen = triage.choose_all(past) if takes_all else triage.choose(past, mutations, Path.cwd())
        chosen = triage.made_by(chosen, operator) if operator else chosen
        width: triage.Width = "statement" if whole else "operator" if operator else "mutation"
        standing = triage.partly_accepted(past, chosen.mutants) if width == "mutation" else []
        entries = triage.accept(past.root, chosen.mutants, reason or "", width)
        _report(chosen, [entry for entry in entries if entry.is_wide])
        for finding, count in standing[:NAMED]:
            where = place(finding.lead.path, finding.first_line, finding.last_line)
            tell(one_line(f"Still open at {where}: {count:,}. Give that place for an id to accept all of them."))
    if prune:
        pruned = triage.prune(past)
        say(f"Removed {counted(len(pruned), 'stale mutation')} from {FILE_NAME}.")


def _report(chosen: triage.Chosen, wide: list[Acceptance]) -> None:
    if not chosen.mutants:
        say("Nothing is left to accept.")
    elif wide:
        for entry in wide[:NAMED]:
            say(one_line(f"{entry.subject}  {entry.change}"))
        say(f"Accepted {counted(len(wide), 'group')} of mutations in {FILE_NAME}.")
        tell("Commit that file with your code.")
    else:
        for mutant in chosen.mutants if len(chosen.mutants) <= NAMED else ():
            say(one_line(f"{place(mutant.path, mutant.line)}  {mutant.id}  {change_text(mutant)}"))
        say(f"Accepted {counted(len(chosen.mutants), 'mutation')} in {FILE_NAME}.")
        tell("Commit that file with your code.")
    if unsure := sum(not mutant.is_alive for mutant in chosen.mutants):
        warn(f"{unsure:,} of them had no verdict: the tests could not judge.")
    if not chosen.is_complete:
        warn("That run stopped early, so the mutations that it did not try are not accepted.")
