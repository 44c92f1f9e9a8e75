"""How `mettle run` ends: its report, its remarks and its exit status."""

import os
from collections.abc import Iterator

from testmettle.cli.output import ExitCode, say, say_json, tell, warn
from testmettle.model.wording import counted, one_line
from testmettle.report.mutation.estimates import what_decides
from testmettle.report.mutation.matrix import matrix_json, matrix_lines
from testmettle.report.mutation.session_data import counts_data
from testmettle.report.mutation.sessions import BLANK, Line, findings, percent, place, summary
from testmettle.results.apply import applied_mutations
from testmettle.results.findings import by_telling, findings_of
from testmettle.results.lookup import PastSessions
from testmettle.results.matrix import Matrix, matrix_of
from testmettle.results.review import Review
from testmettle.results.sampling import Estimate
from testmettle.results.store import review_of
from testmettle.results.tally import Tally
from testmettle.results.triage import still_open
from testmettle.run.pipeline import Outcome
from testmettle.run.project import Project

RETRIES_NAMED = 10  # Past this many, the summary reads better than a list.


def end_run(project: Project, outcome: Outcome, as_json: bool) -> ExitCode:
    review, fail_under = review_of(project.root, outcome.entries), project.settings.fail_under
    matrix = matrix_of(review.entries)
    estimate = review.estimate
    if as_json:
        say_json(_as_json(outcome, review) | ({"matrix": matrix_json(matrix)} if matrix else {}))
    elif not outcome.had_nothing_to_do:
        for text, colour in _report(review, matrix):
            say(text, colour)
    if estimate:
        tell(what_decides(estimate, fail_under))
    remark_on(outcome)
    tell(f"Session: {os.path.relpath(outcome.path)}")
    if outcome.ending == "interrupted":
        tell("Interrupted, so these results are incomplete. The same command carries on from here.", "yellow")
    if not as_json:
        _suggest_next(project, review)
    for record in applied_mutations(project.root):
        warn(f"The mutation {record.id} is still in {record.path}. `mettle apply --revert` takes it out.")
    return _exit_code(outcome, review.tally, estimate, fail_under)


def _suggest_next(project: Project, review: Review) -> None:
    left = review.open
    if review.is_retry and not left:  # Whoever works through a run's survivors wants the next of those.
        left = still_open(PastSessions(project.root, project.settings, lambda damage: None))
        if left:
            tell(f"Still open from the run before: {len(left):,}.")
    if left:
        lead = (findings_of(review)[0].lead if review.open else by_telling(left)[0]).id
        tell(
            f"Next: `mettle show {lead}` for why, `mettle suggest` for tests, or `mettle accept {lead} --reason TEXT`."
        )


def _report(review: Review, matrix: Matrix | None) -> Iterator[Line]:
    yield from findings(review)
    # Whoever tries one mutation again wants to hear of just that one.
    for mutant in review.mutants[:RETRIES_NAMED] if review.is_retry else ():
        if not mutant.is_open:
            fate = f"accepted: {mutant.accepted}" if mutant.accepted else mutant.killer and f"by {mutant.killer}"
            words = [place(mutant.path, mutant.line), mutant.verdict.value, mutant.id, fate]
            yield one_line("  ".join(filter(None, words))), "green"
    if matrix:
        yield from matrix_lines(matrix)
        yield BLANK
    yield from summary(review)


def _as_json(outcome: Outcome, review: Review) -> dict[str, object]:
    return counts_data(review) | {
        "complete": outcome.ending == "complete",
        "reused": outcome.reused,
        "stale": [entry.identity for entry, _ in review.stale],
        "routes": dict(outcome.routes),
        "verified": outcome.verified,
        "disagreements": [disagreement.mutation for disagreement in outcome.disagreements],
        **outcome.facts,
    }


def remark_on(outcome: Outcome) -> None:
    if outcome.detours:
        reasons = "; ".join(f"{reason} ({count:,})" for reason, count in outcome.detours.most_common())
        tell(f"Some mutations took longer, because {reasons}.")
    for one in outcome.disagreements:
        tell(f"Disagreement: {one.mutation} was {one.verdict.value}, and is {one.reference.value} on replay.", "red")
    if outcome.disagreements:
        tell("The session has the replayed verdicts. Use `--isolation process` to get all of them that way.")
    elif outcome.verified:
        tell(f"Verified: {counted(outcome.verified, 'verdict')} replayed, and all agree.")
    for remark in outcome.remarks:
        tell(remark)


def _exit_code(outcome: Outcome, counts: Tally, estimate: Estimate | None, fail_under: float | None) -> ExitCode:
    if outcome.ending == "interrupted":
        return ExitCode.INTERRUPTED
    if outcome.disagreements:
        return ExitCode.CANNOT_JUDGE
    if outcome.had_nothing_to_do:
        return ExitCode.FINE
    if counts.score is None and outcome.ending == "out of time":
        tell("The budget ran out before any mutation was judged. Give `--budget` more time.", "red")
        return ExitCode.BAD_INPUT
    if counts.score is None:
        tell("No mutation could be judged: the tests failed unmutated too. `mettle test` shows how.", "red")
        return ExitCode.CANNOT_JUDGE
    if outcome.ending == "stopped":  # At a finding, so that no score is known.
        return ExitCode.FINDINGS
    if fail_under is None:
        return ExitCode.FINDINGS if counts.open else ExitCode.FINE
    if (score := estimate.score if estimate else counts.score) < fail_under:
        tell(f"The score of {percent(score)} is under the required {fail_under:g}%.", "red")
        return ExitCode.FINDINGS
    return ExitCode.FINE
