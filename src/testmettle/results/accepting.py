"""`mettle accept`: records survivors as decided, and clears out the entries that are stale."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from testmettle.model.errors import UserError
from testmettle.model.subjects import Mutation
from testmettle.mutation.identity import identity
from testmettle.results.accepted import Acceptance, read_accepted, update_accepted
from testmettle.results.findings import Finding, findings_of
from testmettle.results.recalling import Memory
from testmettle.results.review import Mutant, change_text


@dataclass(frozen=True)
class Chosen:
    mutants: list[Mutant]
    is_complete: bool = True  # Whether their run tried all that it meant to.


def choose_all(memory: Memory) -> Chosen:
    memory.require_session()
    run = next((review for review in memory.reviews() if not review.is_retry), None)
    return Chosen(still_open(memory), not run or run.tally.complete)


def still_open(memory: Memory) -> list[Mutant]:
    """In the newest run, and not caught by a run of single mutations since."""
    return [mutant for mutant in memory.latest(lambda mutant: True, may_be_empty=True) if mutant.is_open]


def partly_accepted(memory: Memory, mutants: Sequence[Mutant]) -> list[tuple[Finding, int]]:
    """The findings that accepting these leaves standing, each with the number of its mutations that stay open."""
    chosen = {mutant.id for mutant in mutants}
    left = {mutant.id for mutant in still_open(memory)} - chosen
    run = next((review for review in memory.reviews() if not review.is_retry), None)
    ids = ((finding, {one.id for one in finding.mutants}) for finding in (findings_of(run) if run and left else ()))
    return [(finding, len(its & left)) for finding, its in ids if its & chosen and its & left]


def choose(memory: Memory, arguments: Sequence[str], cwd: Path) -> Chosen:
    """An id also chooses a mutation that is accepted already, whose reason is then replaced."""
    chosen: dict[str, Mutant] = {}
    for argument in arguments:
        mutants, is_id = memory.find(argument, cwd)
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


def prune(memory: Memory) -> list[Acceptance]:
    """Remove what the newest run, and the runs of single mutations since, found stale."""
    memory.require_session()
    stale: dict[str, Acceptance] = {}
    needed: set[str] = set()
    for review in memory.reviews():
        stale |= {entry.identity: entry for entry, _ in review.stale if entry.identity not in needed}
        needed |= {mutant.identity for mutant in review.mutants if mutant.accepted is not None}
        if not review.is_retry:
            break
    update_accepted(memory.root, remove=stale)
    return list(stale.values())


def acceptance_test(root: Path) -> Callable[[Mutation], bool]:
    """Tells whether a mutation would be accepted, should it turn out alive."""
    known = {(entry.subject, entry.identity) for entry in read_accepted(root)}

    def is_accepted(mutation: Mutation) -> bool:
        expression = mutation.subject.expression
        return bool(known) and (expression, identity(expression, mutation.subject.source, mutation.source)) in known

    return is_accepted
