"""The flake history in words."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import datetime, timezone
from typing import get_args

from testmettle.flake.changes import Change
from testmettle.flake.history import History
from testmettle.flake.model import ENDED_RED, PASSED_ON_RETRY, SKIPPED, Counts, Run, Test
from testmettle.flake.queries import Listing
from testmettle.flake.status.measures import Measures
from testmettle.flake.status.rules import Judgement, Pair, Regression, Status
from testmettle.flake.status.summary import Detail, TestResult, TestSummary, as_findings
from testmettle.model.wording import counted, duration, one_line

COLOURS = {"flaky": "yellow", "broken": "red", "fixed": "green", "stable": None}
LABEL_REMEDY = "That proves no flakiness: a label is missing. Ingest each job with its own --context KEY=VALUE."
COMPANIONS_SHOWN = 9  # Of tests that fail together, besides the first.

Line = tuple[str, str | None]  # With its colour.

_HASH = re.compile("[0-9a-f]{40,64}")
_SHORTEST_COST = 0.05  # Seconds. Less would be printed as none.
# With these limits `flake show` fits a screen. --json has the rest.
_MESSAGES_SHOWN = 5
_LINES_PER_MESSAGE = 4
_RUNS_SHOWN = 5
_MARKS_SHOWN = 60


def reason(judgement: Judgement) -> str:
    parts = list(map(regression_words, judgement.regressions))
    if judgement.proofs:
        parts.append(f"passed and failed on the same commit {_times(judgement.proofs)}")
    if judgement.flips:
        parts.append(f"failed briefly on the main branch {_times(judgement.flips)}")
    if judgement.status == "fixed":
        return f"has passed {_times(judgement.passes_since)} since it was {judgement.was} ({'; '.join(parts)})"
    return "; ".join(parts) or "no evidence of flakiness or of a regression"


def counts_line(counts: Counts) -> str:
    retried = f" ({counts.passed_on_retry:,} on retry)" if counts.passed_on_retry else ""
    ended = f"{counts.passed:,} passed{retried}, {counts.failed:,} failed, {counts.skipped:,} skipped"
    return f"{counted(counts.tests, 'test')}: {ended}."


def run_line(run: Run) -> str:
    code = f"{_short(run.revision)}{' with edits' if run.dirty else ''}" if run.revision else "no revision"
    facts = [code, run.branch, label_words(run.context.readable), run.status if run.status != "unknown" else None]
    return one_line(f"{run.run_id} ({', '.join(filter(None, facts))})")


def list_lines(listing: Listing, notes_on: Callable[[Sequence[Test]], Iterable[str]]) -> Iterator[Line]:
    if not listing.history.runs and not listing.summaries:
        yield "The history is empty. Add reports with `mettle flake ingest`.", None
        return
    for tests in as_findings(listing.summaries):
        status = tests[0].judgement.status
        for summary in tests[: 1 + COMPANIONS_SHOWN]:
            yield f"{status if summary is tests[0] else '  and':8}{one_line(summary.test.test_id)}", COLOURS[status]
        details = [change_words(listing, tests), *_evidence(tests), *notes_on([one.test for one in tests])]
        yield from ((f"{'':8}{one_line(detail)}", None) for detail in details if detail)
    if listing.summaries:
        yield "", None
    if listing.changes:
        yield since_line(listing), None
    yield totals_line(listing), None
    yield scope_line(listing.history), None


def _evidence(tests: Sequence[TestSummary]) -> Iterator[str]:
    judgement, measures = tests[0].judgement, tests[0].measures
    if len(tests) > 1:
        yield together_words(tests)
    if judgement.status != "stable":
        yield reason(judgement)
    if measures.failed_runs:
        tied = f"; only with {label_words(measures.tied_to)}" if measures.tied_to else ""
        yield f"{rate_words(measures)}{tied}; alone turned {counted(measures.turned_red, 'run')} red"
    yield from cost_words(tests)


def together_words(tests: Sequence[TestSummary]) -> str:
    others = "; --json lists them all" if len(tests) > 1 + COMPANIONS_SHOWN else ""
    return one_cause_words(tests[0].judgement.status, len(tests)) + others


def one_cause_words(status: str, tests: int) -> str:
    how = "broke at the same commit" if status == "broken" else "fail in the same runs"
    return f"these {tests:,} tests {how}, so look for one cause"


def cost_words(tests: Sequence[TestSummary]) -> list[str]:
    seconds = sum(summary.measures.ci_seconds for summary in tests)
    return [f"cost {duration(seconds)} of CI time lately"] if seconds >= _SHORTEST_COST else []


def change_words(listing: Listing, tests: Sequence[TestSummary]) -> str:
    of_tests = listing.changes.of_tests if listing.changes else {}
    changes = dict.fromkeys(change for summary in tests for change in of_tests.get(summary.test.test_id, ()))
    return ", ".join(change.replace("_", " ") for change in changes)


def since_line(listing: Listing) -> str:
    if not listing.changes:
        return ""
    found = Counter(change for one in listing.summaries for change in listing.changes.of_tests[one.test.test_id])
    counts = [f"{found[change]:,} {change.replace('_', ' ')}" for change in get_args(Change) if found[change]]
    moment = datetime.fromtimestamp(listing.changes.moment, timezone.utc)
    return f"Since {moment:%Y-%m-%d %H:%M} UTC: {', '.join(counts) or 'no change'}."


def totals_line(listing: Listing) -> str:
    history = listing.history
    statuses = ", ".join(f"{listing.totals[status]:,} {status}" for status in get_args(Status))
    return f"{counted(len(history.series), 'test')} in {counted(len(history.runs), 'run')}: {statuses}."


def show_lines(history: History, detail: Detail, notes: Iterable[str]) -> Iterator[Line]:
    judgement, measures = detail.summary.judgement, detail.summary.measures
    yield f"Test {one_line(detail.summary.test.test_id)}", None
    yield f"{judgement.status}: {one_line(reason(judgement))}", COLOURS[judgement.status]
    yield from ((f"  {_pair(pair)}", None) for pair in judgement.latest_proofs)
    if judgement.missing_label:
        yield f"Jobs disagree: it {_pair(judgement.missing_label)}. {LABEL_REMEDY}", "yellow"
    yield from ((one_line(note), None) for note in notes)
    yield from _section("Failure rate", _rate_lines(measures))
    yield from ((f"  It {words}.", None) for words in cost_words([detail.summary]))
    yield from _section(f"Runs that it alone turned red: {measures.turned_red:,}", _red_lines(history, detail.red_runs))
    if detail.messages:
        yield from _section("Failure messages", _message_lines(detail))
    if marks := "".join(map(_mark, detail.results[-_MARKS_SHOWN:])):
        legend = ". passed   F failed   r passed on retry   s skipped   o outage   b failed off the main branch"
        yield from _section("Latest results, oldest first", iter([marks, legend]))
    yield "", None
    yield scope_line(history), None


def _section(title: str, lines: Iterator[str]) -> Iterator[Line]:
    yield "", None
    yield title, None
    yield from ((f"  {line}", None) for line in lines)


def _rate_lines(measures: Measures) -> Iterator[str]:
    yield rate_words(measures) if measures.runs else "It has not run lately."
    if len(measures.contexts) > 1 or any(rate.context for rate in measures.contexts):
        for rate in measures.contexts:
            yield f"{rate.failed_runs:,} of {rate.runs:,} with {label_words(rate.context) or 'no labels'}"
    if measures.tied_to:
        yield f"Its failures are tied to {label_words(measures.tied_to)}."


def _red_lines(history: History, run_ids: list[str]) -> Iterator[str]:
    runs = {run.run_id: run for run in history.runs}
    for run in map(runs.__getitem__, run_ids[:_RUNS_SHOWN]):
        yield f"{run_line(run)} {one_line(run.pipeline_url or '')}".rstrip()
    if len(run_ids) > _RUNS_SHOWN:
        yield f"and {len(run_ids) - _RUNS_SHOWN:,} more"


def _message_lines(detail: Detail) -> Iterator[str]:
    for group in detail.messages[:_MESSAGES_SHOWN]:
        first, *rest = [line for line in group.message.split("\n") if line.strip()] or [""]
        yield f"{group.count:>4} x {first}"
        yield from (f"{'':5}| {line}" for line in rest[: _LINES_PER_MESSAGE - 1])
    if len(detail.messages) > _MESSAGES_SHOWN:
        yield f"and {counted(len(detail.messages) - _MESSAGES_SHOWN, 'rarer kind')}, which --json lists"


def _mark(result: TestResult) -> str:
    column, outcome = result.column, result.outcome
    if outcome not in ENDED_RED:
        return {PASSED_ON_RETRY: "r", SKIPPED: "s"}.get(outcome, ".")
    if column.is_ignored:
        return "o"
    return "F" if column.on_main else "b"


def scope_line(history: History) -> str:
    branch = f"The main branch is {one_line(history.main_branch)}" if history.main_branch else "No run names a branch"
    return f'{branch}. "Lately" is the {counted(history.window_days, "day")} before the newest run.'


def rate_words(measures: Measures) -> str:
    low, high = measures.failure_rate_interval
    retried = f" ({measures.passed_on_retry:,} passed on retry)" if measures.passed_on_retry else ""
    rate = f"{percent(measures.failure_rate or 0)}, 95% interval {percent(low)} to {percent(high)}"
    return f"failed in {measures.failed_runs:,} of {counted(measures.runs, 'recent run')}{retried}: {rate}"


def regression_words(regression: Regression) -> str:
    contexts = " and ".join(filter(None, map(label_words, regression.contexts)))
    good = f"last good {_short(regression.last_good)}" if regression.last_good else "no earlier pass is on record"
    return f"failing since {_short(regression.first_bad)}{f' with {contexts}' if contexts else ''}, {good}"


def _pair(pair: Pair) -> str:
    runs = f"failed in run {pair.failed_run_id} and passed in run {pair.passed_run_id}"
    if pair.failed_run_id == pair.passed_run_id:
        runs = f"failed and passed within run {pair.failed_run_id}"
    revision = f" at {_short(pair.revision)}" if pair.revision else ""
    return one_line(f"{runs}{revision}{f' with {label_words(pair.context)}' if pair.context else ''}")


def label_words(labels: Mapping[str, str]) -> str:
    return one_line(" ".join(f"{name}={value}" for name, value in labels.items()))


def _short(revision: str | None) -> str:
    return revision[:12] if revision and _HASH.fullmatch(revision) else str(revision)


def percent(rate: float) -> str:
    return f"{rate:.1%}" if 0 < rate < 0.1 or 0.99 < rate < 1 else f"{rate:.0%}"


def _times(count: int) -> str:
    return "once" if count == 1 else f"{count:,} times"


def headline(message: str) -> str:
    return message.strip().partition("\n")[0][:200]
