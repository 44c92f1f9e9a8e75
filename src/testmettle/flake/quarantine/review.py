"""What the history says about an entry: whether it is still needed. Pure."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from testmettle.flake.history import History, Series
from testmettle.flake.quarantine.entries import Entry
from testmettle.flake.status.rules import BY_URGENCY, Status, judge

State = Status | Literal["gone", "unknown"]
MISSED = 2  # Commits. The shards of the latest one may not all have reported yet.


@dataclass(frozen=True)
class Reviewed:
    entry: Entry
    state: State  # `unknown` when the history has no result of it.


def review(entry: Entry, history: History, is_in_source: bool | None) -> Reviewed:
    """Say what has become of an entry's test. `is_in_source` is what the project's files say, if they can tell."""
    named = [series for series in history.series if entry.names(series.test.test_id) and series.columns]
    present = [series for series in named if not is_missed(history, series)]
    if is_in_source is False or (named and not present and not is_in_source):
        return Reviewed(entry, "gone")
    statuses: Sequence[State] = [judge(history, series).status for series in present or named]
    return Reviewed(entry, min(statuses, key=BY_URGENCY.index, default="unknown"))


def is_missed(history: History, series: Series) -> bool:
    """Whether the runs that used to have it have gone on without it."""
    seen = [history.columns[number] for number in series.columns]
    contexts, commits = {column.context for column in seen}, {column.commit for column in seen} - {None}
    suites = {column.run.suite for column in seen}  # None for a run of several.
    later = {
        column.commit or column.run.key
        for column in history.columns[max(series.columns) + 1 :]
        if column.on_main and column.run.status != "interrupted" and column.commit not in commits
        if column.context in contexts and column.run.suite in suites
    }
    return len(later) >= MISSED
