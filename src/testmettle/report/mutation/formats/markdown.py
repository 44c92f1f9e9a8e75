"""Markdown for a pull request: the score, its change from a base, and as many findings as a comment holds."""

from collections.abc import Iterator

from testmettle.model.wording import counted
from testmettle.report.markdown import COMMENT_LIMIT, block, code, fitting, sentence
from testmettle.report.mutation.changes import newly_caught, points_gained
from testmettle.report.mutation.estimates import estimate_basis
from testmettle.report.mutation.formats._report import LONGEST_LINE, Report, diff_lines, line_of, shortened
from testmettle.report.mutation.sessions import percent
from testmettle.results.findings import Finding, findings_of
from testmettle.results.mutants import Mutant
from testmettle.results.review import Review

FILE_NAME = "mettle-report.md"
CLOSING_ROOM = 200  # Bytes, for the line that says how many findings did not fit.


def render(report: Report) -> str:
    return document(report, COMMENT_LIMIT)


def document(report: Report, limit: int) -> str:
    head, findings = "\n\n".join(_head(report)), ranked_findings(report)
    shown = fitting(_entries(report, findings), limit - len(head.encode()) - CLOSING_ROOM)
    if more := len(findings) - len(shown):
        shown.append(f"{counted(more, 'more finding')} did not fit here. `mettle report` shows them all.")
    return "\n\n".join([head, *shown]) + "\n"


def ranked_findings(report: Report) -> list[Finding]:
    """Put what is new first."""
    review = report.review
    groups = report.new, [mutant for mutant in review.open if mutant not in report.new]
    return [finding for group in groups for finding in findings_of(review, group)]


def _head(report: Report) -> Iterator[str]:
    counts, estimate = report.review.tally, report.review.estimate
    score = "none" if counts.score is None else percent(counts.score)
    scope = f" (partial: {sentence(partial)})" if (partial := report.review.partial) and counts.mutations else ""
    yield f"## Mutation score: {f'about {percent(estimate.score)}' if estimate else score}{scope}"
    if not counts.mutations and counts.complete:
        yield "There was no mutation to try."
        return
    cells = {
        "Mutations": counts.mutations,
        "Caught": counts.caught,
        "Alive": counts.alive - counts.accepted,
        "Inconclusive": counts.inconclusive - counts.accepted_inconclusive,
        "Accepted": counts.accepted + counts.accepted_inconclusive,
    }
    rows = cells, ["--:"] * len(cells), [f"{count:,}" for count in cells.values()]
    yield "\n".join(f"| {' | '.join(row)} |" for row in rows)
    if estimate:
        yield f"**The score is an estimate** {estimate_basis(estimate)}"
    elif not counts.complete:
        yield "**Incomplete:** the run stopped early, and these figures cover only what it tried."
    if counts.failed_controls:
        yield f"**{counted(counts.failed_controls, 'control')} failed:** some tests fail with nothing mutated."
    if report.base:
        yield _change(report, report.base)


def _change(report: Report, base: Review) -> str:
    movement = f"{len(report.new):,} newly uncaught, {len(newly_caught(report.review, base)):,} newly caught"
    before, now = base.tally.score, report.review.tally.score
    if before is None or now is None:
        return f"Against the base: {movement}."
    if (points := points_gained(report.review, base)) is None:
        return f"Against the base: {movement}. Its score of {percent(before)} is for other mutations than this one."
    return f"Against the base: **{points:+.1f} points** from {percent(before)}; {movement}."


def _entries(report: Report, findings: list[Finding]) -> Iterator[str]:
    heading = ""
    for finding in findings:
        title = "Findings" if not report.base else "New" if finding.lead in report.new else "Also in the base"
        yield (f"### {title}\n\n" if title != heading else "") + _entry(report, finding)
        heading = title


def _entry(report: Report, finding: Finding) -> str:
    lead = finding.lead
    first = finding.first_line or line_of(lead)
    lines = f"{first}-{finding.last_line}" if (finding.last_line or first) != first else first
    place = code(f"{shortened(report.path(lead), LONGEST_LINE)}:{lines}")
    more = f" and {len(finding.others):,} more" if finding.others else ""
    why = sentence(shortened(finding.explanation, LONGEST_LINE))
    words = f"{place} **{lead.verdict.value}** ({code(lead.id)}{more}). {why}"
    words += f" Ranked last: {sentence(finding.minor)}." if finding.minor else ""
    return (
        words if finding.is_block else "\n\n".join([words, block(diff_lines(lead), "diff"), *_observed(report, lead)])
    )


def _observed(report: Report, mutant: Mutant) -> Iterator[str]:
    if observation := mutant.observation:
        yield sentence(observation.sentence)
        if suggestion := observation.suggestion:
            yield f"This catches it, at {code(f'{report.folder}{suggestion.path}:{suggestion.line}')}:"
            yield block(suggestion.code.split("\n"), "python")
