"""How `mettle run` ends: its report, its remarks and its exit status."""

import os

from testmettle.actions.opening import Project
from testmettle.actions.running import Outcome
from testmettle.cli.output import ExitCode, say, say_json, tell
from testmettle.report.runs import route_counts
from testmettle.report.sessions import findings, percent, summary
from testmettle.report.text import counted
from testmettle.session.tally import Tally, tally


def end_run(project: Project, outcome: Outcome, as_json: bool) -> ExitCode:
    counts = tally(outcome.session)
    if as_json:
        say_json(_as_json(outcome, counts))
    else:
        for text, colour in (*findings(outcome.session), *summary(outcome.session)):
            say(text, colour)
    _remarks(outcome)
    return _exit_code(outcome, counts, project.settings.fail_under)


def _as_json(outcome: Outcome, counts: Tally) -> dict[str, object]:
    return {
        "session_id": outcome.session.session_id,
        "mutations": counts.mutations,
        "caught": counts.caught,
        "alive": counts.alive,
        "inconclusive": counts.inconclusive,
        "reused": outcome.reused,
        "score": counts.score,
        "complete": outcome.ending == "complete",
        "routes": dict(outcome.routes),
        "verified": outcome.verified,
        "disagreements": [disagreement.mutation for disagreement in outcome.disagreements],
        **outcome.facts,
    }


def _remarks(outcome: Outcome) -> None:
    if outcome.detours:
        reasons = "; ".join(f"{reason} ({count:,})" for reason, count in outcome.detours.most_common())
        tell(f"Routes taken: {route_counts(dict(outcome.routes.items()))}. Some were slower than planned: {reasons}.")
    for one in outcome.disagreements:
        tell(f"Disagreement: {one.mutation} was {one.verdict.value}, and is {one.reference.value} on replay.", "red")
    if outcome.disagreements:
        tell("The session has the replayed verdicts. Use `--isolation process` to get all of them that way.")
    elif outcome.verified:
        tell(f"Verified: {counted(outcome.verified, 'verdict')} replayed, and all agree.")
    for remark in outcome.remarks:
        tell(remark)
    tell(f"Session: {os.path.relpath(outcome.path)}")
    if outcome.ending == "interrupted":
        tell("Interrupted, so these results are incomplete. The same command carries on from here.", "yellow")


def _exit_code(outcome: Outcome, counts: Tally, fail_under: float | None) -> ExitCode:
    if outcome.ending == "interrupted":
        return ExitCode.INTERRUPTED
    if outcome.disagreements:
        return ExitCode.CANNOT_JUDGE
    if counts.score is None:
        tell("No mutation could be judged: the tests failed unmutated too. `mettle test` shows how.", "red")
        return ExitCode.CANNOT_JUDGE
    if fail_under is None:
        return ExitCode.FINDINGS if counts.alive or counts.inconclusive else ExitCode.FINE
    if counts.score < fail_under:
        tell(f"The score of {percent(counts.score)} is under the required {fail_under:g}%.", "red")
        return ExitCode.FINDINGS
    return ExitCode.FINE if outcome.ending == "complete" else ExitCode.FINDINGS
