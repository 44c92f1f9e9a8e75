"""Tells a test that is no longer run from one whose turn has not come yet."""

from collections.abc import Sequence
from itertools import pairwise
from statistics import median

from testmettle.flake.history import Column, History, Series
from testmettle.flake.model import SKIPPED

_MISSED_TURNS = 3  # One or two may be jobs that were cancelled, or that have not reported yet.
_TURNS_REMEMBERED = 10  # A test's schedule can change, so only its latest turns show it.
_IDLE_COMMITS = 10  # A context that has not run at all may only be waiting for the night.
_SIZE_TOLERANCE = 0.1  # Of a run's tests. An ordinary commit adds or removes fewer, and a missing shard takes more.


def is_gone(history: History, series: Series, context: int) -> bool:
    """Tell whether the main branch has gone on without this test, in a context in which it has run there."""
    results = [
        (history.columns[number], outcome) for number, outcome in zip(series.columns, series.outcomes, strict=True)
    ]
    here = [(column, outcome) for column, outcome in results if column.context == context]
    turns = {column.position: column for column, outcome in here if outcome != SKIPPED and column.position is not None}
    position = max(turns)
    if position == history.last_position:
        return False
    is_skipped = any((column.position or 0) > position for column, _ in here)
    last = turns[position]
    if not is_skipped and _was_left_out(history.commits_in(context), position, last):
        return True
    return _has_missed_its_turns(history, [(place, turns[place]) for place in sorted(turns)[-_TURNS_REMEMBERED:]])


def _was_left_out(commits: dict[int, list[Column]], position: int, last: Column) -> bool:
    """Tell whether the job that last ran the test has since run a commit in full."""

    def job_runs(columns: Sequence[Column]) -> list[Column]:
        return [one for one in columns if (one.run.job, one.run.suite) == (last.run.job, last.run.suite)]

    then = job_runs(commits[position])
    size = sum(column.ran for column in then)
    fewest = (size - sum(column.red for column in then)) * (1 - _SIZE_TOLERANCE)
    most = size * (1 + _SIZE_TOLERANCE)
    for later in (job_runs(columns) for place, columns in commits.items() if place > position):
        whole = [column for column in later if column.run.status != "interrupted"]
        if len(whole) >= len(then) and 0 < fewest <= sum(column.ran for column in whole) <= most:
            return True
    return False


def _has_missed_its_turns(history: History, turns: Sequence[tuple[int, Column]]) -> bool:
    """Tell whether it has been away for several times as long as it used to be, in commits and in time."""
    position, last = turns[-1]
    later = [columns for place, columns in history.commits_in(last.context).items() if place > position]
    job_commits = sum(
        any(column.run.job == last.run.job and column.run.status != "interrupted" for column in columns)
        for columns in later
    )
    if len(turns) == 1:
        return job_commits >= _MISSED_TURNS
    commits_between = max(after - before for (before, _), (after, _) in pairwise(turns))
    time_between = median(after.run.happened_at - before.run.happened_at for (_, before), (_, after) in pairwise(turns))
    commits_away = history.last_position - position
    time_away = history.runs[-1].happened_at - last.run.happened_at
    return (
        commits_away >= _MISSED_TURNS * commits_between
        and time_away > time_between
        and (job_commits >= _MISSED_TURNS or commits_away >= _IDLE_COMMITS)
    )
