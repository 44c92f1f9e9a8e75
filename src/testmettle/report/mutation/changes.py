"""What a session has gained on an earlier one."""

from collections.abc import Iterator

from testmettle.model.wording import one_line
from testmettle.report.mutation.sessions import Line, finding_lines, place
from testmettle.results.findings import findings_of
from testmettle.results.mutants import Mutant, change_text
from testmettle.results.review import Review

CAUGHT_NAMED = 10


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


def newly_caught(review: Review, base: Review) -> list[Mutant]:
    """Find the mutations that the base missed, accepted or not, and that are caught now."""
    missed = {(mutant.expression, mutant.identity) for mutant in base.mutants if not mutant.is_caught}
    subjects = {expression for expression, _ in missed}  # An identity is dear, so only theirs are worked out.
    nearby = [mutant for mutant in review.mutants if mutant.expression in subjects]
    missed -= {(mutant.expression, mutant.identity) for mutant in nearby if not mutant.is_caught}
    return [mutant for mutant in nearby if (mutant.expression, mutant.identity) in missed]
