"""The JSON of `flake list` and `flake show`."""

import msgspec

from testmettle.flake.bundle.schema import OUTCOME_WORDS
from testmettle.flake.bundle.writer import utc
from testmettle.flake.changes import Changes
from testmettle.flake.history import History
from testmettle.flake.model import ENDED_GREEN, ENDED_RED, PASSED_ON_RETRY, UNTIMED, Attempt, Fields
from testmettle.flake.status.summary import Detail, TestResult, TestSummary
from testmettle.report.flake.text import reason


def summary_json(summary: TestSummary) -> Fields:
    """Describe a test. Every key is always there, whatever the status."""
    judgement = summary.judgement
    fields: Fields = msgspec.to_builtins(msgspec.structs.asdict(judgement) | msgspec.structs.asdict(summary.measures))
    return {"test_id": summary.test.test_id, "status": judgement.status, "reason": reason(judgement)} | fields


def listed_json(summary: TestSummary, changes: Changes | None) -> Fields:
    """Add what only a look at all the tests can tell. A group is named by its first test, however large it is."""
    return summary_json(summary) | {
        "group": summary.group[0] if summary.group else None,
        "changes": changes and changes.of_tests[summary.test.test_id],
    }


def detail_json(history: History, detail: Detail) -> Fields:
    return summary_json(detail.summary) | {
        "messages": msgspec.to_builtins(detail.messages),
        "red_run_ids": detail.red_runs,
        "results": [_result(history, result) for result in detail.results],
    }


def _result(history: History, result: TestResult) -> Fields:
    column, run, outcome = result.column, result.column.run, result.outcome
    word = "passed" if outcome in ENDED_GREEN else "failed" if outcome in ENDED_RED else "skipped"
    return {
        "run_id": run.run_id,
        "time": utc(run.happened_at),
        "revision": run.revision,
        "dirty": run.dirty,
        "branch": run.branch,
        "link": run.pipeline_url,
        "context": history.contexts[column.context].readable,
        "outage": column.is_ignored,
        "outcome": word,
        "passed_on_retry": outcome == PASSED_ON_RETRY,
        "seconds": _seconds(result.milliseconds),
        "attempts": list(map(_attempt, result.attempts)),
    }


def _attempt(attempt: Attempt) -> Fields:
    seconds = _seconds(attempt.milliseconds)
    return {"outcome": OUTCOME_WORDS[attempt.outcome], "seconds": seconds, "message": attempt.message or None}


def _seconds(milliseconds: int) -> float | None:
    return None if milliseconds == UNTIMED else milliseconds / 1000
