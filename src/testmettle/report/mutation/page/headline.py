"""What the mutation page says of a session as a whole: its score, and how far that can be taken."""

from collections.abc import Iterator

from testmettle.model.wording import counted, some
from testmettle.report.mutation.estimates import estimate_basis
from testmettle.report.mutation.sessions import percent
from testmettle.results.review import Review

_SUBJECTS_NAMED = 5  # In the one-line notice of failed controls.


def score_of(review: Review) -> dict[str, object]:
    """Word the score as the terminal does."""
    if estimate := review.estimate:
        return {"title": "Estimated score", "text": percent(estimate.score), "basis": estimate_basis(estimate)}
    score = review.tally.score
    return {"title": "Partial score" if review.partial else "Score", "text": None if score is None else percent(score)}


def notices_of(review: Review) -> Iterator[tuple[str, str]]:
    """Give the tone and the sentence of each thing that holds for every view."""
    untried = sum(max(section.subject.mutations - len(section.mutations), 0) for section in review.sections)
    joined = review.facts.get("standing", ())
    if review.partial:
        left = f" That leaves {counted(untried, 'mutation')} untried." if untried else ""
        way_out = " `mettle report --standing` adds the earlier runs." if review.run.is_ours and not joined else ""
        yield "warn", f"This run is partial: {review.partial}.{left}{way_out}"
    if joined:
        yield "info", f"This page joins {counted(len(joined), 'run')}, with the newest verdict of each mutation."
    if failed := list(dict.fromkeys(one.subject.expression for one in review.failed_controls)):
        subjects = some(failed, _SUBJECTS_NAMED)
        yield "warn", f"The tests fail with nothing mutated in {subjects}, so verdicts there mean little."
