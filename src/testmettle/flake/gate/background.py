"""Says whose a failure is: this branch's, or one that the history knew before. Pure."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from testmettle.flake.history import History, Series
from testmettle.flake.status.measures import Measures, kind_of, measure
from testmettle.flake.status.rules import Regression, Status, judge

Kind = Literal["new_failure", "new_test", "known_flaky", "broken_on_main", "unknown"]


@dataclass(frozen=True)
class Background:
    kind: Kind = "unknown"  # Without a history there is no telling.
    status: Status | Literal["unknown"] = "unknown"  # As `flake list` gives it.
    measures: Measures | None = None
    regression: Regression | None = None
    is_message_known: bool | None = None  # None where there are no messages to compare.


def background_of(
    others: History,
    series: Sequence[Series],
    labels: Mapping[str, str],
    messages: Sequence[str],
    known_messages: Collection[str],
) -> Background:
    """Judge a test by the `others`: the runs that this branch's changes cannot have affected."""
    if not others.runs:
        return Background()
    if not (series := [one for one in series if one.columns]):
        return Background("new_test")
    kinds, known_kinds = ({kind_of(one) for one in some if one} for some in (messages, known_messages))
    is_known = kinds <= known_kinds if kinds and known_kinds else None
    judged = [(one, judge(others, one)) for one in series]
    for one, judgement in judged:
        for regression in judgement.regressions if judgement.status == "broken" else ():
            if any(is_in_context(context, labels) for context in regression.contexts):
                measures = measure(others, one)
                return Background("broken_on_main", measures=measures, regression=regression, is_message_known=is_known)
    for one, judgement in judged:
        if judgement.status == "flaky":
            return Background("known_flaky", measures=measure(others, one), is_message_known=is_known)
    has_main = any(column.on_main for column in others.columns)
    is_merged = any(others.columns[number].on_main for one in series for number in one.columns)
    if has_main and not is_merged:
        return Background("new_test")
    return Background("new_failure", measures=measure(others, series[0]), is_message_known=is_known)


def is_in_context(context: Mapping[str, str], labels: Mapping[str, str]) -> bool:
    """Tell whether a run with these labels may be of this context: no label says otherwise."""
    return all(labels.get(name, value) == value for name, value in context.items())
