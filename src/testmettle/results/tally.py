"""What a session file says of each mutation, and the sums of that."""

from collections import Counter
from dataclasses import dataclass
from typing import Literal

from testmettle.results.schema import CoverageResult, Session, SubjectResult

RecordedVerdict = Literal["killed", "timed_out", "crashed", "survived", "unreached", "inconclusive"]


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


def tally(session: Session) -> Tally:
    results = [result for subject in session.subject_results for result in subject.coverage_results]
    verdicts = Counter(verdict_of(result, session) for result in results if is_evil(result))
    return Tally(
        killed=verdicts["killed"],
        timed_out=verdicts["timed_out"],
        crashed=verdicts["crashed"],
        survived=verdicts["survived"],
        unreached=verdicts["unreached"],
        inconclusive=verdicts["inconclusive"],
        failed_controls=sum(map(is_failed_control, results)),
        complete=not any(map(untried, session.subject_results)),
    )


def verdict_of(result: CoverageResult, session: Session) -> RecordedVerdict:
    """For an evil mutation."""
    criteria, seen = result.criteria_result, result.mutation_result.isolation_result
    if criteria.test_result:
        return "killed"
    if criteria.timeout:
        return "timed_out"
    if criteria.process_abort:
        return "crashed"
    if not session.is_ours:
        return "survived"  # Mutant calls alive whatever met none of its enabled criteria.
    if seen.exception or (seen.value and not seen.value.passed):
        return "inconclusive"
    if seen.value is None and seen.timeout is None and seen.process_status is None:
        return "unreached"
    return "survived"


def is_evil(result: CoverageResult) -> bool:
    return result.mutation_result.mutation_type == "evil"


def is_failed_control(result: CoverageResult) -> bool:
    """Stricter than mutant, which is content with a control that times out."""
    return not is_evil(result) and not result.criteria_result.test_result


def is_flagged(result: CoverageResult) -> bool:
    criteria = result.criteria_result
    return criteria.test_result or criteria.timeout or criteria.process_abort


def unflagged(subject: SubjectResult) -> int:
    """What mutant counts as alive: failed controls and inconclusive mutations too."""
    return sum(not is_flagged(result) for result in subject.coverage_results)


def untried(subject: SubjectResult) -> int:
    return max(subject.amount_mutations - len(subject.coverage_results), 0)
