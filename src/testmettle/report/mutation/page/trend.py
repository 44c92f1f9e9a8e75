"""A session's point in the trend of the score."""

from dataclasses import dataclass

from testmettle.results.ids import started_at
from testmettle.results.review import Review


@dataclass(frozen=True)
class Point:
    session_id: str
    time: float | None
    score: float | None  # In percent.
    mutations: int
    is_comparable: bool
    is_related: bool  # It has a subject in common with the session shown.


def point_of(past: Review, shown: Review) -> Point:
    """Make a session's point. A run of one function, or one that stopped early, is not comparable with the whole."""
    theirs, ours = ({one.expression for one in review.subjects} for review in (past, shown))
    is_alike = 3 * len(theirs & ours) >= 2 * max(len(theirs), len(ours))
    start, tally = started_at(past.session_id), past.tally
    is_comparable = past is shown or (is_alike and tally.complete)
    time = start.timestamp() if start else None
    return Point(past.session_id, time, tally.score, tally.mutations, is_comparable, bool(theirs & ours))
