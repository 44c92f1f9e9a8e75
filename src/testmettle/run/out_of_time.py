"""What to say when a budget ends before the first trial. Pure."""

from collections.abc import Callable

from testmettle.model.errors import UserError
from testmettle.model.trials import TestId
from testmettle.model.wording import counted, duration, shell_line
from testmettle.run.baseline import SuiteRun
from testmettle.run.refusals import LINES_SHOWN, SuiteFails

PROBLEM = "The budget ran out before the first trial"


def unexplained_failure(run: SuiteRun, is_excused: Callable[[TestId], object], command: str) -> SuiteFails | None:
    """Name a test that failed in the baseline, although there was no time to find out whether it always does."""
    for key, record in run.failures.items():
        if not is_excused(test := run.id_of(key)):
            return SuiteFails(
                f"{test} failed with nothing mutated, and the budget ran out before mettle could tell why.",
                f"Run `{command or shell_line('pytest', test)}` and fix it. "
                "If it passes there, give `--budget` more time.",
                "\n".join(record.message.splitlines()[-LINES_SHOWN:]),
            )
    return None


def no_test_ended() -> UserError:
    return UserError(
        f"{PROBLEM}, and before any unmutated test had ended.",
        "Give `--budget` at least twice the time that the tests take by themselves.",
    )


def unfinished_baseline(run: SuiteRun, elapsed: float, is_kept: bool) -> UserError:
    """Say how far the unmutated tests got in so many seconds, and how much time they need."""
    if not run.tests:
        return no_test_ended()
    done, due = len(run.tests), len(run.chosen)
    needed = elapsed + (due - done) * sum(record.wall for record in run.records) / done
    advice = f"At this pace they need {duration(needed)}. Give `--budget` more than that"
    return UserError(
        f"{PROBLEM}, after {done:,} of {counted(due, 'unmutated test')}.",
        f"{advice}, or run the same command to carry on from here." if is_kept else f"{advice}.",
    )


def finished_baseline() -> UserError:
    return UserError(
        f"{PROBLEM}, though the unmutated tests have all run.",
        "Run the same command to carry on from here, or give `--budget` more time.",
    )
