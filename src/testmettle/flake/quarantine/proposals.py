"""`mettle flake quarantine propose`: edits the list to follow the history."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from testmettle.flake.history import AttemptsByColumn, History, Series
from testmettle.flake.model import FAILED, SKIPPED
from testmettle.flake.owners.repository import Repository
from testmettle.flake.quarantine.commands import editing, is_in_source, reviews_of
from testmettle.flake.quarantine.edits import edited
from testmettle.flake.quarantine.entries import Entry
from testmettle.flake.quarantine.file import read_quarantine
from testmettle.flake.quarantine.patterns import pattern_of
from testmettle.flake.quarantine.review import Reviewed, is_missed
from testmettle.flake.status.proofs import find_disagreements
from testmettle.flake.status.rules import Judgement, judge
from testmettle.flake.store.database import reading
from testmettle.flake.store.findings import read_findings
from testmettle.flake.store.load import Loader
from testmettle.flake.workspace import Workspace
from testmettle.model.findings import Finding
from testmettle.model.test_ids import endings, node_ending
from testmettle.model.wording import counted
from testmettle.project.root import quarantine_file
from testmettle.project.saving import save


@dataclass(frozen=True)
class Proposal:
    path: Path
    added: list[Entry]
    removed: list[Reviewed]
    unproven: list[str]  # Flaky tests that have only flipped, which a regression that was repaired does too.


def propose(workspace: Workspace, expires: date, is_dry_run: bool) -> Proposal:
    """Add an entry for each test that is proven flaky, and remove those whose tests are fixed or gone."""
    root, repository = workspace.root, Repository(workspace.root)
    entries = read_quarantine(root)
    added, unproven = [], []
    with reading(workspace.address) as connection:
        loader = Loader(connection)
        history = loader.history(loader.tests(), workspace)
        hunted = _still_in_source(read_findings(connection), root)
        candidates = list(_candidates(history, entries, hunted))
        attempts = loader.attempts([series for series, _, _ in candidates])
        for (series, judgement, finding), of_test in zip(candidates, attempts, strict=True):
            if not (finding or judgement.proofs):
                unproven.append(series.test.test_id)
                continue
            messages = [*_proven_messages(history, series, of_test), finding.message if finding else ""]
            owner = " ".join(repository.owners_of(series.test))
            reason = _reason(judgement, finding)
            added.append(Entry(series.test.test_id, reason, owner, expires, pattern=pattern_of(messages)))
    removed = [one for one in reviews_of(entries, history, root) if one.state in ("fixed", "gone")]
    if (added or removed) and not is_dry_run:
        with editing(root) as path:
            save([edited(path, [one.entry for one in removed].__contains__, added, is_renewal=False)], path)
    return Proposal(quarantine_file(root), added, removed, unproven)


def _still_in_source(findings: Sequence[Finding], root: Path) -> dict[str, Finding]:
    return {node_ending(one.test): one for one in findings if is_in_source(root, one.test) is not False}


def _candidates(
    history: History, entries: Sequence[Entry], hunted: dict[str, Finding]
) -> Iterator[tuple[Series, Judgement, Finding | None]]:
    """Yield the flaky tests that the main branch runs and that have no entry, not even one that has expired."""
    has_main = any(column.on_main for column in history.columns)
    for series in history.series:
        test_id, judgement = series.test.test_id, judge(history, series)
        finding = next(filter(None, map(hunted.get, endings(test_id))), None) if hunted else None
        if judgement.status != "flaky" and not (finding and judgement.status == "stable"):
            continue
        is_merged = any(history.columns[number].on_main or not has_main for number in series.columns)
        if is_merged and not is_missed(history, series) and not any(entry.names(test_id) for entry in entries):
            yield series, judgement, finding


def _proven_messages(history: History, series: Series, attempts: AttemptsByColumn) -> Iterator[str]:
    """Yield the messages of the failures that are proven flakes. Its other failures may have been real."""
    results = zip(map(history.columns.__getitem__, series.columns), series.outcomes, strict=True)
    proofs = find_disagreements([result for result in results if result[1] != SKIPPED], history.contexts).proofs
    flakes = {proof.failed for proof in proofs}
    for number, of_run in attempts.items():
        if history.columns[number] in flakes:
            yield from (attempt.message for attempt in of_run if attempt.outcome == FAILED)


def _reason(judgement: Judgement, finding: Finding | None) -> str:
    if finding:
        return f"A hunt found it flaky, with the cause {finding.cause}."
    return f"It passed and failed on the same code, {counted(judgement.proofs, 'time')}."
