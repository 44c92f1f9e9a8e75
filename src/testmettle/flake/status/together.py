"""Finds the tests that fail together, and so most likely have one cause."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from math import ceil, comb

from testmettle.flake.history import History, Series
from testmettle.flake.status.rules import Judgement

_OVERLAP = 0.8  # Of the runs in which either failed. A test may also have a few failures of its own.
_COINCIDENCE = 0.1  # The chance allowed that a test finds such a companion among all the others by luck.

Failures = frozenset[int]  # Columns.


def groups(history: History, judged: Iterable[tuple[Series, Judgement]]) -> list[list[str]]:
    """List the ids of broken tests that broke at one commit, and of flaky tests that fail in the same runs."""
    broken: defaultdict[object, list[str]] = defaultdict(list)
    flaky: defaultdict[Failures, list[Series]] = defaultdict(list)
    for series, judgement in judged:
        if judgement.status == "broken" and all(one.last_good for one in judgement.regressions):
            broken[frozenset(one.first_bad for one in judgement.regressions)].append(series.test.test_id)
        elif judgement.status == "flaky" and len(failures := _failures(history, series)) > 1:
            flaky[failures].append(series)
    return [group for group in (*broken.values(), *_flaky_groups(history, flaky)) if len(group) > 1]


def _failures(history: History, series: Series) -> Failures:
    columns = ((number, history.columns[number]) for number in map(series.columns.__getitem__, series.failures()))
    return frozenset(number for number, column in columns if column.is_recent and not column.is_ignored)


def _flaky_groups(history: History, flaky: dict[Failures, list[Series]]) -> Iterator[list[str]]:
    alike: dict[Failures, list[Series]] = {}
    by_column: defaultdict[int, list[Failures]] = defaultdict(list)
    for failures in sorted(flaky, key=len, reverse=True):
        # Two sets that overlap enough share one of their first few columns, so most pairs need no look.
        first_few = sorted(failures)[: len(failures) - ceil(_OVERLAP * len(failures) - 1e-9) + 1]
        others = dict.fromkeys(other for column in first_few for other in by_column[column])
        first = next((one for one in others if len(one & failures) >= _OVERLAP * len(one | failures)), failures)
        alike.setdefault(first, []).extend(flaky[failures])
        for column in first_few if first is failures else ():
            by_column[column].append(failures)
    for failures, members in alike.items():
        if len(members) > 1:
            runs = sum(history.columns[number].is_recent for number in members[0].columns)
            ways = comb(runs, len(failures)) ** min(len(members) - 1, 3)
            if ways >= max(len(alike) - 1, 1) / _COINCIDENCE:
                yield [series.test.test_id for series in members]
