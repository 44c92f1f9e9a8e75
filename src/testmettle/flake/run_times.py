"""Decides when a run took place, from timestamps of which any may be restored, mocked or in the future. Pure."""

from collections.abc import Iterable
from dataclasses import dataclass

import msgspec

from testmettle.flake.model import Run
from testmettle.flake.readers.cases import Span

_CLOCK_SKEW = 300  # Seconds. Machines that keep time at all agree more closely than this.
_LONGEST_PAUSE = 1800  # Seconds between the parts of a run. A report from before a longer one came out of a cache.


@dataclass(frozen=True)
class RunTimes:
    happened_at: float  # The start of its last part, which no restored report can move.
    started_at: float
    finished_at: float | None


def run_times(spans: Iterable[Span], earliest: float, now: float) -> RunTimes:
    """Believe only the spans from `earliest` until now. Without any, the run took place now."""
    believed = [span for span in spans if earliest <= span[0] <= now + _CLOCK_SKEW]
    if not believed:
        return RunTimes(now, now, None)
    last_start = first_start = min(max(start for start, _ in believed), now)
    for start, finish in sorted(believed, key=lambda span: span[1] or span[0], reverse=True):
        if (finish or start) >= first_start - _LONGEST_PAUSE:
            first_start = min(first_start, start)
    finishes = [finish for _, finish in believed if finish is not None and finish >= last_start]
    return RunTimes(last_start, first_start, max(finishes, default=None))


def not_in_future(run: Run, latest: float) -> Run:
    """Date a run no later than its upload, and that no later than `latest`. Recent runs count back from the newest."""
    uploaded_at = run.uploaded_at if run.uploaded_at <= latest + _CLOCK_SKEW else latest
    if run.happened_at <= uploaded_at == run.uploaded_at:
        return run
    return msgspec.structs.replace(run, happened_at=min(run.happened_at, uploaded_at), uploaded_at=uploaded_at)
