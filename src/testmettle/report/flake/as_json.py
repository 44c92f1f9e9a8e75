"""The JSON of `flake list` and `flake show`."""

import msgspec

from testmettle.flake.bundle.shape import OUTCOME_WORDS
from testmettle.flake.bundle.writing import utc
from testmettle.flake.history import History
from testmettle.flake.judging.standing import Appearance, Detail, Standing
from testmettle.flake.model import ENDED_GREEN, ENDED_RED, PASSED_ON_RETRY, UNTIMED, Attempt, Fields
from testmettle.report.flake.text import reason


def standing_json(standing: Standing) -> Fields:
    """Every key is always there, whatever the status."""
    judgement = standing.judgement
    fields: Fields = msgspec.to_builtins(msgspec.structs.asdict(judgement) | msgspec.structs.asdict(standing.measures))
    return {"test_id": standing.test.test_id, "status": judgement.status, "reason": reason(judgement)} | fields


def detail_json(history: History, detail: Detail) -> Fields:
    return standing_json(detail.standing) | {
        "messages": msgspec.to_builtins(detail.messages),
        "red_run_ids": detail.red_runs,
        "results": [_result(history, appearance) for appearance in detail.appearances],
    }


def _result(history: History, appearance: Appearance) -> Fields:
    column, run, outcome = appearance.column, appearance.column.run, appearance.outcome
    word = "passed" if outcome in ENDED_GREEN else "failed" if outcome in ENDED_RED else "skipped"
    return {
        "run_id": run.run_id,
        "time": utc(run.happened_at),
        "revision": run.revision,
        "dirty": run.dirty,
        "branch": run.branch,
        "link": run.pipeline_url,
        "context": history.contexts[column.context].readable,
        "outage": column.excused,
        "outcome": word,
        "passed_on_retry": outcome == PASSED_ON_RETRY,
        "seconds": _seconds(appearance.milliseconds),
        "attempts": list(map(_attempt, appearance.attempts)),
    }


def _attempt(attempt: Attempt) -> Fields:
    seconds = _seconds(attempt.milliseconds)
    return {"outcome": OUTCOME_WORDS[attempt.outcome], "seconds": seconds, "message": attempt.message or None}


def _seconds(milliseconds: int) -> float | None:
    return None if milliseconds == UNTIMED else milliseconds / 1000
