"""Lays our runs out for GitLabViz. Pure.

The viewer makes a card and a filter for each `suite` of a run, and on a card shows the latest run of each `gfx_api`.
So every run needs a suite, and every context a `gfx_api` of its own.
"""

from collections import Counter, defaultdict

from testmettle.flake.history import History
from testmettle.flake.model import Context, Run, Test
from testmettle.model.test_ids import outermost_suite

# Maven and Go have a suite for each class or package. So many cards, and columns for each run, would be of no use.
_MOST_SUITES = 12
_ALL_SUITES = "tests"


class Layout:
    """Runs that other producers wrote stay as they are."""

    def __init__(self, history: History) -> None:
        self._history = history
        self._taken = {run.run_id for run in history.runs}
        self._parts = self._split_runs()
        self._run_ids: dict[str, list[str]] = {}
        contexts = {run.context.identity for run in history.runs if _is_ours(run)}
        self._contexts_per_api = Counter(gfx_api for gfx_api, _, _ in contexts)

    def entries_of(self, run: Run) -> list[dict[str, str | None]]:
        """Give `run_id`, `suite` and `gfx_api` for each entry that stands for this run."""
        if not _is_ours(run):
            return [stored_fields(run)]
        parts = self._parts.get(run.key) or {run.suite or run.job or _ALL_SUITES: run.run_id}
        gfx_api = self._gfx_api(run.context)
        return [{"run_id": run_id, "suite": suite, "gfx_api": gfx_api} for suite, run_id in parts.items()]

    def run_ids_of(self, test: Test) -> list[str]:
        """Give, for each column of the history, the id of the entry that this test's result belongs to."""
        suite = _suite_of(test) if self._parts else _ALL_SUITES
        if suite not in self._run_ids:
            runs = (column.run for column in self._history.columns)
            self._run_ids[suite] = [self._parts.get(run.key, {}).get(suite, run.run_id) for run in runs]
        return self._run_ids[suite]

    def _split_runs(self) -> dict[str, dict[str, str]]:
        """Give each suite of a run of several a run id, by the run's key and then the suite."""
        columns = self._history.columns
        mixed = {number for number, column in enumerate(columns) if _is_ours(column.run) and not column.run.suite}
        places: defaultdict[str, set[int]] = defaultdict(set)
        for series in self._history.series if mixed else ():
            if found := mixed.intersection(series.columns):
                places[_suite_of(series.test)] |= found
            if len(places) > _MOST_SUITES:
                return {}
        parts: defaultdict[str, dict[str, str]] = defaultdict(dict)
        for suite in sorted(places):
            for run in {columns[number].run.key: columns[number].run for number in sorted(places[suite])}.values():
                parts[run.key][suite] = self._free_id(f"{run.run_id}/{suite}") if parts[run.key] else run.run_id
        return dict(parts)

    def _free_id(self, run_id: str) -> str:
        while run_id in self._taken:
            run_id += "+"
        self._taken.add(run_id)
        return run_id

    def _gfx_api(self, context: Context) -> str | None:
        if context.gfx_api and self._contexts_per_api[context.gfx_api] == 1:
            return context.gfx_api
        return " ".join(f"{name}={value}" for name, value in context.readable.items()) or None


def stored_fields(run: Run) -> dict[str, str | None]:
    """Give the fields that a layout may change, as the history has them."""
    return {"run_id": run.run_id, "suite": run.suite, "gfx_api": run.context.gfx_api}


def _is_ours(run: Run) -> bool:
    return run.execution is not None


def _suite_of(test: Test) -> str:
    return outermost_suite(test.suite or _ALL_SUITES)
