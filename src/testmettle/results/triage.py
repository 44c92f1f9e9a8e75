"""Chooses the survivors that `mettle accept` records, and clears out the entries that are stale."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from testmettle.model.errors import UserError
from testmettle.model.subjects import Mutation
from testmettle.mutation.identity import identity
from testmettle.results.accepted import Acceptance, read_accepted, update_accepted
from testmettle.results.findings import Finding, findings_of
from testmettle.results.lookup import PastSessions
from testmettle.results.mutants import Mutant, change_text


@dataclass(frozen=True)
class Chosen:
    mutants: list[Mutant]
    is_complete: bool = True  # Whether their run tried all that it meant to.


def choose_all(past: PastSessions) -> Chosen:
    past.require_session()
    run = past.newest_run()
    return Chosen(still_open(past), not run or run.tally.complete)


def still_open(past: PastSessions) -> list[Mutant]:
    """Find what the newest run left open, and no run of single mutations has caught since."""
    return [mutant for mutant in past.latest(lambda mutant: True, may_be_empty=True) if mutant.is_open]


def partly_accepted(past: PastSessions, mutants: Sequence[Mutant]) -> list[tuple[Finding, int]]:
    """Give the findings that accepting these leaves standing, each with the number of its mutations that stay open."""
    chosen = {mutant.id for mutant in mutants}
    left = {mutant.id for mutant in still_open(past)} - chosen
    run = past.newest_run()
    ids = ((finding, {one.id for one in finding.mutants}) for finding in (findings_of(run) if run and left else ()))
    return [(finding, len(its & left)) for finding, its in ids if its & chosen and its & left]


def choose(past: PastSessions, arguments: Sequence[str], cwd: Path) -> Chosen:
    """Find what is open at each place, and the mutation with each id, even if it is accepted already."""
    chosen: dict[str, Mutant] = {}
    for argument in arguments:
        mutants, is_id = past.find(argument, cwd)
        if all(mutant.is_caught for mutant in mutants):
            what = f"The mutation `{argument}` is" if is_id else f"All the mutations at `{argument}` are"
            raise UserError(f"{what} caught, so there is nothing to accept.", "Leave it out.")
        chosen |= {mutant.identification: mutant for mutant in mutants if is_id or mutant.is_open}
    return Chosen(list(chosen.values()))


def accept(root: Path, mutants: Sequence[Mutant], reason: str) -> None:
    entries = [
        Acceptance(
            subject=one.expression, path=one.path, change=change_text(one), reason=reason.strip(), identity=one.identity
        )
        for one in mutants
    ]
    update_accepted(root, add=entries)


def prune(past: PastSessions) -> list[Acceptance]:
    """Remove what the newest run, and the runs of single mutations since, found stale."""
    past.require_session()
    stale: dict[str, Acceptance] = {}
    needed: set[str] = set()
    for review in past.reviews():
        stale |= {entry.identity: entry for entry, _ in review.stale if entry.identity not in needed}
        needed |= {mutant.identity for mutant in review.mutants if mutant.accepted is not None}
        if not review.is_retry:
            break
    update_accepted(past.root, remove=stale)
    return list(stale.values())


def acceptance_test(root: Path) -> Callable[[Mutation], bool]:
    """Make a function that tells whether a mutation would be accepted, should it turn out alive."""
    known = {(entry.subject, entry.identity) for entry in read_accepted(root)}

    def is_accepted(mutation: Mutation) -> bool:
        expression = mutation.subject.expression
        return bool(known) and (expression, identity(expression, mutation.subject.source, mutation.source)) in known

    return is_accepted
