"""What has changed since a time or a run: the digest of `flake list --since`. Pure."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timezone
from typing import Literal

from testmettle.flake.history import History
from testmettle.flake.model import DAY, Run
from testmettle.flake.quarantine.entries import Entry
from testmettle.flake.readers.values import instant
from testmettle.flake.status.rules import Status, judge
from testmettle.model.errors import UserError

Change = Literal["newly_broken", "newly_flaky", "quarantine_ending", "fixed", "no_longer_broken"]

_AGO = re.compile(r"([0-9]{1,5}) ?(h|hours?|d|days?|w|weeks?)(?: ago)?", re.IGNORECASE)
_UNITS = {"h": 3600, "d": DAY, "w": 7 * DAY}
_ARRIVALS: dict[Status, Change] = {"broken": "newly_broken", "flaky": "newly_flaky", "fixed": "fixed"}


@dataclass(frozen=True)
class Changes:
    moment: float
    of_tests: dict[str, list[Change]]  # By id.
    ending: list[Entry]


def changes_since(history: History, entries: Sequence[Entry], since: str, now: float) -> Changes:
    """Compare each test's status with the one that it had then, and find the quarantines that are ending."""
    moment, earlier_runs = _past(history.runs, since.strip(), now)
    failed = [series for series in history.series if series.failures()]
    before = history.only(lambda run: run.key in earlier_runs, failed)
    found: defaultdict[str, list[Change]] = defaultdict(list)
    for series, earlier in zip(failed, before.series, strict=True):
        if change := _change(judge(before, earlier).status, judge(history, series).status):
            found[series.test.test_id].append(change)
    then, today = (datetime.fromtimestamp(time, timezone.utc).date() for time in (moment, now))
    ending = [entry for entry in entries if entry.stage(today) != "active" and entry.expires >= min(then, today)]
    for series in history.series if ending else ():
        if any(entry.names(series.test.test_id) for entry in ending):
            found[series.test.test_id].append("quarantine_ending")
    return Changes(moment, dict(found), ending)


def _change(before: Status, after: Status) -> Change | None:
    if before == after:
        return None
    return _ARRIVALS.get(after) or ("no_longer_broken" if before == "broken" else None)


def _past(runs: Sequence[Run], since: str, now: float) -> tuple[float, set[str]]:
    """Find the moment that is meant, and the keys of the runs up to it."""
    named = [place for place, run in enumerate(runs) if since == run.run_id]
    named = named or [place for place, run in enumerate(runs) if since in (run.execution, str(run.pipeline_id or ""))]
    if since and named:
        return runs[named[-1]].happened_at, {run.key for run in runs[: named[-1] + 1]}
    ago = _AGO.fullmatch(since)
    moment = max(now - int(ago[1]) * _UNITS[ago[2][0].lower()], 0) if ago else instant(since)
    if moment is None:
        raise UserError(
            f"`{since}` is neither a time nor a run of the history.",
            "Give a time such as 7d, 12h, 2026-05-21 or 2026-05-21T15:00Z, or a run's id as `flake ingest` prints it.",
        )
    return moment, {run.key for run in runs if run.happened_at <= moment}
