"""Chooses the survivors that `mettle accept` records, and clears out the entries that are stale."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from testmettle.model.errors import UserError
from testmettle.model.subjects import Mutation
from testmettle.mutation.explaining import quoted
from testmettle.mutation.identity import identity
from testmettle.mutation.statements import statements_in
from testmettle.results.accepted import (
    Acceptance,
    covering_identities,
    operator_identity,
    read_accepted,
    statement_identity,
    update_accepted,
)
from testmettle.results.findings import Finding, findings_of
from testmettle.results.lookup import PastSessions
from testmettle.results.mutants import Mutant, change_text
from testmettle.results.standing import standing_review

Width = Literal["mutation", "statement", "operator"]
"""How much one accepted entry covers."""


@dataclass(frozen=True)
class Chosen:
    mutants: list[Mutant]
    is_complete: bool = True  # Whether their run tried all that it meant to.


def choose_all(past: PastSessions) -> Chosen:
    """Find what the newest run left open, and no run of single mutations has caught since."""
    past.require_session()
    run = past.newest_run()
    left = [mutant for mutant in past.latest(lambda mutant: True, may_be_empty=True) if mutant.is_open]
    return Chosen(left, not run or run.tally.complete)


def still_open(past: PastSessions) -> list[Mutant]:
    """Find what is open now, whichever run last tried it."""
    return standing_review(past).open if next(past.reviews(), None) else []


def partly_accepted(past: PastSessions, mutants: Sequence[Mutant]) -> list[tuple[Finding, int]]:
    """Give the findings that accepting these leaves standing, each with the number of its mutations that stay open."""
    chosen = {mutant.id for mutant in mutants}
    left = {mutant.id for mutant in choose_all(past).mutants} - chosen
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


def made_by(chosen: Chosen, operator: str) -> Chosen:
    """Keep the mutations of one operator."""
    if not (mutants := [one for one in chosen.mutants if one.operator == operator]):
        present = ", ".join(sorted({one.operator for one in chosen.mutants if one.operator}))
        remedy = f"Those that are come from: {present}." if present else "`mettle session show` lists what is open."
        raise UserError(f"No mutation that `{operator}` made is open there.", remedy)
    return Chosen(mutants, chosen.is_complete)


def accept(root: Path, mutants: Sequence[Mutant], reason: str, width: Width = "mutation") -> list[Acceptance]:
    """Record an entry for each mutation, or one for all that share a statement, or an operator and a subject."""
    entries = {}
    for one in mutants:
        name, change = _covered(one, width)
        entries[name] = Acceptance(
            subject=one.expression, path=one.path, change=change, reason=reason.strip(), identity=name
        )
    update_accepted(root, add=entries.values())
    return list(entries.values())


def _covered(mutant: Mutant, width: Width) -> tuple[str, str]:
    """Give an entry's identity, and what it covers in words."""
    if width == "operator" and mutant.operator:
        return operator_identity(mutant.expression, mutant.operator), f"every edit by {mutant.operator}"
    if width == "statement" and mutant.is_placed:
        source, line = mutant.subject.source, (mutant.line or 0) - (mutant.subject.first_line or 0)
        first = next((one.first for one in statements_in(source) if one.last >= line), 0)
        opening = source.split("\n")[first]
        return statement_identity(mutant.identity), f"every edit of {quoted(opening)}"
    return mutant.identity, change_text(mutant)


def prune(past: PastSessions) -> list[Acceptance]:
    """Remove what the newest run, and the runs of single mutations since, found stale."""
    past.require_session()
    stale: dict[str, Acceptance] = {}
    needed: set[str] = set()
    for review in past.reviews():
        stale |= {entry.identity: entry for entry, _ in review.stale if entry.identity not in needed}
        needed |= {name for one in review.mutants if one.accepted is not None for name in one.identities}
        if not review.is_retry:
            break
    update_accepted(past.root, remove=stale)
    return list(stale.values())


def acceptance_test(root: Path) -> Callable[[Mutation], bool]:
    """Make a function that tells whether a mutation would be accepted, should it turn out alive."""
    known = {(entry.subject, entry.identity) for entry in read_accepted(root)}

    def is_accepted(mutation: Mutation) -> bool:
        if not known:
            return False
        expression = mutation.subject.expression
        own = identity(expression, mutation.subject.source, mutation.source)
        return any((expression, name) in known for name in covering_identities(expression, own, mutation.operator))

    return is_accepted
