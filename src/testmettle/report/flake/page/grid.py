"""The flake page's grid: its columns, and every test's results as three planes of bits.

Bits take the same room however often tests fail, and let the page count a test's failures under any filter 32 runs at
a time.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from testmettle.flake import model
from testmettle.flake.history import Column, History, Series
from testmettle.flake.links import without_credentials
from testmettle.flake.model import Context
from testmettle.report.pages.numbering import Numbering

# A bit for "an attempt passed", one for "an attempt failed", and one that tells the rest apart. Worst last.
_CODES = {
    model.SKIPPED: 0b100,
    model.PASSED: 0b001,
    model.PASSED_ON_RETRY: 0b011,
    model.FAILED_AFTER_PASSING: 0b111,
    model.FAILED: 0b010,
    model.FAILED_EVERY_RETRY: 0b110,
}
_TO_CODE = bytes.maketrans(bytes(_CODES), bytes(_CODES.values()))
_TO_DIGITS = [bytes(ord("1" if code & bit else "0") for code in range(256)) for bit in (0b001, 0b010, 0b100)]
_SEVERITY = {code: rank for rank, code in enumerate(_CODES.values())}


@dataclass(frozen=True)
class _Slot:
    column: Column
    context: Context
    number: int | None  # In the history. None for a run without results.


class Grid:
    """Columns are oldest first, but for keeping each pipeline's runs together."""

    def __init__(self, history: History) -> None:
        slots = [_Slot(one, history.contexts[one.context], number) for number, one in enumerate(history.columns)]
        with_results = {column.run.key for column in history.columns}
        slots += [_Slot(Column(run, -1), run.context, None) for run in history.runs if run.key not in with_results]
        self._pipelines = Numbering[object]()
        order = {run.key: (self._pipelines[_pipeline(run)], number) for number, run in enumerate(history.runs)}
        self._slots = sorted(slots, key=lambda slot: order[slot.column.run.key])
        self.places = {slot.number: place for place, slot in enumerate(self._slots)}
        self._words = -(-len(slots) // 32)

    def columns(self) -> list[dict[str, object]]:
        return [{key: value for key, value in self._facts(slot).items() if value} for slot in self._slots]

    def planes(self, series: Series) -> bytes:
        results: Sequence[tuple[int, int]] = list(zip(series.columns, series.outcomes.translate(_TO_CODE), strict=True))
        if len(set(series.columns)) < len(results):
            results = sorted(results, key=lambda result: _SEVERITY[result[1]])
        codes, places = bytearray(32 * self._words), self.places
        for number, code in results:
            codes[places[number]] = code
        codes.reverse()
        return b"".join(
            int(codes.translate(table) or b"0", 2).to_bytes(4 * self._words, "little") for table in _TO_DIGITS
        )

    def _facts(self, slot: _Slot) -> dict[str, object]:
        column, run = slot.column, slot.column.run
        return {
            "id": run.run_id,
            "time": run.happened_at,
            "group": self._pipelines[_pipeline(run)] + 1,
            "pipeline": run.pipeline_id is not None and str(run.pipeline_id),  # JavaScript would round a long one.
            "url": _link(run.pipeline_url),
            "artifacts": _link(run.extra.get("artifacts_url")),
            "interrupted": run.status == "interrupted",
            "outage": column.is_ignored,
            "isRecent": column.is_recent,
            "suite": run.suite,
            "labels": slot.context.readable,
            "revision": run.revision,
            "dirty": run.dirty,
            "branch": run.branch,
            "job": run.job,
            "runner": run.runner_id,
            "seconds": run.duration_seconds,
            "ran": column.ran,
            "failed": column.failed,
        }


def _pipeline(run: model.Run) -> object:
    """Identify a run's pipeline. Its number alone does not, since Jenkins numbers each job's builds from 1."""
    return (run.pipeline_id, run.revision) if run.pipeline_id is not None else run.execution or run.key


def _link(url: object) -> str | None:
    return without_credentials(url) if isinstance(url, str) else None
