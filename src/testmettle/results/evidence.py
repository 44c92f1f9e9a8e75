"""What was seen in the trial that decided a verdict, as reports and the session file give it. Pure."""

from dataclasses import dataclass

from testmettle.model.results import Result
from testmettle.model.trials import HarnessError, Trial, Verdict

_NO_TRIAL = Trial("warm", finished=True)


@dataclass(frozen=True)
class Outcome:
    """What the tests said, in a trial that got that far."""

    passed: bool
    output: str
    seconds: float
    worker: int | None


@dataclass(frozen=True)
class Evidence:
    outcome: Outcome | None = None
    raw_log: bytes = b""  # The process's standard output and error.
    limit: float | None = None  # The seconds that it ran past.
    status: int | None = None
    is_signalled: bool = False  # Ruby's mutant gives no status after a signal.
    error: HarnessError | None = None  # Why there is no verdict. Its backtrace is in lines.

    @property
    def log(self) -> str:
        return self.raw_log.decode(errors="backslashreplace")


def evidence_of(result: Result) -> Evidence:
    """Pick from a result's trial what bears on its verdict."""
    verdict, trial = result.verdict, result.trial or _NO_TRIAL
    if verdict is Verdict.UNREACHED:
        return Evidence()
    return Evidence(
        outcome=_outcome(verdict, trial),
        raw_log=trial.log.encode("latin-1", "replace"),
        limit=_limit(verdict, trial),
        status=trial.status,
        error=_error(result, trial) if verdict is Verdict.INCONCLUSIVE else None,
    )


def _outcome(verdict: Verdict, trial: Trial) -> Outcome | None:
    is_doubted = verdict is Verdict.INCONCLUSIVE
    passed = verdict is Verdict.SURVIVED or (is_doubted and trial.passed)
    if passed:
        has_left = trial.status == 0 and not trial.finished
        output = "The process left early, with exit status 0.\n" if has_left else f"{trial.started} passed\n"
    elif verdict is Verdict.KILLED or (is_doubted and trial.failed):
        output = trial.output or f"pytest failed outside any test, with exit status {trial.status}. See the log.\n"
    else:
        return None
    return Outcome(passed, output.encode(errors="backslashreplace").decode(), trial.runtime, trial.worker)


def _limit(verdict: Verdict, trial: Trial) -> float | None:
    if verdict is Verdict.TIMED_OUT:
        return trial.runtime if trial.limit is None else trial.limit
    return trial.limit if trial.exceeded and not trial.failed else None


def _error(result: Result, trial: Trial) -> HarnessError:
    if error := trial.error:
        return HarnessError(error.kind, error.message, tuple("".join(error.backtrace).splitlines()))
    message = trial.refusal or "The tests also fail when they are run this way with nothing mutated."
    if control := next((one for one in reversed(result.controls) if one.test in trial.failed), None):
        message = (
            f"Only the flaky test {control.test} fails, and it also failed in {control.failures_without} of "
            f"{control.runs_without} runs with nothing mutated."
        )
    return HarnessError("testmettle.ControlFailed", message)
