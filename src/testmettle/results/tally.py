"""The sums of a session's verdicts. Pure."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from testmettle.model.results import Result
from testmettle.model.trials import Verdict
from testmettle.project.settings import Criteria
from testmettle.results.entries import Entry, Section


@dataclass(frozen=True)
class Tally:
    """The verdicts count the evil mutations that have a result."""

    killed: int
    timed_out: int
    crashed: int
    survived: int
    unreached: int
    inconclusive: int
    failed_controls: int
    complete: bool
    accepted: int = 0  # Of the alive ones. Only a review knows these two.
    accepted_inconclusive: int = 0

    @property
    def caught(self) -> int:
        return self.killed + self.timed_out + self.crashed

    @property
    def alive(self) -> int:
        return self.survived + self.unreached

    @property
    def mutations(self) -> int:
        return self.caught + self.alive + self.inconclusive

    @property
    def open(self) -> int:
        """The alive and inconclusive mutations that are not accepted."""
        return self.alive + self.inconclusive - self.accepted - self.accepted_inconclusive

    @property
    def scored(self) -> int:
        return self.caught + self.alive - self.accepted

    @property
    def score(self) -> float | None:
        """In percent. None when nothing was judged; 100 when all that was is accepted."""
        if not self.scored:
            return 100.0 if self.accepted else None
        return 100 * self.caught / self.scored


def tally(sections: list[Section], criteria: Criteria) -> Tally:
    verdicts = Counter(counted_verdict(entry.result, criteria) for section in sections for entry in section.mutations)
    return Tally(
        **{verdict_key(verdict): verdicts[verdict] for verdict in Verdict},
        failed_controls=len(failed_controls(sections)),
        complete=not any(section.untried for section in sections),
    )


def counted_verdict(result: Result, criteria: Criteria) -> Verdict:
    """Give an evil mutation's verdict as it counts: a catch that the criteria do not accept leaves a survivor."""
    return Verdict.SURVIVED if criteria.discounts(result.verdict) else result.verdict


def verdict_key(verdict: Verdict) -> str:
    """Spell a verdict as JSON and the API do."""
    return verdict.value.replace(" ", "_")


def failed_controls(sections: Iterable[Section]) -> list[Entry]:
    """Find the controls that did not pass. Stricter than mutant, which is content with one that times out."""
    return [one for section in sections for one in section.controls if one.result.verdict is not Verdict.SURVIVED]


def alive_to_mutant(section: Section, criteria: Criteria) -> int:
    """Count what Ruby's mutant calls alive: inconclusive mutations, and controls whose tests failed, too."""
    mutations = sum(not counted_verdict(entry.result, criteria).is_caught for entry in section.mutations)
    verdicts = (entry.result.verdict for entry in failed_controls([section]))
    excuses = {Verdict.TIMED_OUT: criteria.timeout, Verdict.CRASHED: criteria.process_abort}
    return mutations + sum(not excuses.get(verdict) for verdict in verdicts)
