"""Writes a history as a bundle, one test at a time."""

import json
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime, timezone
from importlib.metadata import version

import msgspec

from testmettle.flake.bundle.schema import OUTCOME_WORDS, SCHEMA_VERSION
from testmettle.flake.bundle.viewer import Layout, stored_fields
from testmettle.flake.history import AttemptsByColumn, History, Series
from testmettle.flake.model import (
    BUNDLE_LABELS,
    ENDED_GREEN,
    EVER_FAILED,
    EVER_PASSED,
    SKIPPED,
    UNTIMED,
    Attempt,
    Context,
    Correction,
    Fields,
    Run,
)
from testmettle.flake.status.rules import Judgement


def bundle_text(
    history: History,
    tests: Iterable[tuple[Series, Judgement, AttemptsByColumn]],
    extra: Fields,
    test_extras: Mapping[int, Fields],
    retention_days: int,
    merged_versions: Sequence[str],
    corrections: Sequence[Correction],
) -> Iterator[str]:
    """Yield the pieces of the JSON document. Each run and each test has a line of its own."""
    uploads = [run.uploaded_at for run in history.runs]
    header = {
        "schema_version": SCHEMA_VERSION,
        "generated_at": utc(time.time()),
        "generator": {"name": "testmettle", "version": version("testmettle")} | extra.get("generator", {}),
        "window": {
            "retention_days": retention_days,
            "oldest_run_uploaded_at": utc(min(uploads, default=None)),
            "newest_run_uploaded_at": utc(max(uploads, default=None)),
        }
        | extra.get("window", {}),
        "mettle": {"main_branch": history.main_branch, "window_days": history.window_days}
        | _without_empty(merged_versions=merged_versions, corrections=msgspec.to_builtins(corrections)),
    }
    yield _json(header | {key: value for key, value in extra.items() if key not in header}).removesuffix("}")
    layout = Layout(history)
    yield from _member("runs", (_run(run, shown) for run in history.runs for shown in layout.entries_of(run)))
    entries = (
        _test(history, layout.run_ids_of(series.test), series, judgement, attempts, test_extras.get(series.key, {}))
        for series, judgement, attempts in tests
    )
    yield from _member("tests", entries)
    yield "}\n"


def utc(moment: float | None) -> str | None:
    """Write a time in whole seconds with `Z`, because the viewer compares times as strings."""
    return None if moment is None else datetime.fromtimestamp(int(moment), timezone.utc).strftime("%Y-%m-%dT%H:%M:%SZ")


def classification(passes: int, failures: int) -> str:
    """Classify by the viewer's thresholds, which it applies again under each filter."""
    if passes >= 19 * failures:
        return "stable"
    if passes >= failures:
        return "intermittent"
    return "actively_flaky" if passes else "broken"


def _member(name: str, entries: Iterable[Fields]) -> Iterator[str]:
    yield f',\n"{name}":['
    for number, entry in enumerate(entries):
        yield f"{',' if number else ''}\n{_json(entry)}"
    yield "\n]"


def _json(value: Fields) -> str:
    return json.dumps(value, separators=(",", ":"), check_circular=False)


def _run(run: Run, shown: Fields) -> Fields:
    """Describe a run, or one suite of it. `shown` are the fields that the layout gives it."""
    stored = stored_fields(run)
    return {
        **stored,
        **_labels(run.context),
        **shown,
        "source_revision": run.revision,
        "source_branch": run.branch,
        "pipeline_id": run.pipeline_id,
        "pipeline_url": run.pipeline_url,
        "started_at": utc(run.started_at),
        "finished_at": utc(run.finished_at),
        "duration_seconds": run.duration_seconds,
        "runner_id": run.runner_id,
        "status": run.status,
        "mettle": {
            "key": run.key,
            "happened_at": run.happened_at,
            "uploaded_at": run.uploaded_at,
            "dirty": run.dirty,
            "job": run.job,
            "execution": run.execution,
            "labels": dict(run.context.labels),
            "id_format": run.id_format,
            **_without_empty(
                ancestors=run.ancestors,
                committed_at=run.committed_at,
                default_branch=run.default_branch,
                content=run.content,
                stored=stored if shown != stored else None,
            ),
        },
        **run.extra,
    }


def _test(
    history: History,
    run_ids: list[str],
    series: Series,
    judgement: Judgement,
    attempts: AttemptsByColumn,
    extras: Fields,
) -> Fields:
    by_context: defaultdict[int, list[tuple[int, int, int]]] = defaultdict(list)
    for result in zip(series.columns, series.outcomes, series.milliseconds, strict=True):
        by_context[history.columns[result[0]].context].append(result)
    cell_extras = dict(extras.get("cells", {}))
    messages: dict[str, int] = {}
    cells = []
    for number, results in by_context.items():
        context = history.contexts[number]
        unknown = cell_extras.pop(json.dumps(context.identity), {}) if cell_extras else {}
        cells.append(_cell(context, results[::-1], run_ids, attempts, messages) | unknown)
    cells += [_cell(Context(*json.loads(key)), [], run_ids, {}, {}) | unknown for key, unknown in cell_extras.items()]
    passes, failures = sum(cell["pass_count"] for cell in cells), sum(cell["fail_count"] for cell in cells)
    verdict = {"is_flaky": judgement.status == "flaky", "flake_classification": classification(passes, failures)}
    return {
        "test_id": series.test.test_id,
        "suite": series.test.suite,
        "name": series.test.name,
        "module": series.test.module,
        "results_by_context": cells,
        "overall": _counts(passes, failures) | verdict | extras.get("overall", {}),
        "mettle": msgspec.to_builtins(judgement) | {"messages": list(messages)} | _without_empty(file=series.test.file),
        **extras.get("test", {}),
    }


def _cell(
    context: Context,
    results: list[tuple[int, int, int]],
    run_ids: list[str],
    attempts: AttemptsByColumn,
    messages: dict[str, int],
) -> Fields:
    """Describe a test in one context. `results` are newest first: column, outcome, milliseconds."""
    passing = [result for result in results if result[1] in EVER_PASSED]
    failing = [column for column, outcome, _ in results if outcome in EVER_FAILED]
    last = next((result for result in results if result[1] != SKIPPED), None)
    timings = [None if taken == UNTIMED else taken for _, _, taken in passing]
    ours = {
        "labels": dict(context.labels),
        "skipped_run_ids": [run_ids[column] for column, outcome, _ in results if outcome == SKIPPED],
        "passing_milliseconds": timings if timings.count(None) < len(timings) else None,
        "attempts": {
            run_ids[column]: [_attempt(attempt, messages) for attempt in attempts[column]]
            for column in failing
            if column in attempts
        },
    }
    return {
        **_labels(context),
        "passing_run_ids": [run_ids[result[0]] for result in passing],
        "failing_run_ids": [run_ids[column] for column in failing],
        **_counts(len(passing), len(failing)),
        "last_status": last and ("pass" if last[1] in ENDED_GREEN else "fail"),
        "last_run_id": last and run_ids[last[0]],
        "mettle": _without_empty(**ours),
    }


def _attempt(attempt: Attempt, messages: dict[str, int]) -> Fields:
    entry: Fields = {"outcome": OUTCOME_WORDS[attempt.outcome]}
    if attempt.milliseconds != UNTIMED:
        entry["milliseconds"] = attempt.milliseconds
    if attempt.message:
        entry["message"] = messages.setdefault(attempt.message, len(messages))
    return entry


def _labels(context: Context) -> Fields:
    return dict(zip(BUNDLE_LABELS, context.identity, strict=True))


def _counts(passes: int, failures: int) -> Fields:
    total = passes + failures
    return {"pass_count": passes, "fail_count": failures, "pass_rate": round(passes / total, 4) if total else None}


def _without_empty(**fields: object) -> Fields:
    return {name: value for name, value in fields.items() if value}
