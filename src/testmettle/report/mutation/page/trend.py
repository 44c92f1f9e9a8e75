"""A session's point in the trend of the score."""

from dataclasses import dataclass

from testmettle.report.mutation.sessions import percent
from testmettle.results.ids import started_at
from testmettle.results.review import Review


@dataclass(frozen=True)
class Point:
    time: float | None
    share: float  # In percent.
    words: str


def point_of(review: Review) -> Point | None:
    """Place a session by the share that it caught. Accepted mutations count as alive, so accepting moves no point."""
    start, counts = started_at(review.session_id), review.tally
    if not (judged := counts.caught + counts.alive):
        return None
    share = 100 * counts.caught / judged
    return Point(start.timestamp() if start else None, share, f"{percent(share)}, {counts.caught:,} of {judged:,}")
