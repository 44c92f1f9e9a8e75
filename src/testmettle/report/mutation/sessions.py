"""One session's findings and score, for the terminal."""

import math
import re
from collections.abc import Iterator, Sequence

from testmettle.model.trials import Verdict
from testmettle.model.wording import counted, one_line
from testmettle.report.mutation.estimates import estimate_basis
from testmettle.results.accepted import FILE_NAME
from testmettle.results.diffs import find_hunk
from testmettle.results.evidence import Evidence
from testmettle.results.findings import Finding, findings_of
from testmettle.results.mutants import Mutant, change_text
from testmettle.results.review import Review
from testmettle.results.tally import Tally

Line = tuple[str, str | None]
"""Text and its colour."""

BLANK: Line = ("", None)
DIFF_COLOURS = {"-": "red", "+": "green"}
# Lines. A finding should fit on one screen of a terminal, and `--verbose` has the rest.
LONGEST_DIFF = 24
LONGEST_LOG = 15
LONGEST_BLOCK = 7
STALE_SHOWN = 10
TOP_FINDINGS = 10  # About as many as anyone takes on at once.
OTHERS_SHOWN = 5
IDLE_CONTEXT = re.compile(r"""( \s*("{3}|'{3})?)?\s*""")  # An empty line, or the end of a docstring.


def findings(review: Review, *, verbose: bool = False, shows_all: bool = False) -> Iterator[Line]:
    """Show the top findings, best first. `verbose` gives each mutation by itself, whole and with its logs."""
    yield from _failed_controls(review, verbose)
    each = [Finding(one, (), one.line, one.line) for one in review.open] if verbose else findings_of(review)
    yield from finding_lines(review, each, verbose=verbose, shows_all=shows_all)


def finding_lines(
    review: Review, each: Sequence[Finding], *, verbose: bool = False, shows_all: bool = False
) -> Iterator[Line]:
    shown = each if verbose or shows_all else each[:TOP_FINDINGS]
    for finding in shown:
        mutant = finding.lead
        colour = "magenta" if mutant.verdict is Verdict.INCONCLUSIVE else "yellow"
        yield one_line(_heading(finding, review.run.is_ours, verbose)), colour
        if finding.is_block:
            yield from ((text, None) for text in _shortened(_block(finding), LONGEST_BLOCK))
        else:
            diff = _diff(mutant)
            yield from (
                (one, DIFF_COLOURS.get(one[:1])) for one in (diff if verbose else _shortened(diff, LONGEST_DIFF))
            )
        if review.run.is_ours and mutant.is_alive:
            yield one_line(f"  {finding.explanation}"), "cyan"
        if finding.minor:
            yield f"  Ranked last: {finding.minor}.", None
        if not finding.is_block:
            yield from _others(finding, len(finding.others) if shows_all else OTHERS_SHOWN)
        seen = mutant.evidence
        yield from notes([*mishaps(seen), *(_details(seen) if verbose else ())])
        yield BLANK
    if rest := each[len(shown) :]:
        minor = sum(finding.minor is not None for finding in rest)
        which = "--standing" if "standing" in review.facts else f"--session-id {review.session_id}"
        more = counted(len(rest), "more finding") + (f", {minor:,} of them minor" if minor else "")
        yield f"{more}: `mettle session show --all {which}`", None
        yield BLANK


def _others(finding: Finding, most: int) -> Iterator[Line]:
    for other in finding.others[:most]:
        where = "" if other.line == finding.lead.line else f"line {other.line}  "
        yield f"  also {other.id}  {where}{one_line(change_text(other))}", None
    if len(finding.others) > most:
        yield f"  and {len(finding.others) - most:,} more", None


def standing_lines(standing: Review) -> Iterator[Line]:
    """Say, after a partial score, what is open across runs."""
    if "standing" in standing.facts and (score := standing.tally.score) is not None:
        scope = f" ({standing.partial})" if standing.partial else ""
        words = f"With the earlier runs: {standing.tally.open:,} open, and a score of {percent(score)}{scope}."
        yield one_line(f"{words} See `mettle session show --standing`."), "yellow" if standing.tally.open else "green"


def summary(review: Review) -> Iterator[Line]:
    counts, subjects = review.tally, review.subjects
    yield from _stale(review)
    yield f"{counted(counts.mutations, 'mutation')} of {counted(len(subjects), 'subject')}: {_verdicts(counts)}", None
    if failed := counts.failed_controls:
        yield (
            f"{counted(failed, 'control')} failed: tests that fail on unchanged code cannot judge a change.",
            "magenta",
        )
    if estimate := review.estimate:
        yield f"Estimated score: {percent(estimate.score)} {estimate_basis(estimate)}", "yellow"
        return
    if not counts.complete:
        missing = counted(review.untried, "planned trial")
        yield f"Incomplete: the run stopped with {missing} to go. The score covers only what was tried.", "yellow"
    if counts.score is None:
        yield "No score: no mutation was judged.", "yellow"
        return
    apart = {"accepted": counts.accepted, "inconclusive": counts.inconclusive}
    left_out = " and ".join(f"{count:,} {kind}" for kind, count in apart.items() if count)
    scope = one_line(f", partial: {review.partial}") if review.partial else ""
    yield (
        f"Score: {percent(counts.score)} ({counts.caught:,} caught of {counts.scored:,}"
        f"{f', {left_out} left out' if left_out else ''}){scope}",
        "green" if counts.complete and not counts.open and not failed else "yellow",
    )


def percent(score: float) -> str:
    """Write a score, rounded down so that 100% is never shown beside a survivor."""
    return f"{math.floor(round(score * 10, 6)) / 10:.1f}%"


def place(path: str, first: int | None, last: int | None = None) -> str:
    return path + ("" if first is None else f":{first}") + ("" if last in (None, first) else f"-{last}")


def mishaps(seen: Evidence) -> Iterator[str]:
    """Say how a trial ended, unless it was with a word from the tests."""
    if seen.limit is not None:
        yield f"Ran past the limit of {seen.limit:g} s."
    elif seen.outcome is None and seen.is_signalled:
        yield "The process was ended by a signal."
    elif seen.outcome is None and seen.status is not None:
        yield f"The process exited with status {seen.status}."
    if seen.error:
        yield f"{seen.error.kind}: {seen.error.message}"


def notes(texts: Sequence[str]) -> Iterator[Line]:
    return ((f"  | {text}".rstrip(), None) for note in texts for text in note.split("\n"))


def _heading(finding: Finding, is_ours: bool, verbose: bool) -> str:
    mutant = finding.lead
    where = place(mutant.path, finding.first_line, finding.last_line)
    if not is_ours:
        return f"{where}  alive  {mutant.identification}"
    more = f" and {len(finding.others):,} more" if finding.is_block and finding.others else ""
    name = mutant.identification if verbose else mutant.expression
    return f"{where}  {mutant.verdict.value}  {mutant.id}{more}  {name}"


def _diff(mutant: Mutant) -> list[str]:
    if not mutant.is_placed and (diff := mutant.diff):
        return [text for text in diff.removesuffix("\n").split("\n") if not text.startswith("@@")]
    hunk = find_hunk(mutant.subject.source, mutant.source, context=1)
    return [text for text in hunk.lines if not IDLE_CONTEXT.fullmatch(text)] if hunk else []


def _block(finding: Finding) -> list[str]:
    subject = finding.lead.subject
    start, end = ((line or 0) - (subject.first_line or 0) for line in (finding.first_line, finding.last_line))
    return [f" {line}" for line in subject.source.split("\n")[start : end + 1]]


def _failed_controls(review: Review, verbose: bool) -> Iterator[Line]:
    for control in review.failed_controls:
        where, seen = place(control.subject.path, control.subject.first_line), control.evidence
        yield one_line(f"{where}  {control.result.kind} failed  {control.identification}"), "magenta"
        yield from notes([*mishaps(seen), *(_details(seen) if verbose else _shortened(_logs(seen), LONGEST_LOG))])
        yield BLANK


def _stale(review: Review) -> Iterator[Line]:
    if not (stale := review.stale):
        return
    yield f"Stale in {FILE_NAME}: {len(stale):,}. `mettle accept --prune` removes what is stale.", "yellow"
    for entry, why in stale[:STALE_SHOWN]:
        yield one_line(f"  {entry.subject}  {entry.change}  ({why})"), None
    yield from [(f"  and {len(stale) - STALE_SHOWN:,} more", None)] if len(stale) > STALE_SHOWN else ()
    yield BLANK


def _verdicts(counts: Tally) -> str:
    caught = _breakdown({"killed": counts.killed, "timed out": counts.timed_out, "crashed": counts.crashed})
    alive = _breakdown({"survived": counts.survived, "unreached": counts.unreached})
    accepted = counts.accepted + counts.accepted_inconclusive
    return f"{counts.caught:,} caught{caught}, {counts.alive:,} alive{alive}, {counts.inconclusive:,} inconclusive" + (
        f"; {accepted:,} accepted, {counts.open:,} not" if accepted else ""
    )


def _breakdown(counts: dict[str, int]) -> str:
    parts = ", ".join(f"{count:,} {verdict}" for verdict, count in counts.items() if count)
    return f" ({parts})" if parts else ""


def _details(seen: Evidence) -> list[str]:
    return [*(seen.error.backtrace if seen.error else ()), *_logs(seen)]


def _logs(seen: Evidence) -> list[str]:
    logs = [seen.outcome.output, seen.log] if seen.outcome else [seen.log]
    texts = dict.fromkeys(log.replace("\r\n", "\n").strip("\n") for log in logs)
    return [line for text in texts if text for line in text.split("\n")]


def _shortened(lines: list[str], longest: int) -> list[str]:
    if len(lines) <= longest:
        return lines
    kept = (longest - 1) // 2
    return [*lines[:kept], f" ... {counted(len(lines) - 2 * kept, 'more line')} ...", *lines[-kept:]]
