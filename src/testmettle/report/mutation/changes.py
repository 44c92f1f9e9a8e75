"""What a session has gained on an earlier one."""

from collections.abc import Iterator

from testmettle.model.wording import one_line
from testmettle.report.mutation.sessions import Line, finding_lines, percent, place
from testmettle.results.findings import findings_of
from testmettle.results.mutants import Mutant, change_text
from testmettle.results.review import Review

CAUGHT_NAMED = 10
# Of the mutations of unchanged subjects. An edit elsewhere in a file can add or remove a few.
_DRIFT = 0.02
_CHOSEN_ANEW = "since", "shard", "retry", "lacks_whole_run"  # Two such runs never try the same mutations.


def news_since(review: Review, base: Review) -> Iterator[Line]:
    """Show, for the terminal, what is newly caught and what is newly open."""
    caught, opened = newly_caught(review, base), review.new_since(base)
    if caught:
        yield f"Newly caught: {len(caught):,}", "green"
    for mutant in caught[:CAUGHT_NAMED]:
        words = [
            place(mutant.path, mutant.line),
            mutant.id,
            change_text(mutant),
            mutant.killer and f"by {mutant.killer}",
        ]
        yield "  " + one_line("  ".join(filter(None, words))), "green"
    if len(caught) > CAUGHT_NAMED:
        yield f"  and {len(caught) - CAUGHT_NAMED:,} more", None
    if opened:
        yield f"Newly open: {len(opened):,}", "yellow"
        yield from finding_lines(review, findings_of(review, opened))
    if not (caught or opened):
        yield "Nothing is newly caught or newly open.", None


def are_comparable(one: Review, other: Review) -> bool:
    """Tell whether two runs finished, on the same part of the project and with the same operators."""
    if one.partial != other.partial:
        return False
    if any(not run.tally.complete or any(map(run.facts.get, _CHOSEN_ANEW)) for run in (one, other)):
        return False
    # A session file alone does not say what was selected, and the settings may have changed since.
    names, other_names = ({subject.expression for subject in run.subjects} for run in (one, other))
    planned = {(subject.expression, subject.source): subject.mutations for subject in one.subjects}
    unchanged = [
        (planned[key], subject.mutations)
        for subject in other.subjects
        if (key := (subject.expression, subject.source)) in planned
    ]
    has_same_edits = sum(abs(ours - theirs) for ours, theirs in unchanged) <= _DRIFT * sum(map(max, unchanged))
    return has_same_edits and 2 * len(names & other_names) >= max(len(names), len(other_names))


def points_gained(review: Review, base: Review) -> float | None:
    """Give the difference of the scores as they are printed, or None if they are for different mutations."""
    now, before = review.tally.score, base.tally.score
    if now is None or before is None or not are_comparable(review, base):
        return None
    return round(float(percent(now)[:-1]) - float(percent(before)[:-1]), 1)


def newly_open(review: Review, base: Review) -> list[Mutant]:
    """Find the open mutations that the base had caught or did not have. What a partial base left out is not new."""
    if base.partial is None or are_comparable(review, base):
        return review.new_since(base)
    tried = {mutant.identity for mutant in base.mutants}
    return [mutant for mutant in review.new_since(base) if mutant.identity in tried]


def newly_caught(review: Review, base: Review) -> list[Mutant]:
    """Find the mutations that the base missed, accepted or not, and that are caught now."""
    missed = {(mutant.expression, mutant.identity) for mutant in base.mutants if not mutant.is_caught}
    subjects = {expression for expression, _ in missed}  # An identity is dear, so only theirs are worked out.
    nearby = [mutant for mutant in review.mutants if mutant.expression in subjects]
    missed -= {(mutant.expression, mutant.identity) for mutant in nearby if not mutant.is_caught}
    return [mutant for mutant in nearby if (mutant.expression, mutant.identity) in missed]
